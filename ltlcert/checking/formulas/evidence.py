"""Why a state formula is true or false: follow the parts that decide it, down to a state or a path."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, LimitError, NoValue, warn
from ltlcert.base.numbers import outward_text, readable
from ltlcert.base.showing import counted
from ltlcert.checking.formulas.evaluation import PICKING, SHOWING, Evaluator
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import Apply, Term, names_in
from ltlcert.logic.properties.terms import Filter, Quantifier
from ltlcert.model.run import Run

_MOST_VALUES = 3
# In a larger model, an exact value could take far longer than the verdict that it explains.
_MOST_EXACT_STATES = 2_000


class Evidence(NamedTuple):
    """`state` is one that a filter has picked."""

    reason: str | None = None
    state: int | None = None
    run: Run | None = None


def evidence_for(
    evaluator: Evaluator, term: Term, state: int, holds: bool, *, with_values: bool | None = None
) -> Evidence:
    """`holds` is the truth of the typed term in the state. By default, only a false formula gives its numbers."""
    here, with_values = ints([state]), not holds if with_values is None else with_values

    def inside(part: Term, state: int = state, holds: bool = holds) -> Evidence:
        return evidence_for(evaluator, part, state, holds, with_values=with_values)

    match evaluator.scope.operators.get(term, term):
        case Quantifier() as quantifier if quantifier.is_universal != holds:
            return Evidence(
                f"{brief_text(quantifier)} is {str(holds).lower()}", run=_path(evaluator, quantifier, state)
            )
        case Quantifier() as quantifier:
            return Evidence(f"{'every' if holds else 'no'} path has {brief_text(quantifier.path)}")
        case Filter(reduction=reduction) as filtered if reduction == ("exists" if holds else "forall"):
            states = evaluator.states_of(filtered)
            deciding = states[evaluator.holding(filtered) == holds]
            inner = inside(evaluator.operand(filtered), int(deciding[0]))
            if inner.state is not None:
                return inner
            claim = f"{brief_text(filtered.operand)} is {str(holds).lower()}"
            reason = f"{claim} in {len(deciding):,} of {counted(len(states), 'state')}, such as "
            reason += evaluator.model.states[deciding[0]]
            reason += f", where {inner.reason}" * (inner.reason not in (None, claim))
            return Evidence(reason, int(deciding[0]), inner.run)
        case Filter(reduction="forall" | "exists") as filtered:
            return Evidence(
                f"{brief_text(filtered.operand)} holds in {'all' if holds else 'none'} of the filter's states"
            )
        case Filter(reduction=reduction) as filtered if reduction in PICKING:
            inner = inside(evaluator.operand(filtered), picked := int(evaluator.picked(filtered)[0]))
            reason = f"in the state {evaluator.model.states[picked]}, {inner.reason or f'it is {str(holds).lower()}'}"
            return Evidence(reason, picked, inner.run) if inner.state is None else inner
        case Filter(reduction=reduction) as filtered if reduction in SHOWING:
            return inside(evaluator.operand(filtered))
        case Filter(reduction=reduction):
            return Evidence(
                f"the state {evaluator.model.states[state]} {'has' if holds else 'lacks'} the {reduction[3:]}imum"
            )
        case Apply(operator="!", operands=(operand,)):
            return inside(operand, holds=not holds)
        case Apply(operator="&" | "|" as junction, operands=operands) if holds == (junction == "|"):
            return inside(next(operand for operand in operands if evaluator.truth(operand, here)[0] == holds))
        case Apply(operator="&" | "|", operands=operands):
            return inside(max(reversed(operands), key=evaluator.scope.has_operators))
    numbers = [name for name in names_in(term) if name.type != "bool" and name in evaluator.scope.operators]
    # A number that the verdict did not need may have no value.
    with suppress(InputError, LimitError, NoValue):
        shown = numbers[: _MOST_VALUES * with_values]
        return Evidence(" and ".join(_value_text(evaluator, name, state) for name in shown) or None)
    return Evidence()


def _path(evaluator: Evaluator, quantifier: Quantifier, state: int) -> Run | None:
    from ltlcert.checking.quantifiers import witness

    goal = evaluator.goal(quantifier)
    try:
        return witness(
            evaluator.solver.starting_in(ints([state])), goal, evaluator.options, meets=not quantifier.is_universal
        )
    except LimitError as error:
        warn(f"no path is shown: {error.message}", quantifier.place)
        return None


def _value_text(evaluator: Evaluator, name: Term, state: int) -> str:
    text, here = brief_text(evaluator.scope.operators[name]), ints([state])
    lower, upper = evaluator.bounds(name, here)[0].tolist()
    if lower == upper and np.isinf(lower):
        return f"{text} is {lower}"
    if lower < upper and (evaluator.options.engine == "sound" or evaluator.model.state_count > _MOST_EXACT_STATES):
        return f"{text} lies in {outward_text(lower, upper)}"
    (value,) = evaluator.exact(name, here).values
    return f"{text} is {value if isinstance(value, float) else readable(value)}"
