"""Where a condition holds: a mask over the rows, that is, the (state, action) pairs, of a model."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar, assert_never

import numpy as np

from ltlcert.base.arrays import Bools, marked
from ltlcert.base.errors import InputError, Place
from ltlcert.base.results import Result
from ltlcert.expressions.columns import holds_in
from ltlcert.expressions.evaluation import Notes, may_be_irrational
from ltlcert.expressions.tree import names_in
from ltlcert.expressions.typed import apply
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import condition_text
from ltlcert.model.model import Model

_Result = TypeVar("_Result", bound=Result)


def rows_where(
    condition: tree.Condition, model: Model, notes: Notes | None = None, place: Place | None = None
) -> Bools:
    """Whoever first reads a condition gives `notes`, and so gets its warning, at `place`."""
    return _Evaluator(model, Notes(is_silent=True) if notes is None else notes, place).rows(condition, None)


@dataclasses.dataclass
class _Evaluator:
    model: Model
    notes: Notes
    place: Place | None

    def rows(self, condition: tree.Condition, open_rows: Bools | None) -> Bools:
        """Only the `open_rows` matter, if they are given: in the others, an earlier operand has decided."""
        model = self.model
        match condition:
            case tree.StateIn(names):
                states = [model.states.index(name, "state") for name in names]
                return marked(model.state_count, states)[model.row_state]
            case tree.ActionIn(names):
                actions = [model.actions.index(name, "action") for name in names]
                return marked(len(model.actions), actions)[model.row_action]
            case tree.Label(name):
                return model.label(name)[model.row_state]
            case tree.Compare():
                try:
                    return self._states(condition, slice(None))[model.row_state]
                except InputError:
                    if open_rows is None:
                        raise
                return self._states(condition, marked(model.state_count, model.row_state[open_rows]))[model.row_state]
            case tree.Not(operand):
                return ~self.rows(operand, open_rows)
            case tree.And(operands) | tree.Or(operands):
                is_and = isinstance(condition, tree.And)
                still_open = np.ones(model.row_count, np.bool_) if open_rows is None else open_rows.copy()
                for operand in operands:
                    still_open &= self.rows(operand, still_open) == is_and
                return still_open if is_and else ~still_open
        assert_never(condition)

    def _states(self, comparison: tree.Compare, among: Bools | slice) -> Bools:
        """The comparison fails in states that have no values of the variables, which a planner's model may have."""
        term, model = apply(comparison.relation, comparison.left, comparison.right), self.model
        valued = min((len(model.column(name)) for name in names_in(term)), default=model.state_count)
        picked = slice(valued) if isinstance(among, slice) else np.flatnonzero(among[:valued])
        holds, self.notes.division_by_zero = np.zeros(model.state_count, np.bool_), None
        holds[picked] = holds_in(
            term, lambda name: model.column(name)[picked], len(holds[picked]), self.notes, self.place
        )
        if self.notes.division_by_zero:
            raise InputError(f"{condition_text(comparison)} divides by zero in some state", hint="multiply out")
        return holds


def with_rounding(
    results: Sequence[_Result], model: Model, goals: Iterable[tree.Goal], *, is_known: bool = False
) -> Sequence[_Result]:
    """The results, marked if an irrational value was rounded in the model or in a goal, or if that `is_known`."""
    notes = Notes(is_silent=True)
    for condition in frozenset[tree.Condition]().union(*(goal.conditions for goal in goals)):
        comparisons = (atom for atom in atoms_of([condition]) if isinstance(atom, tree.Compare))
        if any(may_be_irrational(side) for part in comparisons for side in (part.left, part.right)):
            rows_where(condition, model, notes)
    is_rounded = is_known or model.is_rounded or notes.is_rounded
    return [dataclasses.replace(result, rounded=True) for result in results] if is_rounded else results


def atoms_of(conditions: Iterable[tree.Condition]) -> list[tree.Condition]:
    """The distinct labels, comparisons and tests of S and A, in the order in which they are written."""

    def atoms(condition: tree.Condition) -> Iterator[tree.Condition]:
        if isinstance(condition, tree.Not):
            yield from atoms(condition.operand)
        elif isinstance(condition, tree.And | tree.Or):
            for operand in condition.operands:
                yield from atoms(operand)
        else:
            yield condition

    return list(dict.fromkeys(atom for condition in conditions for atom in atoms(condition)))
