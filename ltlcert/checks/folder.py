"""What `check --out` keeps. `results.json` is rewritten after each check, and names every other file.

Until the run has ended well, `results.json` has an `error`, so that it tells the truth however the run is killed.
A file that is in the way, and that ltlcert may not replace, is left alone, and ours gets another name.
"""

import contextlib
import itertools
import json
import math
import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ltlcert.base.errors import InputError, LtlcertError, Place, warn
from ltlcert.base.options import Options
from ltlcert.base.results import to_json
from ltlcert.checks.checker import Done
from ltlcert.checks.outcome import FORMAT
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike, is_locked_by_another, unwritable, write_json, write_text
from ltlcert.storage.ownership import Written, foreign_file, require_replaceable

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy

RESULTS = "results.json"

# Names of files, perhaps with their contents.
Files = TypeVar("Files", bound=Iterable[str])

# A model is kept for the report's map, which has no use for a larger one.
_MOST_KEPT_TRANSITIONS = 500_000
_CUT_SHORT = "the run was killed, or is still going"
# Past this many checks, results.json is rewritten so seldom that it takes only this share of the time.
_FEW_CHECKS, _SHARE_OF_TIME = 100, 0.1


def is_kept(model: Model) -> bool:
    return len(model.target) <= _MOST_KEPT_TRANSITIONS


@contextlib.contextmanager
def open_folder(path: PathLike, inputs: Sequence[object]) -> Iterator["Folder"]:
    """The folder, which no other run of `check` can use meanwhile. Those `inputs` that are files are never replaced."""
    try:
        os.makedirs(path, exist_ok=True)
        # Windows can neither open nor lock a folder.
        descriptor = os.open(path if os.name != "nt" else os.devnull, os.O_RDONLY)
    except OSError as error:
        raise unwritable(Path(path, RESULTS), error) from None
    try:
        if is_locked_by_another(descriptor):
            hint = "wait for it to end, or choose another --out folder"
            raise InputError("another run of check is writing to this folder", Place(os.fspath(path)), hint)
        require_replaceable(Path(path, RESULTS), rb'{"format": %d, "checks": \[' % FORMAT, inputs)
        yield Folder(Path(path), Written(Path(path), _written_before(Path(path, RESULTS)), inputs))
    finally:
        os.close(descriptor)


def _written_before(path: Path) -> Mapping[str, str | None]:
    """The files of the last run. Without the key "written", they are those that its checks name."""
    try:
        document = json.loads(path.read_bytes())
        if not all("model_file" in check for check in document["checks"]):
            # The user has saved what --json prints.
            raise foreign_file(path)
        if "written" in document:
            return dict(document["written"])
        checks = document["checks"]
        names = [check.get(key) for check in checks for key in ("model_file", "policy_file", "policy_table")]
        names += [name for check in checks for result in check["results"] for name in result["files"]]
        return dict.fromkeys(name for name in names if isinstance(name, str))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}


class Folder:
    def __init__(self, path: Path, written: Written) -> None:
        self.path, self._written = path, written
        self._checks: list[dict[str, Any]] = []
        self._model_files: dict[Hashable, str] = {}
        self._due = 0.0
        self._planned: Sequence[str] = ()

    @contextlib.contextmanager
    def running(self, planned: Sequence[str]) -> Iterator[None]:
        """The block runs the checks with these titles. The results of the last run go now."""
        self._planned = planned
        self._save()
        try:
            yield
        except BaseException as error:
            with contextlib.suppress(LtlcertError):
                self._save((str(error) or type(error).__name__) if isinstance(error, Exception) else "interrupted")
            raise
        self._save(None)

    def keep(self, ended: Done, agent_name: str | None) -> None:
        done, terms = ended.result, ended.terms
        stem = f"{len(self._checks) + 1}-{done.kind}"
        record: dict[str, Any] = done.to_json() | {
            "transition": to_json(terms.transition),
            "delta": to_json(terms.delta),
            "model_file": self._model_file(ended.model_key, ended.model),
            "policy_file": None,
            "model_name": ended.model_name,
            "agent_name": agent_name,
        }
        record |= {"swept": done.swept, "number": done.number} if done.swept else {}
        for number, (result, entry) in enumerate(zip(done.results, record["results"], strict=True), 1):
            files = self._placed(stem if len(done.results) == 1 else f"{stem}-{number}", result.files)
            entry["files"] = self._write(files)
        self._checks.append(record)
        self._save()

    def keep_policy(self, policy: "Policy", options: Options) -> None:
        """The policy of the check that was kept last."""
        from ltlcert.policies.files.csv_policy import write_csv

        record = self._checks[-1]
        file, table = self._placed(
            f"{len(self._checks)}-{record['kind']}", lambda stem: [f"{stem}.policy.json", f"{stem}.policy.csv"]
        )
        (record["policy_file"],) = self._write({file: policy.to_json()})
        self._save()
        # An earlier run's table would pass for this policy's.
        (self.path / table).unlink(missing_ok=True)
        digits = 10 if options.engine == "exact" else max(1, min(10, round(-math.log10(options.precision))))
        if write_csv(policy.machine, policy.values or {}, digits, self.path / table):
            self._written.note(table)
            record["policy_table"] = table
            self._save()

    def _model_file(self, key: Hashable, model: Model | None) -> str | None:
        if key not in self._model_files and model and is_kept(model):
            (name,) = self._placed(f"model-{len(self._model_files) + 1}", lambda stem: [f"{stem}.json"])
            (self._model_files[key],) = self._write({name: model.to_json()})
        return self._model_files.get(key)

    def _placed(self, stem: str, named: Callable[[str], Files]) -> Files:
        """The files that `named` gives for this stem, or for the first one like it that leaves all others alone."""
        placings = (named(f"{stem}_{number}" if number > 1 else stem) for number in itertools.count(1))
        files = next(placings)
        if taken := next((name for name in files if not self._written.is_replaceable(name)), None):
            files = next(other for other in placings if all(map(self._written.is_replaceable, other)))
            message = f"this file is an input or is not as ltlcert wrote it, so this run writes {next(iter(files))}"
            warn(message, Place(str(self.path / taken)))
        return files

    def _write(self, files: Mapping[str, Any]) -> list[str]:
        for name, content in files.items():
            (write_text if isinstance(content, str) else write_json)(self.path / name, content)
            self._written.note(name)
        return list(files)

    def _save(self, error: str | None = _CUT_SHORT) -> None:
        started = time.monotonic()
        if error == _CUT_SHORT and len(self._checks) > _FEW_CHECKS and started < self._due:
            return
        ending = {} if error is None else {"error": error, "not_run": self._planned[len(self._checks) :]}
        written = dict(sorted(self._written.digests.items()))
        write_json(self.path / RESULTS, {"format": FORMAT, "checks": self._checks, "written": written} | ending)
        self._due = started + (time.monotonic() - started) / _SHARE_OF_TIME
