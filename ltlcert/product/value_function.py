"""The optimal value function: the best that can still be achieved, at every point that play can reach."""

import functools

from flint import fmpq

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import Automaton, State, is_decided, is_met
from ltlcert.base.arrays import ints
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import Options
from ltlcert.model.model import Model
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.domain.walks import Walks
from ltlcert.product.explore import explore
from ltlcert.product.optimum import enclosures_for
from ltlcert.product.solved import SolvedProduct


class StageValues:
    """`at(stage, state)` is the exact maximum, where `stage` is a state of the automaton, and `state` of the model.

    Given a `precision`, it `is_enclosed` instead: `at` is an upper bound, and `at_least` a lower one.
    """

    def __init__(
        self,
        model: Model,
        automaton: Automaton,
        options: Options,
        walks: Walks | None = None,
        *,
        precision: float | None = None,
    ) -> None:
        self.model, self.is_enclosed = model, precision is not None
        product = explore(model, automaton, options.max_states, closed=True)
        numbers = enclosures_for(product, precision) if precision else Rationals()
        self._solved = SolvedProduct(product, numbers, keep_all=True, walks=walks)
        self.at = functools.cache(self._value)

    def is_positive(self, stage: State, state: int) -> bool:
        """As `at(stage, state) > 0`, which would reduce a long fraction."""
        return (
            is_met(stage) if is_decided(stage) else self._solved.is_positive(self._solved.product.layer[stage], state)
        )

    def at_least(self, stage: State, state: int) -> fmpq:
        return self._value(stage, state, 0) if self.is_enclosed else self.at(stage, state)

    def _value(self, stage: State, state: int, end: int = 1) -> fmpq:
        if is_decided(stage):
            return ONE if is_met(stage) else ZERO
        number = self._solved.numbers_at(self._solved.product.layer[stage], ints([state]))[0]
        return fmpq(*number[end].as_integer_ratio()) if self.is_enclosed else number


class ValueFunction(StageValues):
    def __init__(
        self,
        model: Model,
        automaton: GoalAutomaton,
        options: Options,
        walks: Walks | None = None,
        *,
        precision: float | None = None,
    ) -> None:
        super().__init__(model, automaton, options, walks, precision=precision)
        self.automaton = automaton

    def after(self, stage: State, row: int) -> fmpq:
        """The optimum once `row` has been played."""
        following = self.automaton.after(stage, row)
        return sum((chance * self.at(following, state) for state, chance in self.model.entries(row)), ZERO)
