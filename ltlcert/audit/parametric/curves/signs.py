"""The sign of a polynomial in the odds p/(1 - p), and a narrow enclosure of a point at which it changes.

At degree 1,000 an exact value at a 64-bit point has 64,000 bits. A ball, which is FLINT's float with a proved error
bound, is a hundred times cheaper. A ball that excludes 0 proves the sign, and exact numbers settle the rest.
"""

from flint import arb, ctx, fmpq, fmpz_poly

from ltlcert.base.numbers import ONE

# Up to this degree exact values are as cheap as balls.
LOW_DEGREE = 24

_PRECISIONS = (128, 1024)
_ENCLOSED_BITS = 80


def sign_at(polynomial: fmpz_poly, p: fmpq) -> int:
    if p == ONE:
        value = polynomial.leading_coefficient()
    else:
        value = polynomial(p / (1 - p)) if polynomial.degree() <= LOW_DEGREE else _ball_at(polynomial, p)
    return (value > 0) - (value < 0)


def enclose_root(polynomial: fmpz_poly, low: fmpq, high: fmpq, starts_positive: bool, guess: fmpq) -> tuple[fmpq, fmpq]:
    """An open interval of width about 2⁻⁸⁰ around the only root between `low` and `high`, or that root as both ends.

    This is quadratic interval refinement. The secant guesses in which of many equal parts the root lies, and signs
    decide. A right guess squares the number of parts, and a wrong one takes its square root.
    """
    values: dict[fmpq, arb] = {}
    bits, part = 3, fmpq(2, polynomial.degree())
    while True:
        for point in (guess, guess + part, guess - part):
            if low < point < high:
                value = values[point] = _ball_at(polynomial, point)
                if value.is_zero():
                    return point, point
                low, high = (point, high) if (value > 0) == starts_positive else (low, point)
        missing = _ENCLOSED_BITS - _bits_of(high - low)
        if missing <= 0:
            return low, high
        bits = min(missing + 1, 2 * bits if high - low <= part else max(1, bits // 2))
        part = (high - low) / 2**bits
        guess = low + part * _secant(values.get(low), values.get(high), 2**bits)


def _bits_of(width: fmpq) -> int:
    return int(width.q.bit_length() - width.p.bit_length())


def _secant(at_low: arb | None, at_high: arb | None, parts: int) -> int:
    """After how many of the parts the line through both values crosses 0."""
    if at_low is None or at_high is None:
        return parts // 2
    with ctx.workprec(_PRECISIONS[0]):
        crossing = parts * at_low.mid() / (at_low.mid() - at_high.mid())
        return int((crossing + 0.5).mid().floor().unique_fmpz())


def _ball_at(polynomial: fmpz_poly, p: fmpq) -> arb:
    """The value at p < 1, times (1 - p)^degree to keep it moderate. The ball contains 0 only if the value is 0."""
    odds = p / (1 - p)
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            value = polynomial(arb(odds)) * arb(1 - p) ** polynomial.degree()
        if value > 0 or value < 0:
            return value
    return arb(polynomial(odds) * (1 - p) ** polynomial.degree())
