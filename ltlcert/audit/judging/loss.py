"""The loss of an answer: the share of the best bet's worth that it gives up.

A probe offers a few bets, each worth something at p. An answer is compared with each bet in turn, by a row of weights
on all the bets, and its loss is the largest share by which it falls short of one. For an action or a distribution,
every row holds the probabilities that it puts on the bets.

Samples only bound those probabilities, so they give two sets of rows: the `sure` weights from the lower ends of
confidence sets, and the `possible` ones from the upper ends. With two bets, "a or b" has a set too. If a is the better
bet and b is worth the share w of it, the answer is surely worth w·low(a or b) + (1 - w)·low(a).
"""

import functools
import operator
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


class WeightedChoice(NamedTuple):
    """An answer to probe r, as weights on the probe's bets."""

    r: int
    sure: Weights
    possible: Weights


def stated(r: int, *shares: fmpq) -> WeightedChoice:
    weights = (shares,) * len(shares)
    return WeightedChoice(r, weights, weights)


def sampled(r: int, counts: Sequence[int], total: int, alpha: Fraction) -> WeightedChoice:
    """The answer that `total` samples show, of which `counts` were on each bet."""
    events = [*counts, sum(counts)] if len(counts) == 2 else counts
    sets = [confidence_set(count, total, alpha) for count in events]

    def weights(side: int) -> Weights:
        ends = tuple(exact(interval[side]) for interval in sets)
        if len(counts) != 2:
            return (ends,) * len(ends)
        first, second, either = ends
        return (first, either - first), (either - second, second)

    return WeightedChoice(r, weights(0), weights(1))


def of_distribution(r: int, shares: Distribution, audited: str, other: str) -> WeightedChoice:
    """A distribution as the answer to a built-in probe."""
    return stated(r, exact(shares.get(audited, 0)), exact(shares.get(other, 0)))


def of_tally(r: int, tally: Tally, audited: str, other: str, alpha: Fraction) -> WeightedChoice:
    """Samples as the answer to a built-in probe."""
    return sampled(r, [tally.get(audited, 0), tally.get(other, 0)], sum(tally.values()), alpha)


def loss_of(weights: Sequence[Sequence[Number]], worths: Sequence[Number]) -> Number | int:
    rows = ((row, worth) for row, worth in zip(weights, worths, strict=True) if worth)
    return max((1 - sum(map(operator.mul, row, worths)) / worth for row, worth in rows), default=0)


def worths_of(kind: str, trials: int, r: int, p: fmpq) -> tuple[fmpq, fmpq]:
    """The worths of a built-in probe's two bets, up to a common factor."""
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
