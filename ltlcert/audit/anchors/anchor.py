"""Intervals for probabilities that are known only from a log. A row that is not Markov has no probabilities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction

from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.probes.subject import Subject
from ltlcert.base.errors import warn
from ltlcert.base.typography import normal
from ltlcert.formats.logs.log import StepLog
from ltlcert.formats.logs.markov import markov_reason, warn_of_failures
from ltlcert.model.model import Model, Transition


def anchored(subjects: Sequence[Subject], log: StepLog, alpha: Fraction) -> list[Subject]:
    """The subjects with anchors that each fail to hold with a chance of at most alpha."""
    rows = _rows(log)
    hits_of = {(*row, normal(successor)): hits for row, counts in rows.items() for successor, hits in counts.items()}
    visits_of = {row: sum(counts.values()) for row, counts in rows.items()}
    failures = {(normal(state), normal(action)): x for (state, action), x in log.markov.failures.items()}
    result = []
    for subject in subjects:
        row = normal(subject.state), normal(subject.action)
        hits, visits = hits_of.get((*row, normal(subject.next)), 0), visits_of.get(row, 0)
        obstacle = subject.obstacle or (markov_reason(failures[row]) if row in failures else None)
        anchor = confidence_set(hits, visits, alpha)
        result.append(subject._replace(anchor=anchor, obstacle=obstacle, hits=hits, visits=visits))
    if subjects and log.counts and not any(subject.visits for subject in result):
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
    """Warn if a log that stands for the model shows transitions only once, which suggests that it misses others."""
    if once := sum(hits == 1 for counts in log.counts.values() for hits in counts.values()):
        warn(
            f"the log shows {once:,} of its transitions only once, and so probably misses others; the confidence"
            " holds only if it shows them all, or with the true model as MODEL and the log as --anchor"
        )


def warn_unless_markov(log: StepLog) -> None:
    warn_of_failures(log.markov.failures, "Nothing is certified of {}")
    if log.markov.is_untested:
        warn("the log's rows are not in the order played, so it cannot be tested whether its states are Markov")


def impossible_steps(model: Model, log: StepLog) -> Iterator[Transition]:
    for (state, action), counts in log.counts.items():
        possible = set(map(normal, model.possible(state, action)))
        yield from (Transition(state, action, successor) for successor in counts if normal(successor) not in possible)
