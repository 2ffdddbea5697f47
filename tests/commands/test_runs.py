"""What a run does when its surroundings fail it, and how it prints the ends of the scale."""

import os
import signal
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import pytest

import ltlcert
from ltlcert import verify as checker
from tests.known import HIT, ROOT

DOOR = ROOT / "models" / "door.json"
AUDIT = ("certify", DOOR, "--agent", f"planner:{DOOR}", "--trials", 4, "--delta", 0)
COMMANDS = {
    "check": ("-m", "ltlcert", "check", "g.goals", "--out", "out"),
    "json": ("-m", "ltlcert", "check", "g.goals", "--json"),
    "certify": ("-m", "ltlcert", *AUDIT),
    "verify": ("-m", "ltlcert", "verify", "audit"),
    "the checker alone": (checker.__file__, "audit/certificate.json"),
    "help": ("-m", "ltlcert", "check", "--help"),
    "version": ("-m", "ltlcert", "--version"),
}


def complaints(done):
    return [line for line in done.stderr.splitlines() if not line.startswith("model: ")]


def capped(megabytes):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)


def test_a_second_check_in_one_folder_is_refused(goal_file, run_ltlcert, tmp_path):
    path, second = goal_file(f"check max {HIT}"), []
    goal_file(f"check min {HIT}", name="other.goals")
    ltlcert.check(
        path,
        out=tmp_path / "out",
        on_result=lambda _: second.append(run_ltlcert("check", "other.goals", "--out", "out")),
    )
    assert second[0].returncode == 2 and "another run" in second[0].stderr
    assert {file.name for file in (tmp_path / "out").iterdir()} == {
        "results.json",
        "model-1.json",
        "1-max.policy.json",
        "1-max.policy.csv",
    }
    assert run_ltlcert("check", "other.goals", "--out", "out").returncode == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("fault", ["full disk", "closed pipe"])
@pytest.mark.parametrize("name", COMMANDS)
def test_output_that_cannot_be_written_is_no_failed_check(goal_file, tmp_path, name, fault):
    goal_file(f"check max {HIT}")
    ltlcert.certify(DOOR, f"planner:{DOOR}", trials=4, delta=0, out=tmp_path / "audit")
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as pipe:
        streams = {"stdout": full if fault == "full disk" else pipe, "stderr": subprocess.PIPE}
        done = subprocess.run([sys.executable, *map(str, COMMANDS[name])], cwd=tmp_path, text=True, **streams)
    assert (done.returncode, len(complaints(done))) == (2, 1) and "cannot write" in done.stderr
    assert name != "check" or '"2/5"' in (tmp_path / "out/results.json").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
# No cap is near 120 MB. There OpenBLAS just gets its buffer, and numpy can crash as it loads.
@pytest.mark.parametrize("megabytes", [60, 100, 150, 300, 450])
def test_running_out_of_memory_is_no_failed_check(goal_file, run_ltlcert, tmp_path, megabytes):
    (tmp_path / "m.maze").write_text(("." * 1500 + "\n") * 1500)
    path = goal_file("check max repeat 50 (<Eventually [row = 1400], Next [column = 9]>)", "m.maze")
    done = run_ltlcert("check", path, preexec_fn=capped(megabytes))
    assert done.returncode == 2, done.stderr
    # Under the low caps Python itself can fail as it loads a library, and the words are then its own.
    assert megabytes < 200 or done.stderr.startswith("error: out of memory")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("on_ctrl_c", [signal.SIG_DFL, signal.SIG_IGN])
@pytest.mark.parametrize("code", [0, 1])
def test_an_exit_behind_pythons_back_is_no_verdict(goal_file, run_ltlcert, tmp_path, code, on_ctrl_c):
    (tmp_path / "quits.py").write_text(f"import os\nos._exit({code})\n")
    path = goal_file(f"check max {HIT}")
    done = run_ltlcert(
        "check", path, "--model", "gym:quits:X-v0", preexec_fn=lambda: signal.signal(signal.SIGINT, on_ctrl_c)
    )
    assert done.returncode == 2 and f"ended from within, with the code {code}" in done.stderr


@pytest.mark.parametrize("engine", ["exact", "sound"])
def test_a_value_near_an_end_is_not_printed_as_that_end(goal_file, run_ltlcert, engine):
    table = {"s": {"a": {"t": F(1, 3 * 10**9), "s": 1 - F(1, 3 * 10**9)}}, "t": {"a": {"t": 1}}}
    shown = run_ltlcert(
        "check", goal_file("check max Next [S = s] check max Next [S = t]", table), "--engine", engine
    ).stdout
    near_one, near_zero = shown.splitlines()[1::2]
    expected = ("≈ 1 - 3.33333e-10", "≈ 3.33333e-10") if engine == "exact" else ("[0.999999999", "[3.33333")
    assert expected[0] in near_one and expected[1] in near_zero


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize(("bound", "code"), [("0.3", 0), ("0.5", 1)])
def test_a_cap_on_memory_that_is_not_reached_changes_no_exit_code(goal_file, run_ltlcert, bound, code):
    done = run_ltlcert("check", goal_file(f"check max {HIT} > {bound}"), preexec_fn=capped(4000))
    assert (done.returncode, complaints(done)) == (code, []) and "1 check" in done.stdout
