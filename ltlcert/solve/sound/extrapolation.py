"""Enclose a probability for many values of its terminals, from a few solutions nearby.

The layers of a count ask one problem again and again, and its terminals differ mostly by a common factor. A policy's
value is a linear function of the terminals with no negative coefficient. So the maximum is convex, and scales with them.

A *patch* is a solution at a *centre* c, and one at each corner, where one terminal is 1 + ρ times as large. The
difference of the two, over the *radius* ρ, is that terminal's *slope*. Write new terminals as multiples u of the centre:

- Convexity bounds the maximum from above, by min(u) times the centre's value, plus each slope times u − min(u). That
  holds as long as those differences add up to at most ρ·min(u).
- The centre's policy is worth no more than the maximum at any corner, so no terminal adds more to its value than the
  slope. So it is worth at least max(u) times the centre's value, less each slope times max(u) − u.

Both bounds always hold. They meet if one policy is optimal on the whole patch, and only then is the patch used. For a
minimum, all is mirrored. `native/layer_values.py` works the bounds out.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Floats, Ints, distinct
from ltlcert.native.iteration import EPSILON
from ltlcert.native.layer_values import Patches
from ltlcert.solve.reduction import BOTTOM, ReducedMdp
from ltlcert.solve.sound.interval_iteration import EnclosedValues, IntervalIteration

_MOST_TERMINALS = 12
_MOST_PATCHES = 1_000
_MOST_NUMBERS = 10_000_000
# Radii are powers of 2, so that dividing by them is exact.
_WIDEST, _NARROWEST, _SHRINKING = 2.0, 2.0**-32, 8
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
        self.patches = Patches(len(self.terminals), len(nodes), reduced.maximize, tolerance)
        self._most_patches = min(_MOST_PATCHES, _MOST_NUMBERS // (1 + len(nodes) * (2 + len(self.terminals))))
        self.is_possible = (
            reduced.reward is None and 0 < len(self.terminals) <= _MOST_TERMINALS and self._most_patches > 0
        )
        self._rows: dict[int, Callable[[], Bools]] = {}
        self._radius, self._made, self._credit = _WIDEST, 0, -_STAKE * _FEW

    def solve(self, terminals: Floats) -> EnclosedValues:
        """As `IntervalIteration.solve`."""
        found = None
        if self.is_possible and not (found := self._extrapolated(terminals)) and self._can_afford(1):
            self._add_patch(terminals[self.terminals, 1])
            found = self._extrapolated(terminals)
        if found:
            return found
        self._credit += _STAKE
        return self._iteration.solve(terminals, self._tolerance)

    def _can_afford(self, solutions: int) -> bool:
        """Whether the credit covers so many solutions, and one for each corner."""
        return self._credit + self.patches.uses() >= solutions + len(self.terminals)

    def _extrapolated(self, terminals: Floats) -> EnclosedValues | None:
        known = np.concatenate([terminals, np.empty((len(self._nodes), 2))])
        if (patch := self.patches.enclose(known, self.terminals, len(terminals))) < 0:
            return None
        bounds = np.full((self._reduced.mdp.state_count, 2), np.nan)
        bounds[self._nodes], bounds[: len(terminals)] = known[len(terminals) :], terminals
        return EnclosedValues(self._reduced, bounds, self._rows[patch])

    def _add_patch(self, around: Floats) -> None:
        """The radius shrinks until one policy is optimal on the patch, or the credit runs out."""
        # No corner may be worth more than 1.
        centre = np.ldexp(around, -2 - math.frexp(around.max())[1])
        solved = self._solved(np.column_stack([centre, centre]))
        bounds, maximize = solved.bounds[self._nodes], self._reduced.maximize
        near = bounds[:, :1] if maximize else bounds[:, 1:]
        radius = min(_WIDEST, self._radius * _SHRINKING)
        while True:
            slopes = (np.column_stack([self._at_corner(centre, i, radius) for i in range(len(centre))]) - near) / radius
            slopes = (slopes * (1 + 2 * EPSILON if maximize else 1 - 2 * EPSILON)).clip(0)
            # Those of a linear function add up to its value.
            is_linear = (abs(slopes.sum(axis=1) - near[:, 0]) * radius <= self._tolerance * bounds[:, 1]).all()
            if is_linear or radius <= _NARROWEST or not self._can_afford(0):
                break
            radius /= _SHRINKING
        index, self._made, self._radius = self._made % self._most_patches, self._made + 1, radius
        if not is_linear:
            self._radius = max(_NARROWEST, radius / _SHRINKING**2)
        self.patches.put(index, np.concatenate([[radius], centre, np.column_stack([bounds, slopes]).ravel()]))
        self._rows[index] = functools.cache(solved.optimal_rows)

    def _at_corner(self, centre: Floats, terminal: int, radius: float) -> Floats:
        """The bound on each node that no policy passes."""
        corner = np.column_stack([centre, centre])
        corner[terminal] *= (1 + radius) * np.array([1 - 2 * EPSILON, 1 + 2 * EPSILON])
        return self._solved(corner).bounds[self._nodes, int(self._reduced.maximize)]

    def _solved(self, bounds: Floats) -> EnclosedValues:
        self._credit -= 1
        terminals = np.zeros((self._reduced.terminals, 2))
        terminals[self.terminals] = bounds
        return self._iteration.solve(terminals, self._tolerance * _SHARE)
