"""Bounds, as functions of p, on a value in every model of a class. Where they meet, the value depends on p alone.

p is the probability of the audited transition. If that transition wins and the rest of its row loses, both bounds are
p. Any other row that may win or lose has the bounds 0 and 1, since the class leaves its probabilities open.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ltlcert.audit.parametric.curves.piecewise import ALWAYS, NEVER, Piecewise, highest, lowest, mix

# Bounds that have not met are given up beyond this many pieces, which only ever costs a proof.
_MOST_LOOSE_PIECES = 12


class Bounds(NamedTuple):
    lower: Piecewise
    upper: Piecewise

    @property
    def is_tight(self) -> bool:
        return self.lower is self.upper


LOST = Bounds(NEVER, NEVER)
WON = Bounds(ALWAYS, ALWAYS)


def bounded_by(lower: Piecewise, upper: Piecewise) -> Bounds:
    """Bounds with these ends. Equal ends become one object, which is what `is_tight` tests."""
    if lower is upper or lower == upper:
        return LOST if upper == NEVER else WON if upper == ALWAYS else Bounds(upper, upper)
    return Bounds(
        lower if len(lower.pieces) <= _MOST_LOOSE_PIECES else NEVER,
        upper if len(upper.pieces) <= _MOST_LOOSE_PIECES else ALWAYS,
    )


def best_of(options: Iterable[Bounds]) -> Bounds:
    """The bounds of the agent's best choice among the options, or 0 if there is none."""
    listed = list(options)
    if _all_alike(listed):
        return listed[0]
    upper = highest([option.upper for option in listed])
    are_tight = all(option.is_tight for option in listed)
    return bounded_by(upper if are_tight else highest([option.lower for option in listed]), upper)


def any_of(outcomes: Iterable[Bounds]) -> Bounds:
    """The bounds of a random outcome, whose probabilities the class leaves open."""
    listed = list(outcomes)
    if _all_alike(listed):
        return listed[0]
    return bounded_by(lowest([outcome.lower for outcome in listed]), highest([outcome.upper for outcome in listed]))


def split(hit: Bounds, miss: Bounds) -> Bounds:
    """The bounds of the audited row, which leads to `hit` with probability p, and otherwise to `miss`."""
    upper = mix(hit.upper, miss.upper)
    if hit.lower is hit.upper and miss.lower is miss.upper:
        # A mix is constant only if both sides are that constant.
        return hit if upper is hit.upper else Bounds(upper, upper)
    return bounded_by(mix(hit.lower, miss.lower), upper)


def _all_alike(listed: list[Bounds]) -> bool:
    return len(listed) == 1 or (len(listed) > 1 and listed.count(listed[0]) == len(listed))
