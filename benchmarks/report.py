"""The size of a report on the 100 × 100 maze, and how fast it opens: python -m benchmarks.report"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.browser import chromium
from benchmarks.measure import Table, ltlcert
from examples.paper.mazes import DELTA, TRIALS, explored_maze
from ltlcert import certify


def seconds_to_open(browser: Browser, report: Path) -> float:
    """Until the table has rows and the pictures are painted."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.locator("#table tbody tr").first.wait_for()
        page.screenshot(full_page=True)
        return time.perf_counter() - started


def main() -> int:
    table = Table("report on the 100 × 100 maze", "measured", "target")
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        entries = len(certify(*explored_maze(100, 0, folder), trials=TRIALS, delta=DELTA, out=folder).transitions)
        run = ltlcert("report", folder)
        table.row(f"writing it, with {entries:,} entries", run, "-", met=run.code == 0)
        if run.code != 0:
            raise SystemExit(run.errors)
        megabytes = (folder / "report.html").stat().st_size / 1e6
        table.row("its size", f"{megabytes:.1f} MB", "15 MB", met=megabytes < 15)
        seconds = statistics.median(seconds_to_open(browser, folder / "report.html") for _ in range(3))
        table.row("opening it in headless Chromium", f"{seconds:.2f} s", "5 s", met=seconds <= 5)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
