"""Rational reconstruction: the denominator of a fraction that is known only modulo a large number.

Euclid's algorithm on the modulus and the residue keeps each remainder equal to a multiple of the residue. Modulo
1000, the residue 286 gives the remainders 142 = −3·286 and 2 = 7·286. So 286 stands for 2/7. The quotients depend on
the leading bits only, so they are found on shorter numbers, by halves, and are applied all at once.
"""

from typing import TypeAlias

from flint import fmpz

from ltlcert.base import progress

# A fraction that leaves so many bits of the modulus to spare is hardly an accident.
_SPARE_BITS = 40
_FEW_BITS = 200

Whole: TypeAlias = int | fmpz
# A remainder, and the multiples of the two first numbers that add up to it.
Remainder = tuple[Whole, Whole, Whole]


def denominator(residue: fmpz, modulus: fmpz, size: int) -> fmpz | None:
    """A guess, for a fraction below 2 to the power `size`. None if the modulus is too small to tell."""
    room = modulus.bit_length()
    if room < size + 2 * _SPARE_BITS:
        return None
    _, (_, _, below) = _euclid(modulus, residue % modulus, (room + size) // 2)
    return fmpz(abs(below)) if below and 2 * below.bit_length() + size + _SPARE_BITS <= room else None


def _euclid(a: Whole, b: Whole, bits: int) -> tuple[Remainder, Remainder]:
    """The first remainder of at most `bits` bits, after the one before it. It takes a ≥ b ≥ 0."""
    excess = a.bit_length() - bits
    if excess <= _FEW_BITS:
        a, b = int(a), int(b)
    elif excess > 50_000:
        progress.report("recovering fractions")
    high: Remainder = (a, 1, 0)
    low: Remainder = (b, 0, 1)
    while low[0].bit_length() > bits:
        quotient, rest = divmod(high[0], low[0])
        high, low = low, (rest, high[1] - quotient * low[1], high[2] - quotient * low[2])
        if excess > _FEW_BITS and rest.bit_length() > bits:
            top = high[0].bit_length()
            step = min(top - bits, excess // 2)
            shift = max(0, top - 2 * step - 16)
            found = _euclid(high[0] >> shift, low[0] >> shift, top - step - shift)
            low, high = sorted(_combine(fmpz(x), fmpz(y), high, low) for _, x, y in found)
    return high, low


def _combine(x: fmpz, y: fmpz, high: Remainder, low: Remainder) -> Remainder:
    # The dropped bits can make the last quotient too large, and so the remainder negative.
    rest, u, v = (x * one + y * other for one, other in zip(high, low, strict=True))
    return (rest, u, v) if rest >= 0 else (-rest, -u, -v)
