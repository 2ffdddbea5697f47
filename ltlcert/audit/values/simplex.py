"""Least squares over distributions, in floats: the mixture of some points that lies nearest to the origin.

The points are the rows of a matrix D. If u >= 0 minimizes |uD|² + (Σu - 1)², then u/Σu is the nearest mixture: along
the ray through a mixture at the distance d, the least value is d²/(1 + d²), which grows with d. So nonnegative least
squares solves it, with no weight to choose.

A mixture is the only one at its place if the points that it uses are affinely independent, and no mixture of the
others lies in their affine hull. For example, of the points 0, 1 and 2 on a line, only one mixture gives 2, and many
give 1.
"""

import math
from collections.abc import Callable

import numpy as np
from flint import fmpq
from scipy.optimize import nnls

from ltlcert.base.arrays import Floats, Ints, where
from ltlcert.base.numbers import ZERO, simplest_between

_ADDED_AT_ONCE = 8
_EVENING = 1e-7


def nearest_mixture(points: Floats, *, evenly: bool = False) -> Floats:
    """The weights of the points. `evenly` breaks ties towards equal weights, and otherwise few are positive."""
    count = len(points)
    if count == 1:
        return np.ones(1)
    scaled = points.T / (np.abs(points).max(initial=0) or 1)
    matrix = np.vstack([scaled, _EVENING * np.eye(count if evenly else 0, count), np.ones(count)])
    wanted = np.zeros(len(matrix))
    wanted[-1] = 1
    weights = nnls(matrix, wanted, maxiter=100 * count)[0]
    return weights / weights.sum()


def nearest_among_many(
    points: Callable[[Ints], Floats], products: Callable[[Floats], Floats], first: Ints, enough: float
) -> tuple[Ints, Floats]:
    """The points that were tried, and their weights. Others join the `first` only while they would bring it nearer.

    `products` gives each point's product with a vector, but for a constant. The distance `enough` ends the search.
    """
    tried = first
    while True:
        chosen = points(tried)
        weights = nearest_mixture(chosen)
        nearest = weights @ chosen
        if np.linalg.norm(nearest) <= enough:
            return tried, weights
        slopes = products(nearest)
        slopes -= slopes[tried] @ weights
        slopes[tried] = 0
        best = np.argsort(slopes, kind="stable")[: max(_ADDED_AT_ONCE, len(tried) // 2)]
        if not len(best := best[slopes[best] < 0]):
            return tried, weights
        tried = np.concatenate([tried, best])


def sensitivity(points: Floats, weights: Floats, guess: Floats | None = None) -> float:
    """A bound on how far the weights can change, for each unit that their mixture moves. It may be infinite.

    With a `guess` at a direction in which all unused points lie beyond the used ones, it is quicker and may be larger.
    """
    used = where(weights > 0)
    origin = points[used].mean(axis=0)
    rank = len(used) - 1
    if rank > points.shape[1]:
        return math.inf
    _, spreads, axes = np.linalg.svd(points[used] - origin, full_matrices=False)
    spreads, axes = spreads[:rank], axes[:rank]
    if rank and spreads[-1] <= 1e-15 * spreads[0]:
        return math.inf
    within = 1 / spreads[-1] if rank else 0.0
    if len(used) == len(points):
        return float(within)
    is_unused = weights == 0
    along = (points @ axes.T - axes @ origin)[is_unused]
    if guess is None:
        across = points[is_unused] - origin - along @ axes
        margin = np.linalg.norm(nearest_mixture(across) @ across)
    else:
        direction = guess - (axes @ guess) @ axes
        margin = (points @ direction - origin @ direction)[is_unused].min() / (np.linalg.norm(direction) or 1)
    # Weight that goes to an unused point is made up for among the used ones.
    making_up = np.linalg.norm(along / spreads, axis=1).max()
    return float(within + (1 + making_up) / margin) if margin > 1e-100 else math.inf


def as_fractions(weights: Floats, tolerance: float) -> list[fmpq]:
    """A distribution near the weights: the simplest fractions if they sum to 1, and otherwise decimals."""
    ends = ((max(0.0, weight - tolerance), weight + tolerance) for weight in weights.tolist())
    simplest = [simplest_between(*(fmpq(*end.as_integer_ratio()) for end in pair)) for pair in ends]
    if sum(simplest, ZERO) == 1:
        return simplest
    whole = 10 ** math.ceil(-math.log10(tolerance))
    shares = np.diff(np.rint(np.cumsum(weights) / weights.sum() * whole), prepend=0)
    return [fmpq(int(share), whole) for share in shares]
