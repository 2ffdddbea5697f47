"""The exact optimal gain of each end component, by policy iteration, for rewards that are not negative.

A policy is first given a single bottom component in each end component, and one state of that is its *reference*.
Let R and T be the expected reward and steps until play next enters the reference. Then the gain is g = R/T at the
reference, and the bias is h = R − g·T. A row's *advantage* is its reward − g, plus the expected rise of h. If no row
has an advantage, then Bh − h = g, and the policy is optimal.

After an improvement, a bottom component with a changed row has a better gain, so one such is kept, and the other
states head for it. If there is none, the reference stays and h improves. So no policy comes twice.

Say that a earns 1 and moves to b, and that b earns 4 and tosses a coin between the two. From the reference a, R = 9
and T = 3, so g = 3. From b, R = 8 and T = 2, so h = 2.
"""

import functools
from dataclasses import replace

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Floats, Ints, distinct, gather, ints, marked, objects, run_starts, where
from ltlcert.base.numbers import ONE, ZERO, approximate
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.native.graph import leaving_states
from ltlcert.solve.mean_payoff.components import Components, head_for
from ltlcert.solve.policy_iteration import best_rows, iterate_policies
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP

# A float of R or T is right to a relative 10⁻¹², and no row is long enough for its sum to use up the difference.
_RELATIVE_ERROR = 1e-11
_UNDERFLOW = 1e-290
_ROWS_BETWEEN_REPORTS = 500


class ExactGains:
    """The `gains` of a policy that has one bottom component in each end component, and its `reference` in that."""

    def __init__(self, components: Components, policy: Ints, reference: Ints) -> None:
        self.components, self.policy, self.reference = components, policy, reference
        chain, size = components.chain(policy), len(policy)
        # Play ends in one more state, which takes the place of the references as a target.
        target = ints(np.where(marked(size, reference)[chain.target], size, chain.target))
        cut = replace(chain, first_row=np.append(chain.first_row, np.int32(size)), target=target)
        each_step = Reward(np.zeros(size, np.int32), [ONE])
        self._sums = [_until_the_end(cut, reward) for reward in (components.reward.of_rows(policy), each_step)]
        earned, steps = self._exactly(reference)
        self.gains: Array = earned / steps

    def bias(self, states: Ints) -> Array:
        earned, steps = self._exactly(states)
        return earned - self.gains[self.components.component[states]] * steps

    @functools.cached_property
    def advantages(self) -> Floats:
        """Each row's advantage: its sign, and roughly its size. Floats settle all but the near ties."""
        mdp, reward = self.components.mdp, self.components.reward
        if mdp.row_count == mdp.state_count:
            return np.zeros(mdp.row_count)
        gain = np.array([approximate(value) for value in self.gains])[self.components.component]
        paid = np.array([approximate(value) for value in reward.values])[reward.value_id]
        earned, steps = (solution.approximate(node[:-1]) for solution, node in self._sums)
        with np.errstate(over="ignore", invalid="ignore"):
            bias, size = earned - gain * steps, earned + (gain + _UNDERFLOW) * steps
            found = paid + _expected(mdp, bias) - (gain + bias)[mdp.row_state]
            sizes = paid + _expected(mdp, size) + (gain + size)[mdp.row_state]
            error = (_RELATIVE_ERROR + mdp.longest_row * 1e-15) * sizes + _UNDERFLOW * (1 + size.max())
            is_unsure = ~(np.abs(found) > error)
        found[self.policy], is_unsure[self.policy] = 0, False
        unsure = where(is_unsure)
        starts = range(0, len(unsure), _ROWS_BETWEEN_REPORTS)
        for start in progress.track(starts, "settling near ties", len(starts)):
            rows = unsure[start : start + _ROWS_BETWEEN_REPORTS]
            found[rows] = [_rough(value) for value in self._exact_advantages(rows)]
        return found

    def _exact_advantages(self, rows: Ints) -> Array:
        mdp, reward = self.components.mdp, self.components.reward
        first, entries = gather(mdp.first_entry, rows)
        sources, targets = mdp.row_state[rows], mdp.target[entries]
        states = distinct(np.concatenate([sources, targets]), mdp.state_count)
        chances = objects(mdp.probabilities[number] for number in mdp.probability_id[entries].tolist())
        # Where many rows tie, the bias is far shorter than R and T are.
        bias = self.bias(states)
        rise = np.add.reduceat(chances * bias[states.searchsorted(targets)], first[:-1])
        paid = objects(reward[row] for row in rows.tolist())
        return paid + rise - bias[states.searchsorted(sources)] - self.gains[self.components.component[sources]]

    def _exactly(self, states: Ints) -> list[Array]:
        return [solution.values(node[states]) for solution, node in self._sums]


def exact_gains(components: Components, maximize: bool, guess: Ints) -> ExactGains:
    """Those of an optimal policy. The search starts from `guess`."""
    mdp, sign = components.mdp, 1 if maximize else -1

    def improve(current: tuple[Ints, Ints], found: ExactGains) -> tuple[Ints, Ints]:
        best = best_rows(mdp, advantages := sign * found.advantages)
        is_changed = advantages[best] > 0
        better = ints(np.where(is_changed, best, found.policy))
        return _with_one_bottom(components, better, is_changed) if is_changed.any() else current

    return iterate_policies(
        _with_one_bottom(components, guess.copy(), np.zeros(mdp.state_count, np.bool_)),
        lambda current: ExactGains(components, *current),
        improve,
        lambda current: current[0].tobytes(),
    )[1]


def _with_one_bottom(components: Components, policy: Ints, is_changed: Bools) -> tuple[Ints, Ints]:
    """The policy, changed so that it has one bottom component in each end component, and the first state of each.

    That is one with a changed state, if there is any.
    """
    mdp, chain = components.mdp, components.chain(policy)
    rows = search.all_rows(chain)
    scc = sccs(chain, rows)[0]
    can_leave = leaving_states(chain.first_row, chain.first_entry, chain.target, scc)
    bottom = where(~marked(len(scc), scc[can_leave])[scc])
    is_new, component = marked(len(scc), scc[is_changed])[scc[bottom]], components.component[bottom]
    reference = bottom[np.lexsort((~is_new, component))][run_starts(component)]
    arrives = search.attractor(chain, search.predecessors(chain), rows, marked(len(scc), reference)) >= 0
    head_for(mdp, search.all_rows(mdp), arrives, policy)
    return policy, reference


def _until_the_end(chain: Mdp, reward: Reward) -> tuple[Solution, Ints]:
    """The expected reward until the last state, and the node of each state in that solution."""
    stop = np.full(chain.state_count, CANNOT_STOP, np.int32)
    stop[-1] = BOTTOM
    problem = Problem(chain, stop, 2, True, exact=True, reward=reward)
    return problem.exact([ZERO, ONE]), problem.node


def _expected(mdp: Mdp, values: Floats) -> Floats:
    return np.add.reduceat(mdp.chances * values[mdp.target], mdp.first_entry[:-1])


def _rough(value: fmpq) -> float:
    """A float with the same sign, and within a factor of 2 if floats reach that far."""
    exponent = max(-1000, min(1000, value.p.bit_length() - value.q.bit_length()))
    return 2.0**exponent * ((value > 0) - (value < 0))
