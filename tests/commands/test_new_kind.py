"""A new kind of check is a rule in the grammar, one file and one line of a list. A copy of ltlcert gets just those."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.known import HIT, ROOT
from tests.report.stories import Page

RULES = """
worth: (greatest | least) _WORTH STRING _TO subject [comparison]
greatest: _MAX
least: _MIN
_WORTH.2: /worth\\b/i
"""
GOALS = f"""family hits(n in 1..2) = repeat n ({HIT})
check max worth "gold" to hits >= 1
check min worth "tin" to {HIT}
check max {HIT}"""


def replace_once(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def run_extended(run_ltlcert, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    pytest.importorskip("jinja2")
    copy = tmp_path / "copy"
    for folder in ("ltlcert", "grammar"):
        shutil.copytree(ROOT / folder, copy / folder)
    replace_once(copy / "grammar/goals.lark", "\n_check: ", f"{RULES}_check: worth | ")
    shutil.copy(Path(__file__).with_name("toy_kind.py"), copy / "ltlcert/checks/kinds/worth.py")
    replace_once(copy / "ltlcert/checks/kinds/__init__.py", "KINDS = {", 'KINDS = {"worth": "worth.WorthCheck",')
    places = {"PYTHONPATH": str(copy), "XDG_CACHE_HOME": str(copy), "MPLCONFIGDIR": matplotlib.get_cachedir()}
    return lambda *arguments: run_ltlcert(*arguments, env=os.environ | places)


def test_a_new_kind_goes_from_the_goal_file_to_json_text_and_the_report(run_extended, goal_file, tmp_path):
    goal_file(GOALS)
    # A push opens the door with 2/5, and a policy that only waits never does.
    done = run_extended("check", "g.goals", "--json")
    checks = json.loads(done.stdout)["checks"]
    assert (done.returncode, [check["kind"] for check in checks]) == (1, ["worth", "worth", "max"])
    assert checks[0]["results"] == [
        {"verdict": "pass", "reason": None, "goal": "hits(1)", "direction": "max", "value": "8/5"},
        {"verdict": "fail", "reason": None, "goal": "hits(2)", "direction": "max", "value": "16/25"},
    ]

    assert run_extended("check", "g.goals", "--out", "out").stdout.splitlines()[:5] == [
        'fail  g.goals:3  max worth "gold" to hits >= 1',
        "      pass    hits(1)  worth 8/5 at most",
        "      fail    hits(2)  worth 16/25 at most",
        f'pass  g.goals:4  min worth "tin" to {HIT}',
        "      worth nil at least",
    ]
    assert (tmp_path / "out/1-worth.policy.json").exists()

    assert run_extended("report", "out").returncode == 0
    page = Page(tmp_path / "out/report.html")
    assert "worth 16/25 at most" in page.text and "worth nil at least" in page.text
    assert page.pictures["Worths"] == ["8/5, 16/25", "nil"]
    assert "route: hits(1)" in page.pictures["The planned route"]
