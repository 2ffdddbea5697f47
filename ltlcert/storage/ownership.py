"""Which files ltlcert may replace: those that it wrote itself, and that are no input of the run."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ltlcert.base.errors import InputError, Place
from ltlcert.storage.files import changing, digest, is_one_of

_LONGEST_OPENING = 65_536


def require_replaceable(path: Path, signature: bytes, inputs: Iterable[object] = ()) -> None:
    """For a file with a fixed name. Ours begin with the pattern `signature`."""
    if is_one_of(path, inputs):
        raise foreign_file(path)
    with changing(path):
        if path.exists():
            with path.open("rb") as stream:
                opening = stream.read(_LONGEST_OPENING)
            if opening and not re.match(signature, opening, re.DOTALL):
                raise foreign_file(path)


def foreign_file(path: Path) -> InputError:
    message = "this file is an input or is not as ltlcert wrote it, and the run would replace it"
    return InputError(message, Place(str(path)), "move it, or write elsewhere")


class Written:
    """The files that ltlcert wrote in a folder, with the digests of their content. None stands for any content."""

    def __init__(self, folder: Path, digests: Mapping[str, str | None], inputs: Iterable[object]) -> None:
        self._folder, self._inputs = folder, list(inputs)
        self.digests = {name: stored for name, stored in digests.items() if os.path.lexists(folder / name)}

    def is_replaceable(self, name: str) -> bool:
        path = self._folder / name
        if not os.path.lexists(path):
            return True
        is_listed = name in self.digests and path.is_file() and not is_one_of(path, self._inputs)
        return is_listed and (self.digests[name] is None or self.digests[name] == digest(path))

    def note(self, name: str) -> None:
        self.digests[name] = digest(self._folder / name)
