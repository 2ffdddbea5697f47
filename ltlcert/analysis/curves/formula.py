"""An optimum as a formula in p, for users: it prints, and it evaluates exactly."""

from dataclasses import dataclass
from fractions import Fraction

from flint import fmpz_poly

from ltlcert.analysis.curves.piecewise import Piecewise
from ltlcert.analysis.curves.roots import without_end_roots
from ltlcert.base.numbers import NumberLike, exact, fraction


@dataclass(frozen=True)
class Polynomial:
    """A polynomial in p with whole coefficients, the constant term first."""

    coefficients: tuple[int, ...]

    def __call__(self, p: NumberLike) -> Fraction:
        return fraction(fmpz_poly(list(self.coefficients))(exact(p)))

    def __str__(self) -> str:
        if not any(self.coefficients):
            return "0"
        hits, misses, rest = without_end_roots(fmpz_poly(list(self.coefficients)))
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
    """An optimum is a maximum over policies, and so it is the maximum of its own pieces."""
    polynomials = (Polynomial(tuple(map(int, piece.numer().coeffs())) or (0,)) for piece in optimum.pieces)
    return Formula(tuple(dict.fromkeys(polynomials)))


def _power(base: str, exponent: int) -> str:
    return "1" if exponent == 0 else base if exponent == 1 else f"{base}^{exponent}"


def _product(factors: list[str]) -> str:
    return "*".join(factor for factor in factors if factor != "1") or "1"
