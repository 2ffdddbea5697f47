"""What every agent is asked, and what it may answer."""

import collections
import contextlib
import functools
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from flint import fmpq

from ltlcert.agents.letters import Answers, Distribution
from ltlcert.agents.probe import MemberTag, Probe
from ltlcert.base.errors import AgentError, InputError, LtlcertError, nearest, printable
from ltlcert.base.numbers import ONE, exact, fraction, shorten
from ltlcert.base.options import Options
from ltlcert.base.typography import normal
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.validation import normalized
from ltlcert.model.variables import Valuation

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy

# An action, or a distribution. The empty one stands for an unusable answer.
Answer = str | Distribution
Key = TypeVar("Key")
Recorder = Callable[[str, str], None]


@dataclass(frozen=True)
class Request:
    """A question to an agent: which of `actions` to take after `history` (state, action, …, state), for this goal.

    `goal` is text, and `tree` spares a planner the parsing of it. `variables` are those of the present state, if the
    goal could speak of them. If the request `may_go_unanswered`, an unusable answer is no error.

    A step of a simulated run has the number of its `episode`, and the `copy` of the agent that plays it. Any other
    request is an episode by itself.
    """

    history: tuple[str, ...]
    goal: str
    actions: tuple[str, ...]
    probe: Probe | None = None
    variables: Valuation | None = field(default=None, compare=False)
    member: MemberTag | None = field(default=None, compare=False)
    tree: Goal | None = field(default=None, compare=False, repr=False)
    may_go_unanswered: bool = field(default=False, compare=False)
    episode: int | None = field(default=None, compare=False)
    copy: int | None = field(default=None, compare=False)

    @classmethod
    def of_probe(cls, probe: Probe, actions: tuple[str, ...], may_go_unanswered: bool = False) -> "Request":
        return cls((probe.state,), probe.goal_text(), actions, probe, may_go_unanswered=may_go_unanswered)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"tree": None, "member": self.member and self.member._replace(best_at=None)}

    def to_json(self, number: int) -> dict[str, Any]:
        document = {"id": number, "history": list(self.history), "goal": self.goal, "actions": list(self.actions)}
        if self.variables:
            document["variables"] = dict(self.variables)
        if self.member and self.member.told:
            document["member"] = dict(self.member.told)
        return document if self.probe is None else {**document, "probe": self.probe._asdict()}


# A run that yields requests, and is sent their answers.
EpisodeRun = Generator[Request, Answer, None]


class Episode(NamedTuple):
    """One simulated run, which `play` begins. `key` tells it from all others."""

    key: str
    play: Callable[[], EpisodeRun]


class Agent(ABC):
    """Something that answers requests. It starts when first asked, and the end of a `with` block stops it.

    `recorder`, if set, is given a file name and text to add to it: a chat's transcript, or a program's log.
    An agent `is_fixed` if its answers cost nothing and never change in a run. If it `is_known_by_content` too, they
    follow from its `identity`, so those of an earlier run still hold.
    Two of its distributions are the same answer if no probability differs by more than its `noise`.
    It `has_wavered` once it is known to have answered one request in two ways. If it `is_chat`, answers may cost money.

    It can play one episode on each of its `copies` at a time. One that `may_remember` must be told all of an episode.
    """

    recorder: Recorder | None = None
    is_fixed = False
    is_chat = False
    has_wavered = False
    may_remember = True
    copies = 1
    _episodes = _messages = 0
    # A network's floats change a little with the batch that they are computed in.
    noise = Fraction(1, 10**5)

    @functools.cached_property
    def usage(self) -> collections.Counter[str]:
        """The replies, tokens and other counts of a chat model so far. `ChatAgent` lists the keys."""
        return collections.Counter()

    @property
    def is_known_by_content(self) -> bool:
        return self.is_fixed

    def is_same(self, one: Answer, other: Answer) -> bool:
        if one == other:
            return True
        first, second = ({answer: Fraction(1)} if isinstance(answer, str) else answer for answer in (one, other))
        return all(-self.noise <= first.get(x, 0) - second.get(x, 0) <= self.noise for x in {*first, *second})

    @abstractmethod
    def identity(self) -> str:
        """Text that differs between two agents, as far as that can be seen from outside."""

    @abstractmethod
    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        """The validated answer to each request, under its key, as soon as it is known and in any order."""

    def answers(self, requests: Sequence[Request]) -> list[Answer]:
        found = dict(self.stream(enumerate(requests)))
        return [found[index] for index in range(len(requests))]

    def answers_anew(self, requests: Sequence[Request]) -> list[Answer]:
        """What the agent says now to requests that it has answered before."""
        return self.answers(requests)

    def ask_again(self, requests: Sequence[Request], before: Sequence[Answer]) -> None:
        """Ask the requests again, and set `has_wavered` if an answer is not as `before`."""
        if not self.is_fixed and not all(map(self.is_same, self.answers_anew(requests), before)):
            self.has_wavered = True

    def play(self, episodes: Sequence[Episode], *, is_repeatable: bool = False) -> None:
        """Play each episode to its end. A copy plays one at a time, but a repeatable agent plays all at once."""
        runs = (episode.play() for episode in episodes)
        begun = ((self.new_episode(), run, first) for run in runs if (first := next(run, None)))
        seats = range(len(episodes) if is_repeatable else self.copies)
        playing = dict(zip(seats, begun, strict=False))
        while playing:
            questions = [
                (seat, replace(request, episode=number, copy=None if is_repeatable else seat))
                for seat, (number, _, request) in playing.items()
            ]
            answers = dict(self.stream(questions))
            for seat, (number, run, _) in list(playing.items()):
                try:
                    playing[seat] = number, run, run.send(answers[seat])
                except StopIteration:
                    del playing[seat]
                    if following := next(begun, None):
                        playing[seat] = following

    def message(self, request: Request) -> dict[str, Any]:
        """The request as a program or a function gets it, with a new id."""
        self._messages += 1
        return request.to_json(self._messages) | {"episode": request.episode or self.new_episode()}

    def new_episode(self) -> int:
        """A number that no other episode of this agent has."""
        self._episodes += 1
        return self._episodes

    def can_answer(self, probe: Probe) -> bool:
        """False if the agent is a replay or a stored policy that has nothing on this probe."""
        return True

    def recorded(self, probe: Probe) -> Answers | None:
        """The stored answers to this probe's family if the agent is a replay, and otherwise None."""
        return None

    def known_answers(self, probe: Probe) -> str | None:
        """The letter of the answer to each probe of this one's family, if they are known without asking."""
        return None

    def policy(self, goals: Mapping[str, Goal], options: Options, *, everywhere: bool = False) -> "Policy | None":
        """The agent's finite-memory policy for these goals, or None for a black box."""
        return None

    def close(self) -> None:  # noqa: B027 - Most agents hold nothing.
        """Stop whatever was started. Asking again starts it anew."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Unusable(dict[str, Fraction]):
    """An unusable answer: the empty distribution, with its `cause`."""

    def __init__(self, fault: AgentError) -> None:
        self.cause = str(fault)


def read_answer(reply: object, request: Request) -> Answer:
    """An offered action, or an exact distribution over several. A sure distribution becomes its action."""
    try:
        return _usable_answer(reply, request)
    except AgentError as error:
        return unusable(request, error)


def unusable(request: Request, fault: AgentError) -> Unusable:
    """The answer that stands for this fault. The fault is raised unless the request may go unanswered."""
    if request.may_go_unanswered:
        return Unusable(fault)
    raise fault


def _usable_answer(reply: object, request: Request) -> Answer:
    if isinstance(reply, AgentError):
        raise reply
    if not isinstance(reply, Mapping):
        return _offered_action(reply, request.actions, request.history[-1])
    chances = action_chances(reply, request.actions, request.history[-1])
    return next(iter(chances)) if len(chances) == 1 else {action: fraction(p) for action, p in chances.items()}


def action_chances(reply: object, actions: Sequence[str], state: str) -> dict[str, fmpq]:
    """The positive chances that an action or a distribution gives to the `actions`, in their order."""
    if not isinstance(reply, Mapping):
        return {_offered_action(reply, actions, state): ONE}
    weights = {_offered_action(action, actions, state): _probability(weight) for action, weight in reply.items()}
    if len(weights) < len(reply):
        raise AgentError("the agent's distribution names an action twice")
    try:
        weights = normalized(weights, "the agent's probabilities")
    except InputError as error:
        raise AgentError(error.message, hint=error.hint) from None
    return {action: weights[action] for action in actions if action in weights}


def _offered_action(reply: object, actions: Sequence[str], state: str) -> str:
    if isinstance(reply, numbers.Integral) and not isinstance(reply, bool):
        reply = str(exact(int(reply)))
    if not isinstance(reply, str):
        raise AgentError(f"the agent answered {shorten(repr(reply))}, which is neither an action nor a distribution")
    if reply in actions:
        return str(reply)
    for action in actions:
        if normal(action) == normal(reply):
            return action
    message = f'the agent chose the unknown action "{printable(shorten(reply))}" in state "{state}"'
    raise AgentError(message, hint=nearest(reply, actions))


def _probability(weight: Any) -> fmpq:
    if isinstance(weight, fmpq) and weight >= 0:
        return weight
    is_float = isinstance(weight, numbers.Real) and not isinstance(weight, numbers.Rational) and math.isfinite(weight)
    if is_float or (isinstance(weight, str | numbers.Rational | Decimal) and not isinstance(weight, bool)):
        with contextlib.suppress(LtlcertError):
            if (value := exact(float(weight) if is_float else weight)) >= 0:
                return value
    raise AgentError(f"the agent's distribution holds {shorten(repr(weight))}, which is not a probability")
