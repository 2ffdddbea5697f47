"""The journal of `check --out`, which keeps every answer of a black box, and gives it back while it still holds.

    {"of": …, "request": …, "before": 0, "answer": "push"}      an answer
    {"of": …, "episode": …, "before": 0, "answers": ["push"]}   a whole episode of an agent that may remember
    {"of": …, "wavered": true}                                  a recheck found that the agent's answers vary
    {"of": …, "void": true}                                     the agent has changed, so its earlier lines are void
    {"of": …, "variables": ["lit", "x"]}                        earlier requests listed these variables, in this order

"of" is a digest of the agent and the model. Requests and episodes are digests too, since a history can be long.
"before" counts how often the run had asked the same already, because a simulation needs a new answer each time.
"""

import collections
import contextlib
import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from ltlcert.agents.agent import Agent, Answer, Episode, EpisodeRun, Key, Request
from ltlcert.agents.letters import MIXED
from ltlcert.agents.recheck import spot_checks, spread_over
from ltlcert.agents.records import EXCHANGES_KIND, check_distribution
from ltlcert.audit.asking.numbering import OTHER_NUMBERS, copies_beside, may_be_renumbered, warn_of_old_numbers
from ltlcert.audit.certificate.folder import recorder_in
from ltlcert.base.errors import AgentError, InputError, Place, warn
from ltlcert.base.options import Options, Reuse
from ltlcert.base.results import to_json
from ltlcert.model.fingerprint import fingerprint, model_digest, model_fingerprint
from ltlcert.model.model import Model
from ltlcert.policies.fitting import numbered_as
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalFile, JournalRecord, advising_resume, open_journal, read_records

JOURNAL_FILE = "journal.checks.jsonl"

# The digest of a request or an episode, and how often it was asked before.
Occurrence = tuple[str, int]

Done = TypeVar("Done")

# The most old answers that are held in memory with their requests, to be asked again.
_MOST_KEPT = 512
# The most lists of variables that are tried on a check's first request.
_MOST_LISTINGS = 20_000

_Exchanges = Sequence[tuple[Request, Answer]]


@dataclass
class AgentRecords:
    """What earlier runs recorded of one agent in one model, and how often this run has `asked` each digest.

    `variables` is set if old requests listed the model's variables in another order, or left some out.
    """

    answers: dict[Occurrence, Answer] = field(default_factory=dict)
    episodes: dict[Occurrence, Sequence[Answer]] = field(default_factory=dict)
    has_wavered: bool = False
    variables: Sequence[str] | None = None
    asked: collections.Counter[str] = field(default_factory=collections.Counter)


@dataclass
class _AgentLine:
    of: str


@dataclass
class _RequestLine(_AgentLine):
    request: str
    before: int
    answer: Answer


@dataclass
class _EpisodeLine(_AgentLine):
    episode: str
    before: int
    answers: tuple[Answer, ...]


@dataclass
class _VariablesLine(_AgentLine):
    variables: tuple[str, ...]


class CheckJournal:
    def __init__(self, file: JournalFile) -> None:
        self.file = file
        self.agents: dict[str, AgentRecords] = collections.defaultdict(AgentRecords)
        read_records(file.path, self._read)
        self.copies: list[Model] = []

    def in_old_numbers(self, models: Sequence[Model], identity: Callable[[Model], str]) -> list[Model]:
        """The models, each numbered as when the agent with this `identity` gave the journal's answers in it.

        It reads the `copies` of the last run's models, so it must be called before this run replaces them.
        """
        if not (self.agents and any(model.variables for model in models)):
            return list(models)
        names = sorted(path.name for path in self.file.path.parent.glob("model-*.json"))
        self.copies = list(copies_beside(self.file.path, names))

        def has_answers(model: Model) -> bool:
            return _owner(identity(model), model) in self.agents

        def as_asked(model: Model) -> Model:
            others = (numbered_as(model, copy.valuations(copy.states)) for copy in self.copies)
            old = next((other for other in others if other is not model and has_answers(other)), None)
            return model if old is None or has_answers(model) else old

        found = list(map(as_asked, models))
        doubtful = {model_digest(model) for model in found if may_be_renumbered(model)}
        if any(old is not model for old, model in zip(found, models, strict=True)):
            warn_of_old_numbers(self.file.path)
        elif doubtful and not any(map(has_answers, found)) and doubtful - set(map(model_digest, self.copies)):
            message = f"this journal is of another agent or model, or has other numbers: {OTHER_NUMBERS}"
            hint = "if nothing has changed, finish the run with the release that began it; or else give --fresh"
            raise InputError(message, Place(str(self.file.path)), hint)
        return found

    def _read(self, record: JournalRecord) -> None:
        if record.get("void") is True:
            self.agents.pop(decode(_AgentLine, record).of, None)
        elif record.get("wavered") is True:
            self.agents[decode(_AgentLine, record).of].has_wavered = True
        elif "variables" in record:
            listed = decode(_VariablesLine, record)
            self.agents[listed.of].variables = listed.variables
        elif "episode" in record:
            played = decode(_EpisodeLine, record)
            answers = [_checked(answer, "answers") for answer in played.answers]
            self.agents[played.of].episodes[played.episode, played.before] = answers
        else:
            line = decode(_RequestLine, record)
            self.agents[line.of].answers[line.request, line.before] = _checked(line.answer, "answer")


@contextlib.contextmanager
def open_check_journal(folder: Path, reuse: Reuse, *, is_chat: bool) -> Iterator[CheckJournal]:
    """The folder's journal of checks. It is marked as finished if the block ends without an error."""
    with open_journal(folder / JOURNAL_FILE, {"kind": EXCHANGES_KIND}, reuse) as file, advising_resume(folder, reuse):
        yield CheckJournal(file)
        file.finish(is_chat=is_chat)


def _owner(identity: str, model: Model) -> str:
    return fingerprint(identity.encode(errors="backslashreplace"), model_fingerprint(model).encode())


def _checked(answer: Answer, key: str) -> Answer:
    if answer and not isinstance(answer, str):
        check_distribution(MIXED, answer, key)
    return answer


class _Outdated(Exception):
    """The agent no longer gives an answer that came from the journal."""


class JournaledAgent(Agent):
    """The `live` agent behind a journal. `from_journal` counts the old answers that the last `run` used."""

    def __init__(self, live: Agent, model: Model, journal: CheckJournal) -> None:
        self._live, self._journal, self.noise, self.copies = live, journal, live.noise, live.copies
        live.recorder = recorder_in(journal.file.path.parent)
        self._owner = _owner(live.identity(), model)
        self._model = model
        self._records = journal.agents[self._owner]
        first: dict[str, Answer] = {}
        self.has_wavered = self._records.has_wavered or any(
            not self.is_same(first.setdefault(digest, old), old) for (digest, _), old in self._records.answers.items()
        )
        self._begin_check()

    def identity(self) -> str:
        return self._live.identity()

    def new_episode(self) -> int:
        return self._live.new_episode()

    def run(self, check: Callable[[], Done], options: Options) -> Done:
        """Run a check that asks this agent. If an old answer turns out to be outdated, it starts over without any."""
        self._begin_check()
        try:
            done = check()
            # An agent that answers at random would seem to have changed.
            if not (options.samples or self._has_rechecked or self.has_wavered or self._episodes_vary):
                self._recheck(spot_checks(options))
        except _Outdated:
            self._void_old_answers()
            done = check()
        if self.has_wavered and not self._records.has_wavered:
            self._records.has_wavered = True
            self._add(wavered=True)
        return done

    def answers_anew(self, requests: Sequence[Request]) -> list[Answer]:
        """The live agent's answers. A check that asks again has thereby rechecked the journal's answers too."""
        answers = self._live.answers(requests)
        for digest, answer in zip(map(self._digest, requests), answers, strict=True):
            if (old := self._records.answers.get((digest, self._asked_before[digest]))) is not None:
                self._has_rechecked = True
                if not self.is_same(answer, old):
                    raise _Outdated
        return answers

    def play(self, episodes: Sequence[Episode], *, is_repeatable: bool = False) -> None:
        """An agent that may remember cannot take up an episode halfway, so its episodes are recorded whole."""
        if is_repeatable or not self._live.may_remember:
            super().play(episodes, is_repeatable=is_repeatable)
            return
        new = []
        for episode in episodes:
            occurrence = self._next_occurrence(fingerprint(episode.key.encode()))
            if not self._replay(episode, occurrence):
                new.append(Episode(episode.key, functools.partial(self._recording, episode, occurrence)))
        self._live.play(new)

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        known: collections.deque[tuple[Key, Answer]] = collections.deque()

        def new_questions() -> Iterator[tuple[tuple[Key, Occurrence], Request]]:
            for key, request in questions:
                occurrence = self._next_occurrence(self._digest(request))
                if (old := self._records.answers.get(occurrence)) is not None and _fits(old, request):
                    self._note_use(request, old)
                    known.append((key, old))
                else:
                    yield (key, occurrence), request

        for (key, (digest, before)), answer in self._live.stream(new_questions()):
            self._add(request=digest, before=before, answer=to_json(answer))
            yield key, answer
        yield from known

    def _add(self, **keys: object) -> None:
        self._journal.file.add({"of": self._owner, **keys})

    def _begin_check(self) -> None:
        self.from_journal, self._asked_before = 0, self._records.asked.copy()
        self._has_rechecked = self._episodes_vary = self._has_searched = False
        # Every `_stride`-th of the old answers that were used.
        self._used: list[_Exchanges] = []
        self._stride = 1
        # The first old episodes that were used, and the first answer to each request of any.
        self._replayed: list[_Exchanges] = []
        self._first_answers: dict[int, Answer] = {}

    def _digest(self, request: Request) -> str:
        """The digest under which the journal has the request, or else the one that a new answer gets."""
        digest, records = _digest(request), self._records
        if not (request.variables and records.answers):
            return digest
        is_first, self._has_searched = not self._has_searched, True
        if (digest, 0) in records.answers:
            return digest
        listings: Iterable[Sequence[str]] = [records.variables] if records.variables else ()
        if is_first and not listings:
            kept = (list(copy.variables) for copy in self._journal.copies)
            listings = itertools.chain(kept, itertools.islice(_storms_listings(self._model), _MOST_LISTINGS))
        for names in listings:
            if set(names) <= request.variables.keys():
                old = _digest(replace(request, variables={name: request.variables[name] for name in names}))
                if (old, 0) in records.answers:
                    if not records.variables:
                        records.variables = names
                        self._add(variables=list(names))
                    return old
        return digest

    def _next_occurrence(self, digest: str) -> Occurrence:
        self._records.asked[digest] += 1
        return digest, self._records.asked[digest] - 1

    def _replay(self, episode: Episode, occurrence: Occurrence) -> bool:
        """Play the episode from the journal, and say whether its answers took it to its end."""
        if (answers := self._records.episodes.get(occurrence)) is None:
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
            if sum(map(len, self._replayed)) < _MOST_KEPT:
                self._replayed.append(exchanges)
            return True
        return False

    def _recording(self, episode: Episode, occurrence: Occurrence) -> EpisodeRun:
        run, answers = episode.play(), []
        with contextlib.suppress(StopIteration):
            request = next(run)
            while True:
                answers.append((yield request))
                request = run.send(answers[-1])
        if answers:
            self._add(episode=occurrence[0], before=occurrence[1], answers=to_json(answers))

    def _note_use(self, request: Request, old: Answer) -> None:
        if self.from_journal % self._stride == 0:
            self._used.append(((request, old),))
        if len(self._used) > _MOST_KEPT:
            self._used, self._stride = self._used[::2], 2 * self._stride
        self.from_journal += 1

    def _recheck(self, count: int) -> None:
        """Ask `count` of the old requests again, each after those that came before it in its episode."""

        def again(exchanges: _Exchanges) -> EpisodeRun:
            for request, old in exchanges:
                if not self.is_same((yield request), old):
                    raise _Outdated

        chosen = spread_over(self._used, count)
        for exchanges in self._replayed:
            chosen.append(exchanges[: count - sum(map(len, chosen))])
        try:
            self._live.play([Episode("", functools.partial(again, exchanges)) for exchanges in chosen])
        except AgentError as error:
            warn(f"the agent could not be asked again, so the journal's answers stand unchecked: {error}")

    def _void_old_answers(self) -> None:
        warn(
            "asked again, the agent answers otherwise than in the journal, so the check asks everything anew; if the"
            " agent has not changed but answers at random, --recheck 0 keeps the journal's answers"
        )
        self._add(void=True)
        self._records = self._journal.agents[self._owner] = AgentRecords(asked=self._asked_before)
        self.has_wavered = False
        self._begin_check()


def _digest(request: Request) -> str:
    return fingerprint(json.dumps(request.to_json(0)).encode())


def _storms_listings(model: Model) -> Iterator[Sequence[str]]:
    """How Storm may have listed the variables, the likeliest first.

    It put the Booleans first, kept roughly to the order of declaration, and left out those that JANI never assigns.
    """
    fixed = [name for name, values in model.variables.items() if values.min() == values.max()]
    booleans = [name for name, values in model.variables.items() if values.dtype == bool]
    for numbers in itertools.permutations(name for name in model.variables if name not in booleans):
        for count in (0, *range(len(fixed), 0, -1)):
            for dropped in itertools.combinations(fixed, count):
                yield [name for name in (*booleans, *numbers) if name not in dropped]


def _fits(answer: Answer, request: Request) -> bool:
    """Whether the request could have got this answer."""
    if answer == {}:
        return request.may_go_unanswered
    return all(action in request.actions for action in ([answer] if isinstance(answer, str) else answer))
