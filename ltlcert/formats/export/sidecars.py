"""The files that an export puts beside its output: the table of the product's states, and the properties.

The user never named them, so a file of the same name is replaced only if an export wrote it.
"""

import csv
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ltlcert.base.errors import InputError, Place
from ltlcert.model.names import unused_name
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import is_one_of, write_text
from ltlcert.storage.streams import plain_path

_COLUMNS = ["product_state", "model_state", "automaton_state", "goal", "steps_left"]
# The cells from `automaton_state` on. A state in which the goal is decided has no variables.
_LATER_CELLS = re.compile(r"-?\d+,(?:open,\d*(?:,(?:-?\d+|true|false))*|(?:met,0|lost,),*)")
_STAMP = "// ltlcert export replaces this file unless it is edited. Checksum: "


class StateTable:
    """The .states.csv file of an export. CSV has no comments, so it is known by its header and its rows' form."""

    def __init__(self, output: Path, inputs: Sequence[Path]) -> None:
        self.path = plain_path(output).with_suffix(".states.csv")
        if self.path.exists() and (is_one_of(self.path, inputs) or not self._is_exported()):
            raise _in_the_way(self.path, "table of states")

    def write(self, variables: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
        taken = set(_COLUMNS)
        write_table(self.path, [*_COLUMNS, *(unused_name(name, taken) for name in variables)], rows)

    def _is_exported(self) -> bool:
        try:
            with self.path.open(encoding="utf-8", newline="") as stream:
                rows = csv.reader(stream)
                header = next(rows, [])
                return header[: len(_COLUMNS)] == _COLUMNS and all(
                    len(row) == len(header) and row[0] == str(state) and _LATER_CELLS.fullmatch(",".join(row[2:]))
                    for state, row in enumerate(rows)
                )
        except (OSError, UnicodeError, csv.Error):
            return False


class Properties:
    """The .props file of an export. It ends in a comment with its checksum, which tells it from a user's file."""

    def __init__(self, output: Path, inputs: Sequence[Path], queries: Iterable[str]) -> None:
        self.path = plain_path(output).with_suffix(".props")
        self._text = "".join(f"{query};\n" for query in queries)
        older = ""
        with suppress(OSError, UnicodeError):
            older = self.path.read_text(encoding="utf-8")
        # Whoever wrote it, a file of just these queries serves as it is.
        self._is_in_place = older == self._text
        is_exported = older == _stamped(older.partition(_STAMP)[0]) and not is_one_of(self.path, inputs)
        if self.path.exists() and not (self._is_in_place or is_exported):
            raise _in_the_way(self.path, "properties")

    def write(self) -> None:
        if not self._is_in_place:
            write_text(self.path, _stamped(self._text))


def _stamped(text: str) -> str:
    return f"{text}{_STAMP}{zlib.crc32(text.encode()):08x}\n"


def _in_the_way(path: Path, content: str) -> InputError:
    message = f"this file would be overwritten by the product's {content}"
    return InputError(message, Place(str(path)), "move it, or choose another name for the output")
