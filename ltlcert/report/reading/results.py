"""Reading a folder of results, and in it what `check --out` wrote."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.folder import CERTIFICATE_FILE
from ltlcert.audit.certificate.reader import decode_bets, with_family
from ltlcert.audit.recovery import RECOVERY_FILE
from ltlcert.base import progress
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import approximate, shorten
from ltlcert.base.results import Result, Verdict
from ltlcert.checks.check import Kept
from ltlcert.checks.constants import Constants, setting_of
from ltlcert.checks.folder import RESULTS
from ltlcert.checks.kinds import KINDS, class_of
from ltlcert.checks.outcome import FORMAT, CheckResult
from ltlcert.formats.models import load_model
from ltlcert.model.model import Model, Transition
from ltlcert.model.variables import Valuation
from ltlcert.report.reading.audits import StoredAudit, StoredRecovery, read_audit, read_recovery
from ltlcert.report.reading.files import if_there, inside, stored_document
from ltlcert.storage.damage import Damaged, reading, require, under
from ltlcert.storage.decoding import decode


@dataclass(frozen=True)
class StoredCheck:
    check: CheckResult
    model: Model | None
    kept: Kept[Result]
    model_name: str | None
    agent_name: str | None


class CutShort(NamedTuple):
    """Why a run of `check` ended early, and the checks that it did not get to."""

    error: str
    not_run: tuple[str, ...]


@dataclass(frozen=True)
class StoredResults:
    audit: StoredAudit | None
    recovery: StoredRecovery | None
    checks: tuple[StoredCheck, ...] | None
    cut_short: CutShort | None = None


@dataclass(frozen=True)
class _Record:
    """One check as results.json has it. Its `results` are decoded later, by the type that its `kind` gives them."""

    file: str
    line: int
    kind: str
    text: str
    results: tuple[Any, ...]
    transition: Transition | None
    delta: Fraction
    model_file: str | None
    policy_file: str | None
    valuations: Mapping[str, Valuation] | None = None
    name: str | None = None
    verdict: Verdict | None = None
    model_name: str | None = None
    agent_name: str | None = None
    constants: Mapping[str, Any] | None = None
    swept: tuple[str, ...] = ()
    number: int | None = None


@dataclass(frozen=True)
class _Records:
    checks: tuple[_Record, ...]
    error: str | None = None
    not_run: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Files:
    files: tuple[str, ...]


@dataclass(frozen=True)
class _StoredFamily:
    actions: tuple[str, ...]
    worths: Any


def read_folder(folder: Path) -> StoredResults:
    hint = "give the folder that `ltlcert certify`, `recover` or `check` wrote with --out"
    if not os.path.isdir(folder):
        message = "this is not a folder" if os.path.exists(folder) else "no such folder"
        raise InputError(message, Place(str(folder)), hint)
    certificate, results, recovery = (if_there(folder, name) for name in (CERTIFICATE_FILE, RESULTS, RECOVERY_FILE))
    if not (certificate or results or recovery):
        message = f"the folder holds neither {CERTIFICATE_FILE} nor {RESULTS} nor {RECOVERY_FILE}"
        raise InputError(message, Place(str(folder)), hint)
    progress.report("reading the results")
    return StoredResults(
        read_audit(certificate) if certificate else None,
        read_recovery(recovery) if recovery else None,
        *(_read_checks(results) if results else (None, None)),
    )


def _read_checks(path: Path) -> tuple[tuple[StoredCheck, ...], CutShort | None]:
    folder = path.parent
    model_in = functools.cache(lambda name: load_model(inside(folder, name)))
    checks = []
    with reading(path):
        records = decode(_Records, stored_document(path, FORMAT))
        for index, record in enumerate(records.checks):
            with under("checks", index):
                checks.append(_stored_check(record, folder, model_in))
    return tuple(checks), None if records.error is None else CutShort(records.error, records.not_run)


def _stored_check(record: _Record, folder: Path, model_in: Callable[[str], Model]) -> StoredCheck:
    require(record.kind in KINDS, f'"{shorten(record.kind)}" is no kind of check', "kind")
    require(record.results, "the list is empty", "results")
    require(record.delta <= 1, "expected at most 1", "delta")
    # The extension picks a model's reader, and some readers open further files.
    for key, name in (("model_file", record.model_file), ("policy_file", record.policy_file)):
        if name is not None:
            require(name.endswith(".json"), f"{shorten(name, 100)!r} is not the name of a JSON file", key)
    kind, results, files = class_of(record.kind), [], []
    for index, listed in enumerate(record.results):
        with under("results", index):
            results.append(decode(kind.result_type, listed))
            kind.check_stored(results[-1])
            files.append([inside(folder, name) for name in decode(_Files, listed).files])
            if isinstance(entry := results[-1], Entry) and files[-1]:
                results[-1] = _with_its_family(entry, files[-1][0])
    head = {
        key: getattr(record, key) for key in ("file", "line", "kind", "text", "valuations", "name", "swept", "number")
    }
    check = CheckResult(results=tuple(results), constants=_constants(record), **head)
    require(record.verdict in (None, check.verdict), "the results give another", "verdict")
    # A sweep is drawn as a curve, which needs none of its many models.
    model = None if record.model_file is None or record.swept else model_in(record.model_file)
    policy_file = None if record.policy_file is None else inside(folder, record.policy_file)
    p = None if model is None or record.transition is None else _true_probability(model, record.transition)
    kept = Kept(check.results, files, policy_file, record.delta, p)
    for _, run, _ in kind.runs(kept) if model else ():
        states = (*run.stem[::2], *(run.loop or ())[::2])
        require(model and all(state in model.states for state in states), "a run leaves the model", "results")
    return StoredCheck(check, model, kept, record.model_name, record.agent_name)


def _constants(record: _Record) -> Constants | None:
    given = record.constants or {}
    require(all(isinstance(value, int | str) for value in given.values()), "expected numbers or text", "constants")
    require(given.keys() >= set(record.swept), "one of these has no value", "swept")
    require(record.number or not record.swept, "a check of a sweep has one", "number")
    return {name: setting_of(value) for name, value in given.items()} or None


def _with_its_family(entry: Entry, path: Path) -> Entry:
    with reading(path):
        stored = decode(_StoredFamily, stored_document(path, 1))
        with under("worths"):
            bets = decode_bets(stored.worths)
    return with_family(entry, bets, stored.actions)


def _true_probability(model: Model, transition: Transition) -> float:
    try:
        return approximate(model.probability(*transition))
    except InputError as error:
        raise Damaged(f"its model has no transition {transition}: {error.message}", "transition") from None
