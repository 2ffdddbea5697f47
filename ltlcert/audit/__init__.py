"""Certification: what an agent's first actions on probes show about its knowledge of each transition."""

from ltlcert.audit.audit import audit_transitions
from ltlcert.audit.certificate import Certificate
from ltlcert.audit.certification import certify
from ltlcert.audit.entry import Entry
from ltlcert.audit.judge import perfect_interval
from ltlcert.audit.verification import Verification, verify_certificate

__all__ = [
    "Certificate",
    "Entry",
    "Verification",
    "audit_transitions",
    "certify",
    "perfect_interval",
    "verify_certificate",
]
