"""Ctrl-C, and other signals, sent to real processes. Each stall lasts far longer than the tests wait."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ltlcert
from tests.agents.processes import assert_none_left, is_running, lines, puppet, wait_until
from tests.known import HIT, ROOT

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

GOALS = f"check max {HIT}\ncheck max repeat 2 ({HIT})\ncheck min {HIT}"
STALLING = Path(__file__).with_name("stalling.py")


@pytest.fixture
def start(tmp_path):
    """Start a run as a terminal would. Whatever is left of it is killed after the test."""
    runs = []

    def started(*arguments, **environment):
        run = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        runs.append(run)
        return run

    yield started
    (tmp_path / "over").touch()
    for run in runs:
        with contextlib.suppress(OSError), run:
            os.killpg(run.pid, signal.SIGKILL)


@pytest.fixture
def stalled(start, goal_file, tmp_path):
    """A run that has stalled, with the process that does its work as `worker`."""

    def run_until_stalled(how, *flags, where="check", goals=GOALS):
        goal_file(goals)
        run = start(STALLING, where, how, "check", "g.goals", *flags)
        wait_until((tmp_path / "stalled").exists)
        # It takes a moment to get from there into the long call.
        time.sleep(0.1)
        run.worker = int((tmp_path / "stalled").read_text())
        return run

    return run_until_stalled


def output_after_ctrl_c(run):
    output, errors = run.communicate(timeout=20)
    assert (run.returncode, errors.splitlines()[-1:]) == (130, ["error: interrupted"])
    assert errors.count("error") == 1 and "Traceback" not in errors
    return output


def values(document):
    return [check["results"][0]["value"] for check in document["checks"]]


@pytest.mark.parametrize("how", ["flint", "lapack", "python", "deaf", "forked"])
def test_the_finished_checks_are_kept_whatever_the_run_is_doing(stalled, tmp_path, how):
    run = stalled(how, "--json", "--out", "out")
    run.send_signal(signal.SIGINT)
    document = json.loads(output_after_ctrl_c(run))
    assert list(document) == ["format", "checks", "error"] and document["error"] == "KeyboardInterrupt"
    assert values(document) == values(json.loads((tmp_path / "out/results.json").read_text())) == ["2/5", "4/25"]
    assert set(os.listdir(tmp_path / "out")) == {
        "results.json",
        "model-1.json",
        *(f"{number}-max.policy.{suffix}" for number in (1, 2) for suffix in ("json", "csv")),
    }
    assert not is_running(run.worker)


@pytest.mark.parametrize("how", ["flint", "python"])
def test_a_terminal_signals_every_process_and_may_do_so_again(stalled, how):
    run = stalled(how)
    for _ in range(3):
        os.killpg(run.pid, signal.SIGINT)
    assert output_after_ctrl_c(run).splitlines()[1::2] == ["      2/5 = 0.4", "      4/25 = 0.16"]


def test_a_signal_to_the_worker_alone_is_heeded(stalled):
    run = stalled("python", "--json")
    os.kill(run.worker, signal.SIGINT)
    assert values(json.loads(output_after_ctrl_c(run))) == ["2/5", "4/25"]


def test_a_file_that_is_being_written_leaves_nothing(stalled, tmp_path):
    run = stalled("flint", "--json", "--out", "out", where="file")
    assert [path.suffix for path in (tmp_path / "out").iterdir()] == [".part"]
    run.send_signal(signal.SIGINT)
    assert (output_after_ctrl_c(run), os.listdir(tmp_path / "out")) == ("", [])


def test_an_agent_is_stopped_and_its_answers_are_kept(stalled, tmp_path):
    goals = f"check certified (hall, push, room) trials 4 delta 0.1 check min {HIT}"
    run = stalled("flint", "--agent", puppet("plain"), "--recheck", "0", "--out", "out", goals=goals)
    run.send_signal(signal.SIGINT)
    assert "certified (hall, push, room)" in output_after_ctrl_c(run)
    assert_none_left(tmp_path)
    assert sum("answer" in json.loads(line) for line in lines(tmp_path / "out/journal.checks.jsonl")) == 4


@pytest.mark.parametrize("is_read", [True, False])
def test_a_long_document_is_whole_and_a_stalled_reader_is_not_waited_for(stalled, is_read):
    goals = f"family long(n in 1..3000) = Next [S = room] check max long check min {HIT}"
    run = stalled("flint", "--json", goals=goals)
    run.send_signal(signal.SIGINT)
    if is_read:
        assert len(json.loads(output_after_ctrl_c(run))["checks"][0]["results"]) == 3000
    else:
        assert run.wait(20) == 130


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_document_that_is_being_printed_is_finished_and_not_repeated(start, goal_file, unbuffered):
    goal_file("family long(n in 1..3000) = Next [S = room] check max long")
    run = start("-m", "ltlcert", "check", "g.goals", "--json", PYTHONUNBUFFERED=unbuffered)
    # The rest is more than the pipe holds.
    first = os.read(run.stdout.fileno(), 1).decode()
    run.send_signal(signal.SIGINT)
    assert list(json.loads(first + output_after_ctrl_c(run))) == ["format", "checks"]


ENDLESS = {
    "deep": "module m x : int; [] true -> (x' = x + 1); endmodule",
    "no start": "module m x : int; y : int; [] true -> true; endmodule init mod(x * x + y * y, 4) = 3 endinit",
    "one state": "".join(f"module m{n} [a] true -> true; [a] true -> true; endmodule " for n in range(50)),
}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("kind", ENDLESS)
def test_a_build_is_stopped_and_leaves_no_process(start, tmp_path, kind, number):
    # The warning shows that the build is about to start.
    (tmp_path / "m.prism").write_text(f"const bool b = 0.1 + 0.2 = 0.3; {ENDLESS[kind]}")
    run = start("-m", "ltlcert", "convert", "m.prism", "m.drn", "--max-states", 2**30)
    assert "rounding decides" in run.stderr.readline()
    time.sleep(0.2)
    run.send_signal(number)
    assert run.wait(20) == (130 if number == signal.SIGINT else -number)
    # The pipe ends only when no process holds it.
    assert (run.communicate(timeout=20)[0], os.listdir(tmp_path)) == ("", ["m.prism"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_work_ends_with_a_run_that_is_killed(stalled, number):
    run = stalled("flint" if sys.platform == "linux" else "python")
    run.send_signal(number)
    assert run.wait(20) == -number
    wait_until(lambda: not is_running(run.worker))


def test_a_crash_ends_the_run_with_its_signal_and_leaves_no_draft(stalled, tmp_path):
    run = stalled("crash", "--out", "out", where="file")
    assert (run.wait(20), os.listdir(tmp_path / "out")) == (-signal.SIGKILL, [])


def test_the_library_leaves_signals_alone(goal_file, tmp_path):
    def state():
        return os.getpid(), [signal.getsignal(number) for number in signal.valid_signals()]

    before, during = state(), []
    path, agent = goal_file(f"check bounded {HIT} delta 0"), f"planner:{ROOT / 'models/door.json'}"
    ltlcert.check(path, agent=agent, out=tmp_path / "out", on_result=lambda _: during.append(state()))
    assert during == [before] == [state()]
