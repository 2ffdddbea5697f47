"""An agent that answers all probes alike is told so, and no other is."""

import random

import pytest

import ltlcert
from tests.known import ROOT

DOOR = ltlcert.load_model(ROOT / "models" / "door.json")
TERMS = {"trials": 6, "delta": "0.1"}


def habit(request):
    return {"hall": "push", "room": "wait"}[request["history"][-1]]


def softmax(_):
    return {"push": 0.3, "wait": 0.7}


@pytest.mark.parametrize("agent", [habit, softmax, lambda _: "wait"])
@pytest.mark.parametrize("command", [ltlcert.certify, ltlcert.recover])
def test_a_fixed_policy_is_pointed_elsewhere(agent, command):
    with pytest.warns(ltlcert.LtlcertWarning, match="does not read the probes.*recover --values.*check agent"):
        assert command(DOOR, agent, **TERMS).ignores_probes


def test_the_terminal_and_the_report_say_so(call_ltlcert, tmp_path):
    (tmp_path / "agent.py").write_text("def act(request):\n    return 'wait'\n")
    flags = "--agent", "python:agent.py:act", "--trials", 4, "--delta", 0, "--out", "out"
    assert "all probes alike" in call_ltlcert("certify", ROOT / "models" / "door.json", *flags).stdout
    assert "all probes alike" in ltlcert.write_report(tmp_path / "out").read_text("utf-8")


def test_a_policy_that_samples_is_noticed():
    rng = random.Random(0)
    assert ltlcert.certify(DOOR, lambda _: rng.choices(("push", "wait"), (1, 3))[0], samples=60, **TERMS).ignores_probes


@pytest.mark.parametrize("belief", [0, 0.01, 0.4, 0.99, 1])
@pytest.mark.parametrize("transitions", [None, [("hall", "push", "room")], [("hall", "wait", "hall")]])
def test_an_agent_with_extreme_beliefs_reads_them(belief, transitions):
    def believer(request):
        probe = request["probe"]
        p = float(DOOR.probability(probe["state"], probe["action"], probe["next"]))
        p = p if p in (0, 1) else belief if probe["next"] == "room" else 1 - belief
        return probe["action" if p <= (probe["r"] + 1) / (probe["trials"] + 1) else "other"]

    assert not ltlcert.certify(DOOR, believer, transitions=transitions, **TERMS).ignores_probes


def test_a_planner_that_fears_an_action_reads_them():
    world = {state: {x: {"a": "1/2", "b": "1/2"} for x in ("walk", "jump")} for state in "ab"}
    fear = {state: {"walk": {"a": 1}, "jump": {"dead": 1}} for state in ("a", "b")} | {"dead": {"walk": {"dead": 1}}}
    assert not ltlcert.certify(*map(ltlcert.model_from_table, (world, fear)), **TERMS).ignores_probes
