import gc
import importlib
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.engine import ConjectureRunner

from tests.known import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
# Hypothesis follows each fresh example with about five near copies of it. Ours are few and dear, so all are fresh.
ConjectureRunner.generate_mutations_from = lambda *_: None

# As in the command. Idle BLAS threads spin on the other worker's core, and collections rescan the libraries.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000, 20, 100)


def pytest_addoption(parser):
    parser.addoption("--require-storm", action="store_true", help="Fail if stormpy is missing, and not skip its tests.")


def pytest_configure(config):
    if config.getoption("--require-storm"):
        try:
            importlib.import_module("stormpy")
        except ImportError as error:
            raise pytest.UsageError(f"Storm is the oracle of many tests, and stormpy is missing: {error}") from None


@pytest.fixture
def run_ltlcert(tmp_path):
    """Run the real command in `tmp_path`. No run may end in a traceback."""

    def run(*arguments, cwd=tmp_path, **options):
        command = [sys.executable, "-m", "ltlcert", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def call_ltlcert(tmp_path, monkeypatch):
    """As `run_ltlcert` but in this process, for tables of inputs. It saves a third of a second on each."""

    def call(*arguments):
        from ltlcert.cli.group import ltlcert

        monkeypatch.chdir(tmp_path)
        done = CliRunner().invoke(ltlcert, list(map(str, arguments)), prog_name="ltlcert", catch_exceptions=False)
        return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)

    return call


@pytest.fixture
def goal_file(tmp_path):
    """Write a goal file, by default about the tutorial's door."""

    def write(text, model=ROOT / "models" / "door.json", name="g.goals"):
        if isinstance(model, dict):
            (tmp_path / "m.json").write_text(json.dumps({"transitions": model}, default=str))
            model = "m.json"
        (tmp_path / name).write_text(f'model "{model}"\n{text}' if model else text, encoding="utf-8")
        return tmp_path / name

    return write
