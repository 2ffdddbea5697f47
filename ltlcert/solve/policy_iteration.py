"""Policy iteration (Howard, 1960): evaluate a policy, improve it against its own values, and repeat.

Every solver runs this one loop, with its own evaluation and improvement: on a component in floats or in rationals, on
both sides of a game, and on the matrices of `rationalized`. In exact numbers each policy beats the last, so the loop
ends at an optimal one. Rounding can make two policies each seem better than the other, so none is evaluated twice.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints, marked
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp

Policy = TypeVar("Policy")
Values = TypeVar("Values")


def iterate_policies(
    policy: Policy,
    evaluate: Callable[[Policy], Values],
    improve: Callable[[Policy, Values], Policy],
    identify: Callable[[Policy], Hashable],
    most_rounds: int | None = None,
) -> tuple[Policy, Values]:
    """The last policy that was evaluated, and its values.

    `improve` must not change its argument. `identify` gives the key by which a policy is known again.
    """
    tried = {identify(policy)}
    for rounds in itertools.count(1):
        values = evaluate(policy)
        if rounds == most_rounds or (identity := identify(better := improve(policy, values))) in tried:
            break
        tried.add(identity)
        policy = better
    return policy, values


def best_rows(mdp: Mdp, scores: Array) -> Ints:
    """The greedy policy: each state's first row of highest score."""
    is_best = scores >= np.maximum.reduceat(scores, mdp.first_row[:-1])[mdp.row_state]
    return ints(np.minimum.reduceat(np.where(is_best, np.arange(mdp.row_count), mdp.row_count), mdp.first_row[:-1]))


class ProperPolicies:
    """The policies that leave an SCC with probability 1, which policy iteration must start from and keep to.

    Any other stays in an end component for ever, and its equations have no solution. The targets of `mdp` from its
    `state_count` on are its exits, and every state can reach one.
    """

    def __init__(self, mdp: Mdp, exits: int) -> None:
        self._mdp, self._incoming = mdp, search.predecessors(mdp, exits)
        self._is_exit = np.arange(mdp.state_count + exits) >= mdp.state_count
        # For each state and each exit, the fewest steps in which an exit is possible.
        self.distance = search.attractor(mdp, self._incoming, search.all_rows(mdp), self._is_exit)

    def nearest(self) -> Ints:
        """A proper policy: each state's first row that can lead a step nearer to an exit."""
        return best_rows(self._mdp, -np.minimum.reduceat(self.distance[self._mdp.target], self._mdp.first_entry[:-1]))

    def repaired(self, policy: Ints, proper: Ints | None = None) -> Ints:
        """`policy` made proper: the states from which it never leaves play `proper`, or else `nearest`."""
        steps = search.attractor(self._mdp, self._incoming, marked(self._mdp.row_count, policy), self._is_exit)
        if steps.min() >= 0:
            return policy
        return ints(np.where(steps[: len(policy)] < 0, self.nearest() if proper is None else proper, policy))
