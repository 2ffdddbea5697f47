"""An agent whose answers are kept in the journal of `check --out`, and taken from there while they still hold."""

import collections
import contextlib
import functools
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import TypeVar

from ltlcert.agents.agent import Agent, Answer, Episode, Key, Request
from ltlcert.agents.recheck import spot_checks, spread_over
from ltlcert.audit.certificate.folder import recorder_in
from ltlcert.base.errors import AgentError, warn
from ltlcert.base.options import Options
from ltlcert.base.results import to_json
from ltlcert.checks.journal import Asking, CheckJournal
from ltlcert.model.fingerprint import fingerprint, model_fingerprint
from ltlcert.model.model import Model

Done = TypeVar("Done")

_MOST_SAMPLED = 512

_Run = Generator[Request, Answer, None]
_Exchanges = Sequence[tuple[Request, Answer]]


class _Outdated(Exception):
    """The agent no longer gives an answer that came from the journal."""


class JournaledAgent(Agent):
    """The agent's logs go beside the journal. `from_journal` counts the old answers that the last `run` used."""

    def __init__(self, live: Agent, model: Model, journal: CheckJournal) -> None:
        self._live, self._journal, self.noise, self.copies = live, journal, live.noise, live.copies
        live.recorder = recorder_in(journal.folder)
        self._owner = fingerprint(live.identity().encode(errors="backslashreplace"), model_fingerprint(model).encode())
        self._old, self._asked = journal.answers[self._owner], journal.asked[self._owner]
        first: dict[str, Answer] = {}
        self.has_wavered = self._owner in journal.wavered or any(
            not self.is_same(first.setdefault(digest, own), own) for (digest, _), own in self._old.items()
        )
        self._begin()

    def identity(self) -> str:
        return self._live.identity()

    def new_episode(self) -> int:
        return self._live.new_episode()

    def run(self, check: Callable[[], Done], options: Options) -> Done:
        """Run a check that asks this agent. If an old answer turns out to be outdated, it starts over without any."""
        self._begin()
        try:
            done = check()
            # An agent that answers at random would seem to have changed.
            if not (options.samples or self._has_rechecked or self.has_wavered or self._episodes_vary):
                self._compare(spot_checks(options))
        except _Outdated:
            self._void()
            done = check()
        if self.has_wavered and self._owner not in self._journal.wavered:
            self._journal.wavered.add(self._owner)
            self._journal.add(self._owner, wavered=True)
        return done

    def answers_anew(self, requests: Sequence[Request]) -> list[Answer]:
        """A check picks its own most telling requests for this, and they must not be answered from the journal."""
        answers = self._live.answers(requests)
        for digest, answer in zip(map(_digest, requests), answers, strict=True):
            if (old := self._old.get((digest, self._asked_before[digest]))) is not None:
                self._has_rechecked = True
                if not self.is_same(answer, old):
                    raise _Outdated
        return answers

    def play(self, episodes: Sequence[Episode], *, is_repeatable: bool = False) -> None:
        if is_repeatable or not self._live.may_remember:
            super().play(episodes, is_repeatable=is_repeatable)
            return
        askings = [(episode, self._asking(fingerprint(episode.key.encode()))) for episode in episodes]
        new = [(episode, asking) for episode, asking in askings if not self._replay(episode, asking)]
        self._live.play([Episode(own.key, functools.partial(self._recording, own, asking)) for own, asking in new])

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        known: collections.deque[tuple[Key, Answer]] = collections.deque()

        def new_questions() -> Iterator[tuple[tuple[Key, Asking], Request]]:
            for key, request in questions:
                asking = self._asking(_digest(request))
                if asking in self._old and _fits(self._old[asking], request):
                    self._note_use(request, asking)
                    known.append((key, self._old[asking]))
                else:
                    yield (key, asking), request

        for (key, (digest, before)), answer in self._live.stream(new_questions()):
            self._journal.add(self._owner, request=digest, before=before, answer=to_json(answer))
            yield key, answer
        yield from known

    def _begin(self) -> None:
        self.from_journal = 0
        self._asked_before = self._asked.copy()
        self._has_rechecked = False
        # Every `_stride`-th of the old answers that were used.
        self._sampled: list[tuple[Request, Asking]] = []
        self._stride = 1
        # The first old episodes that were used, and the first answer to each request of any.
        self._replayed: list[_Exchanges] = []
        self._first_answers: dict[int, Answer] = {}
        self._episodes_vary = False

    def _asking(self, digest: str) -> Asking:
        self._asked[digest] += 1
        return digest, self._asked[digest] - 1

    def _replay(self, episode: Episode, asking: Asking) -> bool:
        """Play the episode from the journal, and say whether its answers took it to its end."""
        if (answers := self._journal.episodes[self._owner].get(asking)) is None:
            return False
        run, exchanges = episode.play(), []
        try:
            request = next(run)
            for answer in answers:
                if not _fits(answer, request):
                    break
                exchanges.append((request, answer))
                self._episodes_vary |= not self.is_same(self._first_answers.setdefault(hash(request), answer), answer)
                request = run.send(answer)
        except StopIteration:
            self.from_journal += len(exchanges)
            if sum(map(len, self._replayed)) < _MOST_SAMPLED:
                self._replayed.append(exchanges)
            return True
        return False

    def _recording(self, episode: Episode, asking: Asking) -> _Run:
        run, answers = episode.play(), []
        with contextlib.suppress(StopIteration):
            request = next(run)
            while True:
                answers.append((yield request))
                request = run.send(answers[-1])
        if answers:
            self._journal.add(self._owner, episode=asking[0], before=asking[1], answers=to_json(answers))

    def _note_use(self, request: Request, asking: Asking) -> None:
        if self.from_journal % self._stride == 0:
            self._sampled.append((request, asking))
        if len(self._sampled) > _MOST_SAMPLED:
            self._sampled, self._stride = self._sampled[::2], 2 * self._stride
        self.from_journal += 1

    def _compare(self, count: int) -> None:
        """Ask about `count` of the old requests again, each after those that came before it in its episode."""

        def again(exchanges: _Exchanges) -> _Run:
            for request, old in exchanges:
                if not self.is_same((yield request), old):
                    raise _Outdated

        chosen: list[_Exchanges] = [[(own, self._old[asking])] for own, asking in spread_over(self._sampled, count)]
        for exchanges in self._replayed:
            chosen.append(exchanges[: count - sum(map(len, chosen))])
        try:
            self._live.play([Episode("", functools.partial(again, exchanges)) for exchanges in chosen])
        except AgentError as error:
            warn(f"the agent could not be asked again, so the journal's answers stand unchecked: {error}")

    def _void(self) -> None:
        warn(
            "asked again, the agent answers otherwise than in the journal, so the check asks everything anew; if the"
            " agent has not changed but answers at random, --recheck 0 keeps the journal's answers"
        )
        self._journal.add(self._owner, void=True)
        self._journal.forget(self._owner)
        self.has_wavered = False
        self._asked.clear()
        self._asked.update(self._asked_before)
        self._begin()


def _digest(request: Request) -> str:
    return fingerprint(json.dumps(request.to_json(0)).encode())


def _fits(answer: Answer, request: Request) -> bool:
    if answer == {}:
        return request.may_go_unanswered
    return all(action in request.actions for action in ([answer] if isinstance(answer, str) else answer))
