"""The compiled loops: they agree with their own source, with brute force, and never outlive an edit."""

import json
import os
import shutil
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import worlds
from ltlcert.base.arrays import offsets
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp, pack_rows
from ltlcert.native import WHY_INTERPRETED
from tests.known import ROOT

compiled_only = pytest.mark.skipif(WHY_INTERPRETED is not None, reason="needs the compiled loops")

CHECK_EACH = """
import json, sys, ltlcert
for path in sys.argv[1:]:
    for engine in ("sound", "exact"):
        print(json.dumps(ltlcert.check(path, options=ltlcert.Options(engine=engine)).to_json()))
"""


def python(*arguments, cwd=ROOT, **variables):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def goals(tmp_path):
    def write(name, model):
        (tmp_path / f"{name}.drn").write_text(worlds.drn(model))
        checks = "check max Eventually [goal] check min Eventually [goal] check max <Eventually [goal], Next [goal]>"
        (tmp_path / f"{name}.goals").write_text(f'model "{name}.drn" {checks}')
        return tmp_path / f"{name}.goals"

    return write


@compiled_only
def test_compiled_and_interpreted_loops_give_the_same_bytes(goals):
    paths = goals("lake", worlds.lake(6, 1, traps=0.25)), goals("tangle", worlds.tangle(60, 2))
    compiled = python("-c", CHECK_EACH, *paths).stdout
    assert compiled == python("-c", CHECK_EACH, *paths, LTLCERT_INTERPRETED="1").stdout
    # Only a bound that was iterated can show a difference in rounding.
    results = [check["results"][0] for line in compiled.splitlines() for check in json.loads(line)["checks"]]
    assert any(0 < result["lower"] < result["upper"] < 1 for result in results)


@compiled_only
def test_what_ran_before_changes_no_byte(goals):
    small, large = goals("small", worlds.lake(6, 1, traps=0.25)), goals("large", worlds.tangle(300, 2))
    lines = python("-c", CHECK_EACH, small, large, small).stdout.splitlines()
    assert len(lines) == 6 and lines[:2] == lines[4:]


def test_the_version_says_when_the_loops_are_interpreted():
    usual, slow = (python("-m", "ltlcert", "--version", LTLCERT_INTERPRETED=flag) for flag in ("", "1"))
    assert slow.stdout == usual.stdout and "interpreted" in slow.stderr
    assert WHY_INTERPRETED or not usual.stderr


@compiled_only
def test_an_edited_loop_never_runs_its_old_build(tmp_path):
    shutil.copytree(ROOT / "ltlcert", tmp_path / "ltlcert")
    script = "from ltlcert.native import graph; print(graph.__file__.endswith('.py'), hasattr(graph, 'EDITED'))"
    before = python("-c", script, cwd=tmp_path)
    with (tmp_path / "ltlcert/native/graph.py").open("a") as source:
        source.write("EDITED = True\n")
    after = python("-c", script, cwd=tmp_path)
    assert (before.stdout, before.stderr) == ("False False\n", "")
    assert after.stdout == "True True\n" and "build_ext" in after.stderr


@compiled_only
def test_a_signal_stops_a_loop_before_its_end():
    script = """
import signal, numpy as np
from ltlcert.native.graph import drop_leaving_rows
first = np.arange(20_000_001, dtype=np.int32)
target, inside = np.roll(first[:-1], 1), np.ones(len(first) - 1, bool)
def interrupt_once_begun(*_):
    if not inside[0]:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGALRM, interrupt_once_begun)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
try:
    drop_leaving_rows(first, first, target, inside, first[:-1])
except KeyboardInterrupt:
    print(inside[1], inside[-1])
"""
    assert python("-c", script).stdout == "False True\n"


@st.composite
def supports(draw):
    """For each state, the successors of each of its rows."""
    count = draw(st.integers(1, 7))
    row = st.sets(st.integers(0, count - 1), min_size=1, max_size=2)
    return [draw(st.lists(row, min_size=1, max_size=3)) for _ in range(count)]


def is_end_component(table, members):
    def reached(state):
        seen = {state}
        for _ in members:
            seen = seen.union(*(row for member in seen for row in table[member] if row <= members))
        return seen

    return all(any(row <= members for row in table[state]) and reached(state) == members for state in members)


@given(supports())
def test_maximal_end_components_are_those_of_the_definition(table):
    rows = [(state, row) for state, offers in enumerate(table) for row in offers]
    mdp = Mdp(offsets(list(map(len, table))), *pack_rows(dict.fromkeys(row, fmpq(1, len(row))) for _, row in rows))
    states = range(len(table))
    found = [
        set(some) for size in states for some in combinations(states, size + 1) if is_end_component(table, set(some))
    ]
    widest = [set().union(*(members for members in found if state in members)) for state in states]
    component, inside = mecs(mdp, search.all_rows(mdp))
    assert inside.tolist() == [row <= widest[state] for state, row in rows]
    assert component.tolist() == np.unique([min(widest[s] | {s}) for s in states], return_inverse=True)[1].tolist()
