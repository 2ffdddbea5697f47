"""From an agent's answers to a verdict, in exact arithmetic.

This is Theorem 3.2 and Algorithms 1 and 3 of Lu, Wu, Lu and Li, "World Models in Pieces" (arXiv 2606.24842). The two
sides of exact probe r are worth (r+1)(1-p) and (n-r)p, up to a common factor. An answer that comes within delta of the
better side thus confines p to an interval, and an entry passes if the true p lies in all of them.

We differ from the paper in three ways. Every r from 0 counts, which its Algorithm 2 skips. An agent that always answers
with the other action has its switch at n, and is not rejected. Answers may be distributions or samples, and tail probes
may be asked at any p; the estimate is then the middle of the interval.
"""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.letters import AUDITED, OTHER, THIRD, UNUSABLE
from ltlcert.agents.planner.switch import optimal_switch
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.allowed import allowed, nearly_sure
from ltlcert.audit.judging.finding import (
    CONTRADICTION,
    FEW_SAMPLES,
    RULED_OUT,
    SHORT_LOG,
    THIRD_ACTION,
    UNFINISHED,
    UNUSABLE_ANSWER,
    Finding,
    finding_for,
)
from ltlcert.audit.judging.judge_family import find_in_family
from ltlcert.audit.judging.loss import WeightedChoice, loss_of, of_distribution, of_tally, stated, worths_of
from ltlcert.audit.probes.controls import Anchor, control_fault, ends_of
from ltlcert.audit.probes.subject import Subject
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import ONE, ZERO, Interval, NumberLike, exact, fraction, short_text
from ltlcert.base.options import check_trials

_HALF = fmpq(1, 2)


def checked_terms(trials: int, delta: NumberLike) -> Fraction:
    """`delta` as a fraction, once it and the number of trials are known to be usable."""
    check_trials(trials)
    if trials < 1:
        raise InputError(f"the number of trials must be at least 1, not {trials}")
    value = exact(delta)
    if not 0 <= value < _HALF:
        raise InputError(f"delta must be at least 0 and below 1/2, not {short_text(value)}")
    return fraction(value)


def judge(
    subject: Subject,
    answered: EntryAnswers,
    delta: Fraction,
    alpha: Fraction | None = None,
    *,
    is_finished: bool = True,
) -> Entry:
    """The entry that follows from these answers. If they are samples, each count has the risk `alpha`."""
    letters, anchor = answered.letters, subject.anchor
    if subject.obstacle or UNUSABLE in letters or not is_finished:
        found = Finding("unknown", subject.obstacle or (UNUSABLE_ANSWER if UNUSABLE in letters else UNFINISHED))
    elif subject.family:
        found = find_in_family(subject.family, answered, anchor, delta, alpha)
    elif alpha is not None:
        tallies = answered.samples or {}
        sampled = [of_tally(r, tallies.get(r, {}), subject.action, subject.other, alpha) for r in range(len(letters))]
        found = _find(subject.kind, letters, anchor, delta, sampled)
    elif answered.distributions:
        found = _find(subject.kind, letters, anchor, delta, mixed_choices(answered, subject.action, subject.other))
    else:
        found = _find_cached(subject.kind, letters, anchor, delta)
    controls = subject.needed_controls(delta) if subject.controls and found.verdict == "pass" else ()
    entry = Entry(
        **found._asdict(),
        state=subject.state,
        action=subject.action,
        next=subject.next,
        anchor=anchor,
        answers=letters,
        queries=answered.queries,
        actions=subject.actions,
        distributions=answered.distributions or None,
        samples=answered.samples or None,
        thirds=answered.thirds or None,
        hits=subject.hits,
        visits=subject.visits,
        visits_needed=_visits_needed(subject, found.interval) if found.interval and found.reason == SHORT_LOG else None,
        controls=controls or None,
        row_controls=subject.controls,
        family=subject.family,
    )
    fault = control_fault(controls, subject.action, subject.other, delta, alpha) if controls else None
    return entry.withheld(fault) if fault else entry


def perfect_interval(probability: Fraction, trials: int, delta: Fraction) -> Interval:
    """The interval that a planner who knows `probability` would be certified with."""
    if probability.denominator == 1:
        return nearly_sure(trials, probability == 1)
    switch = optimal_switch("exact", trials, exact(probability))
    low, high = allowed("exact", trials, exact(delta), sure_choices(trials, switch, switch - 1))
    return fraction(low), fraction(high)


def sure_choices(trials: int, switch: int, last_other: int) -> list[WeightedChoice]:
    """The first answer with the audited action and the last with the other one, which imply all the rest."""
    return [choice for choice in (stated(switch, ONE, ZERO), stated(last_other, ZERO, ONE)) if 0 <= choice.r < trials]


def mixed_choices(answered: EntryAnswers, audited: str, other: str) -> tuple[WeightedChoice, ...]:
    return tuple(of_distribution(r, shares, audited, other) for r, shares in (answered.distributions or {}).items())


def _find(kind: str, letters: str, anchor: Anchor, delta: Fraction, weighted: Sequence[WeightedChoice] = ()) -> Finding:
    """What the answers to built-in probes show. `weighted` has those that are distributions or samples."""
    trials, switch, has_third = len(letters), (letters + AUDITED).index(AUDITED), THIRD in letters
    limit, least, most = map(exact, (delta, *ends_of(anchor)))
    choices = [*sure_choices(trials, switch, letters.rfind(OTHER)), *weighted]
    at_best = [WeightedChoice(r, possible, possible) for r, _, possible in choices]
    is_sampled = at_best != choices
    if least == most and least in (0, 1) and not is_sampled:
        return Finding("fail", THIRD_ACTION) if has_third else _find_at_0_or_1(trials, limit, least, choices)

    loss = ONE if has_third else _worst_loss(kind, trials, choices, least, most)
    low, high = allowed(kind, trials, limit, choices)
    if loss <= limit:
        reason = None
    elif has_third or low > high:
        reason = THIRD_ACTION if has_third else CONTRADICTION
    elif is_sampled and _worst_loss(kind, trials, at_best, least, most) <= limit:
        reason = FEW_SAMPLES
    else:
        # The interval may be rounded, so it does not decide at a single p.
        reason = RULED_OUT if least == most or most < low or high < least else SHORT_LOG
    found = finding_for(reason, (fraction(low), fraction(high)), fraction(loss))
    if kind == "tail" or weighted or has_third:
        return found
    # The paper's theorem applies, with its estimate and its bound.
    p = min(max(_HALF, least), most)
    bound = None if reason else fraction((_HALF / (trials + 1) + limit * p * (1 - p)) / (1 - 2 * limit))
    return found._replace(estimate=Fraction(2 * switch + 1, 2 * trials + 2), bound=bound)


# Large models repeat a few probabilities, and so do their answers.
_find_cached = functools.lru_cache(maxsize=4096)(_find)


def _find_at_0_or_1(trials: int, delta: fmpq, p: fmpq, choices: list[WeightedChoice]) -> Finding:
    """The finding where p is 0 or 1, so that one bet is right on every probe."""
    loss = _worst_loss("tail", trials, choices, p, p)
    delta_star = fraction(loss) if loss < 1 else None
    if loss <= delta:
        return Finding("pass", None, fraction(p), nearly_sure(trials, p == 1), Fraction(0), delta_star)
    # The estimate is r_a / n. An answer counts as the bet on which it puts 1 - delta, and one may count as neither.
    bets = {choice.r: choice.sure[0] for choice in choices if max(choice.sure[0]) >= 1 - delta}
    switch = min((r for r, (audited, other) in bets.items() if audited > other), default=trials)
    return Finding("fail", RULED_OUT, Fraction(switch, trials) if bets else None, None, None, delta_star)


def _worst_loss(kind: str, trials: int, choices: list[WeightedChoice], least: fmpq, most: fmpq) -> fmpq:
    """The most that an answer loses in the anchor. The p that a delta allows form an interval, so the ends tell."""
    ends = (least,) if least == most else (least, most)
    return exact(max((loss_of(sure, worths_of(kind, trials, r, p)) for r, sure, _ in choices for p in ends), default=0))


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
