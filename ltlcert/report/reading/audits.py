"""Reading what `certify --out` and `recover --out` wrote."""

import collections
import os
from dataclasses import dataclass, replace
from pathlib import Path

from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.certificate.about import about_file, read_about
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import map_alike
from ltlcert.audit.certificate.folder import BELIEF_FILE, CERTIFICATE_FILE, MODEL_FILE
from ltlcert.audit.certificate.pooling import doubted_if_varying
from ltlcert.audit.certificate.reader import find_certificate, read_certificate
from ltlcert.audit.judging.ignoring import Asked, asked_in, ignores_probes
from ltlcert.audit.probes.controls import ends_of
from ltlcert.audit.probes.locating import locate_all
from ltlcert.audit.recovery import RECOVERY_FORMAT, BelievedRow, Recovery
from ltlcert.audit.values.recovery import VALUES_FORMAT, FittedRow, ValueRecovery
from ltlcert.base.arrays import objects
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import ZERO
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
    recovery: Recovery | ValueRecovery
    belief: Model | None
    model_name: str | None
    agent_name: str | None
    is_outdated: bool


def read_audit(source: PathLike, *, with_model: bool = True) -> StoredAudit:
    """A certificate, or the one in a folder, with what is stored beside it."""
    path = inside(Path(source), CERTIFICATE_FILE) if os.path.isdir(source) else Path(source)
    _refuse_linked_about(path)
    about = find_certificate(source)[1]
    certificate = replace(doubted_if_varying(read_certificate(path)), origin=about.origin)
    if not _is_planner(about.agent) and ignores_probes(
        asked_in(certificate.transitions), certificate.trials, certificate.delta
    ):
        certificate = replace(certificate, ignores_probes=True)
    copy = if_there(path.parent, MODEL_FILE) if with_model else None
    name = Path(os.path.abspath(path)).parent.name if path.name == CERTIFICATE_FILE else path.name
    model = _audited_model(copy, certificate) if copy else None
    return StoredAudit(certificate, model, about.model, about.agent, name, about.outdated)


def read_rival(source: PathLike) -> StoredAudit:
    return read_audit(source, with_model=False)


def read_recovery(path: Path) -> StoredRecovery:
    with reading(path):
        document = stored_document(path, RECOVERY_FORMAT, VALUES_FORMAT)
        recovery: Recovery | ValueRecovery
        recovery = (
            decode(ValueRecovery, document) if document["format"] == VALUES_FORMAT else decode(Recovery, document)
        )
        for index in range(len(recovery.rows)):
            with under("rows", index):
                _check_row(recovery.rows[index])
    _refuse_linked_about(path)
    copy, about = if_there(path.parent, BELIEF_FILE), read_about(path)
    if isinstance(recovery, Recovery) and not _is_planner(about.agent):
        recovery = replace(recovery, ignores_probes=_ignores_probes(recovery))
    belief = _believed_model(copy, recovery) if copy else None
    return StoredRecovery(recovery, belief, about.model, about.agent, about.outdated)


def _is_planner(name: str | None) -> bool:
    return (name or "").partition(":")[0] == "planner"


def _ignores_probes(recovery: Recovery) -> bool:
    offers = collections.defaultdict[str, list[str]](list)
    for row in recovery.rows:
        offers[row.state].append(row.action)
    asked = (
        Asked(row.state, row.action, entry.next, offers[row.state], EntryAnswers(entry.answers))
        for row in recovery.rows
        for entry in row.entries
    )
    return ignores_probes(asked, recovery.trials, recovery.delta, len(offers))


def _check_row(row: BelievedRow | FittedRow) -> None:
    require(row.entries, "the list is empty", "entries")
    if isinstance(row, FittedRow):
        require(row.determined or row.reason, "a row that is not determined needs one", "reason")
        require(sum(entry.estimate for entry in row.entries) == 1, "expected probabilities that sum to 1", "entries")
        return
    require(row.coherent or row.reason, "a row that is not coherent needs one", "reason")
    are_probabilities = all(max(entry.estimate, *entry.interval) <= 1 for entry in row.entries)
    require(are_probabilities, "expected probabilities", "entries")


def _refuse_linked_about(path: Path) -> None:
    if_there(path.parent, about_file(path).name)


def _believed_model(path: Path, recovery: Recovery | ValueRecovery) -> Model | None:
    model = load_model(path)
    for row in recovery.rows:
        if set(model.possible(row.state, row.action)) != {entry.next for entry in row.entries if entry.estimate}:
            differs = f"since it differs at ({row.state}, {row.action})"
            warn(f"this is not the recovered model, {differs}; it is left out", Place(str(path)))
            return None
    return model


def _audited_model(path: Path, certificate: Certificate) -> Model | None:
    """The model in the file, if the certificate fits it. `certify` leaves an input alone there."""
    model = load_model(path)
    model = model.renewed(model.renewal(restart=certificate.restart, reset=certificate.reset))
    entries, found = certificate.transitions, locate_all(model, certificate.transitions)
    fits = found.is_known
    if not certificate.is_logged:
        # The id -1 of an impossible transition picks the last of these.
        ratios = objects((int(p.p), int(p.q)) for p in (*model.probabilities, ZERO))
        anchors = map_alike(lambda entry: ends_of(entry.anchor)[0].as_integer_ratio(), entries)
        fits &= ratios[found.probability_id] == objects(anchors)
    if not fits.all():
        differs = f"since it differs at {entries[fits.argmin()].transition}"
        warn(f"this is not the audited model, {differs}; it is left out", Place(str(path)))
        return None
    return model
