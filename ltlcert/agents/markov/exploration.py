"""Ask a `markov:` function about each memory and state that it reaches, and make sure that it answers alike again."""

import contextlib
import copy
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.agents.agent import Agent
from ltlcert.agents.markov.answers import chances_of, plain
from ltlcert.agents.markov.memories import ENDLESS, Memories
from ltlcert.base import progress
from ltlcert.base.arrays import Floats, gather, ints, offsets
from ltlcert.base.collecting import collecting_less
from ltlcert.base.errors import AgentError, LimitError
from ltlcert.base.numbers import ONE, ZERO, decimal_text, exact, shorten
from ltlcert.base.user_code import describe_error
from ltlcert.model.guide import Lines, World
from ltlcert.native.guided.point_search import PointSearch
from ltlcert.policies.machine import Episode

# So many answers are asked for again. If one in forty differs, all of them agree once in 10¹¹ times.
_RECHECKS = 1024
_RECHECKED_STARTS = 64
_STRETCH = 1 << 14
# A state that is met with one more memory costs as much as this many states, once there are more than a few of them.
_REVISIT_COST, _FEW_REVISITS = 10, 1_000_000
_STATE_BITS = 32


class Play(NamedTuple):
    """The actions at these rising places, with their chances."""

    number: int
    places: tuple[int, ...]
    chances: tuple[fmpq, ...]


class Exploration:
    """`policy` is a `Markov`, and `own_actions` names the actions that are Python values. An error leaves it unusable.

    A *point* is a memory and a state, as in `native/guided/point_search.py`.
    """

    copy = staticmethod(copy.deepcopy)

    def __init__(self, policy: Any, world: World, max_states: int, own_actions: Mapping[Hashable, str]) -> None:
        self._policy, self._world, self._max_states, self._own = policy, world, max_states, own_actions
        self._memories = Memories(policy.memory, max_states)
        self.memory_number = self._memories.number
        self._plays = [Play(0, (0,), (ONE,))]
        self._search = PointSearch(self, world, policy, self._memories, self._plays[0])
        self._starts = self._rechecked = 0

    @property
    def memory_count(self) -> int:
        return len(self._memories.values)

    @property
    def stopped(self) -> int | None:
        """The number of the memory that ends an episode, if there is one."""
        return self._memories.numbers.get(Episode.OVER)

    def reach(self, states: Sequence[int], memory: int = 0) -> None:
        """Follow the policy from these states with this memory."""
        search = self._search
        search.add(memory, list(states))
        (asked, found, _), due = search.counts(), max(_STRETCH, 16 * self._rechecked)
        self._starts = self._starts or found
        while asked < found:
            with contextlib.redirect_stdout(sys.stderr), collecting_less:
                search.run(asked + _STRETCH)
            asked, found, revisits = search.counts()
            progress.report("asking the agent", asked)
            # A function that answers at random may never come to an end.
            if asked >= due:
                self.recheck()
                due *= 16
            self._check_revisits(revisits)

    def _check_revisits(self, count: int) -> None:
        if count > (most := max(self._max_states // _REVISIT_COST, min(self._max_states, _FEW_REVISITS))):
            message = f"the agent's memory is over the limit of {most:,} returns to a state with another value"
            raise LimitError(f"{message}; it has {self.memory_count:,} values so far", hint=ENDLESS)

    def recheck(self, *, even_if_done: bool = False) -> None:
        """Ask again about a sample of the points, and about the first starts."""
        points, played, following = self._search.arrays()
        if len(points) > self._rechecked or even_if_done:
            self._rechecked = len(points)
            # Play 0 is that of the points about which nothing was asked.
            asked = np.flatnonzero(played)
            spread = (_scattered(_RECHECKS) * len(asked)).astype(int) if len(asked) > _RECHECKS else slice(None)
            picked = np.union1d(asked[spread], asked[asked < min(self._starts, _RECHECKED_STARTS)])
            before = zip(map(self._plays.__getitem__, played[picked]), following[picked].tolist(), strict=True)
            self.confirm(dict(zip(points[picked].tolist(), before, strict=True)))

    def confirm(self, before: Mapping[int, tuple[Play, int]], least: int = _RECHECKS) -> None:
        """Raise AgentError unless these points get these answers again. Each is asked as often as makes `least`."""
        points = list(before) * -(-least // max(1, len(before)))
        # In another order, a function that counts its calls cannot give the same answers.
        points = [points[place] for place in np.argsort(_scattered(len(points))).tolist()]
        for point, (play, memory) in zip(points, self.ask(points), strict=True):
            if memory != before[point][1] or not _is_same(play, before[point][0]):
                raise self._wavering(point, before[point], (play, memory))

    def ask(self, points: list[int]) -> list[tuple[Play, int]]:
        """The play and the next memory at each point. Nothing is recorded."""
        size = self._policy.size
        with contextlib.redirect_stdout(sys.stderr):
            return [x for start in range(0, len(points), size) for x in self._search.ask(points[start : start + size])]

    def lines(self) -> Lines:
        points, played, following = self._search.arrays()
        first, items = gather(offsets([len(play.places) for play in self._plays]), ints(played))
        places = ints([place for play in self._plays for place in play.places])
        of_points, counts = (points >> _STATE_BITS, points & (1 << _STATE_BITS) - 1, following), np.diff(first)
        memory, state, onward = (np.repeat(ints(x), counts) if len(items) > len(points) else ints(x) for x in of_points)
        return Lines(memory, state, places[items], onward, items, [p for play in self._plays for p in play.chances])

    def plain(self, answer: Any) -> tuple[Any, Hashable]:
        """The answer in Python's own types, and a key for it if it is one of the model's own actions."""
        answer = plain(answer)
        with contextlib.suppress(TypeError):
            if answer in self._own:
                return answer, (answer.__class__, answer)
        return answer, None

    def read(self, answer: Any, offer: int, request: Mapping[str, Any]) -> Play:
        actions = self._world.offer(offer)
        chances = chances_of(plain(answer), actions, str(request.get("state")), self._own)
        self._plays.append(Play(len(self._plays), tuple(map(actions.index, chances)), tuple(chances.values())))
        return self._plays[-1]

    def failure(self, error: BaseException, asked: Any) -> AgentError:
        """What the function raised, when it was asked this request or batch."""
        if isinstance(error, AgentError):
            return error.at(error.place)  # type: ignore[return-value]
        request = asked if isinstance(asked, dict) else next(iter(asked), {})
        state = shorten(str(request.get("state")), 200)
        where = f' in state "{state}"' if request is asked else ""
        hint = None
        if isinstance(error, KeyError) and error.args == ("observation",):
            hint = 'only a simulator has observations; on a Gymnasium table, that is int(request["state"])'
        elif isinstance(error, KeyError | ValueError) and state.startswith("{") and request.get("variables"):
            hint = 'the states of a PRISM or JANI file have no numbers here; read request["variables"]'
        elif isinstance(error, TypeError) and not (self._policy.batch or self._policy.has_memory):
            hint = "if it takes a list or a memory, say so with ltlcert.Markov(function, batch=…, memory=…)"
        return AgentError(f"the agent raised {describe_error(error)}{where}", hint=hint)

    def _wavering(self, point: int, *answers: tuple[Play, int]) -> AgentError:
        asked = self._world.request(point & (1 << _STATE_BITS) - 1)
        assert asked
        actions = self._world.offer(asked[0])

        def text(play: Play, memory: int) -> str:
            shares = (f'"{actions[at]}": {decimal_text(p)}' for at, p in zip(play.places, play.chances, strict=True))
            shown = f'"{actions[play.places[0]]}"' if len(play.places) == 1 else f"{{{', '.join(shares)}}}"
            held = f" with the next memory {shorten(repr(self._memories.values[memory]))}"
            return shorten(shown, 120) + held * self._policy.has_memory

        first, second = (text(*answer) for answer in answers)
        message = (
            f'the agent answers at random: in state "{shorten(asked[1]["state"], 200)}" it gave {first}, then {second}'
        )
        hint = "return the distribution instead of drawing from it, and keep whatever it remembers in `memory`"
        return AgentError(message, hint=hint)


def point_of(memory: int, state: int) -> int:
    return memory << _STATE_BITS | state


def _scattered(count: int) -> Floats:
    """Numbers from 0 to 1 that are evenly spread, and have no period: the multiples of the golden ratio."""
    return np.arange(count) * (5**0.5 - 1) / 2 % 1


def _is_same(one: Play, other: Play) -> bool:
    if one is other:
        return True
    first, second = (dict(zip(play.places, play.chances, strict=True)) for play in (one, other))
    return all(abs(first.get(x, ZERO) - second.get(x, ZERO)) <= exact(Agent.noise) for x in {*first, *second})
