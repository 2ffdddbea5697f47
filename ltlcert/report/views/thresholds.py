"""Where an entry's answers lie on the axis of p."""

from fractions import Fraction

import numpy as np
from scipy.special import betaincinv

from ltlcert.agents.letters import UNASKED, UNUSABLE
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.judge_family import suited
from ltlcert.base.numbers import approximate

_MOST_KNOTS = 200

# A member's name, and the ranges of p that its answer suits.
Member = tuple[str, tuple[tuple[float, ...], ...]]


def thresholds(kind: str, trials: int) -> list[tuple[int, float]]:
    """Pairs (r, p), where p is the probability at which the best answer to built-in probe r changes.

    There are enough of them to interpolate between, and the ends stand at r = -1 and r = `trials`. The two bets of a
    tail probe are worth the same at the median of a beta distribution.
    """
    r = np.unique(np.linspace(0, trials - 1, min(trials, _MOST_KNOTS)).round().astype(int))
    p = (r + 1) / (trials + 1) if kind == "exact" else betaincinv(r + 1, trials - r, 0.5)
    return [(-1, 0), *zip(r.tolist(), p.round(6).tolist(), strict=True), (trials, 1)]


def member_ranges(entry: Entry, delta: Fraction) -> tuple[Member, ...] | None:
    """For each member of a user's family, the ranges of p that its answer suits. None if an answer is unusable."""
    if not entry.family or not entry.answers or {UNASKED, UNUSABLE} & set(entry.answers):
        return None
    ranges = suited(entry.family, entry.said, delta)
    rounded = (tuple(tuple(float(f"{approximate(end):.6g}") for end in span) for span in spans) for spans in ranges)
    return tuple(zip(entry.family.bets.names, rounded, strict=True))
