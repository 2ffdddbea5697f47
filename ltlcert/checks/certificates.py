"""Stored certificates: reading them back, and comparing them."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.pooling import Comparison, compared
from ltlcert.audit.certificate.reader import find_certificate, parse_certificate
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.text import read_text

CertificateLike = Certificate | PathLike


@checked
@seldom_collecting
def load_certificate(source: PathLike) -> Certificate:
    """The certificate in a file, or in the folder of an audit. One whose claims do not follow is refused."""
    from ltlcert import verify as checker

    path, about = find_certificate(source)
    text = read_text(path)
    try:
        checker.verify(parse_json(text, str(path)))
    except (checker.Refused, checker.Uncheckable) as fault:
        raise InputError(f"this is no valid certificate: {fault}", Place(str(path))) from None
    return dataclasses.replace(parse_certificate(text, path), origin=about.origin)


@seldom_collecting
def compare(*certificates: CertificateLike | Iterable[CertificateLike]) -> Comparison:
    """What each of several certificates of one model certifies, and what they do together."""
    listed = [certificate for given in certificates for certificate in certificates_in(given)]
    if len(listed) < 2:
        raise InputError("it takes two certificates to compare")
    return compared(listed)


def certificates_in(given: Any) -> list[Certificate]:
    """The certificates that are given singly or as a list, each as an object, a file or a folder."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in listed:
        check_argument("certificates", item, CertificateLike)
    return [item if isinstance(item, Certificate) else load_certificate(item) for item in listed]
