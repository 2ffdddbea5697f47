"""From an agent's answers to a verdict, in exact arithmetic.

This is Theorem 3.2 and Algorithms 1 and 3 of Lu, Wu, Lu and Li, "World Models in Pieces" (arXiv 2606.24842). The two
sides of exact probe r are worth (r+1)(1-p) and (n-r)p, up to a common factor. An answer that comes within delta of the
better side thus confines p to an interval, and an entry passes if the true p lies in all of them.

We differ from the paper in three ways. Every r from 0 counts, which its Algorithm 2 skips. An agent that always answers
with the other action has its switch at n, and is not rejected. Answers may be distributions, for which the estimate is
the middle of the interval.
"""

import functools
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq, fmpz

from ltlcert.agents.letters import AUDITED, OTHER, THIRD, UNASKED, Distribution
from ltlcert.agents.switch import optimal_switch
from ltlcert.audit.controls import control_fault, needed
from ltlcert.audit.entry import Entry
from ltlcert.audit.loss import Choice, loss_of
from ltlcert.audit.subject import Subject
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import ONE, ZERO, Interval, NumberLike, exact, fraction, short_text
from ltlcert.base.options import check_trials
from ltlcert.base.results import Verdict

# Certificates store these words, and the checker knows them.
THIRD_ACTION = "the agent chose an action that neither side of a probe allows"
CONTRADICTION = "no probability fits all the answers"
RULED_OUT = "the answers rule out the true probability"
SHORT_LOG = "the log is too short to decide"

_HALF = fmpq(1, 2)
_TAIL_GRID = 10**12

Ratio = tuple[int, int]


class _Finding(NamedTuple):
    verdict: Verdict
    reason: str | None
    estimate: Fraction | None = None
    interval: Interval | None = None
    bound: Fraction | None = None
    delta_star: Fraction | None = None


def checked_terms(trials: int, delta: NumberLike) -> Fraction:
    """`delta` as a fraction, once it and the number of trials are known to be usable."""
    check_trials(trials)
    if trials < 1:
        raise InputError(f"the number of trials must be at least 1, not {trials}")
    value = exact(delta)
    if not 0 <= value < _HALF:
        raise InputError(f"delta must be at least 0 and below 1/2, not {short_text(value)}")
    return fraction(value)


def judge(subject: Subject, letters: str, distributions: Mapping[int, Distribution] | None, delta: Fraction) -> Entry:
    verdict, reason, estimate, interval, bound, delta_star = (
        _Finding("unknown", subject.obstacle) if subject.obstacle else _find(subject, letters, distributions, delta)
    )
    controls = needed(subject.controls, subject.anchor, delta) if subject.controls and verdict == "pass" else ()
    entry = Entry(
        verdict=verdict,
        reason=reason,
        state=subject.state,
        action=subject.action,
        next=subject.next,
        anchor=subject.anchor,
        answers=letters,
        estimate=estimate,
        interval=interval,
        bound=bound,
        delta_star=delta_star,
        queries=len(letters) - letters.count(UNASKED),
        actions=subject.actions,
        distributions=distributions or None,
        hits=subject.hits,
        visits=subject.visits,
        visits_needed=_visits_needed(subject, interval) if interval and reason == SHORT_LOG else None,
        controls=controls or None,
        row_controls=subject.controls,
    )
    fault = control_fault(controls, subject.action, subject.other, delta) if controls else None
    return entry.withheld(fault) if fault else entry


def perfect_interval(probability: Fraction, trials: int, delta: Fraction) -> Interval:
    """The interval that a planner who knows `probability` would be certified with."""
    if probability.denominator == 1:
        return _tail_interval(trials, probability == 1)
    switch = optimal_switch("exact", trials, exact(probability))
    low, high = _allowed(trials, exact(delta), _sure_choices(trials, switch, switch - 1))
    return fraction(low), fraction(high)


def _find(
    subject: Subject, letters: str, distributions: Mapping[int, Distribution] | None, delta: Fraction
) -> _Finding:
    trials, anchor = len(letters), subject.anchor
    ends = anchor if isinstance(anchor, tuple) else (anchor, anchor)
    switch = letters.find(AUDITED) if AUDITED in letters else trials
    mixed = tuple(
        Choice(r, exact(shares.get(subject.action, 0)), exact(shares.get(subject.other, 0)))
        for r, shares in (distributions or {}).items()
    )
    # Large models repeat a few probabilities, and integers hash far faster than fractions.
    return (_weigh if mixed else _weigh_cached)(
        trials,
        delta.as_integer_ratio(),
        (ends[0].as_integer_ratio(), ends[1].as_integer_ratio()),
        subject.has_tail_probes,
        switch,
        letters.rfind(OTHER),
        THIRD in letters,
        mixed,
    )


def _weigh(
    trials: int,
    delta_ratio: Ratio,
    anchor: tuple[Ratio, Ratio],
    is_tail: bool,
    switch: int,
    last_other: int,
    has_third: bool,
    mixed: tuple[Choice, ...],
) -> _Finding:
    delta, least, most = fmpq(*delta_ratio), fmpq(*anchor[0]), fmpq(*anchor[1])
    choices = [*_sure_choices(trials, switch, last_other), *mixed]
    # The p that one delta allows form an interval, so the ends of the anchor are its worst cases.
    ends = (least,) if least == most else (least, most)
    loss = ONE if has_third else max((loss_of(trials, choice, p) for choice in choices for p in ends), default=ZERO)
    if is_tail:
        delta_star = fraction(loss) if loss < 1 else None
        if loss <= delta:
            return _Finding("pass", None, fraction(least), _tail_interval(trials, least == 1), Fraction(0), delta_star)
        if has_third:
            return _Finding("fail", THIRD_ACTION)
        return _Finding("fail", RULED_OUT, Fraction(switch, trials), None, None, delta_star)

    low, high = _allowed(trials, delta, choices)
    interval = fraction(low), fraction(high)
    estimate = fraction((low + high) / 2) if mixed else Fraction(2 * switch + 1, 2 * trials + 2)
    if loss <= delta:
        p = min(max(_HALF, least), most)
        bound = (high - low) / 2 if mixed else (_HALF / (trials + 1) + delta * p * (1 - p)) / (1 - 2 * delta)
        return _Finding("pass", None, estimate, interval, fraction(bound), fraction(loss))
    if has_third:
        return _Finding("fail", THIRD_ACTION, None, interval, None, fraction(loss))
    if low > high:
        return _Finding("fail", CONTRADICTION, estimate, interval, None, fraction(loss))
    if most < low or high < least:
        return _Finding("fail", RULED_OUT, estimate, interval, None, fraction(loss))
    return _Finding("unknown", SHORT_LOG, estimate, interval, None, fraction(loss))


_weigh_cached = functools.lru_cache(maxsize=4096)(_weigh)


def _sure_choices(trials: int, switch: int, last_other: int) -> list[Choice]:
    """The first answer with the audited action and the last with the other one, which imply all the rest."""
    return [choice for choice in (Choice(switch, ONE, ZERO), Choice(last_other, ZERO, ONE)) if 0 <= choice.r < trials]


def _allowed(trials: int, delta: fmpq, choices: Iterable[Choice]) -> tuple[fmpq, fmpq]:
    """The least and the greatest p at which every answer loses at most delta."""
    low, high = ZERO, ONE
    for r, audited, other in choices:
        if (lack := 1 - delta - audited) > 0:
            low = max(low, lack * (r + 1) / (lack * (r + 1) + other * (trials - r)))
        if (lack := 1 - delta - other) > 0:
            high = min(high, audited * (r + 1) / (audited * (r + 1) + lack * (trials - r)))
    return low, high


@functools.lru_cache(maxsize=64)
def _tail_interval(trials: int, is_sure: bool) -> Interval:
    """The beliefs with which a planner passes every tail probe: within 1 - 2^(-1/n) of the truth, rounded outward."""
    root = Fraction(int((fmpz(_TAIL_GRID) ** trials // 2).root(trials)), _TAIL_GRID)
    return (root, Fraction(1)) if is_sure else (Fraction(0), 1 - root)


def _visits_needed(subject: Subject, interval: Interval) -> int | None:
    """Roughly how many more visits would decide, if the frequency holds and the anchor shrinks as 1/sqrt(visits)."""
    if not subject.visits or subject.hits is None or not isinstance(subject.anchor, tuple):
        return None
    frequency = Fraction(subject.hits, subject.visits)
    least, most = subject.anchor
    edges = [edge for edge in interval if least <= edge <= most and 0 < edge < 1]
    if frequency in edges or not edges:
        return None
    shrink = max(((most if edge > frequency else least) - frequency) / (edge - frequency) for edge in edges)
    return max(1, math.ceil(subject.visits * shrink**2) - subject.visits)
