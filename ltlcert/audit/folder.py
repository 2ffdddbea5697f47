"""The files that a sweep keeps in its --out folder."""

import contextlib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from ltlcert.agents.agent import Recorder
from ltlcert.audit.certificate import Certificate
from ltlcert.audit.controls import ends_of
from ltlcert.audit.entry import Entry
from ltlcert.base.errors import warn
from ltlcert.base.files import is_one_of, write_json, write_text
from ltlcert.base.numbers import approximate
from ltlcert.formats.table import write_table
from ltlcert.model.model import Model
from ltlcert.model.variables import valuation_text

JOURNAL_FILE = "journal.jsonl"
CERTIFICATE_FILE = "certificate.json"
TABLE_FILE = "certificate.csv"
MODEL_FILE = "model.json"

_COLUMNS = (
    *("state", "action", "next", "verdict", "anchor_low", "anchor_high", "estimate", "interval_low", "interval_high"),
    *("bound", "delta_star", "queries", "reason"),
)


def write_results(folder: Path, certificate: Certificate, model: Model, inputs: Iterable[object]) -> None:
    """`inputs` are the run's sources. Those that are files are never overwritten."""
    is_rerun = (folder / CERTIFICATE_FILE).exists()
    write_text(folder / CERTIFICATE_FILE, certificate.json_text)
    _write_table(folder / TABLE_FILE, certificate)
    copy = folder / MODEL_FILE
    if is_one_of(copy, inputs):
        warn(f"{copy} is an input of this run, so it is not replaced with a copy of the audited model")
    elif copy.exists() and not (is_rerun and _is_our_copy(copy)):
        warn(f"{copy} was not written by an audit, so it is not replaced with a copy of the audited model")
    else:
        write_json(copy, model.to_json())


def _is_our_copy(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as stream:
        return stream.readline().startswith(b'{"format": 1, "initial": ') and not stream.read(1)
    return False


def recorder_in(folder: Path) -> Recorder:
    def record(name: str, text: str) -> None:
        # These files are for people to read. A disk that is full stops the run at the journal.
        with contextlib.suppress(OSError), (folder / name).open("ab") as stream:
            stream.write(text.encode(errors="backslashreplace"))

    return record


def _write_table(path: Path, certificate: Certificate) -> None:
    texts = {state: valuation_text(values) for state, values in (certificate.valuations or {}).items()}
    rows = (
        [*_table_row(entry), *([texts.get(entry.state), texts.get(entry.next)] if texts else [])]
        for entry in certificate.transitions
    )
    write_table(path, (*_COLUMNS, "state_values", "next_values") if texts else _COLUMNS, rows)


def _table_row(entry: Entry) -> list[str | float | int | None]:
    anchor = ends_of(entry.anchor)
    low, high = entry.interval or (None, None)
    numbers: tuple[Fraction | None, ...] = (*anchor, entry.estimate, low, high, entry.bound, entry.delta_star)
    decimals = [None if number is None else approximate(number) for number in numbers]
    return [entry.state, entry.action, entry.next, entry.verdict, *decimals, entry.queries, entry.reason]
