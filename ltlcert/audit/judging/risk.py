"""How 1 - confidence is split, so that all the anchors and all the counts of samples in an audit hold at once.

No share depends on an answer. So each row counts two controls, whether or not they come to be asked.
"""

from collections.abc import Sequence
from fractions import Fraction

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.subject import Subject


def halved(confidence: Fraction, has_both: bool) -> Fraction:
    """The risk of all the anchors, and that of all the samples: half of 1 - confidence each if there are both."""
    return (1 - confidence) / (2 if has_both else 1)


def risk_of_a_count(risk: Fraction, audited: Sequence[Subject | Entry], trials: int, has_controls: bool) -> Fraction:
    """The risk for one count of samples. A probe has three, or one for each bet if a family's member has more."""
    probes = sum(item.family.key.trials if item.family else trials for item in audited)
    probes += 2 * len({(item.state, item.action) for item in audited}) * has_controls
    tables = {item.family.bets for item in audited if item.family}
    return risk / (max(1, probes) * max([3, *(len(bets) for table in tables for bets in table.members)]))
