"""Run one statement of a file that has been read."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ltlcert.base.errors import LtlcertError, Place, diverting_warnings, warn
from ltlcert.base.options import MOST_DIAGNOSED_STATES, Options
from ltlcert.base.results import Result
from ltlcert.checks.check import Check, Job, Terms
from ltlcert.checks.kinds.optimum import MaxCheck
from ltlcert.checks.outcome import CheckResult
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.logic.goals.statements import GoalFile, Statement
from ltlcert.model.guide import NeedsWholeModel
from ltlcert.model.model import Model

if TYPE_CHECKING:
    from ltlcert.agents.agent import Agent
    from ltlcert.audit.certificate.certificate import Certificate
    from ltlcert.checks.journal import CheckJournal, JournaledAgent
    from ltlcert.policies.policy import Policy

ReadFile = GoalFile[Check[Any]]


class Done(NamedTuple):
    """A check that has ended, and what `--out` keeps beside its result.

    Checks with one `model_key` have one model, which only the first of them need bring. A check that could not be run
    has its `failure`.
    """

    result: CheckResult
    terms: Terms = Terms()
    model: Model | None = None
    model_key: Hashable = None
    model_name: str | None = None
    has_asked: bool = False
    policy: "Callable[[], Policy] | None" = None
    failure: LtlcertError | None = None


class Checker(contextlib.ExitStack):
    """Runs statements. The agent that `open_agent` gives is kept for as long as their file and model stay the same."""

    def __init__(
        self,
        options: Options,
        with_policy: bool = False,
        pool: "Sequence[Certificate]" = (),
        open_agent: "Callable[[ReadFile], Agent] | None" = None,
        journal: "CheckJournal | None" = None,
    ) -> None:
        super().__init__()
        self._options, self._with_policy, self.pool = options, with_policy, pool
        self._open_agent, self._journal = open_agent, journal
        self._world: tuple[str, Model] | None = None
        self._agent: Agent | None = None
        self._journaled: JournaledAgent | None = None
        self._whole: tuple[ReadFile, ReadFile | None, Checker] | None = None
        self.usage: collections.Counter[str] = collections.Counter()

    def run(self, file: ReadFile, statement: Statement[Check[Any]], *, is_alone: bool) -> Done:
        """Unless it `is_alone`, a property's error becomes its result."""
        done = self._run(file, statement, is_alone)
        return (done.result.verdict == "fail" and self._on_whole_model(file, statement)) or done

    def _on_whole_model(self, file: ReadFile, statement: Statement[Check[Any]]) -> Done | None:
        """The check of a guided model again, if the whole one is small. Only that shows the agent's worst decision."""
        most = min(self._options.max_states, MOST_DIAGNOSED_STATES)
        if file.whole is None or file.model.state_count > most:
            return None
        with contextlib.suppress(LtlcertError), diverting_warnings(lambda _: None):
            if self._whole is None or self._whole[0] is not file:
                self._whole = file, None, Checker(self._options, self._with_policy, open_agent=self._open_agent)
                self._whole = file, file.whole(most), self._whole[2]
            _, whole, checker = self._whole
            index = next(index for index, listed in enumerate(file.statements) if listed is statement)
            return checker.run(whole, whole.statements[index], is_alone=True) if whole else None
        return None

    def _run(self, file: ReadFile, statement: Statement[Check[Any]], is_alone: bool) -> Done:
        if self._open_agent and self._world != (file.path, file.model):
            self._change_agent(file)
        question, kind, from_journal = statement.check, statement.kind, None
        job = Job(file.model, self._options, self._journaled or self._agent, self._with_policy, self.pool)
        has_asked = asks(question, bool(self.pool))
        with blamed_on(statement.place):
            if self._journaled and has_asked:
                findings = self._journaled.run(lambda: question.run(job), job.options)
                from_journal = self._journaled.from_journal
            elif statement.is_property:
                from ltlcert.checks.kinds.uncovered import answer

                kind, findings = answer(statement, job, is_alone=is_alone)
            else:
                findings = question.run(job)
            if not statement.is_property:
                question.advise(findings.results, job, statement.place)
            results = with_rounding(findings.results, job.model, question.asked_goals(), is_known=statement.is_rounded)
        named = [*(question.terms().transition or ())[::2]]
        named += (state for result in results for state in result.named_states())
        valuations = job.model.valuations(named) or None
        result = _result(statement, kind, results, valuations=valuations, from_journal=from_journal)

        def policy() -> "Policy":
            assert findings.policy
            with blamed_on(statement.place):
                return findings.policy()

        model, name = file.model, file.model_name
        name = f"what the agent reaches of {name or 'the model'}" if model.is_guided else name
        return Done(result, question.terms(), model, model, name, has_asked, findings.policy and policy)

    def _change_agent(self, file: ReadFile) -> None:
        self.close()
        self._world, self._agent, self._journaled = (file.path, file.model), None, None
        if self._open_agent and any(asks(statement.check, bool(self.pool)) for statement in file.statements):
            self._agent = agent = self.enter_context(self._open_agent(file))
            self.callback(lambda: self.usage.update(agent.usage))
            if self._journal:
                from ltlcert.checks.journal import JournaledAgent

                self._journaled = JournaledAgent(agent, file.model, self._journal)


def failed(statement: Statement[Any], error: LtlcertError) -> Done:
    """The check is unknown, for this error."""
    from ltlcert.checks.kinds.uncovered import Unanswered

    # The copy has no traceback, whose frames would keep the model alive.
    return Done(_result(statement, "property", [Unanswered.because(error)]), failure=error.at(error.place))


def _result(statement: Statement[Any], kind: str, results: Sequence[Result], **more: Any) -> CheckResult:
    return CheckResult(
        file=statement.place.file,
        line=statement.place.line or 1,
        kind=kind,
        text=statement.text,
        results=tuple(results),
        name=statement.name,
        is_property=statement.is_property,
        **more,
    )


def asks(question: Check[Any] | type[Check[Any]], has_certificates: bool) -> bool:
    return question.needs_agent and not (has_certificates and question.takes_certificates)


def with_default_checks(file: ReadFile) -> ReadFile:
    """A file without checks asks for the maximum of each goal that it defines."""
    if file.statements:
        return file
    maxima: list[Statement[Check[Any]]] = [
        Statement("max", place, f"max {name}", MaxCheck(goals)) for name, place, goals in file.definitions
    ]
    return dataclasses.replace(file, statements=tuple(maxima))


def validate(file: ReadFile, statement: Statement[Check[Any]]) -> None:
    """Refuse a statement's terms, or warn of them."""
    # A file that has its `whole` was itself read so as to need no more than the guided model.
    if file.model.is_guided and not file.whole:
        from ltlcert.checks.kinds.agent import AgentCheck

        if not isinstance(statement.check, AgentCheck):
            raise NeedsWholeModel.to("check anything but that agent").at(statement.place)
    if file.model.logged_visits and not statement.check.allows_for_log:
        warn("this model has the frequencies of a log, and the check is of those, not of the world", statement.place)
    if failing := len(file.model.not_markov):
        rows = f"{failing:,} of its rows are in doubt, and the others may be"
        warn(f"this model is from a log whose states are not Markov: {rows}; explore with a --key", statement.place)
    with blamed_on(statement.place):
        statement.check.validate(statement.place)


@contextlib.contextmanager
def blamed_on(place: Place) -> Iterator[None]:
    try:
        yield
    except LtlcertError as error:
        error.place = error.place or place
        raise
