"""A chain's exact values, by p-adic lifting (Dixon, 1982), as whole numbers over one denominator.

One factorization modulo a prime gives the solution's digits in that base, one by one. Take 3x = 1 and the prime 7.
The first digit is −2, since 3·(−2) = 1 − 7, and the residual becomes (1 + 6)/7 = 1 again: the digits of a fraction
never end. A first pass keeps only a random sum of the values, until its digits reveal its denominator, here 3. The
second pass solves for that multiple, 3y = 3, whose digits do end, with the residual 0.

The residual is computed from the equations, in whole numbers. So its being 0 proves the result, whatever the
factorization and the guessed denominator were worth.
"""

import contextlib
import itertools
import random
from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpz, fmpz_mat

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Ints, objects, offsets
from ltlcert.native.digits import lift
from ltlcert.solve.linear.digits import BITS
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError

# A random sum can lose a factor of the common denominator. Only a small one is likely to, and it costs another pass.
_SMALL_FACTORS = 2**8 * 3**5 * 5**4 * 7**3 * (11 * 13 * 17 * 19) ** 2 * 23 * 29 * 31 * 37 * 41 * 43 * 47
_WEIGHT_BITS = 8
# A fraction that leaves so many bits of the modulus to spare is hardly an accident.
_SPARE_BITS = 40
_WORK_BETWEEN_REPORTS = 20_000_000


def solve(chain: Chain, columns: Sequence[Sequence[fmpz]]) -> tuple[list[Ints], fmpz]:
    """The numerators for each column of whole inputs, and their denominator. `chain.modular` must exist.

    A column's numerators are equally long lines of digits, one for each state and each input.
    """
    common, rng = fmpz(_SMALL_FACTORS), random.Random(0)
    given = [objects(column) for column in columns]
    excess, largest = _excess_bits(chain), max(abs(column).max() for column in given)
    for attempt in itertools.count():
        mixed = sum((column * (1 + rng.getrandbits(_WEIGHT_BITS)) for column in given[1:]), given[0])
        common *= _denominator(chain, mixed * common if attempt else mixed, rng, excess)
        # The last digit is spare, as digits may be negative.
        count = int(chain.equations.radix.length((common * largest).bit_length() + excess)) + 1
        found = [_numerators(chain, column * common, count) for column in given]
        if all(digits is not None for digits in found):
            break
    return [digits for digits in found if digits is not None], common


def _excess_bits(chain: Chain) -> int:
    """How much longer a value can be than the inputs are, in bits. Without rewards, it is an average of them."""
    equations = chain.equations
    if not equations.has_reward:
        return 0
    with contextlib.suppress(OutOfRangeError):
        if (most := chain.expected(abs(equations.earned[chain.rows])).max()) < 1e250:
            return int(most).bit_length() + 2
    # By Cramer's rule and Hadamard's bound.
    return int(equations.bits[chain.rows].sum()) + 2 * len(chain.rows)


def are_ties(chain: Chain, inputs: Sequence[fmpz], rows: Ints) -> bool:
    """Whether the rows have no advantage modulo the prime, and so almost surely none at all."""
    prime, others = chain.equations.radix.base, np.setdiff1d(rows, chain.rows, assume_unique=True)
    if not len(others) or chain.modular is None:
        return True
    [(_, digits)] = _Lifting(chain, objects(value % prime for value in inputs)).digits(1)
    return not (chain.equations.whole_advantages(digits[0, chain.position].astype(object).take, others) % prime).any()


class _Lifting:
    """The digits of a chain's values, from the lowest. `residual` is what the equations still miss."""

    def __init__(self, chain: Chain, inputs: Array) -> None:
        equations, self._size = chain.equations, len(chain.rows)
        assert chain.modular is not None
        radix, first_place = equations.radix, offsets(equations.length[chain.rows] + 1)
        self.residual = np.zeros(first_place[-1], np.int64)
        self._given = radix.to_digits(inputs, int(radix.length(abs(inputs).max().bit_length()))).T
        target = chain.position[equations.mdp.target[chain.entries]]
        rows = (chain.first_entry, target, equations.first_digit[chain.rows], first_place, equations.coefficient)
        self._arguments = (*chain.pattern, chain.modular, *rows, equations.has_reward, radix.base, self.residual)
        work = (
            len(chain.modular) + 20 * self._size + len(inputs) + int(np.diff(equations.first_digit)[chain.rows].sum())
        )
        self._batch = 1 + _WORK_BETWEEN_REPORTS // work
        self._done = 0

    def digits(self, stop: int) -> Iterator[tuple[slice, Ints]]:
        """The next places up to `stop`, in batches, with a line for each place."""
        while self._done < stop:
            places = slice(self._done, min(stop, self._done + self._batch))
            batch = np.zeros((places.stop - places.start, self._size + self._given.shape[1]), np.int32)
            given = self._given[places]
            batch[: len(given), self._size :] = given
            if not lift(*self._arguments, batch):
                raise AssertionError("a factorization modulo a prime does not solve its equations")
            self._done = places.stop
            yield places, batch


def _denominator(chain: Chain, inputs: Array, rng: random.Random, excess: int) -> fmpz:
    """The denominator of a random sum of the values, which is probably most of their common denominator."""
    radix, size = chain.equations.radix, len(chain.rows)
    lifting, sums = _Lifting(chain, inputs), []
    weights = np.frombuffer(rng.randbytes(size), np.uint8).astype(np.int64)
    bits = (abs(inputs).max() * size).bit_length() + _WEIGHT_BITS + excess
    count = int(radix.length(bits)) + 8
    while True:
        for places, batch in lifting.digits(count):
            progress.report(f"solving {size:,} equations exactly; bits", places.stop * BITS // 2)
            sums.append(np.einsum("ij,j->i", batch[:, :size], weights))
        residue = fmpz(radix.to_integers(np.concatenate(sums)[None, :])[0])
        if found := reconstructed_denominator(residue, fmpz(radix.base) ** count, bits):
            return found
        count += max(16, count // 4)


def reconstructed_denominator(residue: fmpz, modulus: fmpz, size: int) -> fmpz | None:
    """The likely denominator of a fraction below 2^`size`, from its residue. None if the modulus is too small to tell.

    The pairs (p, q) with p = q·residue form a lattice, and the fraction p/q is its shortest vector once q is scaled
    by 2^`size`. Modulo 1000, the residue 286 stands for 2/7.
    """
    room = modulus.bit_length() - size - _SPARE_BITS
    if room < _SPARE_BITS:
        return None
    below = abs(fmpz_mat([[modulus, 0], [residue % modulus, fmpz(1) << size]]).lll()[0, 1]) >> size
    return below if 0 < 2 * below.bit_length() <= room else None


def _numerators(chain: Chain, inputs: Array, count: int) -> Ints | None:
    """`count` digits of each value, or None if the values are not whole numbers of that length."""
    lifting, size = _Lifting(chain, inputs), len(chain.rows)
    digits = np.empty((size + len(inputs), count), np.int32)
    for places, batch in lifting.digits(count):
        progress.report(f"solving {size:,} equations exactly; digits of the numerators", places.stop, count)
        digits[:, places] = batch.T[chain.position]
    return None if lifting.residual.any() else digits
