"""Enclose a probability for many values of its terminals, from a few solutions nearby.

The layers of a count ask one problem again and again, and its terminals differ mostly by a common factor. A policy's
value is a linear function of the terminals, with no negative coefficient. So the maximum is convex, and scales with
the terminals.

A *patch* is a solution at a *centre*, and one at each corner, where one terminal is 1 + ρ times as large. The
difference of the two, over the *radius* ρ, is that terminal's *slope*. Let new terminals be u times the centre's.

- Convexity bounds the maximum from above, by min(u) times the centre's value, plus each slope times u − min(u). That
  holds as long as those differences add up to at most ρ·min(u).
- The centre's policy is worth no more than the maximum at any corner, so no terminal adds more to its value than the
  slope. So it is worth at least max(u) times the centre's value, less each slope times max(u) − u.

The bounds meet if one policy is optimal on the whole patch, and they are used only where they are close enough. For a
minimum, all is mirrored. Terminals that are equal at the centre move as one *group*, since they tend to stay equal, and
the best policy tends to change just there. `native/layer_values.py` works the bounds out.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Floats, Ints, distinct, ints
from ltlcert.native.iteration import EPSILON
from ltlcert.native.layer_values import Patches
from ltlcert.solve.reduction import BOTTOM, ReducedMdp
from ltlcert.solve.sound.interval_iteration import EnclosedValues, IntervalIteration

_MOST_TERMINALS = 12
_MOST_PATCHES = 1_000
_MOST_NUMBERS = 10_000_000
# Radii are powers of 2, so that dividing by them is exact.
_WIDEST, _NARROWEST = 2.0, 2.0**-32
_FIRST_REACH, _GROWTH, _SHRINKING = 16, 4, 8
# Extrapolating magnifies the width of a solution, so a patch's solutions get only this share of the tolerance.
_SHARE = 1 / 64
# Patches may cost as many solutions as they have saved, and this share of all others, once there were a few.
_STAKE, _FEW = 0.5, 4


class Extrapolation:
    """`solve` bounds the `nodes`, and no others. The `patches` read the `terminals`, which are those that matter."""

    def __init__(self, reduced: ReducedMdp, iteration: IntervalIteration, nodes: Ints, tolerance: float) -> None:
        self._reduced, self._iteration, self._nodes, self._tolerance = reduced, iteration, nodes, tolerance
        read = np.concatenate([reduced.mdp.target, nodes])
        self.terminals = distinct(read[(read > BOTTOM) & (read < reduced.terminals)], reduced.terminals)
        self._most_patches = min(_MOST_PATCHES, _MOST_NUMBERS // (1 + len(nodes) * (2 + len(self.terminals))))
        self.is_possible = (
            reduced.reward is None and 0 < len(self.terminals) <= _MOST_TERMINALS and self._most_patches > 0
        )
        self.patches = Patches(len(self.terminals), len(nodes) if self.is_possible else 0, reduced.maximize, tolerance)
        self._rows: dict[int, Callable[[], Bools]] = {}
        self._last: Floats | None = None
        # For each way to group the terminals, the radius to try next.
        self._radii: dict[bytes, float] = {}
        self._made, self._credit = 0, -_STAKE * _FEW

    def solve(self, terminals: Floats) -> EnclosedValues:
        """As `IntervalIteration.solve`."""
        found = None
        if self.is_possible and not (found := self._extrapolated(terminals)):
            # No corner may be worth more than 1.
            upper = terminals[self.terminals, 1]
            centre = np.ldexp(upper, -2 - math.frexp(upper.max())[1])
            leaders = ints((abs(centre[:, None] - centre) <= self._tolerance * centre).argmax(axis=1))
            leaders = np.where(leaders[leaders] == leaders, leaders, np.arange(len(leaders), dtype=np.int32))
            if self._last is not None and self._can_afford(1 + len({*leaders.tolist()})):
                self._add_patch(
                    centre, leaders, self._radii.get(leaders.tobytes()) or _first_radius(centre / self._last)
                )
                found = self._extrapolated(terminals)
            self._last = centre
        if found:
            return found
        self._credit += _STAKE
        return self._iteration.solve(terminals, self._tolerance)

    def _can_afford(self, solutions: int) -> bool:
        return self._credit + self.patches.uses() >= solutions

    def _extrapolated(self, terminals: Floats) -> EnclosedValues | None:
        known = np.concatenate([terminals, np.empty((len(self._nodes), 2))])
        if (patch := self.patches.enclose(known, self.terminals, len(terminals))) < 0:
            return None
        bounds = np.full((self._reduced.mdp.state_count, 2), np.nan)
        bounds[self._nodes], bounds[: len(terminals)] = known[len(terminals) :], terminals
        return EnclosedValues(self._reduced, bounds, self._rows[patch])

    def _add_patch(self, centre: Floats, leaders: Ints, radius: float) -> None:
        """The radius shrinks until one policy is optimal on the patch, or the credit runs out."""
        solved, groups = self._solved(np.column_stack([centre, centre])), sorted({*leaders.tolist()})
        bounds, maximize = solved.bounds[self._nodes], self._reduced.maximize
        near, slopes = bounds[:, int(not maximize)], np.zeros((len(bounds), len(centre)))
        while True:
            for group in groups:
                slopes[:, group] = (self._at_corner(centre, leaders == group, radius) - near) / radius
            slopes = (slopes * (1 + 2 * EPSILON if maximize else 1 - 2 * EPSILON)).clip(0)
            # Those of a linear function add up to its value.
            is_linear = (abs(slopes.sum(axis=1) - near) * radius <= self._tolerance * bounds[:, 1]).all()
            self._radii[leaders.tobytes()] = (
                min(_WIDEST, radius * _GROWTH) if is_linear else max(_NARROWEST, radius / _SHRINKING)
            )
            if is_linear or radius == _NARROWEST or not self._can_afford(len(groups)):
                break
            radius = self._radii[leaders.tobytes()]
        index, self._made = self._made % self._most_patches, self._made + 1
        self.patches.put(index, np.concatenate([[radius], centre, np.column_stack([bounds, slopes]).ravel()]), leaders)
        self._rows[index] = functools.cache(solved.optimal_rows)

    def _at_corner(self, centre: Floats, group: Bools, radius: float) -> Floats:
        """The bound on each node that no policy passes."""
        corner = np.column_stack([centre, centre])
        corner[group] *= (1 + radius) * np.array([1 - 2 * EPSILON, 1 + 2 * EPSILON])
        return self._solved(corner).bounds[self._nodes, int(self._reduced.maximize)]

    def _solved(self, bounds: Floats) -> EnclosedValues:
        self._credit -= 1
        terminals = np.zeros((self._reduced.terminals, 2))
        terminals[self.terminals] = bounds
        return self._iteration.solve(terminals, self._tolerance * _SHARE)


def _first_radius(change: Floats) -> float:
    """Room for some more changes like this one. A far corner would take long to solve, and seldom be of use."""
    wanted = _FIRST_REACH * (1 - change.min() / change.max())
    return min(_WIDEST, math.ldexp(1, math.frexp(max(wanted, _NARROWEST))[1]))
