"""How long a run takes to end after Ctrl-C: python -m benchmarks.interrupts"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import worlds
from benchmarks.measure import Table

_MOMENTS = (0.1, 0.5, 1, 2, 4, 8)


def seconds_to_end(arguments: list[str], folder: str, moment: float) -> float | None:
    """None if the run was over by that moment."""
    with subprocess.Popen(
        [sys.executable, "-m", "ltlcert", *arguments],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        process_group=0,
        # A shell's background job starts with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        time.sleep(moment)
        if run.poll() is not None:
            return None
        sent = time.perf_counter()
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate()[1].decode()
        seconds = time.perf_counter() - sent
    if run.returncode != 130 or "Traceback" in errors or any(Path(folder).rglob("*.part")):
        raise SystemExit(f"ltlcert {' '.join(arguments)} ended badly, with code {run.returncode}:\n{errors}")
    return seconds


def main() -> None:
    table = Table("work", "runs interrupted", "slowest end", "target")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tangle.drn").write_text(worlds.drn(worlds.tangle(30_000, 0)))
        Path(folder, "lake.json").write_text(json.dumps(worlds.lake(20, 0), default=str))
        Path(folder, "open.maze").write_text(("." * 1200 + "\n") * 1200)
        Path(folder, "exact.goals").write_text('model "tangle.drn" check max [true] check max Eventually [goal]')
        Path(folder, "deep.goals").write_text(
            'model "open.maze" check max repeat 20 (<Next [true], Eventually [row = 9]>)'
        )
        Path(folder, "walk.prism").write_text(
            "module m x : int; y : int; [] true -> 0.5 : (x'=x+1) + 0.5 : (y'=y+1); endmodule"
        )
        jobs = {
            "building a model": "convert walk.prism walk.drn --max-states 100000000",
            "an exact solve": "check exact.goals --json --out out",
            "a large model": "check deep.goals --engine sound",
            "writing a large file": "convert open.maze open.drn.xz",
            "an audit": "certify lake.json --agent planner:lake.json --trials 2000 --delta 0.1 --out audit --fresh",
        }
        for name, command in jobs.items():
            ends = [end for moment in _MOMENTS if (end := seconds_to_end(command.split(), folder, moment)) is not None]
            table.row(name, len(ends), f"{max(ends):.2f} s", "1 s", met=max(ends) <= 1)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
