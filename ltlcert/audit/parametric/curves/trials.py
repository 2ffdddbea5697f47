"""The chance of some numbers of hits in independent trials, each of which hits with a chance f(p).

If f is p or 1 - p, that is a `Binomial`. Otherwise it is a sum of terms C(n, k)·f^k·(1 - f)^(n - k).
"""

import functools

from flint import fmpz

from ltlcert.audit.parametric.curves.bernstein import ONE, Bernstein, Binomial, Piece, combination, product, runs
from ltlcert.audit.parametric.curves.piecewise import ALWAYS, NEVER, Piecewise
from ltlcert.base.options import Budget

# What a term counts as against the limit on states, since it has a long coefficient or more for each trial.
_COST_PER_TRIAL = 10
_P, _Q = Binomial(1, 0b10), Binomial(1, 0b01)


def are_complementary(hit: Piecewise, miss: Piecewise) -> bool:
    """Whether these are polynomials that sum to 1, and are not constant."""
    if hit.cuts or miss.cuts or NEVER in (hit, miss):
        return False
    return combination([(1, hit.pieces[0]), (1, miss.pieces[0])]) == ONE


class Trials:
    """`hit` and `miss` are complementary."""

    def __init__(self, hit: Piecewise, miss: Piecewise, trials: int, budget: Budget) -> None:
        self._hit, self._miss, self._trials, self._budget = hit.pieces[0], miss.pieces[0], trials, budget
        self._chance = functools.cache(self._find_chance)
        # The chances of at most 0, 1, 2, … hits, and those of at most so many misses, as far as they were needed.
        self._few_hits: list[Piece] = []
        self._few_misses: list[Piece] = []

    def chance(self, counts: int, times: Piecewise) -> Piecewise:
        """The chance that the number of hits is one of the set bits, times a function."""
        if times == NEVER or not counts:
            return NEVER
        chance = self._chance(counts)
        if ALWAYS in (chance, times):
            return times if chance == ALWAYS else chance
        self._budget.charge(_COST_PER_TRIAL * counts.bit_count())
        return Piecewise(tuple(product(piece, chance.pieces[0]) for piece in times.pieces), times.cuts)

    def _find_chance(self, counts: int) -> Piecewise:
        trials = self._trials
        if counts == (2 << trials) - 1:
            return ALWAYS
        if self._hit == _P:
            return Piecewise((Binomial(trials, counts),))
        if self._hit == _Q:
            return Piecewise((Binomial(trials, int(f"{counts:0{trials + 1}b}"[::-1], 2)),))
        terms: list[tuple[int, Piece]] = []
        for start, stop in runs(counts):
            terms += [(1, self._exactly(start))] if stop == start + 1 else self._fewer(stop, 1) + self._fewer(start, -1)
        return Piecewise((combination(terms),))

    def _exactly(self, hits: int) -> Bernstein:
        self._budget.charge(_COST_PER_TRIAL * self._trials)
        hit, miss, misses = self._hit.expanded(), self._miss.expanded(), self._trials - hits
        weights = hit.weights**hits * miss.weights**misses * fmpz.bin_uiui(self._trials, hits)
        return Bernstein(hit.hits * hits + miss.hits * misses, hit.degree * hits + miss.degree * misses, weights)

    def _fewer(self, hits: int, sign: int) -> list[tuple[int, Piece]]:
        """Terms for `sign` times the chance of fewer hits, summed from the nearer end."""
        is_low = 2 * hits <= self._trials
        sums, length = (self._few_hits, hits) if is_low else (self._few_misses, self._trials + 1 - hits)
        while len(sums) < length:
            term = self._exactly(len(sums) if is_low else self._trials - len(sums))
            sums.append(combination([(1, sums[-1]), (1, term)]) if sums else term)
        tail = [(sign if is_low else -sign, sums[length - 1])] if length else []
        return tail if is_low else [(sign, ONE), *tail]
