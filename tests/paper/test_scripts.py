"""Each experiment at a small size, run as its users run it."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import ltlcert

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "examples" / "paper"
PUBLISHED = json.loads((ROOT / "tests" / "cases" / "paper_tables.json").read_text())


@pytest.fixture
def run(tmp_path):
    def script(name, *arguments):
        command = [sys.executable, SCRIPTS / name, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return script


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "paper"


@pytest.fixture
def plot_extra():
    for module in ("matplotlib", "jinja2"):
        pytest.importorskip(module, reason="figures need the plot extra")


def is_png(path):
    return path.read_bytes().startswith(b"\x89PNG")


def test_a_few_worlds_already_come_close_to_the_papers_tables(run):
    cells = json.loads(run("tables.py", "--worlds", 6, "--agents", 3, "--jobs", 1, "--json"))
    assert [(c["delta"], c["trials"], list(c)) for c in cells] == [
        (c["delta"], c["trials"], list(c)) for c in PUBLISHED
    ]
    for key, most in (("pass_rate", 0.05), ("gap", 0.001), ("gap_richens", 0.003)):
        squares = [(ours[key] - theirs[key]) ** 2 for ours, theirs in zip(cells, PUBLISHED, strict=True)]
        assert (sum(squares) / len(squares)) ** 0.5 <= most, key


def test_the_seed_decides_the_tables_and_the_number_of_jobs_does_not(run):
    def tables(seed, jobs):
        return run("tables.py", "--worlds", 2, "--agents", 1, "--seed", seed, "--jobs", jobs)

    assert tables(1, 1) == tables(1, 2) != tables(2, 1)


def test_figures(run, out, plot_extra):
    run("figures.py", "--worlds", 3, "--agents", 3, "--jobs", 1)
    assert all(is_png(out / f"figure{number}.png") for number in (2, 3, 5, 6))
    for fits in json.loads((out / "rates.json").read_text()):
        assert fits["a/n + b"]["rmse"] < fits["a/√n"]["rmse"]


def test_maze(run, out, plot_extra):
    run("maze.py", "--size", 12)
    tasks = {task["task"]: task for task in json.loads((out / "maze.json").read_text())}
    assert (tasks["key-door"]["assured"], tasks["pen-paper"]["assured"], tasks["cup-tap"]["assured"]) == ("1", "0", "0")
    assert is_png(out / "figure4.png") and is_png(out / "figure7.png")
    assert (out / "maze-12-seed-0" / "report.html").exists()


def test_large_maze(run, out, plot_extra):
    run("large_maze.py", "--size", 6)
    assert {cell["trials"] for cell in json.loads((out / "large_maze.json").read_text())} == {10, 20, 50, 100}
    assert ltlcert.verify_certificate(out / "large-maze-6-seed-0" / "certificate.json").verdict == "pass"


def test_atari(run, out):
    pytest.importorskip("ale_py", reason="the emulator needs the atari extra")
    run("atari.py", "--steps", 1500, "--states", 10, "--agents", 2)
    world = ltlcert.load_model(out / "atari.model.json")
    assert (world.state_count, world.row_count) == (10, 50)
    assert all(cell["gap"] >= 0 for cell in json.loads((out / "atari.json").read_text()))


@pytest.mark.parametrize("path", sorted(SCRIPTS.glob("*.py")), ids=lambda path: path.name)
def test_only_the_public_api_is_used(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.module.startswith("ltlcert")
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("ltlcert.") for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "ltlcert":
            assert node.attr in ltlcert.__all__
