"""The probabilities that answers to the built-in probes allow.

The second bet's worth over the first one's grows with p. So an answer that falls short of the first bet sets a least
p, and one that falls short of the second a greatest. On exact probes these are rational. On tail probes they are where
a binomial tail crosses a level, and an irrational one is rounded outward.
"""

import functools
from collections.abc import Iterable
from fractions import Fraction

from flint import fmpq, fmpz

from ltlcert.audit.judging.loss import WeightedChoice, at_most
from ltlcert.audit.parametric.curves.piecewise import ALWAYS, Piecewise, at_least
from ltlcert.audit.parametric.curves.roots import LEFT_END, RIGHT_END, Root
from ltlcert.audit.parametric.families.scale import outward
from ltlcert.base.numbers import ONE, ZERO, Interval

_GRID = 10**12


def allowed(kind: str, trials: int, delta: fmpq, choices: Iterable[WeightedChoice]) -> tuple[fmpq, fmpq]:
    """The least and the greatest p at which every answer may lose at most delta. They are reversed if there is none."""
    # Each item is a probe's r, and worths of its two bets at which the answer loses exactly delta.
    lows, highs = [], []
    for r, _, ((on_first, first_gain), (second_gain, on_second)) in choices:
        if (lack := 1 - delta - on_first) > 0:
            lows.append((r, first_gain, lack))
        if (lack := 1 - delta - on_second) > 0:
            highs.append((r, lack, second_gain))
    if kind == "exact":
        low, high = ([b * (r + 1) / (b * (r + 1) + a * (trials - r)) for r, a, b in side] for side in (lows, highs))
        return max(low, default=ZERO), min(high, default=ONE)
    left, right = ([_crossing(trials, r, a / (a + b)) for r, a, b in side] for side in (lows, highs))
    return outward((max(left, default=LEFT_END), min(right, default=RIGHT_END)))


@functools.lru_cache(maxsize=4096)
def _crossing(trials: int, r: int, level: fmpq) -> Root:
    """The p at which at most r hits have this chance."""
    if level in (0, 1):
        return LEFT_END if level else RIGHT_END
    ((_, end),) = at_least(Piecewise((at_most(trials, r),)), ALWAYS, level)
    return end


@functools.lru_cache(maxsize=64)
def nearly_sure(trials: int, is_sure: bool) -> Interval:
    """The beliefs with which a planner passes every tail probe: within 1 - 2^(-1/n) of the truth, rounded outward."""
    root = Fraction(int((fmpz(_GRID) ** trials // 2).root(trials)), _GRID)
    return (root, Fraction(1)) if is_sure else (Fraction(0), 1 - root)
