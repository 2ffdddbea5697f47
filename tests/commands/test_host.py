"""The library leaves the process that calls it as it was."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import ltlcert
from tests.known import ROOT

SCRIPT = r"""
import csv, decimal, gc, logging, os, random, signal, sys, warnings
from pathlib import Path
import flint, numpy, scipy.sparse.linalg, scipy.special, spot

def settings():
    return {
        "recursion": sys.getrecursionlimit(), "csv": csv.field_size_limit(), "digits": sys.get_int_max_str_digits(),
        "warnings": (list(warnings.filters), warnings.showwarning), "environment": dict(os.environ),
        "flint": (flint.ctx.prec, flint.ctx.threads), "signals": list(map(signal.getsignal, signal.valid_signals())),
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()), "path": list(sys.path), "cwd": os.getcwd(),
        "numpy": (numpy.geterr(), numpy.get_printoptions()), "random": random.getstate(),
        "logging": (list(logging.root.handlers), logging.root.level, logging.root.manager.disable),
        "streams": (sys.stdout, sys.stderr, sys.excepthook), "decimal": decimal.getcontext().prec,
    }

before = settings()

def kept(result=None):
    assert not (changed := [name for name, value in settings().items() if value != before[name]]), changed
    return result

from ltlcert import *
kept()
zeros = "0" * 140_000
rows = f"é,go,b,0.5{zeros}\né,go,é,0.5\né,stay,é,1\nb,go,b,1\n"
Path("m.csv").write_text(f"state,action,next,probability\n{rows}", "utf-8")
model = kept(load_model("m.csv"))
deep = "repeat 1 (" * 199 + "<Eventually [A = go], Next [S = b]>" + ")" * 199
assert kept(maximum(model, deep)).value == 0.5
diagram = kept(automaton(model, deep))
kept((diagram.to_hoa(), diagram.to_dot()))
controller = kept(optimal_policy(model, deep).controller(model))
kept((controller.act("é"), controller.override("stay"), controller.override("go")))
kept(specific(model, "Next [S = b]", ("é", "go", "b")))
kept(certify(model, model, trials=2, delta=0))
try:
    maximum(model, f"<{deep}>")
except LimitError:
    print(kept("refused"))
"""


def test_no_setting_is_changed_even_by_a_deep_goal_or_a_long_number(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "refused\n", done.stderr[-2000:]


def test_a_call_that_ends_leaves_room_for_one_in_another_thread(goal_file):
    limit, has_begun, may_go_on = sys.getrecursionlimit(), Event(), Event()
    file = goal_file("check max [true]\ncheck max " + "<" * 200 + "[true]" + ">" * 200 + " = 1")
    limits = []

    def wait(_):
        has_begun.set()
        may_go_on.wait(10)
        limits.append(sys.getrecursionlimit())

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(ltlcert.check, file, on_result=wait)
        has_begun.wait(10)
        ltlcert.load_model(ROOT / "models/door.json")
        may_go_on.set()
    assert outcome.result().verdict == "pass"
    assert min(limits) >= 5000 and sys.getrecursionlimit() == limit


def test_a_small_question_loads_no_slow_library(goal_file):
    script = (
        "import sys, ltlcert; ltlcert.check(sys.argv[1]); ltlcert.maximum(ltlcert.load_model(sys.argv[2]), '[true]');"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, goal_file("check max [true]"), ROOT / "models/door.json"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "lark" in loaded and not loaded & {"chardet", "pydantic", "difflib", "zipfile", "tarfile"}
