"""Stored certificates: reading them back, and comparing them."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ltlcert.audit.certificate.about import read_about
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.family_table import with_families
from ltlcert.audit.certificate.pooling import Comparison, compared
from ltlcert.audit.certificate.verification import certificate_path
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.errors import InputError, Place
from ltlcert.storage.damage import reading
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike
from ltlcert.storage.text import read_json

CertificateLike = Certificate | PathLike


@checked
def load_certificate(source: PathLike) -> Certificate:
    """The certificate in a file, or in the folder of an audit. One whose claims do not follow is refused."""
    from ltlcert import verify as checker

    path = certificate_path(source)
    document = read_json(path)
    try:
        checker.verify(document)
    except (checker.Refused, checker.Uncheckable) as fault:
        raise InputError(f"this is no valid certificate: {fault}", Place(path)) from None
    with reading(path):
        certificate = with_families(decode(Certificate, document), document)
    return dataclasses.replace(certificate, origin=read_about(Path(path)).origin)


def compare(*certificates: CertificateLike | Iterable[CertificateLike]) -> Comparison:
    """What each of several certificates of one model certifies, and what they do together."""
    listed = [own for given in certificates for own in certificates_in(given)]
    if len(listed) < 2:
        raise InputError("it takes two certificates to compare")
    return compared(listed)


def certificates_in(given: Any) -> list[Certificate]:
    """One, or a list of them; each as an object, a file or a folder."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for own in listed:
        check_argument("certificates", own, CertificateLike)
    return [own if isinstance(own, Certificate) else load_certificate(own) for own in listed]
