"""What the answers on one transition show, whatever the probes."""

from fractions import Fraction
from typing import NamedTuple

from ltlcert.agents.recheck import NOT_RECHECKED, VARYING
from ltlcert.base.numbers import Interval
from ltlcert.base.results import Verdict
from ltlcert.formats.logs.markov import is_markov_reason

# Certificates store these words, and the checker knows them.
THIRD_ACTION = "the agent chose an action that neither side of a probe allows"
CONTRADICTION = "no probability fits all the answers"
RULED_OUT = "the answers rule out the true probability"
SHORT_LOG = "the log is too short to decide"
FEW_SAMPLES = "the samples are too few to decide"
UNFINISHED = "the queries ran out before it was finished"
UNUSABLE_ANSWER = "the agent gave an answer that cannot be used"
GUESSED = "the planner's model has only a guess in this row"
# An entry with one of these reasons keeps its answers, but they are not judged.
WITHOUT_CLAIM = (UNFINISHED, NOT_RECHECKED, VARYING)


def is_refusal(reason: str | None) -> bool:
    """Whether the entry was not asked because its log or its planner could only mislead."""
    return reason == GUESSED or is_markov_reason(reason)


class Finding(NamedTuple):
    verdict: Verdict
    reason: str | None
    estimate: Fraction | None = None
    interval: Interval | None = None
    bound: Fraction | None = None
    delta_star: Fraction | None = None


def finding_for(reason: str | None, interval: Interval | None, delta_star: Fraction | None) -> Finding:
    """The finding with this reason, or a pass. The estimate is the interval's middle, off by at most half its width."""
    verdict: Verdict = "pass" if reason is None else "unknown" if reason in (SHORT_LOG, FEW_SAMPLES) else "fail"
    if interval is None or interval[0] > interval[1] or reason == THIRD_ACTION:
        return Finding(verdict, reason, None, interval, None, delta_star)
    low, high = interval
    return Finding(verdict, reason, (low + high) / 2, interval, None if reason else (high - low) / 2, delta_star)
