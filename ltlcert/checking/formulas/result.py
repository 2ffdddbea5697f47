"""The result of a state formula: its truth or its value in the initial states, and what its filters print."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.base.arrays import Ints, ints
from ltlcert.base.results import ONLY_IF_SET, UNBOUNDED, verdict_of
from ltlcert.checking.formulas.evaluation import SHOWING, Evaluator
from ltlcert.checking.formulas.evidence import evidence_for
from ltlcert.checking.formulas.vectors import Exact, may_be_extreme
from ltlcert.checking.starts import FromEveryStart, Range, placed, spread, start_name
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import Term, names_in
from ltlcert.logic.properties.terms import Filter
from ltlcert.model.run import Run
from ltlcert.product.start_values import Value

_ARGUMENTS = ("argmin", "argmax")


@dataclass(frozen=True, kw_only=True)
class PrintedState:
    """A condition `holds` in the state or not. A number has a `value` and bounds, as in a `FormulaResult`."""

    state: str
    variables: Mapping[str, int | bool] | None = field(default=None, metadata=ONLY_IF_SET)
    holds: bool | None = field(default=None, metadata=ONLY_IF_SET)
    value: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    lower: float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    upper: float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)


@dataclass(frozen=True, kw_only=True)
class Printout:
    """The states that one filter lists, out of the `count` that it has."""

    filter: str
    operand: str
    is_condition: bool
    count: int
    states: tuple[PrintedState, ...]


@dataclass(frozen=True, kw_only=True)
class FormulaResult(FromEveryStart):
    """A formula that is true or false has that verdict, which `holds` repeats, and no `value`.

    Any other passes. Its `value` is exact, or None if `lower` and `upper` only enclose it. An infinite one has no
    bounds. For the filter `range` the bounds enclose all the values, and there is a `value` if they are all the same.

    `state` breaks a `forall`, shows that an `exists` holds, or has the value of a `min` or `max`. `run` is a path that
    breaks an A or shows that an E holds.
    """

    holds: bool | None = field(default=None, metadata=ONLY_IF_SET)
    value: Fraction | float | None = field(default=None, metadata=UNBOUNDED)
    lower: float | None = field(default=None, metadata=UNBOUNDED)
    upper: float | None = field(default=None, metadata=UNBOUNDED)
    range: Range | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean_bounds: tuple[float, float] | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    is_range: bool | None = field(default=None, metadata=ONLY_IF_SET)
    state: str | None = field(default=None, metadata=ONLY_IF_SET)
    run: Run | None = field(default=None, metadata=ONLY_IF_SET)
    printed: tuple[Printout, ...] | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        on_path = (*self.run.stem[::2], *(self.run.loop or ())[::2]) if self.run else ()
        return [*super().named_states(), *filter(None, [self.state]), *on_path]


def check_formula(evaluator: Evaluator, term: Term) -> FormulaResult:
    """`term` is the typed term of the whole property."""
    outermost, starts = evaluator.scope.operators.get(term), ints(evaluator.model.initial_states)
    reduction = getattr(outermost, "reduction", None)
    # A range has no one state, and JANI's `values` speak of the filter's states and not of the initial ones.
    if isinstance(outermost, Filter) and reduction in ("range", "values"):
        states = evaluator.states_of(outermost)
        fields = _judged(evaluator, term, states, varies=False) if term.type == "bool" else _range(evaluator, outermost)
    elif term.type == "bool":
        fields = _judged(evaluator, term, starts, varies=_varies(evaluator, term))
    else:
        fields = _valued(evaluator, term, starts)
    if isinstance(outermost, Filter) and reduction in ("min", "max"):
        fields["state"] = _attaining(evaluator, outermost)
    filters = [operator for operator in evaluator.scope.operators.values() if isinstance(operator, Filter)]
    listing = [one for one in filters if _lists_states(evaluator, one, is_outermost=one is outermost)]
    return FormulaResult(**fields, printed=tuple([_printout(evaluator, one) for one in listing]) or None)


def _lists_states(evaluator: Evaluator, filtered: Filter, *, is_outermost: bool) -> bool:
    if filtered.reduction == "values":
        return len(evaluator.states_of(filtered)) > 1
    return filtered.reduction in ("print", "printall") or (is_outermost and filtered.reduction in _ARGUMENTS)


def _judged(evaluator: Evaluator, term: Term, states: Ints, *, varies: bool) -> dict[str, Any]:
    """It must hold in all the states. If it `varies`, they are the initial ones, and it may fail from some alone."""
    truth, model = evaluator.truth(term, states), evaluator.model
    place = int(truth.argmin())
    verdict = verdict_of(holds := bool(truth[place]))
    why, state, run = evidence_for(evaluator, term, int(states[place]), holds)
    start = start_name(model, place, verdict) if varies else None
    why = why or "it does not hold" + " in the initial state" * (varies and not start)
    fields = {"verdict": verdict, "holds": holds, "reason": None if holds else placed(start, why), "start": start}
    return fields | {"state": None if state is None else model.states[state], "run": run}


def _valued(evaluator: Evaluator, term: Term, starts: Ints) -> dict[str, Any]:
    if not _varies(evaluator, term):
        return {"verdict": "pass", **_numbers(evaluator.values(term, starts[:1])[0])}
    values, model = evaluator.values(term, starts), evaluator.model
    telling = values if model.starts.chances else values.telling(None).values()
    return {"verdict": "pass", **_numbers(values[0]), **spread(model, list(telling))}


def _varies(evaluator: Evaluator, term: Term) -> bool:
    """Whether its value may differ from state to state."""
    parts = (evaluator.scope.operators.get(name) for name in names_in(term))
    return not all(isinstance(part, Filter) and part.reduction not in (*SHOWING, *_ARGUMENTS) for part in parts)


def _range(evaluator: Evaluator, filtered: Filter) -> dict[str, Any]:
    if evaluator.options.engine == "exact":
        ends = [evaluator.extreme(filtered, maximize)[0] for maximize in (False, True)]
        found = Exact(ends, ints([0, 1])).start_values()
    else:
        found = evaluator.values(evaluator.operand(filtered), evaluator.states_of(filtered))
    values = list(found.telling(None).values())
    around = Value(None, min(value.lower for value in values), max(value.upper for value in values))
    least, most = min(value.ends[0] for value in values), max(value.ends[1] for value in values)
    is_exact = all(value.ends[0] == value.ends[1] for value in values)
    fields = {"verdict": "pass", "range": (least, most) if is_exact else around.ends, "is_range": True}
    return fields | _numbers(values[0] if least == most else around)


def _attaining(evaluator: Evaluator, filtered: Filter) -> str | None:
    """A state that has the value of a `min` or `max`. The sound engine names one only if its bounds single it out."""
    maximize, states = filtered.reduction == "max", evaluator.states_of(filtered)
    if evaluator.options.engine == "exact":
        return evaluator.model.states[evaluator.extreme(filtered, maximize)[1][0]]
    bounds = evaluator.bounds(evaluator.operand(filtered), states)
    possible = may_be_extreme(bounds, maximize)
    is_sure = possible.sum() == 1 or bounds[possible].min() == bounds[possible].max()
    return evaluator.model.states[states[possible.argmax()]] if is_sure else None


def _numbers(value: Value) -> dict[str, Any]:
    is_infinite = value.lower == value.upper and math.isinf(value.lower)
    return {"value": value.lower} if is_infinite else value._asdict()


def _printout(evaluator: Evaluator, filtered: Filter) -> Printout:
    """As in PRISM, `print` leaves out the states in which the operand is false or 0."""
    reduction, operand, model = filtered.reduction, evaluator.operand(filtered), evaluator.model
    count = len(states := evaluator.states_of(filtered))
    states = evaluator.in_order(
        evaluator.extreme(filtered, reduction == "argmax")[1] if reduction in _ARGUMENTS else states
    )
    found: list[dict[str, Any]]
    if operand.type == "bool":
        found = [{"holds": holds} for holds in evaluator.truth(operand, states).tolist()]
    else:
        found = list(map(_numbers, evaluator.values(operand, states)))
    is_shown = np.array([reduction != "print" or one.get("holds", one.get("value")) != 0 for one in found])
    states = states[is_shown]
    columns = [column[states].tolist() for column in model.variables.values()]
    printed = (
        PrintedState(state=model.states[state], variables=dict(zip(model.variables, row, strict=True)) or None, **one)
        for one, state, *row in zip(itertools.compress(found, is_shown), states.tolist(), *columns, strict=True)
    )
    return Printout(
        filter=reduction,
        operand=brief_text(filtered.operand),
        is_condition=operand.type == "bool",
        count=count,
        states=tuple(printed),
    )
