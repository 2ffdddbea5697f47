"""An optimum as a formula in p, for users: it prints, and it evaluates exactly.

Evaluates many polynomials at many points, for plots. Each value is the float nearest to the exact one.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from flint import arb, ctx, fmpq, fmpz_poly

from ltlcert.audit.parametric.curves.bernstein import Bernstein, Binomial, Piece, runs
from ltlcert.audit.parametric.curves.piecewise import Piecewise
from ltlcert.audit.parametric.curves.signs import LOW_DEGREE
from ltlcert.base import progress
from ltlcert.base.numbers import NumberLike, approximate, exact, fraction
from ltlcert.base.showing import brief

# From this many `Binomial`s with the same trials, it is cheaper to compute their distribution function once.
_WORTH_SHARING = 16


class Polynomial:
    """A polynomial in p with integer `coefficients`, the constant term first.

    A polynomial that ltlcert computed works them out only when they are asked for, since a family can have millions.
    """

    def __init__(self, coefficients: tuple[int, ...]) -> None:
        self.coefficients = coefficients

    @classmethod
    def _of(cls, piece: Piece) -> "Polynomial":
        polynomial = cls.__new__(cls)
        polynomial._piece = piece
        return polynomial

    @functools.cached_property
    def coefficients(self) -> tuple[int, ...]:
        piece = self._piece.expanded()
        powers = (piece.cofactor() * fmpz_poly([1, -1]) ** piece.misses).left_shift(piece.hits)
        return tuple(map(int, powers.coeffs())) or (0,)

    @functools.cached_property
    def _piece(self) -> Piece:
        return Bernstein.from_powers(self.coefficients)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.coefficients == other.coefficients

    def __hash__(self) -> int:
        return hash(self.coefficients)

    def __reduce__(self) -> tuple[type["Polynomial"], tuple[tuple[int, ...]]]:
        return Polynomial, (self.coefficients,)

    def __repr__(self) -> str:
        is_short = sum([4 + c.bit_length() for c in self.coefficients]) < 400
        return f"Polynomial(coefficients={self.coefficients!r})" if is_short else f"<Polynomial {brief(self)}>"

    def __call__(self, p: NumberLike) -> Fraction:
        return fraction(self._piece(exact(p)))

    def __str__(self) -> str:
        piece = self._piece.expanded()
        if not piece.weights:
            return "0"
        hits, misses, rest = piece.hits, piece.misses, piece.cofactor()
        content = rest.content()
        terms = [
            ("- " if c < 0 else "+ ") + _product([str(abs(c)), _power("p", degree)])
            for degree, c in enumerate((rest // content).coeffs())
            if c
        ]
        factors = [str(content), _power("p", hits), _power("(1 - p)", misses)]
        remainder = " ".join(terms).removeprefix("+ ")
        text = _product([*factors, f"({remainder})" if len(terms) > 1 else remainder])
        return text[1:-1] if text in (f"({remainder})", "(1 - p)") else text


def sampled(pieces: Sequence[Piece], points: Sequence[fmpq]) -> list[list[float]]:
    """For each piece, its values at the points, which lie in [0, 1]."""
    return [values for _, values in sorted(progress.track(_samples(pieces, points), "sampling curves", len(pieces)))]


def _samples(pieces: Sequence[Piece], points: Sequence[fmpq]) -> Iterator[tuple[int, list[float]]]:
    by_trials: dict[int, dict[int, Binomial]] = defaultdict(dict)
    for index, piece in enumerate(pieces):
        if isinstance(piece, Binomial):
            by_trials[piece.trials][index] = piece
    shared: set[int] = set()
    for trials, group in by_trials.items():
        if len(group) >= _WORTH_SHARING:
            shared.update(group)
            events = [list(runs(piece.counts)) for piece in group.values()]
            columns = [_chances(trials, events, p) for p in points]
            yield from zip(group, map(list, zip(*columns, strict=True)), strict=True)
    for index, piece in enumerate(pieces):
        if index not in shared:
            expanded = piece.expanded()
            yield index, [_nearest(expanded, p) for p in points]


def _chances(trials: int, events: list[list[tuple[int, int]]], p: fmpq) -> list[float]:
    """The chance of each event, given as runs of counts. The sums are whole numbers over one denominator."""
    hit, miss, total = int(p.p), int(p.q - p.p), int(p.q) ** trials
    terms = [miss**trials]
    for hits in range(trials):
        terms.append(terms[-1] * (hit * (trials - hits)) // (miss * (hits + 1)) if miss else int(hits + 1 == trials))
    fewer = [0, *itertools.accumulate(terms)]
    return [sum([fewer[stop] - fewer[start] for start, stop in event]) / total for event in events]


def _nearest(polynomial: Bernstein, p: fmpq) -> float:
    if 0 < p < 1 and polynomial.degree > LOW_DEGREE:
        with ctx.workprec(96):
            ball = polynomial.enclose(p)
            lower, upper = _rounded(ball.lower()), _rounded(ball.upper())
        if lower == upper:
            return upper
    return approximate(polynomial(p))


def _rounded(point: arb) -> float:
    mantissa, exponent = map(int, point.man_exp())
    return (mantissa << max(exponent, 0)) / (1 << max(-exponent, 0))


@dataclass(frozen=True)
class Formula:
    """The largest of some polynomials. Each is the largest somewhere, and they are listed from p = 0 upward."""

    polynomials: tuple[Polynomial, ...]

    def __call__(self, p: NumberLike) -> Fraction:
        return max(polynomial(p) for polynomial in self.polynomials)

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.polynomials))
        return listed if len(self.polynomials) == 1 else f"max({listed})"

    def to_json(self) -> str:
        return str(self)


def formula_of(optimum: Piecewise) -> Formula:
    """The formula of an optimum. That is a maximum over policies, so it equals the maximum of its pieces."""
    pieces = optimum.pieces
    return Formula(tuple(Polynomial._of(piece) for index, piece in enumerate(pieces) if piece not in pieces[:index]))


def curves_of(formulas: Sequence[Formula], points: Sequence[fmpq]) -> list[list[float]]:
    """For each formula, the floats nearest to its values at the points, which lie in [0, 1]."""
    rows = iter(sampled([polynomial._piece for formula in formulas for polynomial in formula.polynomials], points))
    return [list(map(max, zip(*[next(rows) for _ in formula.polynomials], strict=True))) for formula in formulas]


def _power(base: str, exponent: int) -> str:
    return "1" if exponent == 0 else base if exponent == 1 else f"{base}^{exponent}"


def _product(factors: list[str]) -> str:
    return "*".join(factor for factor in factors if factor != "1") or "1"
