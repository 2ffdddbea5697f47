import json
import re
import sys
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert import AgentError, Batched, InputError, certify, model_from_table, verify_certificate
from ltlcert import verify as checker
from tests.audit.gamblers import gambler
from tests.audit.worlds import DOOR, ENTER, ROOT, door, door_log, scripted
from tests.strategies import varied_tables

TERMS = {"trials": 6, "delta": "0.1"}


def largest_bound(p, trials, delta, probes):
    """Over every agent that switches once."""
    flags = {
        "trials": trials,
        "delta": delta,
        "probes": probes,
        "transitions": [ENTER],
        "controls": False,
        "recheck": 0,
    }
    scripts = ("b" * switch + "a" * (trials - switch) for switch in range(trials + 1))
    return max(certify(door(p), scripted(script), **flags).transitions[0].bound or 0 for script in scripts)


@pytest.mark.parametrize("probes", ["exact", "tail"])
@pytest.mark.parametrize(("p", "accuracy", "delta"), [("2/5", "0.1", 0), ("1/2", "1/4", 0), ("1/10", "0.07", "0.2")])
def test_accuracy_takes_the_fewest_trials_that_do(probes, p, accuracy, delta):
    flags = {"accuracy": accuracy, "delta": delta, "probes": probes, "transitions": [ENTER]}
    trials = certify(door(p), door(p), **flags).trials
    enough = [largest_bound(p, count, delta, probes) <= F(accuracy) for count in range(1, trials + 1)]
    assert enough == [False] * (trials - 1) + [True]


def test_an_accuracy_out_of_reach_names_the_largest_delta():
    """E / (p(1-p) + 2E) is 0.01 / 0.26."""
    with pytest.raises(InputError, match="below 1/26") as caught:
        certify(door(), door(), accuracy="0.01", delta="0.1")
    largest = F(str(caught.value).split()[-1])
    assert certify(door(), None, accuracy="0.01", delta=largest, dry_run=True).trials <= 100_000
    with pytest.raises(InputError):
        certify(door(), None, accuracy="0.01", delta=largest + F(1, 10**6), dry_run=True)


@settings(max_examples=40)
@given(varied_tables(4, traps=0), st.sampled_from([{}, {"search": "bisect"}, {"samples": 7}]), st.integers(0, 60))
def test_a_dry_run_and_a_limit_bound_the_queries_and_reruns_finish(tmp_path_factory, table, flags, limit):
    world, out = model_from_table(table).restarting(), tmp_path_factory.mktemp("out") / "new"
    agent, flags = gambler(world, shift=F(1, 9)), TERMS | flags
    forecast = certify(world, agent, dry_run=True, out=out, **flags)
    assert (agent.asked, out.exists()) == ([], False)
    whole = certify(world, agent, **flags)
    assert len(agent.asked) <= forecast.queries
    assert len(agent.asked) == forecast.queries or flags != TERMS
    agent.asked.clear()
    part = certify(world, agent, max_queries=limit, out=out, **flags)
    assert len(agent.asked) <= limit
    assert all(
        entry.verdict in ("unknown", all_.verdict)
        for entry, all_ in zip(part.transitions, whole.transitions, strict=True)
    )
    assert certify(world, agent, dry_run=True, out=out, resume=True, **flags).queries <= forecast.queries
    assert certify(world, agent, out=out, resume=True, **flags).counts == whole.counts


@pytest.mark.parametrize(("search", "finished"), [("full", 2), ("bisect", 3)])
def test_a_limit_finishes_entries_one_by_one_even_for_a_planner(search, finished):
    certificate = certify(
        door(), door(), max_queries=13 if search == "full" else 10, search=search, controls=False, **TERMS
    )
    assert (certificate.counts["pass"], certificate.queries <= 13) == (finished, True)
    assert verify_certificate(certificate, model=door(), agent=door()).verdict == "pass"


def test_the_command_prints_a_forecast(run_ltlcert):
    flags = ("--accuracy", "0.1", "--delta", 0, "--dry-run", "--no-controls", "--recheck", 0)
    forecast = json.loads(run_ltlcert("certify", DOOR, "--agent", "cmd:no-such-program", *flags, "--json").stdout)
    assert (forecast["trials"], forecast["queries"]) == (4, 20)
    assert "either --trials or --accuracy" in run_ltlcert("certify", DOOR, *flags, "--trials", 3).stderr


def test_only_the_rows_of_the_goals_policy_are_audited(goal_file):
    river = ROOT / "examples/worlds/river.json"
    spec = f"{ROOT / 'examples/assured.goals'}:cross"
    rows = {
        entry.transition[:2]
        for entry in certify(river, f"planner:{river}", for_goal=spec, restart=True, **TERMS).transitions
    }
    assert rows == {("home", "walk"), ("bank", "ferry")}
    file = goal_file("start room\ngoal twice = <Eventually [S = hall], Eventually [S = room]>", model=None)
    rows = {entry.transition[:2] for entry in certify(door(), door(), for_goal=f"{file}:twice", **TERMS).transitions}
    assert rows == {("room", "push"), ("hall", "push")}
    with pytest.raises(InputError, match='did you mean "twice"'):
        certify(door(), door(), for_goal=f"{file}:twic", **TERMS)


def test_rows_picked_by_a_logs_counts_keep_the_risk_of_all(goal_file):
    log, file = door_log(400, 1000), goal_file("goal in = Eventually [S = room]", model=None)
    picked, whole = (certify(log, door(), **TERMS, **flags) for flags in ({"for_goal": f"{file}:in"}, {}))
    assert (picked.candidates, picked.transitions) == (5, whole.transitions[:2])
    assert verify_certificate(picked, model=log).verdict == "pass"
    for forged in (4, 2, "5", None):
        with pytest.raises(checker.Refused):
            checker.verify(picked.to_json() | {"candidates": forged})


SOMETIMES = """
import json, sys
def act(request):
    return {junk} if request["probe"]["state"] == "room" and request["probe"]["r"] == 3 else request["probe"]["other"]
if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({{"id": request["id"], "action": act(request)}}), flush=True)
"""


@pytest.mark.parametrize(
    ("kind", "junk"), [("python", "None"), ("python", "{'push': 3}"), ("cmd", "'jump'"), ("cmd", "[]")]
)
def test_an_unusable_answer_costs_only_its_entry_if_so_wished(tmp_path, kind, junk):
    (file := tmp_path / "sometimes.py").write_text(SOMETIMES.format(junk=junk))
    spec = f"python:{file}:act" if kind == "python" else f"cmd:{sys.executable} {file}"
    flags = TERMS | {"controls": False, "out": tmp_path / "out", "resume": True}
    certificate = certify(door(), spec, on_invalid="unknown", **flags)
    assert [entry.answers for entry in certificate.transitions] == ["bbbbbb"] * 3 + ["bbb?bb"] * 2
    assert certificate.counts == {"pass": 1, "fail": 2, "unknown": 2}
    assert certify(door(), spec, on_invalid="unknown", **flags).from_journal == 30
    with pytest.raises(AgentError):
        certify(door(), spec, **flags)


def test_a_batched_agent_gets_lists_of_its_size():
    sizes, inner = [], gambler(door())

    def network(requests):
        sizes.append(len(requests))
        return np.array(list(map(inner, requests)))

    assert certify(door(), Batched(network, 16), recheck=0, **TERMS) == certify(door(), inner, recheck=0, **TERMS)
    assert sizes == [16, 16, 1]
    for reply in (["push"], "push", None):
        with pytest.raises(AgentError, match="a batched agent"):
            certify(door(), Batched(lambda _, reply=reply: reply, 4), **TERMS)


def test_so_does_one_in_a_process_of_its_own(tmp_path):
    (file := tmp_path / "network.py").write_text(
        "import ltlcert\ndef forward(requests):\n    print('batch of', len(requests))\n"
        "    return [request['probe']['other'] for request in requests]\nact = ltlcert.Batched(forward, 300)"
    )
    certificate = certify(door(), f"python:{file}:act", trials=400, delta=0, recheck=0, out=tmp_path)
    sizes = list(map(int, re.findall(r"batch of (\d+)", (tmp_path / "agent.log").read_text())))
    assert (max(sizes), sum(sizes), len(sizes) < 14) == (300, 2003, True)
    assert certificate.transitions[0].answers == "b" * 400


def test_noise_in_the_last_digits_is_no_change_of_mind():
    calls = []

    def network(request):
        calls.append(request)
        return gambler(door(), slips=F(1, 100) + F(len(calls), 10**9), states_it=True)(request)

    certificate = certify(door(), network, **TERMS)
    assert certificate.repeatable
    assert verify_certificate(certificate, agent=network).verdict == "pass"


def test_absorbing_states_bring_advice():
    pit = ltlcert.model_from_table({"top": {"jump": {"pit": 1}, "wait": {"top": 1}}, "pit": {"wait": {"pit": 1}}})
    with pytest.warns(ltlcert.LtlcertWarning, match='such as "pit".*--restart, or --reset'):
        certify(pit, pit, **TERMS)
