"""Long numbers as lines of int32 digits, the lowest first, so that compiled loops can work on them.

The base is a prime, because Dixon's lifting finds a solution digit by digit in such a base. The same digits also serve
as fixed-point numbers, in which the last digit counts ones. A digit may be negative: in base 7, the line (-2, 3) is
the whole number 19, or the fixed-point number 19/7.

Floats that stand for fixed-point numbers are multiplied by `UNIT`, which lets them reach down to about 10⁻⁵⁴⁰.
"""

from collections.abc import Iterator

import numpy as np
from flint import fmpz, fmpz_poly

from ltlcert.base.arrays import Array, Floats, Ints, ints, objects
from ltlcert.solve.linear.quotients import float_quotient

UNIT = 2.0**900
BITS = 28
# The floats of smaller numbers may have underflowed.
SMALLEST = 1e-260


class Radix:
    def __init__(self, base: int) -> None:
        self.base = base
        # Item j is the float of base^(1 - j).
        self.unit = np.array([int(UNIT) * base / base**power for power in range(68)])

    def length(self, bits: int | Array) -> Array:
        """Enough digits for a number of so many bits."""
        return np.asarray(bits) * 1000 // (1000 * BITS - 1) + 1

    def to_digits(self, numbers: Array, count: int) -> Ints:
        """A line of `count` digits for each whole number, which must fit. Each digit has its number's sign."""
        parts = abs(numbers)[:, None]
        for level in reversed(range((count - 1).bit_length())):
            if level == 0:
                parts = parts.astype(np.int64)
            # FLINT is faster on long numbers, and Python on short ones.
            power = self.base ** (1 << level) if level < 7 else fmpz(self.base) ** (1 << level)
            parts = np.stack([parts % power, parts // power], axis=2).reshape(len(numbers), -1)
            parts = parts[:, : -(-count >> level)]
        digits = ints(parts)
        digits[numbers < 0] *= -1
        return digits

    def to_integers(self, digits: Array) -> Array:
        """The whole number of each line. A digit may be any int64."""
        base = self.base
        if digits.dtype == np.int32:
            # Two digits fit into one int64, which halves the work on long numbers.
            pairs = digits[:, ::2].astype(np.int64)
            pairs[:, : digits.shape[1] // 2] += digits[:, 1::2] * np.int64(base)
            digits, base = pairs, base**2
        return objects(fmpz_poly(line)(base) for line in digits.tolist())

    def to_quotients(self, digits: Ints, above: fmpz, below: fmpz) -> Floats:
        """The whole number of each line times above/below, from its four leading digits, which lie within ±base/2."""
        top = digits.shape[1] - 1 - (digits[:, ::-1] != 0).argmax(axis=1)
        lines = np.arange(len(digits))
        leading = sum(digits[lines, (top - k).clip(0)] * (top >= k) / float(self.base) ** k for k in range(4))
        places, place_of_line = np.unique(top, return_inverse=True)
        units = np.array([float_quotient(above * fmpz(self.base) ** place, below) for place in places.tolist()])
        with np.errstate(over="ignore"):
            return leading * np.where(leading == 0, 0, units[place_of_line])

    def to_floats(self, digits: Ints) -> Floats:
        """The fixed-point number of each line, within 5·2⁻⁵² of its size if the digits lie within about ±base/2."""
        total = np.zeros(len(digits))
        for place, unit in enumerate(self.unit[digits.shape[1] : 0 : -1]):
            total += digits[:, place] * unit
        return total


def radices() -> Iterator[Radix]:
    """A radix for each prime below 2²⁸, from the top."""
    return (Radix(base) for base in range(2**BITS - 57, 2**BITS - 2**17, -2) if fmpz(base).is_prime())


# Nearly all work is done in this one.
FIRST_RADIX = next(radices())
