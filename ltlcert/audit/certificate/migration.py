"""From a certificate that was stored in format 1 to today's.

A key that format 1 leaves out means the default of its field in `Certificate`, so decoding needs no help. But some
failures have estimates there that today's rules do not give. No verdict, interval or bound changes.
"""

from dataclasses import replace

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.finding import CONTRADICTION, RULED_OUT, THIRD_ACTION


def from_format_1(certificate: Certificate) -> Certificate:
    def migrated(entry: Entry) -> Entry:
        if entry.reason == THIRD_ACTION or (entry.distributions and entry.reason == CONTRADICTION):
            return replace(entry, estimate=None)
        if entry.distributions and entry.reason == RULED_OUT and entry.anchor in (0, 1):
            return replace(entry, estimate=certificate.without_controls(entry).estimate)
        return entry

    return replace(certificate, transitions=tuple(map(migrated, certificate.transitions)))
