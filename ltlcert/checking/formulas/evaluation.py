"""Evaluate a state formula from the inside out, each part only in the states where its value is needed.

Take `filter(forall, "hungry" => P>=0.5 [ F "eat" ])`. The filter asks for the implication in all states, and that asks
for the probability in the hungry ones. The sound engine encloses it there, and the exact engine solves again for just
those states whose bounds lie on both sides of 0.5. So `truth` is exact under either engine, and seldom needs fractions.
"""

import collections
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from ltlcert.base.arrays import Bools, Floats, Ints, marked, where
from ltlcert.base.errors import InputError, Place
from ltlcert.base.options import FINEST_PRECISION, Options
from ltlcert.checking.formulas import vectors
from ltlcert.checking.formulas.measures import Quantity, Solver, quantity_of
from ltlcert.checking.formulas.vectors import Exact
from ltlcert.expressions.columns import holds_in
from ltlcert.expressions.evaluation import Evaluation, Notes
from ltlcert.expressions.operators import OPERATORS, RELATIONS
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import Apply, Constant, Name, Term, Value, constant
from ltlcert.logic.goals.tree import Goal
from ltlcert.logic.properties.paths import Conditions, goal_of
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Filter, Measure, Quantifier
from ltlcert.product.start_values import StartValues

# These filters only show values. Inside a formula, each stands for its operand.
SHOWING = ("print", "printall", "store", "values")
# These have the value of their operand in one state.
PICKING = ("first", "state")
# The operands are enclosed this much more tightly than the result must be, and as tightly again after a cancellation.
_TIGHTER = (1 / 16, 1e-6)
# A part is worked out this often before its results are kept, since each takes memory for all its states.
_MOST_REPEATS = 3

_Found = TypeVar("_Found")
_Method = Callable[["Evaluator", Term, Ints], _Found]


def _remembered(method: _Method[_Found]) -> _Method[_Found]:
    """Formulas and references share their parts, so a term of n parts can have 2ⁿ ways down to one of them."""

    def remembering(evaluator: "Evaluator", term: Term, states: Ints) -> _Found:
        evaluator._repeats[method, term] += 1
        if evaluator._repeats[method, term] <= _MOST_REPEATS:
            return method(evaluator, term, states)
        if (key := (method, term, evaluator._precision, states.tobytes())) not in evaluator._kept:
            evaluator._kept[key] = method(evaluator, term, states)
        found: _Found = evaluator._kept[key]
        return found

    return remembering


class Evaluator:
    """The typed terms of one property. `rewards` has the name of the reward of each R. No array of states is empty."""

    def __init__(
        self, solver: Solver, scope: PropertyScope, rewards: Mapping[Measure, str], options: Options, place: Place
    ) -> None:
        self.solver, self.scope, self.options, self._rewards, self.place = solver, scope, options, rewards, place
        self.model = solver.labels.base
        self._precision = options.precision
        self._repeats: collections.Counter[object] = collections.Counter()
        self._kept: dict[object, Any] = {}
        self._conditions = Conditions(solver.labels, scope, self._everywhere)
        self.quantity, self.goal = functools.cache(self._quantity), functools.cache(self._goal)
        self.states_of, self.holding = functools.cache(self._states_of), functools.cache(self._holding)
        self.extreme, self._reduced = functools.cache(self._extreme), functools.cache(self._reduced_exactly)

    def values(self, term: Term, states: Ints) -> StartValues:
        """The numbers as the chosen engine gives them."""
        if self.options.engine == "sound" and term.type == "real" and self.scope.has_operators(term):
            places = np.arange(len(states), dtype=np.int32)
            for factor in _TIGHTER:
                self._precision = max(FINEST_PRECISION, min(self._precision, self.options.precision * factor))
                if (found := StartValues(self.bounds(term, states), places, places)).are_within(self.options.precision):
                    return found
        return self.exact(term, states).start_values()

    @_remembered
    def truth(self, term: Term, states: Ints) -> Bools:
        if not self.scope.has_operators(term):
            columns = self.solver.labels.columns
            return holds_in(term, lambda name: columns(name)[states], len(states), self.scope.notes, self.place)
        match self.scope.operators.get(term, term):
            case Quantifier() as quantifier:
                from ltlcert.checking.quantifiers import holds_on_paths

                goal = self.goal(quantifier)
                model = self.solver.starting_in(states)
                return holds_on_paths(model, goal, self.options, is_universal=quantifier.is_universal)
            case Filter() as filtered:
                return self._filtered_truth(filtered, states)
            case Apply(operator="!", operands=(operand,)):
                return ~self.truth(operand, states)
            case Apply(operator="&" | "|" as junction, operands=operands):
                holds = np.full(len(states), junction == "&")
                for operand in operands:
                    if len(undecided := where(holds == (junction == "&"))):
                        holds[undecided] = self.truth(operand, states[undecided])
                return holds
            case Apply(operator="?", operands=operands):
                holds = np.empty(len(states), np.bool_)
                for branch, places in self._branches(operands, states):
                    holds[places] = self.truth(branch, states[places])
                return holds
        assert isinstance(term, Apply)
        if term.operands[0].type == "bool":
            return np.asarray(RELATIONS[term.operator](*(self.truth(side, states) for side in term.operands)))
        return self._compared(term, states)

    @_remembered
    def bounds(self, term: Term, states: Ints) -> Floats:
        match self.scope.operators.get(term, term):
            case Measure() as measure:
                return self.solver.bounds(self.quantity(measure), self._precision, states, self.options)
            case Filter(reduction=reduction) as filtered if reduction in SHOWING:
                return self.bounds(self.operand(filtered), states)
            case Filter(reduction=reduction) as filtered if reduction != "count":
                return np.tile(self._reduced_bounds(filtered), (len(states), 1))
            case Apply(operator=operator, operands=operands) if operator in vectors.ARITHMETIC:
                parts = [self.bounds(operand, states) for operand in operands]
                return vectors.applied(operator, parts, is_whole=term.type == "int")
            case Apply(operator="?", operands=operands):
                bounds = np.empty((len(states), 2))
                for branch, places in self._branches(operands, states):
                    bounds[places] = self.bounds(branch, states[places])
                return bounds
        return self.exact(term, states).bounds()

    @_remembered
    def exact(self, term: Term, states: Ints) -> Exact:
        if term.type == "bool":
            return Exact.of_column(self.truth(term, states))
        match self.scope.operators.get(term, term):
            case Measure() as measure:
                return self.solver.exact(self.quantity(measure), states, self.options)
            case Filter(reduction=reduction) as filtered if reduction in SHOWING:
                return self.exact(self.operand(filtered), states)
            case Filter() as filtered:
                return Exact.repeated(self._reduced(filtered), len(states))
            case Name() as name:
                return Exact.of_column(self.solver.labels.columns(name)[states])
            case Apply(operator="?", operands=operands):
                values: list[Value] = []
                line = np.empty(len(states), np.int32)
                for branch, places in self._branches(operands, states):
                    part = self.exact(branch, states[places])
                    line[places] = len(values) + part.line
                    values += part.values
                return Exact(values, line)
            case Apply(operator=operator) as applied:
                # Whole numbers are added and multiplied in floats, without a loop over the states.
                if applied.type == "int" and operator in vectors.ARITHMETIC:
                    lower, upper = self.bounds(applied, states).T
                    if (lower == upper).all() and np.abs(lower).max() < 2**53:
                        return Exact.of_column(lower.astype(np.int64))
                return self._applied(applied, states)
        return Exact.repeated(Evaluation({}, self.scope.notes).value(term), len(states))

    def operand(self, filtered: Filter) -> Term:
        return self.scope.resolved(filtered.operand)

    def in_order(self, states: Ints) -> Ints:
        """The states as PRISM orders them, by the values of their variables."""
        keys = [column[states] for column in self.model.variables.values()]
        return states[np.lexsort([states, *keys[::-1]])]

    def picked(self, filtered: Filter) -> Ints:
        """The one state of a filter that is `PICKING`."""
        states = self.states_of(filtered)
        if filtered.reduction == "state" and len(states) > 1:
            hint = "ask for their min, max or range, as in {…}{max}"
            raise InputError(f"this filter must have one state, and it has {len(states):,}", filtered.place, hint)
        return self.in_order(states)[:1]

    def _everywhere(self, term: Term) -> Bools:
        return self.truth(term, np.arange(self.model.state_count, dtype=np.int32))

    def _quantity(self, measure: Measure) -> Quantity:
        return quantity_of(measure, self._rewards.get(measure), self._conditions)

    def _goal(self, quantifier: Quantifier) -> Goal:
        return goal_of(quantifier.path, self._conditions)

    def _branches(self, operands: tuple[Term, ...], states: Ints) -> list[tuple[Term, Ints]]:
        """The branches of a conditional that are taken, each with the places at which it is."""
        left, taken = np.arange(len(states), dtype=np.int32), []
        for test, branch in zip(operands[::2], operands[1::2], strict=False):
            if len(left):
                holds = self.truth(test, states[left])
                taken.append((branch, left[holds]))
                left = left[~holds]
        return [(branch, places) for branch, places in (*taken, (operands[-1], left)) if len(places)]

    def _compared(self, comparison: Apply, states: Ints) -> Bools:
        left, right = comparison.operands
        measure = self.scope.operators.get(left)
        if isinstance(measure, Measure) and measure.letter == "P" and _is_zero_or_one(right):
            lower, upper = self.solver.bounds(self.quantity(measure), "graph", states, self.options).T
            stand_in = np.where(lower == upper, lower, 0.5)
            return np.asarray(RELATIONS[comparison.operator](stand_in, int(right.value)))  # type: ignore[attr-defined]
        sign = vectors.order(self.bounds(left, states), self.bounds(right, states))
        holds = np.asarray(RELATIONS[comparison.operator](sign, 0))
        if len(undecided := where(np.isnan(sign))):
            found = self._applied(comparison, states[undecided])
            holds[undecided] = np.array(found.values)[found.line]
        return holds

    def _applied(self, term: Apply, states: Ints) -> Exact:
        """It is worked out once for each combination of its operands' values."""
        operands = [self.exact(operand, states) for operand in term.operands]
        (line, first_place), notes, values = vectors.combinations(operands), Notes(), []
        # No tool has these values in doubles, so nothing is compared with those.
        notes.doubtful = term
        for lines in zip(*(operand.line[first_place].tolist() for operand in operands), strict=True):
            known = {part: found.values[at] for part, found, at in zip(term.operands, operands, lines, strict=True)}
            values.append(Evaluation(known, notes).value(term))
        self.scope.notes.is_rounded |= notes.is_rounded
        return Exact(values, line)

    def _states_of(self, filtered: Filter) -> Ints:
        if not len(states := where(self._everywhere(self.scope.states_of(filtered)))):
            shown = brief_text(filtered.states or constant(True))
            raise InputError(f"no state has {shown}, so this filter is empty", filtered.place)
        return states

    def _holding(self, filtered: Filter) -> Bools:
        """Where the operand holds, among the filter's states."""
        return self.truth(self.operand(filtered), self.states_of(filtered))

    def _extreme(self, filtered: Filter, maximize: bool) -> tuple[Value, Ints]:
        """The least or the greatest value of the operand, and the filter's states that have it."""
        operand, states = self.operand(filtered), self.states_of(filtered)
        if len(states) > 1:
            states = states[vectors.may_be_extreme(self.bounds(operand, states), maximize)]
        value, attains = self.exact(operand, states).extreme(maximize)
        return value, states[attains]

    def _filtered_truth(self, filtered: Filter, states: Ints) -> Bools:
        reduction = filtered.reduction
        if reduction in SHOWING:
            return self.truth(self.operand(filtered), states)
        if reduction in ("argmin", "argmax"):
            return marked(self.model.state_count, self.extreme(filtered, reduction == "argmax")[1])[states]
        return np.full(len(states), self._reduced(filtered))

    def _reduced_exactly(self, filtered: Filter) -> Value:
        reduction, operand = filtered.reduction, self.operand(filtered)
        if reduction in PICKING:
            return self.exact(operand, self.picked(filtered)).values[0]
        if reduction in ("min", "max"):
            return self.extreme(filtered, reduction == "max")[0]
        if reduction in ("sum", "avg"):
            states = self.states_of(filtered)
            total = self.exact(operand, states).total()
            return total if reduction == "sum" else OPERATORS["/"].function(total, len(states))
        holds = self.holding(filtered)
        return int(holds.sum()) if reduction == "count" else bool(holds.all() if reduction == "forall" else holds.any())

    def _reduced_bounds(self, filtered: Filter) -> Floats:
        reduction = filtered.reduction
        states = self.picked(filtered) if reduction in PICKING else self.states_of(filtered)
        bounds = self.bounds(self.operand(filtered), states)
        if reduction not in ("sum", "avg"):
            return np.asarray(bounds.max(axis=0) if reduction == "max" else bounds.min(axis=0))
        total, count = vectors.total(bounds)[None], np.full((1, 2), float(len(states)))
        return np.asarray((total if reduction == "sum" else vectors.applied("/", [total, count], is_whole=False))[0])


def _is_zero_or_one(term: Term) -> bool:
    return isinstance(term, Constant) and not isinstance(term.value, float) and term.value in (0, 1)
