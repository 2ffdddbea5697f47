"""What the answers on one transition show, whatever the probes."""

from fractions import Fraction
from typing import NamedTuple

from ltlcert.agents.recheck import NOT_RECHECKED, VARYING
from ltlcert.base.numbers import Interval
from ltlcert.base.results import Verdict

# Certificates store these words, and the checker knows them.
THIRD_ACTION = "the agent chose an action that neither side of a probe allows"
CONTRADICTION = "no probability fits all the answers"
RULED_OUT = "the answers rule out the true probability"
SHORT_LOG = "the log is too short to decide"
FEW_SAMPLES = "the samples are too few to decide"
UNFINISHED = "the queries ran out before it was finished"
UNUSABLE_ANSWER = "the agent gave an answer that cannot be used"
# An entry with one of these has answers, which are not judged.
WITHOUT_CLAIM = (UNFINISHED, NOT_RECHECKED, VARYING)


class Finding(NamedTuple):
    verdict: Verdict
    reason: str | None
    estimate: Fraction | None = None
    interval: Interval | None = None
    bound: Fraction | None = None
    delta_star: Fraction | None = None


def by_its_middle(verdict: Verdict, reason: str | None, interval: Interval | None, loss: Fraction | None) -> Finding:
    """Where the paper's theorem does not apply, the estimate is the interval's middle, and the bound half its width."""
    if interval is None or interval[0] > interval[1] or reason == THIRD_ACTION:
        return Finding(verdict, reason, None, interval, None, loss)
    low, high = interval
    return Finding(verdict, reason, (low + high) / 2, interval, (high - low) / 2 if verdict == "pass" else None, loss)
