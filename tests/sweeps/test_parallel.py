"""--jobs and --scheduler give the bytes of a serial run."""

import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys

import pytest

import ltlcert
from ltlcert.checks.sweeps.plan import Task
from ltlcert.checks.sweeps.ranges import Sweep
from ltlcert.checks.sweeps.runner import Runner
from ltlcert.checks.sweeps.worker import Worker
from ltlcert.checks.work import Request
from tests.sweeps.test_tables import rows_of
from tests.sweeps.walks import IN_TIME

# One nested formula, one label that depends on K, one mistake, and one model that cannot be built.
MIXED = f'{IN_TIME}; Pmax=? [ X Pmax>0.3 [ F<=K "goal" ] ]; Rmin=? [ F x + 1 > K ]; Pmax=? [ F "gaol" ]'
WORDS = (
    "check",
    "walk.prism",
    "--property",
    MIXED,
    "--set",
    "K=1:3,N=2,p=0.5:1:1.5",
    "--out",
    "out",
    "--csv",
    "out/r.csv",
)


def everything(done, folder):
    files = {path.name: path.read_bytes() for path in (folder / "out").iterdir()}
    shutil.rmtree(folder / "out")
    # A slow machine adds lines of progress.
    told = [line for line in done.stderr.splitlines() if not line.startswith("sweeping")]
    return done.returncode, done.stdout, told, files


@pytest.fixture(autouse=True)
def no_progress(monkeypatch):
    monkeypatch.setattr("ltlcert.cli.console._line.due", 1e18)


def test_jobs_change_nothing(call_ltlcert, folder):
    serial = everything(call_ltlcert(*WORDS), folder)
    assert serial[0] == 2 and "model-1.json" in serial[3] and "9-reward.policy.csv" in serial[3]
    assert everything(call_ltlcert(*WORDS, "--jobs", 3), folder) == serial
    assert multiprocessing.active_children() == []


def test_a_result_does_not_depend_on_what_its_worker_ran_before():
    text = 'const int K; Pmax=? [ X Pmax>0.3 [ F<=K "goal" ] ]'
    sweep = Sweep({"K": "1:3", "N": 2, "p": "0.5"})
    request = Request((), "walk.prism", (), [text], sweep, ltlcert.Options(), is_whole=False, with_policy=False)
    busy, tasks = Worker(request, ()), [Task(0, 0, combination) for combination in range(3)]
    for task in tasks:
        assert pickle.loads(busy.answer(task)) == pickle.loads(Worker(request, ()).answer(task))


def test_a_result_from_a_worker_has_its_policy():
    outcome = ltlcert.check("walk.goals", constants={"N": "1:2", "p": 1, "K": 5}, jobs=2)
    assert outcome.checks[1].results[0].policy.machine.model.state_count == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork takes the patch along")
def test_a_worker_that_dies_is_named_after_the_results_before_it(monkeypatch):
    run, done = Runner.run, []
    monkeypatch.setattr(Runner, "run", lambda self, task: os._exit(9) if task.batch == 2 else run(self, task))
    with pytest.raises(ltlcert.LtlcertError, match="with N=3: a worker ended with the code 9"):
        ltlcert.check("walk.goals", constants={"N": "1:6", "p": 1}, jobs=2, on_result=done.append)
    assert [check.constants["N"] for check in done] == [1, 2]
    assert multiprocessing.active_children() == []


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork takes the patch along")
@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_the_table_even_if_the_run_has_to_be_killed(folder, jobs):
    script = """import signal, time
from ltlcert.cli import main, supervisor
supervisor.supervise()
supervisor._is_main_program = lambda: False
from ltlcert.checks.sweeps.runner import Runner
run = Runner.run
def stall(self, task):
    if task.batch >= 2:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("stalled", flush=True)
        time.sleep(60)
    return run(self, task)
Runner.run = stall
main()"""
    words = f"check walk.goals --set N=1:4,p=1 --csv r.csv --jobs {jobs}".split()
    with subprocess.Popen([sys.executable, "-c", script, *words], stdout=subprocess.PIPE, text=True) as process:
        shown = ""
        while not ("stalled" in shown and "N=2" in shown):
            shown += process.stdout.readline() or pytest.fail(shown)
        process.send_signal(signal.SIGINT)
        # The output ends only when every worker has.
        process.communicate(timeout=20)
    assert process.returncode == 130
    assert [row["N"] for row in rows_of("r.csv")] == ["1", "2"]
    assert not list(folder.glob(".*"))


def test_a_cluster_changes_nothing_and_needs_none_of_our_files(call_ltlcert, folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from ltlcert.checks.sweeps import cluster

    ltlcert.convert("walk.prism", "m.tra", {"N": 2, "p": "0.5"})
    (folder / "g.goals").write_text(f'model "{folder / "m.tra"}" const K = 1 check max Eventually [goal] within K')
    explicit = "check", "g.goals", "--set", "K=2:4", "--out", "out"
    serial = [everything(call_ltlcert(*words), folder) for words in (WORDS, explicit)]

    def hiding(*terms):
        for path in folder.glob(hidden.pop(0)):
            path.unlink()
        return workers(*terms)

    workers, hidden = cluster.ClusterWorkers, ["walk.*", "m.*"]
    monkeypatch.setattr(cluster, "ClusterWorkers", hiding)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local:
        flags = "--scheduler", local.scheduler_address
        assert [everything(call_ltlcert(*words, *flags), folder) for words in (WORDS, explicit)] == serial
