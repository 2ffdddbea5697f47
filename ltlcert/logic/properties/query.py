"""The properties that ask for one P, R, T or S from the initial states. Their results have policies and runs."""

from typing import NamedTuple

from ltlcert.base.numbers import fraction
from ltlcert.expressions.tree import Apply, Term, label, names_in
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Direction, Filter, Measure
from ltlcert.model.names import INITIAL

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_EXTREMES: dict[str, Direction] = {"min": "min", "max": "max"}


class Query(NamedTuple):
    """`extreme` asks for the min or max over the initial states."""

    measure: Measure
    comparison: Threshold | None = None
    extreme: Direction | None = None


def query_of(typed: Term, scope: PropertyScope) -> Query | None:
    """What the property asks, or None if it is another state formula."""
    match scope.operators.get(typed, typed):
        case Measure() as measure:
            return Query(measure)
        case Filter(reduction=reduction, operand=operand) as whole if scope.states_of(whole) is label(INITIAL):
            inner = query_of(scope.resolved(operand), scope)
            # Without a filter, too, a bound must hold in every initial state.
            if inner and reduction in ("values", "forall"):
                return inner
            if inner and not inner.extreme and reduction in _EXTREMES:
                return inner._replace(extreme=_EXTREMES[reduction])
        case Apply(operator=relation, operands=(left, right)) if relation in _MIRRORED:
            if right in scope.operators:
                left, relation, right = right, _MIRRORED[relation], left
            if isinstance(compared := scope.operators.get(left), Measure) and not names_in(right):
                threshold = scope.constant(right, "real", "a bound").value
                return (
                    None if isinstance(threshold, float) else Query(compared, Threshold(relation, fraction(threshold)))
                )
    return None
