"""Intervals for probabilities that are known only from a log.

After k hits in N visits, the set is {p : (N+1) Binomial(k; N, p) > alpha}. The reciprocal of the left side is the
likelihood ratio of a uniform mixture against p, a nonnegative martingale that starts at 1. By Ville's inequality the
true p ever leaves the set with probability at most alpha, so a user may look as often as they like while the log grows.
"""

import bisect
import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from flint import arb, fmpz

from ltlcert.audit.subject import Subject
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import Interval, NumberLike, exact, fraction, short_text
from ltlcert.formats.log import StepLog
from ltlcert.model.model import Model
from ltlcert.model.names import normal

_GRID = 10**6


def checked_confidence(confidence: NumberLike) -> Fraction:
    value = exact(confidence)
    if not 0 < value < 1:
        raise InputError(f"the confidence must lie between 0 and 1, not {short_text(value)}")
    return fraction(value)


def anchored(subjects: Sequence[Subject], log: StepLog, confidence: Fraction) -> list[Subject]:
    """The subjects with anchors that all hold at once, at this confidence."""
    rows = _rows(log)
    hits_of = {(*row, normal(successor)): hits for row, counts in rows.items() for successor, hits in counts.items()}
    visits_of = {row: sum(counts.values()) for row, counts in rows.items()}
    alpha = (1 - confidence) / max(1, len(subjects))
    result = []
    for subject in subjects:
        row = normal(subject.state), normal(subject.action)
        hits, visits = hits_of.get((*row, normal(subject.next)), 0), visits_of.get(row, 0)
        result.append(subject._replace(anchor=confidence_set(hits, visits, alpha), hits=hits, visits=visits))
    if subjects and not any(subject.visits for subject in result):
        warn("the log has no step from any of the states and actions under audit")
    return result


def frequencies(log: StepLog, model: Model) -> Callable[[str, str], dict[str, Fraction]]:
    """A function from a row to how often it led to each of the model's states."""
    rows = _rows(log)

    def of_row(state: str, action: str) -> dict[str, Fraction]:
        counts = rows.get((normal(state), normal(action)), {})
        seen = ((model.states.find(successor), hits) for successor, hits in counts.items())
        return {model.states[index]: Fraction(hits, sum(counts.values())) for index, hits in seen if index is not None}

    return of_row


def _rows(log: StepLog) -> dict[tuple[str, str], Mapping[str, int]]:
    return {(normal(state), normal(action)): counts for (state, action), counts in log.counts.items()}


def warn_if_short(log: StepLog) -> None:
    """A log that stands for the model picks its own entries. Those seen once estimate how much it has missed."""
    if once := sum(hits == 1 for counts in log.counts.values() for hits in counts.values()):
        warn(
            f"the log shows {once:,} of its transitions only once, and so probably misses others; the confidence"
            " holds only if it shows them all, or with the true model as MODEL and the log as --anchor"
        )


def warn_of_impossible_steps(model: Model, log: StepLog) -> None:
    """The precondition is read from the model's possible transitions, so a log that has others casts doubt on it."""
    for (state, action), counts in log.counts.items():
        index = model.states.find(state)
        row = None if index is None else model.find_row(index, action)
        possible = set() if row is None else {target for target, _ in model.entries(row)}
        for successor in counts:
            if model.states.find(successor) not in possible:
                warn(f"the log has steps that the model rules out, such as ({state}, {action}, {successor})")
                return


@functools.lru_cache(maxsize=4096)
def confidence_set(hits: int, visits: int, alpha: Fraction) -> Interval:
    """The set, with its ends rounded outward to millionths."""
    return Fraction(_lower_end(hits, visits, alpha), _GRID), 1 - Fraction(
        _lower_end(visits - hits, visits, alpha), _GRID
    )


def _lower_end(hits: int, visits: int, alpha: Fraction) -> int:
    """The last grid point below the set, which is an interval around hits/visits."""
    if hits == 0:
        return 0
    misses = visits - hits
    constant = arb(visits + 2).lgamma() - arb(hits + 1).lgamma() - arb(misses + 1).lgamma()
    constant -= visits * arb(_GRID).log() + arb(exact(alpha)).log()

    def is_inside(point: int) -> bool:
        margin = constant + hits * arb(point).log() + misses * arb(_GRID - point).log()
        if margin > 0 or margin < 0:
            return bool(margin > 0)
        likelihood = (visits + 1) * fmpz.bin_uiui(visits, hits) * fmpz(point) ** hits * fmpz(_GRID - point) ** misses
        return bool(likelihood * alpha.denominator > alpha.numerator * fmpz(_GRID) ** visits)

    return bisect.bisect_left(range(1, min(_GRID * hits // visits, _GRID - 1) + 1), True, key=is_inside)
