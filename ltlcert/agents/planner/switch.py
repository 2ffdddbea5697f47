"""An optimal planner's answers to the built-in probes, in closed form.

In its own model, let the audited action a hit with probability q. Each of the n trials has to take place, so between
two of them the planner can do no better than to come back as surely as it can. Let h be the chance that a trial hits
and it comes back, m that the trial misses and it comes back, and β that it comes back after the other action b. The
last trial needs no way back. So after a, which is the first trial, exactly k hits are worth V(k), the coefficient of
x^k in

    (m + hx)^(n-1)·(1 - q + qx),

and after b they are worth β·V(k). No third action is worth anything. A tie goes to a, the earlier disjunct.

- An exact probe is answered a if V(r) >= β·V(r+1). The polynomial has only real roots, so by Newton's inequalities
  V(r+1)/V(r) falls as r grows, and the answers switch once from b to a.
- A tail probe is answered a if V(0) + … + V(r) >= β·(V(r+1) + … + V(n)), which also switches once.
- If h or m is 0, the first n - 1 trials must all go the other way, and only the last is open. Most exact probes are
  then lost, that is, worth 0 on both sides.

For example, let q = 3/4 and n = 4, with a miss a dead end and b safe. Then h = 3/4, m = 0 and β = 1, and V is
27/64 times (0, 0, 0, 1/4, 3/4). The exact probes 0 and 1 are lost, and the answers are aabb.

A planner that surely comes back has h = q, m = 1 - q and β = 1, and V is the binomial distribution.
"""

import bisect
import contextlib
import functools
from typing import NamedTuple, TypeAlias

from flint import arb, ctx, fmpq

from ltlcert.agents.letters import AUDITED, OTHER
from ltlcert.base.numbers import ONE

# An exact chance, or a ball (a float with a proved error bound) around a chance that is known to be positive.
Chance: TypeAlias = fmpq | arb

_PRECISIONS = (64, 1024)


class Returns(NamedTuple):
    """The chances h, m and β of coming back to the audited state: with a hit, with a miss, and after b."""

    after_hit: Chance
    after_miss: Chance
    after_other: Chance


class TooCloseError(Exception):
    """A comparison needs exact numbers in place of balls."""


def optimal_switch(kind: str, trials: int, believed: fmpq) -> int:
    """The first probe r that is answered a, or `trials` if none is, for a planner that surely comes back.

    If `believed` is 0 or 1, most exact probes are lost. They are answered as in the limit of beliefs near that value.
    """
    if kind == "exact":
        return max(0, int((believed * (trials + 1)).ceil()) - 1)
    return _binomial_median(trials, int(believed.p), int(believed.q))


def optimal_answers(kind: str, trials: int, believed: fmpq, when_lost: str, returns: Returns) -> str:
    """The answers to all probes, as one letter for each r. A probe that is lost gets its letter from `when_lost`."""
    hit, miss, other = returns
    if hit == 0 and miss == 0 and trials > 1:
        return when_lost
    if hit == 0 or miss == 0:
        sure_hits = 0 if hit == 0 else trials - 1
        fewest, most = sure_hits + (believed == 1), sure_hits + (believed > 0)
        switch = sure_hits + (not _at_least(1 - believed, other * believed))
    else:
        fewest, most = 0, trials
        switch = (_exact_switch if kind == "exact" else _tail_switch)(trials, believed, hit / miss, other)
    # The probes from `start` to `stop` are not lost.
    start, stop = (max(0, fewest - 1), min(trials, most + 1)) if kind == "exact" else (0, trials)
    if other == 0:
        start = switch = fewest
    return when_lost[:start] + OTHER * (switch - start) + AUDITED * (stop - switch) + when_lost[stop:]


def _exact_switch(trials: int, believed: fmpq, odds: Chance, other: Chance) -> int:
    """The first exact probe that is answered a.

    With the odds h/m, V(k) is proportional to C(n, k)·odds^k·(kq + (n - k)(1 - q)·odds).
    """

    def weight(hits: int) -> Chance:
        return hits * believed + (trials - hits) * (1 - believed) * odds

    def is_audited(r: int) -> bool:
        return _at_least((r + 1) * weight(r), other * (trials - r) * odds * weight(r + 1))

    return bisect.bisect_left(range(trials), True, key=is_audited)


@functools.lru_cache(maxsize=4096)
def _binomial_median(trials: int, hit: int, total: int) -> int:
    """The least r with P(at most r hits) >= 1/2. It is the mean if that is whole."""
    mean, rest = divmod(trials * hit, total)
    return _tail_switch(trials, fmpq(hit, total), fmpq(hit, total - hit), ONE) if rest else mean


def _tail_switch(trials: int, believed: fmpq, odds: Chance, other: Chance) -> int:
    """The first tail probe that is answered a. Balls are tried first, since they are faster than exact numbers."""
    for precision in _PRECISIONS:
        with contextlib.suppress(TooCloseError), ctx.workprec(precision):
            return _quantile(trials, arb(1 - believed), arb(odds), other)
    return _quantile(trials, 1 - believed, odds, other)


def _quantile(trials: int, last_misses: Chance, odds: Chance, other: Chance) -> int:
    """The least r at which V(0) + … + V(r) is at least β/(1 + β) of the sum of all V(k).

    `term` is proportional to the chance of r hits before the last trial.
    """
    missing, term = (1 + odds) ** (trials - 1) * other / (1 + other), odds**0
    for r in range(trials):
        if _at_least(term * last_misses, missing):
            return r
        missing -= term
        term = term * odds * (trials - 1 - r) / (r + 1)
    return trials


def _at_least(first: Chance, second: Chance) -> bool:
    if first < second:
        return False
    if first >= second:
        return True
    raise TooCloseError
