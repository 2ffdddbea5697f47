"""The optimal gain of each maximal end component (MEC) of an MDP, for rewards of any sign.

A run's *gain* is its average reward for each step, in the limit. Within a MEC, play can get from any state to any
other, so all its states have one optimal gain. See Puterman, Markov Decision Processes, chapters 8 and 9.

The graph comes first. If the rows with a MEC's best reward hold an end component, then that reward is its gain, and
the MEC is *settled*. Otherwise the gain lies strictly between its least and its greatest reward, since some policy
plays every row again and again. `enclosure.py` and `exact.py` solve those, with the rewards scaled to lie from 0 to 1.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Floats, Ints, distinct, gather, ints, marked, objects, where
from ltlcert.base.numbers import ZERO, enclose
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.search import all_rows
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.solve.mean_payoff.components import Components
from ltlcert.solve.mean_payoff.enclosure import enclose_gains, refined_policy
from ltlcert.solve.mean_payoff.exact import ExactGains, exact_gains

# The relative width of the enclosures that guess a policy or a sign.
_GUESSING_TOLERANCE = 1e-9
# From so many entries in one MEC, an exact round costs far more than a finer guess.
_WORTH_REFINING = 2_000


class Scaling(NamedTuple):
    """A reward r becomes `zero` + `sign`·r/2^`exponent`, which lies from 0 to 1.

    `zero` is 0 unless rewards have both signs, so that a small gain keeps its relative accuracy.
    """

    sign: int
    exponent: int
    zero: fmpq

    @classmethod
    def of(cls, least: fmpq, greatest: fmpq) -> "Scaling":
        def above(value: fmpq) -> int:
            return int(value.p.bit_length() - value.q.bit_length()) + 1

        exponent = above(max(-least, greatest))
        if least < 0 < greatest:
            return cls(1, exponent + 1, fmpq(2) ** (above(least) - exponent - 1))
        return cls(-1 if least < 0 else 1, exponent, ZERO)

    def scaled(self, value: fmpq) -> fmpq:
        return self.zero + value / self.unit

    @property
    def unit(self) -> fmpq:
        """The reward that is scaled to 1 more than `zero`."""
        return self.sign * fmpq(2) ** self.exponent

    def restored_bounds(self, bounds: Floats) -> Floats:
        """Bounds on what was scaled to lie within these. They are infinite if floats cannot hold them."""
        outward = np.array([-math.inf, math.inf])
        if self.zero:
            bounds = np.nextafter(bounds - enclose(self.zero)[::-1], outward)
        with np.errstate(over="ignore"):
            found = np.ldexp(bounds, self.exponent)
            found = np.where(np.ldexp(found, -self.exponent) == bounds, found, np.nextafter(found, outward))
        return found if self.sign > 0 else 0.0 - found[:, ::-1]


class Gains:
    """The MECs of the `usable` rows, numbered from 0 to `count`, and their greatest or least gains.

    `component` has each state's MEC, or -1, and `inside` marks the rows that stay in theirs. `classes` numbers the
    states as `mecs` does. `levels` are the distinct rewards of those rows, in rising order. A MEC's rewards lie from
    `levels[least[m]]` to `levels[greatest[m]]`, and its gain is `levels[settled[m]]`, unless `settled[m]` is -1.

    - `signs()` is the exact sign of each gain.
    - `bias(wanted)` gives, for a mask of MECs, the exact gains, an exact bias, and the rows that keep the gain.
    - `enclose` and `exact` give just the gains, and `policy` then gives rows that attain them.
    """

    def __init__(self, mdp: Mdp, reward: Reward, maximize: bool, usable: Bools | None = None) -> None:
        self._mdp, self._maximize = mdp, maximize
        self.classes, self.inside = mecs(mdp, all_rows(mdp) if usable is None else usable)
        rows = where(self.inside)
        is_mec = marked(mdp.state_count, self.classes[mdp.row_state[rows]])
        self.count = int(np.count_nonzero(is_mec))
        self.component = ints(np.where(is_mec, np.cumsum(is_mec, dtype=np.int32) - 1, -1)[self.classes])

        self.levels, level_of = ranked(reward.values, distinct(reward.value_id[rows], len(reward.values)))
        level, owner = level_of[reward.value_id[rows]], self.component[mdp.row_state[rows]]
        self.least, self.greatest = np.full(self.count, len(self.levels), np.int32), np.zeros(self.count, np.int32)
        np.minimum.at(self.least, owner, level)
        np.maximum.at(self.greatest, owner, level)
        best, is_level = self.greatest if maximize else self.least, self.least == self.greatest
        self._best_rows = marked(mdp.row_count, rows[is_level[owner]])
        if not is_level.all():
            self._best_rows |= mecs(mdp, marked(mdp.row_count, rows[(level == best[owner]) & ~is_level[owner]]))[1]
        self.settled = ints(np.where(marked(self.count, owner[self._best_rows[rows]]), best, -1))

        self.scaling = Scaling.of(self.levels[0], self.levels[-1]) if self.levels else Scaling.of(ZERO, ZERO)
        self.maximizes_scaled = maximize == (self.scaling.sign > 0)
        self._reward, self._level_of = reward, level_of
        self._policy = mdp.first_row[:-1].copy()

    def enclose(self, wanted: Bools, tolerance: float, level: fmpq | None = None) -> Floats:
        """Bounds on the scaled gains of the wanted MECs, as `enclose_gains` gives them."""
        if not wanted.any():
            return np.zeros((0, 2))
        components = self._components(wanted)
        bounds, policy = enclose_gains(components, self.maximizes_scaled, tolerance, level)
        self._policy[components.states] = components.rows[policy]
        return bounds

    def exact(self, wanted: Bools) -> tuple[Array, Ints]:
        """Some gains as `fmpq`, and the place among them of each wanted MEC's. Copies of a MEC are solved once."""
        if not wanted.any():
            return objects([]), ints([])
        components = self._components(wanted)
        first_copy = components.first_copies()
        is_first = marked(components.count, first_copy)
        originals = components if is_first.all() else components.only(is_first)
        found, place = self._solve(originals), (np.cumsum(is_first, dtype=np.int32) - 1)[first_copy]
        # A state plays the same of its rows as its original.
        choice = (found.policy - originals.mdp.first_row[:-1])[gather(originals.first_member, place)[1]]
        self._policy[components.states] = components.rows[components.mdp.first_row[:-1] + choice]
        return found.gains * self.scaling.unit, place

    def policy(self) -> Ints:
        """A row for each state of a MEC, which stays in it.

        It attains each settled gain. For another it attains what `exact` or `enclose` last found: the gain, the lower
        bound of a maximum, or the upper bound of a minimum.
        """
        mdp, policy = self._mdp, self._policy.copy()
        search.play_first(mdp, self._best_rows, policy)
        search.head_for(mdp, self.inside, marked(mdp.state_count, mdp.row_state[self._best_rows]), policy)
        return policy

    def signs(self) -> Ints:
        """For each MEC, -1, 0 or 1. The graph decides if it can, then an enclosure, and only then rationals."""
        of_level = _signs(self.levels)
        least, greatest = of_level[self.least], of_level[self.greatest]
        signs = ints(np.where(self.settled < 0, np.sign(least + greatest), of_level[self.settled]))
        is_open = (self.settled < 0) & (least < 0) & (greatest > 0)
        lower, upper = self.scaling.restored_bounds(self.enclose(is_open, _GUESSING_TOLERANCE, self.scaling.zero)).T
        signs[is_open] = (lower > 0).astype(np.int32) - (upper < 0)
        is_open &= signs == 0
        gains, place = self.exact(is_open)
        signs[is_open] = _signs(gains)[place]
        return signs

    def bias(self, wanted: Bools) -> "Bias":
        """An exact solution of Bh − h = g on one or more MECs, where B is the Bellman step over their inside rows."""
        components, keeps = self._components(wanted), np.zeros(self._mdp.row_count, np.bool_)
        found = self._solve(components)
        keeps[components.rows] = found.advantages == 0

        def values() -> Array:
            bias = np.full(self._mdp.state_count, ZERO, object)
            bias[components.states] = found.bias() * self.scaling.unit
            return bias

        return Bias(found.gains * self.scaling.unit, values, keeps)

    @functools.cached_property
    def _scaled_reward(self) -> Reward:
        return Reward(self._level_of[self._reward.value_id], [self.scaling.scaled(value) for value in self.levels])

    def _components(self, wanted: Bools) -> Components:
        return Components.of(self._mdp, self._scaled_reward, self.component, self.inside, wanted)

    def _solve(self, components: Components) -> ExactGains:
        """The solution for the scaled rewards less their `zero`."""
        guess, maximize = components.mdp.first_row[:-1], self.maximizes_scaled
        if components.mdp.row_count > components.mdp.state_count:
            found = enclose_gains(components, maximize, _GUESSING_TOLERANCE)
            is_large = components.entries.max() >= _WORTH_REFINING
            guess = refined_policy(components, maximize, found) if is_large else found.policy
        centred = Reward(components.reward.value_id, [value - self.scaling.zero for value in components.reward.values])
        return exact_gains(replace(components, reward=centred), maximize, guess)


class Bias(NamedTuple):
    """The gain g of each wanted MEC, in order, and what works out the bias h of each state, which is 0 outside them.

    Each inside row of theirs has reward + Σ chance·h(target) − h(state) ≤ g, or ≥ g for a minimum. `keeps` marks those
    with equality. An end component of such rows has the gain g under every policy, and no other end component does.
    """

    gains: Array
    values: Callable[[], Array]
    keeps: Bools


def ranked(values: Sequence[fmpq], used: Ints) -> tuple[list[fmpq], Ints]:
    """The distinct ones of the used values in rising order, and the place of each used value among those."""
    levels: list[fmpq] = []
    level_of = np.zeros(len(values), np.int32)
    for index in sorted(used.tolist(), key=values.__getitem__):
        if not levels or levels[-1] != values[index]:
            levels.append(values[index])
        level_of[index] = len(levels) - 1
    return levels, level_of


def _signs(values: Sequence[fmpq] | Array) -> Ints:
    return ints([(value > 0) - (value < 0) for value in values])
