"""How 1 - confidence is split, so that all the anchors and all the counts of samples in an audit hold at once.

No share depends on an answer. So each row counts two controls, whether or not they come to be asked.
"""

from collections.abc import Sequence
from fractions import Fraction

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.subject import Subject


def halved(confidence: Fraction, has_both: bool) -> Fraction:
    """The risk of the anchors, or of the samples."""
    return (1 - confidence) / (2 if has_both else 1)


def risk_of_a_count(risk: Fraction, audited: Sequence[Subject | Entry], trials: int, has_controls: bool) -> Fraction:
    """A probe has three counts, or one for each bet if some member of a family has more."""
    probes = sum(own.family.key.trials if own.family else trials for own in audited)
    probes += 2 * len({(own.state, own.action) for own in audited}) * has_controls
    tables = {own.family.bets for own in audited if own.family}
    return risk / (max(1, probes) * max([3, *(len(bets) for table in tables for bets in table.members)]))
