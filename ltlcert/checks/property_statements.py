"""The check that answers each property.

One P, R, T or S from the initial states becomes the check that a goal file would have for it, with its policy and its
runs. Any other formula is a `FormulaCheck`. A property that cannot be checked keeps its cause, and stops no other.
If there is an agent, an operator without min or max speaks of the agent.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ltlcert.base.errors import LimitError, LtlcertError
from ltlcert.checking.formulas.measures import Quantity, Solver, quantity_of
from ltlcert.checks.check import Check, Findings, Job, PropertyCheck
from ltlcert.checks.kinds.expectation import ExpectationCheck
from ltlcert.checks.kinds.optimum import MaxCheck, MinCheck
from ltlcert.checks.kinds.uncovered import UncoveredCheck
from ltlcert.expressions.tree import Term
from ltlcert.languages.builder.build import Built
from ltlcert.languages.source import within_nesting_limit
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.logic.goals.statements import Statement
from ltlcert.logic.goals.tree import Goal
from ltlcert.logic.properties.model_source import ModelSource
from ltlcert.logic.properties.paths import Conditions, Labels
from ltlcert.logic.properties.query import Query, query_of
from ltlcert.logic.properties.rewards import reward_name
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Measure, Property, Uncovered
from ltlcert.model.guide import Guide
from ltlcert.model.model import Model

if TYPE_CHECKING:
    from ltlcert.checking.formulas.evaluation import Evaluator

_Statement = Statement[Check[Any]]
_KINDS = {"R": "reward", "T": "steps", "S": "share"}


class Resolved:
    """A property in its scope. `typed` is its typed term, or the cause for which it has none."""

    def __init__(self, listed: Property, scope: PropertyScope) -> None:
        self.listed, self.scope = listed, scope
        try:
            with within_nesting_limit(listed.place.file):
                self.typed: Term | Uncovered | LtlcertError = scope.property(listed.term)
        except (Uncovered, LtlcertError) as cause:
            self.typed = cause


def statements_of(
    groups: Sequence[Sequence[Resolved]], source: ModelSource, file: str, guide: Guide | None
) -> tuple[Model, list[list[_Statement]]]:
    """The one model for all the groups of properties, and their checks. If all have mistakes, the first is raised."""
    everything = [resolved for group in groups for resolved in group]
    _raise_if_all([resolved.typed for resolved in everything])
    reader = _Reader(_built(everything, source, file, guide), source, is_swept=len(groups) > 1)
    statements = [list(map(reader.statement, group)) for group in groups]
    _raise_if_all([getattr(statement.check, "cause", None) for group in statements for statement in group])
    return reader.solver.labels.model(), statements


def _built(properties: Sequence[Resolved], source: ModelSource, file: str, guide: Guide | None) -> Built:
    """If the whole model is over a limit, that is the cause of the properties that need it, and stops no other."""
    typed = {one: (one.typed, one.scope) for one in properties if isinstance(one.typed, Term)}
    try:
        return source.built(list(typed.values()), file, guide)
    except LimitError as error:
        needy = [one for one in typed if source.needs_whole(*typed[one])]
        if len(needy) in (0, len(typed)):
            raise
        for one in needy:
            # The copy has no traceback, whose frames would keep the states alive.
            one.typed = error.at(error.place)
            del typed[one]
    return source.built(list(typed.values()), file, guide)


def _raise_if_all(outcomes: Sequence[Any]) -> None:
    if all(isinstance(outcome, LtlcertError) for outcome in outcomes):
        raise outcomes[0]


class _Reader:
    def __init__(self, built: Built, source: ModelSource, *, is_swept: bool) -> None:
        self._built, self._source, self.solver = built, source, Solver(Labels(built.model))
        self._is_swept, self._shared = is_swept, dict[Any, Any]()

    def statement(self, resolved: Resolved) -> _Statement:
        listed, scope, typed = resolved.listed, resolved.scope, resolved.typed
        try:
            kind, check = (
                self._check(listed, scope, typed) if isinstance(typed, Term) else ("property", UncoveredCheck(typed))
            )
        except (Uncovered, LtlcertError) as cause:
            kind, check = "property", UncoveredCheck(cause)
        return Statement(kind, listed.place, listed.text, check, listed.name, True, scope.notes.is_rounded)

    def _check(self, listed: Property, scope: PropertyScope, typed: Term) -> tuple[str, Check[Any]]:
        measures, model = [one for one in scope.operators.values() if isinstance(one, Measure)], self._built.model
        rewards = {one: reward_name(one, scope, self._source, self._built) for one in measures if one.letter == "R"}
        asks_agent = any(one.is_agents for one in measures)
        letters = [one.letter for one in measures if not one.direction]
        if model.row_count > model.state_count and letters and not asks_agent:
            advice = "ask {0}min or {0}max, or give --agent".format(letters[0])
            raise Uncovered(f"{letters[0]}=? on a model with choices, where it has no one value: {advice}")

        def evaluator(job: Job) -> "Evaluator":
            from ltlcert.checking.formulas.evaluation import Evaluator

            solver = self.solver
            if asks_agent:
                from ltlcert.checks.kinds.agent_operators import agent_values

                solver = Solver(Labels(solver.labels.model()), agent=functools.partial(agent_values, job))
            elif self._is_swept:
                # No label or bound may depend on which combinations this process has run before.
                solver = Solver(Labels(solver.labels.model()), self._shared)
            return Evaluator(solver, scope, rewards, job.options, listed.place)

        if (query := query_of(typed, scope)) is None:
            from ltlcert.checks.kinds.formula import AgentFormulaCheck, FormulaCheck

            return "formula", (AgentFormulaCheck if asks_agent else FormulaCheck)(typed, evaluator)
        measure, query = query.measure, query if model.several_starts else query._replace(extreme=None)
        kind = "agent" if measure.is_agents else _KINDS.get(measure.letter, measure.direction or "max")
        if scope.is_nested(measure):
            return kind, (_NestedWithAgent if asks_agent else NestedCheck)(query, evaluator)
        quantity = quantity_of(measure, rewards.get(measure), Conditions(self.solver.labels, scope))
        return kind, _check_of(query, quantity)


def _check_of(query: Query, quantity: Quantity) -> Check[Any]:
    subject, maximize, is_probability, counted, name, is_agents = quantity
    if is_agents:
        from ltlcert.checks.kinds.agent import AgentCheck
        from ltlcert.checks.kinds.agent_operators import questions_of

        return AgentCheck(questions_of(quantity), query.comparison, query.extreme, is_property=True)
    if not isinstance(subject, Goal):
        from ltlcert.checks.kinds.payoff import PayoffCheck

        return PayoffCheck(subject, maximize, counted, query.comparison, query.extreme)
    goals = {name: subject}
    if is_probability:
        return (MaxCheck if maximize else MinCheck)(goals, query.comparison, query.extreme, gives_advice=False)
    assert counted is None or isinstance(counted, str)
    return ExpectationCheck(goals, maximize, counted, query.comparison, query.extreme)


@dataclasses.dataclass(frozen=True)
class NestedCheck(PropertyCheck[Any]):
    """A query with operators in its path formula. Those are checked first, and become labels of the model.

    Its results are those of the query's own kind, whose class shows them.
    """

    query: Query
    evaluator: "Callable[[Job], Evaluator]"

    def run(self, job: Job) -> Findings[Any]:
        evaluator = self.evaluator(job)
        with within_nesting_limit(evaluator.place.file):
            check = _check_of(self.query, evaluator.quantity(self.query.measure))
            results, policy = check.run(job._replace(model=evaluator.solver.labels.model()))
        return Findings(with_rounding(results, job.model, (), is_known=evaluator.scope.notes.is_rounded), policy)

    @classmethod
    def describe(cls, result: Any) -> list[str]:
        raise AssertionError("no result has this kind")


class _NestedWithAgent(NestedCheck):
    needs_agent = True
