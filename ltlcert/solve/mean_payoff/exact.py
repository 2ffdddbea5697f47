"""The exact optimal gain of each end component, by policy iteration, for rewards from -1 to 1.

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
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Floats, Ints, distinct, ints, marked, objects, run_starts, where
from ltlcert.base.numbers import ONE, ZERO, approximate
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.native.graph import leaving_states
from ltlcert.solve.exact.values import ExactSolver
from ltlcert.solve.mean_payoff.components import Components, expected
from ltlcert.solve.policy_iteration import best_rows, iterate_policies
from ltlcert.solve.reduction import BOTTOM, arrange

# A float of R or T is right to a relative 10⁻¹², and no row is long enough for its sum to use up the difference.
_RELATIVE_ERROR = 1e-11
_UNDERFLOW = 1e-290
_BATCH = 500
_MOST_STEPS = 500


class ExactGains:
    """The `gains` of a policy that has one bottom component in each end component, and its `reference` in that."""

    def __init__(self, components: Components, policy: Ints, reference: Ints) -> None:
        self.components, self.policy = components, policy
        chain, size = components.chain(policy), len(policy)
        # Play ends in one more state, which takes the place of the references as a target.
        target = ints(np.where(marked(size, reference)[chain.target], size, chain.target))
        cut = replace(chain, first_row=np.append(chain.first_row, np.int32(size)), target=target)
        node = np.append(np.full(size, -1, np.int32), np.int32(BOTTOM))
        reduced, node, _ = arrange(cut, components.reward.of_rows(policy), node, search.all_rows(cut), None, 2, True)
        self._node, self._sums = node[:-1], [ExactSolver(reduced).solve([ZERO, ONE])]
        self.gains: Array = self._sums[0].values(node[reference])
        # A gain of 0 needs no T, which is often far longer than R.
        if any(self.gains):
            each_step = Reward(np.zeros(size, np.int32), [ONE])
            self._sums.append(ExactSolver(replace(reduced, reward=each_step)).solve([ZERO, ONE]))
            self.gains /= self._sums[1].values(node[reference])

    def bias(self) -> Array:
        """Each state's, as an `fmpq`."""
        whole, unit = self._whole_bias(ints(range(len(self.policy))))
        return np.frompyfunc(fmpq, 2, 1)(whole, unit[self.components.component])

    @functools.cached_property
    def advantages(self) -> Floats:
        """Each row's advantage: its sign, and roughly its size. Floats settle all but the near ties."""
        mdp, reward = self.components.mdp, self.components.reward
        if mdp.row_count == mdp.state_count:
            return np.zeros(mdp.row_count)
        gain = np.array([approximate(value) for value in self.gains])[self.components.component]
        paid = np.array([approximate(value) for value in reward.values])[reward.value_id]
        earned, *steps = (found.approximate(self._node) for found in self._sums)
        with np.errstate(over="ignore", invalid="ignore"):
            bias, size = earned - gain * sum(steps), abs(earned) + (abs(gain) + _UNDERFLOW) * sum(steps)
            found = paid + expected(mdp, bias) - (gain + bias)[mdp.row_state]
            sizes = abs(paid) + expected(mdp, size) + (abs(gain) + size)[mdp.row_state]
            error = (_RELATIVE_ERROR + mdp.longest_row * 1e-15) * sizes + _UNDERFLOW * (1 + size.max())
            is_unsure = ~(abs(found) > error)
        found[self.policy], is_unsure[self.policy] = 0, False
        if is_unsure.any():
            found[is_unsure] = self._exact_advantages(where(is_unsure))
        return found

    def _exact_advantages(self, rows: Ints) -> list[float]:
        mdp, reward, component = self.components.mdp, self.components.reward, self.components.component
        states = distinct(np.concatenate([mdp.row_state[rows], search.successors(mdp, rows)]), mdp.state_count)
        bias, unit = self._whole_bias(states)
        gains = [gain.p * (one // gain.q) for gain, one in zip(self.gains, unit, strict=True)]

        def advantage(row: int) -> float:
            state = mdp.row_state[row]
            one, ahead = unit[component[state]], sum(chance * bias[target] for target, chance in mdp.entries(row))
            return _rough(reward[row] * one - gains[component[state]] + ahead - bias[state], one.bit_length())

        return list(map(advantage, progress.track(rows.tolist(), "settling near ties", len(rows))))

    def _whole_bias(self, states: Ints) -> tuple[Array, Array]:
        """A numerator for each of these states, over one denominator for each component. That spares long gcds."""
        component, wholes = self.components.component[states], np.frompyfunc(fmpz, 1, 1)
        sums = np.column_stack([found.fractions(self._node[states]) for found in self._sums])
        above, below = map(wholes, np.frompyfunc(Fraction.as_integer_ratio, 1, 2)(sums))
        starts, common = run_starts(component), np.full(self.components.count, fmpz(1), object)
        common[component[starts]] = np.frompyfunc(fmpz.lcm, 2, 1).reduceat(below.ravel(), len(self._sums) * starts)
        factors = np.column_stack([objects(gain.q for gain in self.gains), objects(-gain.p for gain in self.gains)])
        whole = np.empty(len(self.policy), object)
        batches = [slice(start, start + _BATCH) for start in range(0, len(states), _BATCH)]
        for part in progress.track(batches, "working out the bias", len(batches)):
            own = component[part]
            terms = above[part] * (common[own, None] // below[part]) * factors[own, : len(self._sums)]
            whole[states[part]] = terms.sum(axis=1)
        return whole, common * factors[:, 0]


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
    """The policy, changed so that it has one bottom component in each end component, and a reference in each.

    That is one with a changed state, if there is any. Its reference depends on nothing but its own rows.
    """
    mdp, chain = components.mdp, components.chain(policy)
    rows = search.all_rows(chain)
    scc = sccs(chain, rows)[0]
    can_leave = leaving_states(chain.first_row, chain.first_entry, chain.target, scc)
    bottom = where(~marked(len(scc), scc[can_leave])[scc])
    is_new, component = marked(len(scc), scc[is_changed])[scc[bottom]], components.component[bottom]
    # Floats can settle an advantage only if T is moderate, so play should often return to the reference.
    steps = min(_MOST_STEPS, int(np.diff(components.first_member).max())) if mdp.row_count > mdp.state_count else 0
    reference = bottom[np.lexsort((-_crowding(chain, bottom, steps)[bottom], ~is_new, component))][
        run_starts(component)
    ]
    arrives = search.attractor(chain, search.predecessors(chain), rows, marked(len(scc), reference)) >= 0
    search.head_for(mdp, search.all_rows(mdp), arrives, policy)
    return policy, reference


def _crowding(chain: Mdp, starts: Ints, steps: int) -> Floats:
    """How many runs are expected in each state, if one sets out from each start, and pauses at half of these steps."""
    runs, lengths = marked(chain.state_count, starts).astype(np.float64), np.diff(chain.first_entry)
    for _ in progress.track(range(steps), "choosing a reference state", steps):
        runs = (runs + np.bincount(chain.target, np.repeat(runs, lengths) * chain.chances, len(runs))) / 2
    return runs


def _rough(value: fmpq, bits: int) -> float:
    """A float with the sign of the value, and about its size over 2^`bits` if floats reach that far."""
    exponent = max(-1000, min(1000, value.p.bit_length() - value.q.bit_length() - bits))
    return math.ldexp((value > 0) - (value < 0), exponent)
