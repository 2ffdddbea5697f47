"""What lies beside a certificate or a recovery: the names of the model and the agent, and what no checker can test."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ltlcert.audit.certificate.certificate import Provenance
from ltlcert.base.errors import InputError
from ltlcert.base.results import fields_to_json
from ltlcert.model.fingerprint import file_fingerprint
from ltlcert.storage.damage import reading
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import write_json
from ltlcert.storage.ownership import Written, require_replaceable
from ltlcert.storage.text import read_json


@dataclass(frozen=True, kw_only=True)
class About:
    """`of` is the digest of the certificate or recovery, so that these facts never pass for those of its replacement.

    The result is `outdated` once a later run has begun in its folder, and until that run replaces it.
    """

    format: Literal[1] = 1
    model: str | None = None
    agent: str | None = None
    of: str
    origin: Provenance = field(default_factory=Provenance)
    outdated: bool = False


NOTHING_KNOWN = About(of="")


def about_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}.about.json")


def read_about(path: Path) -> About:
    """What is stored about the file at `path`. It is `NOTHING_KNOWN` if that file has been replaced since."""
    beside = about_file(path)
    if not beside.is_file():
        return NOTHING_KNOWN
    with reading(beside):
        about = decode(About, read_json(beside))
    return about if about.of == file_fingerprint(path) else NOTHING_KNOWN


def written_beside(path: Path, copy: str, inputs: Iterable[object], others: Iterable[str] = ()) -> Written:
    """The files beside `path` that ltlcert wrote. An "about" file that it did not write is refused.

    In a folder that has no digests, those are the `others`, and the model `copy` if it looks like ours.
    """
    about = about_file(path)
    require_replaceable(about, b'{"format": 1, "model": ')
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


def write_about(path: Path, model: str | None, agent: str | None, written: Written, origin: Provenance) -> None:
    _write(path, About(model=model, agent=agent, of="", origin=origin), written)


def mark_outdated(path: Path, written: Written) -> None:
    """Mark the last run's result, so that it does not pass for this run's, however this one ends."""
    if path.is_file():
        about = NOTHING_KNOWN
        with contextlib.suppress(InputError):
            about = read_about(path)
        _write(path, replace(about, outdated=True), written)


def _write(path: Path, about: About, written: Written) -> None:
    document = fields_to_json(replace(about, of=file_fingerprint(path)))
    write_json(about_file(path), document | {"written": written.digests})
