"""Time whole processes, and print how each figure stands against its target."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LTLCERT = (sys.executable, "-m", "ltlcert")

# A child's peak memory starts at its parent's, so a small process stands between this one and the one measured.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=figures)
"""


@dataclass(frozen=True)
class Run:
    """One process. `code` is None if it was stopped at its time limit."""

    seconds: float
    megabytes: float
    code: int | None
    output: str
    errors: str

    def json(self) -> Any:
        if not self.output:
            raise SystemExit(f"The command printed no result:\n{self.errors}")
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"over {self.seconds:.0f} s" if self.code is None else f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def in_turn(*commands: Sequence[object], repeats: int = 3, limit: float = 600) -> list[Run]:
    """Each command's run of median time among `repeats`. A run of over 15 s is not repeated.

    The commands take turns, so that a busy spell of the machine slows them alike.
    """
    runs = [[_run_once(command, limit)] for command in commands]
    for _ in range(repeats - 1):
        for command, its_runs in zip(commands, runs, strict=True):
            if its_runs[0].seconds < 15:
                its_runs.append(_run_once(command, limit))
    return [sorted(its_runs, key=lambda run: run.seconds)[(len(its_runs) - 1) // 2] for its_runs in runs]


def measure(*command: object, repeats: int = 3, limit: float = 600) -> Run:
    return in_turn(command, repeats=repeats, limit=limit)[0]


def ltlcert(*arguments: object, repeats: int = 3, limit: float = 600) -> Run:
    return measure(*LTLCERT, *arguments, repeats=repeats, limit=limit)


def _run_once(command: Sequence[object], limit: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        figures = Path(folder, "figures")
        started = time.perf_counter()
        words = [sys.executable, "-S", "-c", _LAUNCHER, str(figures), *map(str, command)]
        pipe = subprocess.PIPE
        with subprocess.Popen(words, stdout=pipe, stderr=pipe, encoding="utf-8", process_group=0) as process:
            timer = threading.Timer(limit, os.killpg, (process.pid, 9))
            timer.start()
            output, errors = process.communicate()
            timer.cancel()
        if not figures.exists():
            return Run(time.perf_counter() - started, 0, None, output, errors)
        seconds, peak, code = figures.read_text().split()
        return Run(
            float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10), int(code), output, errors
        )


class Table:
    """A Markdown table, printed row by row, that remembers whether a target was missed."""

    def __init__(self, *columns: str) -> None:
        self.missed = False
        print("| " + " | ".join((*columns, "met")) + " |\n" + "|---" * (len(columns) + 1) + "|")

    def row(self, *cells: object, met: bool) -> None:
        self.missed |= not met
        print("| " + " | ".join(map(str, (*cells, "yes" if met else "**no**"))) + " |", flush=True)


def storm(model: Path, direction: str, engine: str, *, repeats: int = 3, limit: float = 600) -> Run:
    peer = Path(__file__).with_name("storm_peer.py")
    return measure(sys.executable, peer, model, direction, engine, repeats=repeats, limit=limit)
