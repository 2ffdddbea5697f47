"""The real roots of a polynomial in (0, 1), isolated by Descartes' rule of signs and compared exactly.

As p runs through (0, 1), the odds p/q run through the positive numbers, where q = 1 - p. So the weights of a
`Bernstein` change sign at least as often as it has roots, and the two counts have the same parity. At degree n, the
polynomial tends to have the sign of the k-th weight near p = k/n. If the signs at such points change as often as the
weights do, all roots are isolated. For example, q² - 3pq + p² has at most two roots, and is negative at 1/2, so it has
one on each side. Otherwise the interval is halved until the rule settles each part.

All polynomials here are in the odds, and all points are values of p.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

from flint import fmpq, fmpz_poly

from ltlcert.audit.parametric.curves.bernstein import ONE_PLUS_X, mobius_transform
from ltlcert.audit.parametric.curves.signs import LOW_DEGREE, enclose_root, sign_at
from ltlcert.base.numbers import ONE, ZERO, simplest_between

_NONE = fmpz_poly()
# The odds of a point in the upper half of an interval, from its odds within that half.
_UPPER_HALF = fmpz_poly([1, 2])
_REPORTED_WIDTH = fmpq(1, 2**64)


@functools.total_ordering
class Root:
    """An algebraic number: the only root of a polynomial strictly between `low` and `high`, or `low == high`.

    The root must be simple, and so must any root at `low` or `high`. Comparisons narrow the interval as far as they
    need.
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, low: fmpq, high: fmpq | None = None, polynomial: fmpz_poly = _NONE) -> None:
        self.low, self.high = self._enclosure = low, low if high is None else high
        self._polynomial: Callable[[], fmpz_poly] = lambda: polynomial
        self._starts_positive = self.low != self.high and _sign_beside(polynomial, low, 1) > 0

    def _release(self, rebuild: Callable[[], fmpz_poly], guess: fmpq) -> None:
        """Free a large polynomial. A narrow enclosure decides most comparisons, and `rebuild` serves the rest."""
        if self.low != self.high and (polynomial := self._polynomial()).degree() > LOW_DEGREE:
            self._enclosure = enclose_root(polynomial, self.low, self.high, self._starts_positive, guess)
            self._polynomial = rebuild

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Root) and self._compare(other) == 0

    def __lt__(self, other: "Root") -> bool:
        return self._compare(other) < 0

    def narrow(self) -> None:
        if self.low != self.high:
            self._cut((self.low + self.high) / 2)

    def bounds(self) -> tuple[fmpq, fmpq]:
        """Rationals within 2⁻⁶⁴ on either side. They are equal if the root is a fraction of moderate size."""
        if self.high - self.low > _REPORTED_WIDTH:
            low, high = self._enclosure
            if high - low < _REPORTED_WIDTH:
                # This is where halving would end.
                below = (low / _REPORTED_WIDTH).floor() * _REPORTED_WIDTH
                self._cut(below)
                self._cut(below + _REPORTED_WIDTH)
            while self.high - self.low > _REPORTED_WIDTH:
                self.narrow()
            self._cut(simplest_between(self.low, self.high))
        return self.low, self.high

    def _cut(self, point: fmpq) -> None:
        if self.low < point < self.high:
            side = self._side_of(point)
            if side <= 0:
                self.low = point
            if side >= 0:
                self.high = point

    def _side_of(self, point: fmpq) -> int:
        """The sign of the point minus the root."""
        low, high = self._enclosure
        if low < point < high:
            return sign_at(self._polynomial(), point) * (-1 if self._starts_positive else 1)
        return (point >= high) - (point <= low)

    def _compare(self, other: "Root") -> int:
        if self._enclosure[1] < other._enclosure[0]:
            return -1
        if other._enclosure[1] < self._enclosure[0]:
            return 1
        may_be_equal = True
        while self is not other:
            for end in (other.low, other.high):
                self._cut(end)
            for end in (self.low, self.high):
                other._cut(end)
            if (self.low, self.high) != (other.low, other.high):
                if self.high <= other.low or other.high <= self.low:
                    return -1 if self.high <= other.low else 1
            elif self.low == self.high or (may_be_equal and self._shares_root(other)):
                break
            else:
                may_be_equal = False
                self.narrow()
        return 0

    def _shares_root(self, other: "Root") -> bool:
        """Whether two roots with the same interval are equal, which is when the gcd changes sign in it."""
        first, second = self._polynomial(), other._polynomial()
        if first * second[0] == second * first[0]:
            return True
        common = first.gcd(second)
        return _sign_beside(common, self.low, 1) != _sign_beside(common, self.high, -1)


LEFT_END, RIGHT_END = Root(ZERO), Root(ONE)


def between(left: Root, right: Root) -> fmpq:
    """A rational strictly between two roots, of which `left` is the smaller."""
    while left.high >= right.low:
        left.narrow()
        right.narrow()
    quarter = (right.low - left.high) / 4
    return simplest_between(left.high + quarter, right.low - quarter)


def roots_in_unit(polynomial: fmpz_poly, rebuild: Callable[[], fmpz_poly] | None = None) -> list[Root]:
    """The distinct roots strictly between 0 and 1, in order, of the `weights` of a `Bernstein`. Zero has none.

    If `rebuild` can compute the polynomial again, the roots do not keep a large one in memory.
    """
    changes = _sign_changes(polynomial)
    inner = _least_degree(polynomial) if changes else polynomial
    if inner is not polynomial:
        changes = _sign_changes(inner)
    if not changes:
        return []
    if inner.degree() > 1 and (roots := _separated(inner, changes)):
        for root, guess in zip(roots, changes, strict=True):
            root._release((lambda: _least_degree(rebuild())) if rebuild else root._polynomial, guess)
        _assign_dyadic_intervals(roots, ZERO, ONE)
        return roots
    inner = inner // inner.gcd(inner.derivative())
    if inner.degree() == 1:
        return [Root(fmpq(inner[0], inner[0] - inner[1]))]
    roots = sorted(_isolated(inner), key=lambda root: (root.low, root.high))
    for root in roots:
        root._release(root._polynomial, (root.low + root.high) / 2)
    return roots


def _separated(polynomial: fmpz_poly, changes: list[fmpq]) -> list[Root]:
    """One root for each sign change of the weights, if the signs halfway between the changes prove that. Else []."""
    points = [(one + other) / 2 for one, other in itertools.pairwise(changes)]
    signs = itertools.cycle((-1, 1) if polynomial[0] > 0 else (1, -1))
    if any(sign_at(polynomial, point) != sign for point, sign in zip(points, signs, strict=False)):
        return []
    return [Root(low, high, polynomial) for low, high in itertools.pairwise([ZERO, *points, ONE])]


def _assign_dyadic_intervals(roots: list[Root], low: fmpq, high: fmpq) -> None:
    """Give the roots the intervals that halving would, so that no reported digit depends on how they were found."""
    if len(roots) == 1:
        roots[0].low, roots[0].high = low, high
    elif roots:
        middle = (low + high) / 2
        sides = [root._side_of(middle) for root in roots]
        below, above = sides.count(1), len(roots) - sides.count(-1)
        _assign_dyadic_intervals(roots[:below], low, middle)
        _assign_dyadic_intervals(roots[below:above], middle, middle)
        _assign_dyadic_intervals(roots[above:], middle, high)


def _isolated(squarefree: fmpz_poly) -> Iterator[Root]:
    # Each polynomial here is `squarefree` with its interval stretched to (0, 1).
    pending, degree = [(squarefree, ZERO, ONE)], squarefree.degree()
    while pending:
        stretched, low, high = pending.pop()
        changes = len(_sign_changes(stretched))
        if changes == 1:
            yield Root(low, high, squarefree)
        elif changes:
            middle, upper = (low + high) / 2, stretched(_UPPER_HALF)
            pending += [(mobius_transform(stretched, degree, _UPPER_HALF), low, middle), (upper, middle, high)]
            if not upper[0]:
                yield Root(middle)


def _least_degree(polynomial: fmpz_poly) -> fmpz_poly:
    """The polynomial with all factors p + q divided out. They equal 1, and only raise the degree."""
    while not polynomial(-1):
        polynomial = polynomial // ONE_PLUS_X
    return polynomial


def _sign_changes(polynomial: fmpz_poly) -> list[fmpq]:
    """Where the weights change sign, as a share of the degree."""
    signs = [(index, weight > 0) for index, weight in enumerate(polynomial.coeffs()) if weight]
    pairs = itertools.pairwise(signs)
    return [fmpq(i + j, 2 * polynomial.degree()) for (i, one), (j, other) in pairs if one != other]


def _sign_beside(polynomial: fmpz_poly, p: fmpq, direction: int) -> int:
    """The sign just above p (direction 1) or just below (-1). If p is a simple root, the derivative gives it."""
    return sign_at(polynomial, p) or direction * sign_at(polynomial.derivative(), p)
