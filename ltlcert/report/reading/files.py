"""Opening the files of a folder of results. Nothing outside the folder is ever opened."""

import os
from pathlib import Path
from typing import Any

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten
from ltlcert.storage.damage import require
from ltlcert.storage.text import read_json


def inside(folder: Path, name: str) -> Path:
    """The plain file `name` in `folder`. A page is made to be shared, so no name or link may pull in another file."""
    path = folder / name
    is_plain = name.isprintable() and Path(name).name == name
    if not is_plain or os.path.dirname(os.path.realpath(path)) != os.path.realpath(folder):
        raise InputError(f"{shorten(name, 100)!r} leads outside the folder", Place(str(folder)))
    if not os.path.isfile(path):
        raise InputError("this file of the results is missing", Place(str(path)), "run the command that wrote it again")
    return path


def stored_document(path: Path, *versions: int) -> Any:
    """The JSON in the file, or `Damaged` if it has no format."""
    document = read_json(path)
    require(isinstance(document, dict) and type(document.get("format")) is int, 'it has no "format" number')
    if document["format"] not in versions:
        known = " and ".join(map(str, versions))
        raise InputError(f"this ltlcert reads only format {known}", Place(str(path)), "the file may need a newer one")
    return document


def if_there(folder: Path, name: str) -> Path | None:
    return inside(folder, name) if os.path.lexists(folder / name) else None
