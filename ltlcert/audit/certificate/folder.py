"""The files that a sweep keeps in its --out folder."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

from ltlcert.agents.agent import Recorder
from ltlcert.audit.certificate.about import written_beside
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.audit.probes.controls import ends_of
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import approximate
from ltlcert.expressions.printing import valuation_text
from ltlcert.formats.logs.log import StepLog, write_log
from ltlcert.model.model import Model
from ltlcert.storage.csv_writing import csv_cells, csv_lines
from ltlcert.storage.files import write_json
from ltlcert.storage.ownership import Written, foreign_file, require_replaceable
from ltlcert.storage.streams import write_pieces

JOURNAL_FILE = "journal.jsonl"
CERTIFICATE_FILE = "certificate.json"
TABLE_FILE = "certificate.csv"
MODEL_FILE = "model.json"
BELIEF_FILE = "recovery.model.json"
STEPS_JOURNAL_FILE = "journal.steps.jsonl"
STEPS_FILE = "steps.csv"

_COLUMNS = (
    *("state", "action", "next", "verdict", "anchor_low", "anchor_high", "estimate", "interval_low", "interval_high"),
    *("bound", "delta_star", "queries", "reason"),
)
_VALUE_COLUMNS = ("state_values", "next_values")


def claim_folder(folder: Path, inputs: Sequence[object], *, draws_steps: bool) -> Written:
    """Refuse a folder in which the results would replace a file of the user's, before anything is asked."""
    require_replaceable(folder / CERTIFICATE_FILE, b'{"format": ., "trials": .*?"checked": "first actions"', inputs)
    header = f"{','.join(_COLUMNS)}(,{','.join(_VALUE_COLUMNS)})?\r?\n"
    require_replaceable(folder / TABLE_FILE, header.encode(), inputs)
    logs = [STEPS_FILE] if (folder / STEPS_JOURNAL_FILE).exists() else []
    written = written_beside(folder / CERTIFICATE_FILE, MODEL_FILE, inputs, logs)
    if TABLE_FILE in written.digests and not written.is_replaceable(TABLE_FILE):
        raise foreign_file(folder / TABLE_FILE)
    if draws_steps and not written.is_replaceable(STEPS_FILE):
        hint = "move it, or choose another --out folder"
        raise InputError("the simulator's steps would replace this file", Place(str(folder / STEPS_FILE)), hint)
    return written


def write_steps(folder: Path, log: StepLog, written: Written) -> None:
    write_log(folder / STEPS_FILE, log)
    written.note(STEPS_FILE)


def write_results(folder: Path, certificate: Certificate, model: Model, written: Written) -> None:
    write_pieces(folder / CERTIFICATE_FILE, certificate.json_pieces())
    _write_table(folder / TABLE_FILE, certificate)
    written.note(TABLE_FILE)
    if written.is_replaceable(MODEL_FILE):
        write_json(folder / MODEL_FILE, model.to_json())
        written.note(MODEL_FILE)
    else:
        why = "is an input of this run, or was not written by an audit"
        warn(f"{folder / MODEL_FILE} {why}, so it is not replaced with a copy of the audited model")


def recorder_in(folder: Path) -> Recorder:
    def record(name: str, text: str) -> None:
        # These files are for people to read. A disk that is full stops the run at the journal.
        with contextlib.suppress(OSError), (folder / name).open("ab") as stream:
            stream.write(text.encode(errors="backslashreplace"))

    return record


def _write_table(path: Path, certificate: Certificate) -> None:
    texts = {state: valuation_text(values) for state, values in (certificate.valuations or {}).items()}

    def claims(entry: Entry) -> str:
        low, high = entry.interval or (None, None)
        numbers = *ends_of(entry.anchor), entry.estimate, low, high, entry.bound, entry.delta_star
        decimals = [None if number is None else approximate(number) for number in numbers]
        return csv_cells([entry.verdict, *decimals, entry.queries, entry.reason])

    entries, cell = certificate.transitions, functools.cache(lambda text: csv_cells([text]))

    def line(entry: Entry, middle: str) -> str:
        values = f",{cell(texts.get(entry.state))},{cell(texts.get(entry.next))}" if texts else ""
        return f"{cell(entry.state)},{cell(entry.action)},{cell(entry.next)},{middle}{values}\r\n"

    lines = map(line, entries, map_alike(claims, entries))
    write_pieces(path, itertools.chain(csv_lines([(*_COLUMNS, *_VALUE_COLUMNS) if texts else _COLUMNS]), lines))
