"""Reading what `certify --out` and `recover --out` wrote."""

import os
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from ltlcert.audit.certificate.about import ABOUT_FORMAT, NOTHING_KNOWN, About, about_file, about_in, unfinished_audit
from ltlcert.audit.certificate.certificate import CERTIFICATE_FORMAT, Certificate
from ltlcert.audit.certificate.consistency import decode_certificate
from ltlcert.audit.certificate.family_table import with_families
from ltlcert.audit.certificate.folder import CERTIFICATE_FILE, MODEL_FILE
from ltlcert.audit.certificate.pooling import doubted_if_varying
from ltlcert.audit.recovery import BELIEF_FILE, RECOVERY_FORMAT, BelievedRow, Recovery
from ltlcert.base.errors import Place, warn
from ltlcert.formats.models import load_model
from ltlcert.model.model import Model
from ltlcert.report.reading.files import if_there, inside, stored_document
from ltlcert.storage.damage import reading, require, under
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike


@dataclass(frozen=True)
class StoredAudit:
    """`source` is the name of its folder, or of its file if that has one of its own."""

    certificate: Certificate
    model: Model | None
    model_name: str | None
    agent_name: str | None
    source: str
    is_outdated: bool


@dataclass(frozen=True)
class StoredRecovery:
    recovery: Recovery
    belief: Model | None
    model_name: str | None
    agent_name: str | None
    is_outdated: bool


def read_audit(path: Path, *, with_model: bool = True) -> StoredAudit:
    with reading(path):
        document = stored_document(path, CERTIFICATE_FORMAT)
        certificate = doubted_if_varying(with_families(decode_certificate(document), document))
    copy = if_there(path.parent, MODEL_FILE) if with_model else None
    source = Path(os.path.abspath(path)).parent.name if path.name == CERTIFICATE_FILE else path.name
    about, model = _about(path), _audited_model(copy, certificate) if copy else None
    certificate = replace(certificate, origin=about.origin)
    return StoredAudit(certificate, model, about.model, about.agent, source, about.outdated)


def read_rival(source: PathLike) -> StoredAudit:
    """A certificate, or the one in a folder."""
    if not os.path.isdir(source):
        return read_audit(Path(source), with_model=False)
    path = inside(Path(source), CERTIFICATE_FILE)
    audit = read_audit(path, with_model=False)
    if audit.is_outdated:
        raise unfinished_audit(source, path)
    return audit


def read_recovery(path: Path) -> StoredRecovery:
    with reading(path):
        recovery = decode(Recovery, stored_document(path, RECOVERY_FORMAT))
        for index, row in enumerate(recovery.rows):
            with under("rows", index):
                _check_row(row)
    copy, about = if_there(path.parent, BELIEF_FILE), _about(path)
    belief = _believed_model(copy, recovery) if copy else None
    return StoredRecovery(recovery, belief, about.model, about.agent, about.outdated)


def _check_row(row: BelievedRow) -> None:
    require(row.entries, "the list is empty", "entries")
    require(row.coherent or row.reason, "a row that is not coherent needs one", "reason")
    require(all(max(own.estimate, *own.interval) <= 1 for own in row.entries), "expected probabilities", "entries")


def _about(path: Path) -> About:
    beside = if_there(path.parent, about_file(path).name)
    return about_in(stored_document(beside, ABOUT_FORMAT), path) if beside else NOTHING_KNOWN


def _believed_model(path: Path, recovery: Recovery) -> Model | None:
    model = load_model(path)
    for row in recovery.rows:
        if set(model.possible(row.state, row.action)) != {own.next for own in row.entries if own.estimate}:
            differs = f"since it differs at ({row.state}, {row.action})"
            warn(f"this is not the recovered model, {differs}; it is left out", Place(str(path)))
            return None
    return model


def _audited_model(path: Path, certificate: Certificate) -> Model | None:
    """`certify` leaves the file alone if it was an input, so it may hold another model, such as the agent's."""
    model = load_model(path)
    model = model.renewed(model.renewal(restart=certificate.restart, reset=certificate.reset))
    rows = model.to_json()["transitions"]
    for entry in certificate.transitions:
        row = rows.get(entry.state, {}).get(entry.action)
        is_known = row is not None and entry.next in rows
        if not is_known or not (
            isinstance(entry.anchor, tuple) or decode(Fraction, row.get(entry.next, "0")) == entry.anchor
        ):
            warn(
                f"this is not the audited model, since it differs at {entry.transition}; it is left out",
                Place(str(path)),
            )
            return None
    return model
