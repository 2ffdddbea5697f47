"""The real roots of a polynomial in (0, 1), isolated by Descartes' rule of signs and compared exactly."""

import functools
import itertools

from flint import fmpq, fmpq_poly, fmpz_poly

from ltlcert.base.numbers import ONE, ZERO, simplest_between

_SHIFT = fmpz_poly([1, 1])
_MIRROR = fmpz_poly([1, -1])
_REPORTED_WIDTH = fmpq(1, 2**64)


@functools.total_ordering
class Root:
    """The only root of a squarefree polynomial strictly between `low` and `high`, or the rational `low == high`."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, low: fmpq, high: fmpq | None = None, polynomial: fmpz_poly | None = None) -> None:
        self.low, self.high = low, low if high is None else high
        self._polynomial = fmpz_poly([-low.p, low.q]) if polynomial is None else polynomial
        # `low` may be a neighbouring root, and then the slope there gives the sign that follows it.
        self._starts_positive = (self._polynomial(low) or self._polynomial.derivative()(low)) > 0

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
            while self.high - self.low > _REPORTED_WIDTH:
                self.narrow()
            self._cut(simplest_between(self.low, self.high))
        return self.low, self.high

    def _cut(self, point: fmpq) -> None:
        if self.low < point < self.high:
            value = self._polynomial(point)
            if value == 0:
                self.low = self.high = point
            elif (value > 0) == self._starts_positive:
                self.low = point
            else:
                self.high = point

    def _compare(self, other: "Root") -> int:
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
        """For roots in the same interval: a common factor has one simple root there, or none."""
        common = self._polynomial.gcd(other._polynomial)
        after_low = common(self.low) or common.derivative()(self.low)
        before_high = common(self.high) or -common.derivative()(self.high)
        return (after_low > 0) != (before_high > 0)


LEFT_END, RIGHT_END = Root(ZERO), Root(ONE)


def between(left: Root, right: Root) -> fmpq:
    """A rational strictly between two roots, of which `left` is the smaller."""
    while left.high >= right.low:
        left.narrow()
        right.narrow()
    quarter = (right.low - left.high) / 4
    return simplest_between(left.high + quarter, right.low - quarter)


def without_end_roots(polynomial: fmpz_poly) -> tuple[int, int, fmpz_poly]:
    """The powers of p and of 1 - p that divide a nonzero polynomial, and what is left."""
    powers = []
    for _ in range(2):
        powers.append(next(index for index in itertools.count() if polynomial[index]))
        polynomial = polynomial.right_shift(powers[-1])(_MIRROR)
    return powers[0], powers[1], polynomial


def roots_in_unit(polynomial: fmpq_poly) -> list[Root]:
    """The distinct roots strictly between 0 and 1, in order. The zero polynomial counts as having none."""
    if polynomial.degree() < 1:
        return []
    *_, inner = without_end_roots(polynomial.numer())
    if not _sign_changes(inner):
        return []
    inner //= inner.gcd(inner.derivative())
    if inner.degree() == 1:
        root = fmpq(-inner[0], inner[1])
        return [Root(root)] if 0 < root < 1 else []

    roots = []
    # Each polynomial here is `inner` with its interval stretched to (0, 1).
    pending = [(inner, ZERO, ONE)]
    while pending:
        stretched, low, high = pending.pop()
        changes = _sign_changes(stretched)
        if changes == 1:
            roots.append(Root(low, high, inner))
        elif changes:
            middle, degree = (low + high) / 2, stretched.degree()
            left = fmpz_poly([coefficient << (degree - i) for i, coefficient in enumerate(stretched.coeffs())])
            pending += [(left, low, middle), (left(_SHIFT), middle, high)]
            if inner(middle) == 0:
                roots.append(Root(middle))
    return sorted(roots, key=lambda root: (root.low, root.high))


def _sign_changes(polynomial: fmpz_poly) -> int:
    """At least the number of roots in (0, 1), and of the same parity."""
    signs = [coefficient > 0 for coefficient in fmpz_poly(polynomial.coeffs()[::-1])(_SHIFT).coeffs() if coefficient]
    return sum(one != other for one, other in itertools.pairwise(signs))
