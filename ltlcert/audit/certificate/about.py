"""What lies beside a certificate or a recovery: the names of the model and the agent, and what no checker can test."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ltlcert.audit.certificate.certificate import Origin
from ltlcert.base.errors import InputError, Place
from ltlcert.base.results import fields_to_json
from ltlcert.model.fingerprint import file_fingerprint
from ltlcert.storage.damage import reading
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike, write_json
from ltlcert.storage.ownership import Written, require_replaceable
from ltlcert.storage.text import read_json

ABOUT_FORMAT = 1


@dataclass(frozen=True)
class About:
    """`of` is the digest of the certificate or recovery, so that these facts never pass for those of its replacement.

    The result is `outdated` once a later run has begun in its folder, and until that run replaces it.
    """

    model: str | None
    agent: str | None
    of: str
    origin: Origin = field(default_factory=Origin)
    outdated: bool = False


NOTHING_KNOWN = About(None, None, "")


def about_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}.about.json")


def read_about(path: Path) -> About:
    """What was stored for this very file, which may be nothing."""
    beside = about_file(path)
    return about_in(read_json(beside), path) if beside.is_file() else NOTHING_KNOWN


def about_in(document: object, path: Path) -> About:
    """The same, from the content of the "about" file."""
    with reading(about_file(path)):
        about = decode(About, document)
    return about if about.of == file_fingerprint(path) else NOTHING_KNOWN


def written_beside(path: Path, copy: str, inputs: Iterable[object], others: Iterable[str] = ()) -> Written:
    """Which files beside this one are ours. An "about" file that is not ours is refused.

    In a folder that has no digests, those are the `others`, and the model `copy` if it looks like ours.
    """
    about = about_file(path)
    require_replaceable(about, b'{"format": %d, "model": ' % ABOUT_FORMAT)
    try:
        digests: Mapping[str, str | None] = dict(json.loads(about.read_bytes())["written"])
    except (OSError, ValueError, LookupError, TypeError):
        has_our_copy = path.exists() and _is_like_our_copy(path.with_name(copy))
        digests = dict.fromkeys([*others, copy] if has_our_copy else others)
    return Written(path.parent, digests, inputs)


def _is_like_our_copy(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as stream:
        return stream.readline().startswith(b'{"format": 1, "initial": ') and not stream.read(1)
    return False


def write_about(path: Path, model: str | None, agent: str | None, written: Written, origin: Origin) -> None:
    _write(path, About(model, agent, "", origin), written)


def unfinished_audit(folder: PathLike, certificate: PathLike) -> InputError:
    """For a folder whose certificate is outdated."""
    hint = f"finish it with --resume, or name {certificate} for the audit before it"
    return InputError("the last audit in this folder did not finish", Place(os.fspath(folder)), hint)


def mark_outdated(path: Path, written: Written) -> None:
    """So that the last run's result does not pass for this one's, however this one ends."""
    if path.is_file():
        about = NOTHING_KNOWN
        with contextlib.suppress(InputError):
            about = read_about(path)
        _write(path, replace(about, outdated=True), written)


def _write(path: Path, about: About, written: Written) -> None:
    document = fields_to_json(replace(about, of=file_fingerprint(path)))
    write_json(about_file(path), {"format": ABOUT_FORMAT} | document | {"written": written.digests})
