"""The fewest trials at which every pass has a bound of at most a given accuracy."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from ltlcert.audit.audit import MOST_TAIL_TRIALS
from ltlcert.audit.judging.allowed import allowed
from ltlcert.audit.judging.judge import sure_choices
from ltlcert.audit.probes.controls import ends_of
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import Interval, NumberLike, approximate, decimal_text, exact, fraction, readable, short_text
from ltlcert.base.options import MOST_TRIALS

_HALF = Fraction(1, 2)
_FLOAT_ERROR = 1e-9


def checked_accuracy(accuracy: NumberLike) -> Fraction:
    value = exact(accuracy)
    if not 0 < value < 1:
        raise InputError(f"--accuracy must lie between 0 and 1, not {short_text(value)}")
    return fraction(value)


def fewest_trials(subjects: Iterable[Subject], accuracy: Fraction, delta: Fraction, kind: str) -> int:
    """The trials for the neediest subject. One whose p is 0 or 1, or that cannot be probed, needs none."""
    anchors = {subject.anchor for subject in subjects if not subject.obstacle and subject.anchor not in (0, 1)}
    spans = list(map(ends_of, anchors))
    return (_for_exact if kind == "exact" else _for_tail)(spans, accuracy, delta) if spans else 1


def _for_exact(anchors: list[Interval], accuracy: Fraction, delta: Fraction) -> int:
    """The bound is (1/(2(n+1)) + δ·p(1-p)) / (1-2δ), and only its first term falls with n."""
    spread = max(p * (1 - p) for p in (min(max(_HALF, least), most) for least, most in anchors))
    room = accuracy * (1 - 2 * delta) - delta * spread
    if room >= _HALF / (MOST_TRIALS + 1):
        return max(1, math.ceil(_HALF / room) - 1)
    largest = (accuracy - _HALF / (MOST_TRIALS + 1)) / (spread + 2 * accuracy)
    wish = f"an accuracy of {decimal_text(accuracy)} at delta {short_text(delta)}"
    if largest < 0:
        raise InputError(f"{wish} takes over {MOST_TRIALS:,} trials, as it does at any delta")
    hint = f"delta must be below {readable(accuracy / (spread + 2 * accuracy))}"
    rounded = decimal_text(Fraction(math.floor(largest * 10**6), 10**6))
    message = f"no number of trials up to {MOST_TRIALS:,} gives {wish}"
    raise InputError(message, hint=f"{hint}, and the largest that would do is {rounded}")


def _for_tail(anchors: list[Interval], accuracy: Fraction, delta: Fraction) -> int:
    """The widest interval of a pass is that of some switch from b to a. Floats settle all but near ties."""
    from scipy.special import betaincinv

    least, most = (np.array([approximate(anchor[side]) for anchor in anchors]) for side in (0, 1))
    level, widest = approximate((1 - delta) / (2 - delta)), 2 * approximate(accuracy)

    def is_exactly_too_wide(trials: int, switch: int) -> bool:
        low, high = map(fraction, allowed("tail", trials, exact(delta), sure_choices(trials, switch, switch - 1)))
        return high - low > 2 * accuracy and any(low <= anchor[1] and anchor[0] <= high for anchor in anchors)

    def has_too_wide(trials: int, switches: Ints) -> bool:
        ends = (np.clip(switches, 1, trials), level), (np.clip(switches + 1, 1, trials), 1 - level)
        low, high = (betaincinv(k, trials + 1 - k, chance) for k, chance in ends)
        low, high = np.where(switches == 0, 0, low), np.where(switches == trials, 1, high)
        for k in np.flatnonzero(high - low > widest - _FLOAT_ERROR):
            # By how much the interval is too wide, and reaches into an anchor.
            margin = min(high[k] - low[k] - widest, np.minimum(most - low[k], high[k] - least).max())
            if margin > _FLOAT_ERROR or (margin > -_FLOAT_ERROR and is_exactly_too_wide(trials, int(switches[k]))):
                return True
        return False

    # More trials are not always enough where fewer are. The p nearest to 1/2 rules most numbers out.
    central = min(np.clip(0.5, least, most).tolist(), key=lambda p: abs(p - 0.5))
    for trials in progress.track(range(1, MOST_TAIL_TRIALS + 1), "finding the trials"):
        tried = ints([round(central * trials)]), np.arange(trials + 1, dtype=np.int32)
        if not any(has_too_wide(trials, switches) for switches in tried):
            return trials
    wish = f"an accuracy of {decimal_text(accuracy)} at delta {short_text(delta)}"
    raise InputError(f"{wish} takes over {MOST_TAIL_TRIALS:,} trials of tail probes", hint="lower --delta")
