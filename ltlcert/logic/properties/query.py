"""Which properties ltlcert can check, and what each of those asks."""

from typing import NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.expressions.tree import TRUE, Apply, LabelName, Term, subterms
from ltlcert.logic.properties.terms import Direction, Filter, Foreign, Measure, Temporal, Uncovered, is_path

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_EXTREMES: dict[str, Direction] = {"min": "min", "max": "max"}


class Query(NamedTuple):
    """`bound` is a relation and its threshold. `extreme` asks for the min or max over the initial states."""

    measure: Measure
    bound: tuple[str, Term] | None = None
    extreme: Direction | None = None


def query_of(term: Term) -> Query:
    """What the property asks. Raises Uncovered if ltlcert cannot check it."""
    for part in subterms(term):
        if isinstance(part, Foreign):
            raise Uncovered(part.feature)
    match term:
        case Measure(path=path) if _has_measure(path):
            raise Uncovered("P, R and T nested in a path formula")
        case Measure(letter="P"):
            return Query(term)
        case Measure(path=Temporal(operator="F" | "U", operands=(*stay, to), earliest=None, latest=None)) if stay in (
            [],
            [TRUE],
        ) and not is_path(to):
            return Query(term)
        case Measure(letter=letter):
            raise Uncovered(f"{letter} over any path but F of a condition, without a bound")
        case Filter(reduction=reduction, operand=operand, states=LabelName(name="init")):
            inner = None if isinstance(operand, Filter) else query_of(operand)
            # Without a filter, too, a bound must hold in every initial state.
            if inner and (reduction == "values" or (inner.bound and reduction in ("forall", "&"))):
                return inner
            if inner and not inner.bound and reduction in _EXTREMES:
                return inner._replace(extreme=_EXTREMES[reduction])
            raise Uncovered(f'the filter "{reduction}"' + (" of this operand" if reduction in _EXTREMES else ""))
        case Filter():
            raise Uncovered('filters over other states than "init"')
        case Apply(operator=relation, operands=(left, right)) if relation in _MIRRORED:
            if isinstance(right, Measure):
                left, relation, right = right, _MIRRORED[relation], left
            if isinstance(left, Measure) and not _has_measure(right):
                return query_of(left)._replace(bound=(relation, right))
    if is_path(term):
        raise InputError("a path formula needs an operator around it", term.place, "as in Pmax=? [ … ]")
    if _has_measure(term):
        raise Uncovered("logic and arithmetic on the results of P, R and T")
    raise Uncovered("properties that are no P, R or T")


def _has_measure(term: Term) -> bool:
    return any(isinstance(part, Measure | Filter) for part in subterms(term))
