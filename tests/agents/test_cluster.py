"""A real scheduler and two real workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from ltlcert import Batched, recover
from ltlcert.agents.cluster import ClusterAgent
from ltlcert.agents.function import FunctionAgent
from ltlcert.agents.probe import Probe
from ltlcert.audit.certification import certify
from ltlcert.base.errors import AgentError
from tests.agents.processes import assert_none_left, lines, puppet, wait_until
from tests.audit.gamblers import family
from tests.audit.worlds import DOOR, ENTER, believing, door

pytest.importorskip("distributed")

TERMS = {"trials": 12, "delta": "0.1"}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    started = []

    def start(role, *flags):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json", *flags]
        settings = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        started.append(subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return started[-1]

    try:
        start("scheduler", "--port", "0")
        wait_until(lambda: lines(tmp_path / "scheduler.json")[-1:] == ["}"])
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        yield json.loads((tmp_path / "scheduler.json").read_text())["address"], workers, started[0]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_sweep_survives_a_worker_and_reports_a_broken_agent_or_cluster(cluster, tmp_path, run_ltlcert):
    address, workers, scheduler = cluster
    serial = certify(door(), believing(Fraction(45, 100)), **TERMS)
    with ThreadPoolExecutor(1) as pool:
        sweep = pool.submit(certify, door(), puppet("gated"), scheduler=address, out="out", **TERMS)
        try:
            # The agent stalls in mid-sweep, so the worker that is killed has a batch in hand.
            wait_until(lambda: lines(tmp_path / "waiting") or sweep.done())
            next(worker for worker in workers if str(worker.pid) == lines(tmp_path / "waiting")[0]).kill()
        finally:
            (tmp_path / "behave").touch()
        assert sweep.result() == serial
    # The header, the rechecks needed, the probes, a control for each sure row, the recheck, and the finishing mark.
    assert len(lines(tmp_path / "out/journal.jsonl")) == 2 + 60 + 3 + 2
    assert_none_left(tmp_path)

    bisected = certify(door(), lambda request: "wait", scheduler=address, search="bisect", **TERMS)
    assert bisected == certify(door(), lambda request: "wait", search="bisect", **TERMS)
    for flags in ({"samples": 40, "delta": "0.3"}, {"probes": family("tail"), "max_queries": 9}):
        terms = TERMS | {"trials": 3} | flags
        assert certify(door(), door(), scheduler=address, **terms) == certify(door(), door(), **terms)
    batched = Batched(lambda requests: ["wait"] * len(requests), 8)
    assert recover(door(), batched, scheduler=address, **TERMS) == recover(door(), batched, **TERMS)
    (tmp_path / "behave").unlink()
    with pytest.raises(AgentError, match="out of tokens"):
        certify(door(), puppet("die"), scheduler=address, out="broken", **TERMS)
    assert 2 < len(lines(tmp_path / "broken/journal.jsonl")) < 2 + 60

    (tmp_path / "waiting").unlink()
    with ThreadPoolExecutor(1) as pool:
        flags = ("--agent", puppet("gated"), "--scheduler", address, "--trials", 4, "--delta", 0)
        sweep = pool.submit(run_ltlcert, "certify", DOOR, *flags)
        wait_until(lambda: lines(tmp_path / "waiting") or sweep.done())
        scheduler.kill()
        assert sweep.result().returncode == 2


def test_an_agent_that_cannot_answer_a_probe_says_so_on_a_cluster_too(cluster):
    class Limited(FunctionAgent):
        """Like the saved policy of a family, it knows only some probes."""

        def can_answer(self, probe):
            return probe.r == 0

    with ClusterAgent(Limited(print), cluster[0], 60) as agent:
        assert [agent.can_answer(Probe("exact", *ENTER, "wait", 2, r)) for r in (0, 1)] == [True, False]


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "junk://127.0.0.1:{}", "127.0.0.1:{}x"])
def test_a_scheduler_that_is_not_there(run_ltlcert, form):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        flags = ("--scheduler", form.format(reserved.getsockname()[1]), "--timeout", 0.2, "--trials", 1, "--delta", 0)
        done = run_ltlcert("certify", DOOR, "--agent", f"planner:{DOOR}", *flags)
    assert (done.returncode, "cannot reach a Dask scheduler" in done.stderr) == (2, True)
