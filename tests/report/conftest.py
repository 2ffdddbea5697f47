import itertools
import shutil

import pytest

import ltlcert
from tests.report.stories import EVERY_CHECK, door, run_checks

VISITS = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def plot_extra():
    for module in ("matplotlib", "jinja2"):
        pytest.importorskip(module, reason="the report needs the plot extra")


@pytest.fixture(scope="session")
def door_results(tmp_path_factory):
    """An audit and every kind of check, of an agent that believes 7/10 where the truth is 2/5."""
    folder = tmp_path_factory.mktemp("door")
    run_checks(folder, door(), EVERY_CHECK, door("7/10"))
    ltlcert.certify(door(), door("7/10"), trials=10, delta="0.1", out=folder)
    return folder


@pytest.fixture
def results(door_results, tmp_path):
    return shutil.copytree(door_results, tmp_path / "results")


@pytest.fixture(scope="session")
def door_page(door_results, tmp_path_factory):
    return ltlcert.write_report(door_results, tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright", reason="the browser tests need the dev extra")
    from benchmarks.browser import chromium, find_chromium

    if find_chromium() is None:
        pytest.skip("Chromium is not on PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def tab(browser):
    """One for all of a module's tests, since a new one starts a process."""
    with browser.new_page(offline=True) as page:
        page.set_default_timeout(10_000)
        yield page


@pytest.fixture
def show(tab):
    """Open a page, or a folder's. The test then fails on any console message, dialog or request beyond a page."""
    complaints = []
    listeners = dict.fromkeys(("console", "pageerror", "dialog"), lambda happening: complaints.append(happening))
    listeners["request"] = lambda sent: sent.is_navigation_request() or complaints.append(sent.url)

    def opened(path, width=1280):
        tab.set_viewport_size({"width": width, "height": 720})
        # At an address that it has seen, the browser would restore what was typed there.
        tab.goto(f"{(ltlcert.write_report(path) if path.is_dir() else path).as_uri()}?{next(VISITS)}")
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth)")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield opened
    tab.mouse.move(0, 0)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert complaints == []


@pytest.fixture
def only_maps(monkeypatch):
    """Leave an audit's charts out of its page, for a test that looks at its map."""
    for chart in ("audit_view.error_chart", "audit_view.pass_rate_view", "comparison_view.pass_rate_view"):
        monkeypatch.setattr(f"ltlcert.report.views.{chart}", lambda *_: None)
