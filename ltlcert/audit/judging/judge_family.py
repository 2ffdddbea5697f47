"""From the answers to a user's family to a verdict.

The p at which an answer is admissible need not be an interval, so these sets are intersected exactly, and the entry's
interval is their hull.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.letters import AUDITED, OTHER, THIRD
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.judging.finding import (
    CONTRADICTION,
    FEW_SAMPLES,
    RULED_OUT,
    SHORT_LOG,
    THIRD_ACTION,
    Finding,
    finding_for,
)
from ltlcert.audit.judging.loss import WeightedChoice, Weights, loss_of, sampled, stated
from ltlcert.audit.parametric.curves.piecewise import Span, at_least, highest, whole_multiple
from ltlcert.audit.parametric.curves.roots import Root
from ltlcert.audit.parametric.families.scale import Scale, interval_of
from ltlcert.audit.probes.bets import Bets
from ltlcert.audit.probes.family import Family
from ltlcert.base.numbers import Interval, exact, fraction


def find_in_family(
    family: Family, answered: EntryAnswers, anchor: Fraction | Interval, delta: Fraction, alpha: Fraction | None
) -> Finding:
    bets, (_, sure, possible) = family.bets, zip(*choices_in(family, answered, alpha), strict=True)
    if isinstance(anchor, tuple):
        loss, passes = None, _admissible_in(anchor, bets, sure, delta)[0]
        may_pass, may_touch = _admissible_in(anchor, bets, possible, delta)
    else:
        worths = [bets.worths(r, exact(anchor)) for r in range(len(sure))]
        loss = fraction(max(map(loss_of, sure, worths)))
        passes = loss <= delta
        may_pass = may_touch = max(map(loss_of, possible, worths)) <= exact(delta)
    interval = _hull(bets, possible, delta)
    if passes or may_touch:
        return finding_for(None if passes else FEW_SAMPLES if may_pass else SHORT_LOG, interval, loss)
    is_third = any(answered.letters[r] == THIRD and rows and not any(rows[0]) for r, rows in enumerate(sure))
    return finding_for(THIRD_ACTION if is_third else RULED_OUT if interval else CONTRADICTION, interval, loss)


def choices_in(family: Family, answered: EntryAnswers, alpha: Fraction | None) -> Iterator[WeightedChoice]:
    """Each answer, as weights on its member's bets. Without `alpha`, samples count as their frequencies."""
    named, thirds = {AUDITED: family.key.action, OTHER: family.key.other}, answered.thirds or {}
    listed: dict[int, Mapping[str, int | Fraction]] = {**(answered.distributions or {}), **(answered.samples or {})}
    for r, letter in enumerate(answered.letters):
        action = thirds.get(r, named.get(letter))
        amounts = listed.get(r, {}) if action is None else {action: 1}
        placed = {family.places[name]: amount for name, amount in amounts.items()}
        on_bets = [sum(placed.get(place, 0) for place in bet.places) for bet in family.bets.members[r]]
        total = int(sum(amounts.values()))
        if alpha is None:
            yield stated(r, *(exact(amount) / (total or 1) for amount in on_bets))
        else:
            yield sampled(r, list(map(int, on_bets)), total, alpha)


def suited(family: Family, answered: EntryAnswers, delta: Fraction) -> list[list[Interval]]:
    """For each member, the ranges of p in which its answer is admissible."""
    members = (_admissible(family.bets, r, sure, delta) for r, sure, _ in choices_in(family, answered, None))
    # Where a member offers no bet, every answer is as good as any other.
    return [list(map(interval_of, spans[0])) if spans else [(Fraction(0), Fraction(1))] for spans in members]


def likeliest(bets: Bets, answers: Sequence[Weights], delta: Fraction) -> Fraction | None:
    """The middle of the p that suit the most answers, unless one of them is admissible nowhere."""
    scale, sets = _on_scale(bets, answers, delta)
    return sum(interval_of(scale.hull(scale.most_covered(sets)[0])), Fraction(0)) / 2 if all(sets) else None


@functools.lru_cache(maxsize=1024)
def _hull(bets: Bets, answers: tuple[Weights, ...], delta: Fraction) -> Interval | None:
    scale, sets = _on_scale(bets, answers, delta)
    cells = functools.reduce(int.__and__, sets)
    return interval_of(scale.hull(cells)) if cells else None


def _admissible_in(anchor: Interval, bets: Bets, answers: Sequence[Weights], delta: Fraction) -> tuple[bool, bool]:
    """Whether all the answers are admissible throughout the anchor, and whether they are anywhere in it."""
    span = Root(exact(anchor[0])), Root(exact(anchor[1]))
    scale, sets = _on_scale(bets, answers, delta, [span])
    shared = functools.reduce(int.__and__, sets, whole := scale.cells([span]))
    return shared == whole, bool(shared)


def _on_scale(
    bets: Bets, answers: Sequence[Weights], delta: Fraction, more: Iterable[Span] = ()
) -> tuple[Scale, list[int]]:
    """A scale that cuts [0, 1] into cells, and for each answer the cells in which it is admissible, as bits."""
    listed = [_admissible(bets, r, weights, delta) for r, weights in enumerate(answers)]
    scale = Scale([*more, *(span for rows in listed for spans in rows for span in spans)])
    return scale, [functools.reduce(int.__and__, map(scale.cells, rows), scale.everything) for rows in listed]


@functools.lru_cache(maxsize=4096)
def _admissible(bets: Bets, r: int, weights: Weights, delta: Fraction) -> list[list[Span]]:
    """For each distinct row, where it is within delta of the bets that it is held against."""
    worths = [bet.worth for bet in bets.members[r]]

    def spans(row: tuple[fmpq, ...]) -> list[Span]:
        value, times = whole_multiple(zip(row, worths, strict=True))
        rivals = (worth for other_row, worth in zip(weights, worths, strict=True) if other_row == row)
        return at_least(value, highest(rivals), times * (1 - exact(delta)))

    return list(map(spans, dict.fromkeys(weights)))
