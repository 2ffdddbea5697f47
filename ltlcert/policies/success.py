"""The exact success of a policy, whether it has memory or chooses at random."""

import functools
from collections.abc import Callable, Sequence
from fractions import Fraction

from flint import fmpq

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State
from ltlcert.base.numbers import ONE, ZERO, exact, fraction
from ltlcert.base.options import Options
from ltlcert.model.model import Model
from ltlcert.policies.induced import UnderPolicy
from ltlcert.policies.mixed import MixedChain
from ltlcert.policies.policy import Policy
from ltlcert.product.optimum import exact_values_at_starts
from ltlcert.product.value_function import StageValues


class Success:
    """`memories` has the memory state in which the policy starts on each of the automaton's goals."""

    def __init__(
        self, model: Model, automaton: GoalAutomaton, policy: Policy, memories: Sequence[int], options: Options
    ) -> None:
        self._starts, self._options = model.initial_states, options
        self._mixed = MixedChain(model, automaton, policy) if policy.distributions else None
        self._chain = self._mixed.chain if self._mixed else model
        self._automaton = self._mixed or UnderPolicy(model, automaton, policy, memories)

    def at_starts(self) -> list[list[Fraction]]:
        """For each goal, from each initial state."""
        found = exact_values_at_starts(self._chain, self._automaton, self._options)
        by_node = (dict(zip(self._chain.initial_states, map(exact, own), strict=True)) for own in found)
        return [[fraction(self._mean(state, own.__getitem__)) for state in self._starts] for own in by_node]

    def at(self, stage: State, memory: State, state: int) -> fmpq:
        """From a point that play can reach, at which the goal is still open."""
        return self._mean(state, functools.partial(self._values.at, stage if self._mixed else (stage, memory)))

    @functools.cached_property
    def _values(self) -> StageValues:
        return StageValues(self._chain, self._automaton, self._options)

    def _mean(self, state: int, value: Callable[[int], fmpq]) -> fmpq:
        nodes = self._mixed.nodes[state] if self._mixed else {state: ONE}
        return sum((chance * value(node) for node, chance in nodes.items()), ZERO)
