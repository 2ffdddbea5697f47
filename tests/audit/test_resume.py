"""Nothing shows that a black box or a simulator has changed, so their journals are used only with --resume."""

import shutil
from fractions import Fraction as F
from pathlib import Path

import pytest

import ltlcert
from ltlcert import InputError, certify
from tests.audit.gamblers import gambler
from tests.audit.worlds import DOOR, ENTER, door

TERMS = {"trials": 4, "delta": "0.1"}
TABULAR = """
import json
weights = json.load(open("weights.json"))
def act(request):
    probe = request["probe"]
    belief = weights[int(probe["state"])] if probe["next"] != probe["state"] else 1 - weights[int(probe["state"])]
    return probe["action"] if belief * (probe["trials"] + 1) <= probe["r"] + 1 else probe["other"]
"""


def breaking(after):
    inner = gambler(door())

    def agent(request):
        if len(inner.asked) == after:
            raise RuntimeError("unplugged")
        return inner(request)

    return agent


def test_a_retrained_agent_is_asked_anew(call_ltlcert, tmp_path):
    """Two rows of 100 change, which a few rechecks miss."""
    ring = {str(s): {x: {str(s): "1/2", str((s + 1) % 100): "1/2"} for x in "ab"} for s in range(100)}
    ltlcert.save_model(ltlcert.model_from_table(ring), tmp_path / "ring.json")
    (tmp_path / "agent.py").write_text(TABULAR)
    words = ("certify", "ring.json", "--agent", "python:agent.py:act", "--trials", 4, "--delta", 0.1, "--require", 0.99)
    codes = []
    for wrong in ((), (30, 31), ()):
        (tmp_path / "weights.json").write_text(str([0.9 if s in wrong else 0.5 for s in range(100)]))
        codes.append(call_ltlcert(*words, "--out", "out").returncode)
    assert codes == [0, 1, 0]
    assert (tmp_path / "out/journal.old-2.jsonl").exists()


def test_a_simulator_with_other_options_is_drawn_from_anew(tmp_path):
    simulators = pytest.importorskip("tests.audit.simulators")
    rows = {str(cell): {"0": {str(cell): "3/10", str(cell + 1): "7/10"}, "1": {"0": 1}} for cell in range(3)}
    world = ltlcert.model_from_table(rows | {"3": {"0": {"3": 1}, "1": {"3": 1}}})
    terms = TERMS | {"transitions": [("0", "0", "1")], "restart": True, "out": tmp_path}

    def verdict(p, **flags):
        return certify(world, world, simulator=simulators.Corridor(p=p), **terms | flags).transitions[0].verdict

    assert [verdict(0.7), verdict(0.2), verdict(0.2, resume=True, max_steps=0)] == ["pass", "fail", "fail"]
    with pytest.raises(InputError, match="out of memory"):
        certify(world, world, simulator=simulators.Corridor(breaks_after=9), **terms)
    with pytest.raises(InputError, match=r"journal.steps.jsonl: .*--resume.*--fresh"):
        verdict(0.7)
    assert verdict(0.7, resume=True) == "pass"


@pytest.mark.parametrize("command", ["certify", "recover", "check"])
def test_an_unfinished_journal_stops_the_run_and_nothing_is_lost(tmp_path, goal_file, command):
    file, out = goal_file("check certified (hall, push, room) trials 9 delta 0.1"), tmp_path / "out"

    def run(agent, **flags):
        if command == "check":
            return ltlcert.check(file, agent=agent, out=out, **flags).checks[0]
        return getattr(ltlcert, command)(door(), agent, out=out, **TERMS, **flags)

    with pytest.raises(ltlcert.AgentError, match="same command with --resume"):
        run(breaking(7))
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match=r"may not have finished.*--resume.*--fresh"):
        run(breaking(None))
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert run(breaking(None), resume=True).from_journal == 7
    assert run(breaking(None)).from_journal == 0


def test_a_run_that_the_limit_cut_short_is_unfinished(tmp_path):
    certify(door(), breaking(None), max_queries=40, out=tmp_path, **TERMS)
    with pytest.raises(InputError, match="--resume"):
        certify(door(), breaking(None), out=tmp_path, **TERMS)
    assert certify(door(), breaking(None), out=tmp_path, dry_run=True, **TERMS).from_journal == 0
    assert certify(door(), breaking(None), out=tmp_path, fresh=True, **TERMS).share == 1


def test_a_journal_of_a_release_waits_for_the_users_choice_and_resumes(tmp_path):
    stored = Path(__file__).with_name("format_1") / "samples"
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    terms = {"trials": 1, "delta": "0.4", "samples": 40, "probes": "tail", "transitions": [ENTER], "out": tmp_path}
    with pytest.raises(InputError, match="--resume"):
        certify(door(), gambler(door()), **terms)
    assert certify(door(), gambler(door(F(9, 10))), resume=True, **terms) == ltlcert.load_certificate(stored)


RELEASED_CHECKS = """{"format": 1, "kind": "journal of checks"}
{"of": "208d0247bc6dda0dc2516ad133d36e27", "request": "b4405c6ffc9a8c965a8431ad30413f10", "before": 0, "answer": "push"}
{"of": "208d0247bc6dda0dc2516ad133d36e27", "request": "f3a63788e424e1ea9378676b840295b7", "before": 0, "answer": "push"}
{"of": "208d0247bc6dda0dc2516ad133d36e27", "request": "0a29a701a0f280edacfb466f1ceb3dfd", "before": 0, "answer": "push"}
"""
RELEASED_STEPS = (
    '{"format": 1, "kind": "journal of steps", "simulator": "(\'gym:FrozenLake-v1\', [], True)", '
    '"log": "ef3d7163ebe935281a84ad538362c3f1"}\n'
    '{"steps": [["0", "0", "4", 3], ["4", "3", "0", 2], ["0", "0", "0", 6], ["4", "3", "4", 1]]}\n'
)
TORN = '{"of": "208d'


def test_a_released_journal_of_checks_resumes(tmp_path, goal_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pusher.py").write_bytes(b'act = lambda request: "push"\n')
    Path("journal.checks.jsonl").write_text(RELEASED_CHECKS + TORN)
    file = goal_file("check certified (hall, push, room) trials 3 delta 0.1")
    assert ltlcert.check(file, agent="python:pusher.py:act", out=".", resume=True).checks[0].from_journal == 3
    assert Path("journal.checks.jsonl").read_text() == RELEASED_CHECKS + '{"finished": true}\n'


def test_a_released_journal_of_steps_resumes(tmp_path):
    pytest.importorskip("gymnasium")
    (tmp_path / "journal.steps.jsonl").write_text(RELEASED_STEPS + TORN)
    lake, flags = "gym:FrozenLake-v1", {"transitions": [("0", "0", "0")], "restart": True, "max_steps": 0}
    (entry,) = certify(lake, f"planner:{lake}", simulator=lake, out=tmp_path, resume=True, **flags, **TERMS).transitions
    assert (entry.hits, entry.visits) == (6, 9)


def test_a_planner_needs_neither_flag(tmp_path):
    certify(door(), door(), max_queries=4, out=tmp_path, **TERMS)
    assert certify(door(), door(), out=tmp_path, **TERMS).from_journal == 4


@pytest.mark.parametrize(
    ("flags", "words"), [(("--out", "out", "--fresh"), "exclude each other"), ((), "name it with --out")]
)
def test_resume_needs_a_folder_and_excludes_fresh(call_ltlcert, flags, words):
    done = call_ltlcert("certify", DOOR, "--agent", f"planner:{DOOR}", "--trials", 2, "--delta", 0, "--resume", *flags)
    assert done.returncode == 2 and words in done.stderr
