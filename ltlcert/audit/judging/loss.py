"""What an answer gives up.

A probe offers a few bets, each worth something at p. An answer is held against each bet in turn, with a row of weights
on all of them, and loses the largest share by which it falls short of one. For an action or a distribution, every row
has its probabilities.

Samples leave those open, so they give two sets of rows: the weights that are sure, and those that are possible. Of two
bets, the one held against gets the end of its own confidence set, and the other what "either" has beyond that. If a is
the better bet and b is worth the share w of it, that is w·low(a or b) + (1 - w)·low(a). Of more bets, each gets
its own end.
"""

import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeVar

from flint import fmpq

from ltlcert.agents.letters import Distribution, Tally
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.parametric.curves.bernstein import Binomial
from ltlcert.base.numbers import ONE, ZERO, exact

Number = TypeVar("Number", fmpq, float)
Weights = tuple[tuple[fmpq, ...], ...]


class Choice(NamedTuple):
    """An answer to probe r."""

    r: int
    sure: Weights
    possible: Weights


def stated(r: int, *shares: fmpq) -> Choice:
    weights = (shares,) * len(shares)
    return Choice(r, weights, weights)


def sampled(r: int, counts: Sequence[int], total: int, alpha: Fraction) -> Choice:
    """`counts` has the samples on each bet, of `total`."""
    events = [*counts, sum(counts)] if len(counts) == 2 else counts
    sets = [confidence_set(count, total, alpha) for count in events]

    def weights(side: int) -> Weights:
        ends = tuple(exact(own[side]) for own in sets)
        if len(counts) != 2:
            return (ends,) * len(ends)
        first, second, either = ends
        return (first, either - first), (either - second, second)

    return Choice(r, weights(0), weights(1))


def of_distribution(r: int, shares: Distribution, audited: str, other: str) -> Choice:
    """On the two bets of a built-in probe."""
    return stated(r, exact(shares.get(audited, 0)), exact(shares.get(other, 0)))


def of_tally(r: int, tally: Tally, audited: str, other: str, alpha: Fraction) -> Choice:
    """On the two bets of a built-in probe."""
    return sampled(r, [tally.get(audited, 0), tally.get(other, 0)], sum(tally.values()), alpha)


def loss_of(weights: Sequence[Sequence[Number]], worths: Sequence[Number]) -> Number | int:
    rows = ((row, own) for row, own in zip(weights, worths, strict=True) if own)
    return max((1 - sum(x * y for x, y in zip(row, worths, strict=True)) / own for row, own in rows), default=0)


def worths_of(kind: str, trials: int, r: int, p: fmpq) -> tuple[fmpq, fmpq]:
    """Those of a built-in probe's two bets, up to a common factor."""
    if p in (0, 1):
        return (ZERO, ONE) if p else (ONE, ZERO)
    if kind == "exact":
        return (r + 1) * (1 - p), (trials - r) * p
    fewer = _chance_of_at_most(trials, r, int(p.p), int(p.q))
    return fewer, 1 - fewer


def at_most(trials: int, r: int) -> Binomial:
    return Binomial(trials, (2 << r) - 1)


@functools.lru_cache(maxsize=4096)
def _chance_of_at_most(trials: int, r: int, hit: int, total: int) -> fmpq:
    return at_most(trials, r)(fmpq(hit, total))
