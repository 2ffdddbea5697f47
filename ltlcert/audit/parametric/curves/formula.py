"""An optimum as a formula in p, for users. It prints, evaluates exactly, and gives the nearest floats for a plot."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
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
    events: dict[int, list[int]] = defaultdict(list)
    for piece in (polynomial._piece for formula in formulas for polynomial in formula.polynomials):
        if isinstance(piece, Binomial):
            events[piece.trials].append(piece.counts)
    shared_curves = functools.cache(lambda trials: _chances(trials, events[trials], points))

    def curve(polynomial: Polynomial) -> list[float]:
        piece = polynomial._piece
        if isinstance(piece, Binomial) and len(events[piece.trials]) >= _WORTH_SHARING:
            return shared_curves(piece.trials)[piece.counts]
        return list(map(functools.partial(_nearest, piece.expanded()), points))

    listed = progress.track(formulas, "sampling curves", len(formulas))
    return [list(map(max, zip(*map(curve, formula.polynomials), strict=True))) for formula in listed]


def _chances(trials: int, events: list[int], points: Sequence[fmpq]) -> dict[int, list[float]]:
    """For each event, which has a bit for each number of hits, its chance at each point."""
    runs_of, curves = {event: list(runs(event)) for event in events}, defaultdict(list)
    for p in points:
        # The chances of 0, 1, 2, … hits, as whole numbers over one denominator.
        terms, total = fmpz_poly([p.q - p.p, p.p]) ** trials, int(p.q) ** trials
        fewer = [0, *itertools.accumulate(int(terms[hits]) for hits in range(trials + 1))]
        for event, spans in runs_of.items():
            curves[event].append(sum([fewer[stop] - fewer[start] for start, stop in spans]) / total)
    return curves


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


def _power(base: str, exponent: int) -> str:
    return "1" if exponent == 0 else base if exponent == 1 else f"{base}^{exponent}"


def _product(factors: list[str]) -> str:
    return "*".join(factor for factor in factors if factor != "1") or "1"
