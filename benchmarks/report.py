"""How fast large reports are written, how large they are, and how fast they open: python -m benchmarks.report"""

import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.audit import write_lake
from benchmarks.browser import chromium
from benchmarks.measure import Table, ltlcert
from examples.paper.mazes import DELTA, TRIALS, explored_maze
from ltlcert import LtlcertWarning, certify


def seconds_to_open(browser: Browser, report: Path) -> float:
    """Until the table has rows and the pictures are painted."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.locator("#table tbody tr").first.wait_for()
        page.screenshot(full_page=True)
        return time.perf_counter() - started


def lake_rows(table: Table, folder: Path) -> None:
    for name, traps in (("with traps", 0.1), ("without traps", 0)):
        world, out = write_lake(folder, traps), folder / name
        certificate = certify(world, f"planner:{world}", trials=100, delta="0.05", restart=not traps, out=out)
        run, entries = ltlcert("report", out), len(certificate.transitions)
        totals = f"Certified {certificate.counts['pass']:,} of {entries:,} transitions"
        is_right = run.code == 0 and totals in (out / "report.html").read_text(encoding="utf-8")
        table.row(f"100 × 100 lake {name}, {entries:,} entries", run, "5 s", met=is_right and run.seconds <= 5)


def main() -> int:
    table = Table("report", "measured", "target")
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore", category=LtlcertWarning):
        lake_rows(table, Path(name))
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        entries = len(certify(*explored_maze(100, 0, folder), trials=TRIALS, delta=DELTA, out=folder).transitions)
        run = ltlcert("report", folder)
        table.row(f"100 × 100 maze, {entries:,} entries", run, "-", met=run.code == 0)
        if run.code != 0:
            raise SystemExit(run.errors)
        megabytes = (folder / "report.html").stat().st_size / 1e6
        table.row("its size", f"{megabytes:.1f} MB", "15 MB", met=megabytes < 15)
        seconds = statistics.median(seconds_to_open(browser, folder / "report.html") for _ in range(3))
        table.row("opening it in headless Chromium", f"{seconds:.2f} s", "5 s", met=seconds <= 5)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
