"""`ltlcert check` as a whole process."""

import json
import subprocess
import sys
from fractions import Fraction

import pytest

import ltlcert
from tests.known import EVERY_STATEMENT, HIT, ROOT, cases, door

PLANNER = f"planner:{ROOT / 'models' / 'door.json'}"
KEYS = {
    "max": "goal value lower upper",
    "min": "goal value lower upper",
    "specific": "goal formula curve witnesses",
    "probes": "width members",
    "certified": "state action next anchor answers estimate interval bound delta_star queries",
    "bounded": "goal value lower upper optimum",
    "rationalized": "model gap bound",
    "amplified": "goal repetitions value optimum",
    "assured": "goal lower upper optimum bottlenecks",
}


@pytest.mark.parametrize("case", cases("inputs") + cases("reports"), ids=lambda case: case["name"])
def test_files_as_people_save_them(case, call_ltlcert, tmp_path):
    for name, text in case["files"].items():
        (tmp_path / name).write_bytes(text.encode())
    done = call_ltlcert("check", "g.goals", "--json", *case.get("args", ()))
    if "value" in case:
        assert (done.returncode, json.loads(done.stdout)["checks"][0]["results"][0]["value"]) == (0, case["value"])
    elif "verdict" in case:
        assert json.loads(done.stdout)["checks"][0]["verdict"] == case["verdict"]
    else:
        assert (done.returncode, done.stdout) == (2, "")
        assert all(word in done.stderr for word in case["error"])


def test_the_json_of_a_maximum(goal_file, run_ltlcert):
    goal_file(f"goal enter = {HIT}\ncheck max enter >= 0.4")
    result = {
        "goal": "enter",
        "verdict": "pass",
        "reason": None,
        "value": "2/5",
        "lower": 0.39999999999999997,
        "upper": 0.4,
    }
    check = {
        "file": "g.goals",
        "line": 3,
        "kind": "max",
        "text": "max enter >= 0.4",
        "verdict": "pass",
        "results": [result],
    }
    assert json.loads(run_ltlcert("check", "g.goals", "--json").stdout) == {"format": 1, "checks": [check]}


def test_every_check_has_its_keys_and_a_readable_report(goal_file, run_ltlcert):
    path = goal_file(EVERY_STATEMENT)
    checks = json.loads(run_ltlcert("check", path, "--agent", PLANNER, "--json").stdout)["checks"]
    assert {check["kind"] for check in checks} == set(KEYS)
    for check in checks:
        assert all({"verdict", "reason", *KEYS[check["kind"]].split()} <= set(result) for result in check["results"])
    assert "10 checks: 9 passed, 1 failed" in run_ltlcert("check", path, "--agent", PLANNER).stdout


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"check max {HIT} = 2/5", 0),
        (f"check max {HIT} > 2/5 check certified (room, push, hall) trials 2 delta 0", 1),
        ("check certified (hall, push, room) trials 2 delta 1/2", 2),
        ("check certified (room, push, hall) trials 2 delta 0", 3),
    ],
)
def test_exit_codes(goal_file, run_ltlcert, text, code):
    path = goal_file(text, door() | {"room": {"push": {"hall": 1}}})
    assert run_ltlcert("check", path, "--agent", "planner:m.json").returncode == code


def test_a_fraction_of_50000_digits_is_whole_in_json_and_short_on_the_terminal(goal_file, run_ltlcert):
    tiny = "1/1" + "0" * 50_000
    model = {"s": {"a": {"t": tiny, "s": "9" * 50_000 + tiny[1:]}}, "t": {"a": {"t": 1}}}
    path = goal_file(f"check max Next [S = t] = {tiny}", model)
    assert json.loads(run_ltlcert("check", path, "--json").stdout)["checks"][0]["results"][0]["value"] == tiny
    assert "1/100000…0000[50001 digits] ≈ 1.00000e-50000" in run_ltlcert("check", path).stdout


def test_flags_replace_the_model_the_constants_and_the_engine(goal_file, run_ltlcert, tmp_path):
    ltlcert.save_model(ltlcert.model_from_table(door(Fraction(1, 3))), tmp_path / "other.csv")
    path = goal_file(f"const n = 1 check max repeat n ({HIT})")
    done = run_ltlcert(
        "check", path, "--model", "other.csv", "--set", "n=4", "--engine", "sound", "--precision", "1e-9", "--json"
    )
    result = json.loads(done.stdout)["checks"][0]["results"][0]
    assert result["lower"] <= Fraction(1, 81) <= result["upper"] <= result["lower"] * (1 + 1e-9)


def test_what_was_computed_outlives_a_later_error(goal_file, run_ltlcert, tmp_path):
    path = goal_file(f"check max {HIT}\ncheck bounded Next [S = room] delta 0")
    done = run_ltlcert("check", path, "--agent", f"cmd:{sys.executable} -c pass", "--json", "--out", "out")
    assert done.returncode == 2 and "g.goals:3" in done.stderr
    for kept in (done.stdout, (tmp_path / "out" / "results.json").read_text()):
        assert [check["results"][0]["value"] for check in json.loads(kept)["checks"]] == ["2/5"]


def test_out_keeps_witnesses_that_read_back(goal_file, tmp_path):
    leaky = door() | {"room": {"push": {"hall": "1/2", "room": "1/2"}}}
    goal = f"<{HIT}, Next [S = hall]>"
    ltlcert.check(goal_file(f"check specific {goal} to (hall, push, room)", leaky), out=tmp_path / "out")
    (result,) = json.loads((tmp_path / "out" / "results.json").read_text())["checks"][0]["results"]
    optima = [ltlcert.maximum(ltlcert.load_model(tmp_path / "out" / name), goal).value for name in result["files"]]
    assert list(map(str, optima)) == result["optima"] and optima[0] != optima[1]


def run_python(script, *arguments):
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)


def test_a_small_check_imports_nothing_heavy(goal_file):
    script = "import atexit, sys, ltlcert.cli; atexit.register(lambda: print(*sys.modules)); ltlcert.cli.main()"
    modules = set(run_python(script, "check", goal_file(f"check max {HIT}")).stdout.split())
    assert "lark" in modules and not modules & {"spot", "cython", "scipy", "matplotlib", "stormpy"}
    analyses = ("bounded", "curves", "envelope", "probes", "rationalized", "specific")
    others = ("agents", "audit", "report.html", "display.canvas", *(f"analysis.{name}" for name in analyses))
    assert not modules & {f"ltlcert.{name}" for name in others}


def test_a_missing_spot_says_how_to_get_it(goal_file):
    script = "import sys, ltlcert.cli; sys.modules['spot'] = None; ltlcert.cli.main()"
    done = run_python(script, "check", goal_file(f"check max {HIT} | Next [S = room]"))
    assert done.returncode == 2 and "conda-forge spot" in done.stderr
    assert "Spot is not installed" in run_python(script, "--version").stdout


def test_the_version_names_spots(run_ltlcert):
    import spot

    assert run_ltlcert("--version").stdout == f"ltlcert {ltlcert.__version__} (Spot {spot.version()})\n"
