import shutil

import pytest

import ltlcert
from tests.report.stories import EVERY_CHECK, door, run_checks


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
