"""A log does not show what is possible, so a guarantee that rests on one allows for what it has not seen."""

import json
import math
import random
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert.formats.logs.log import StepLog, estimate_model, log_of
from tests.audit.gamblers import gambler

TERMS = {"trials": 5, "delta": "0.1"}
CROSSINGS = "repeat 100 (<[A = 0], Next [S in {0, 1}]>)"
# One bank will do. The letters of this model cannot tell the goal from `true`.
ONE_BANK = "repeat 10 (<[A = cross], Next [S = bank]>)"
SAFE_LOG = StepLog({("bank", "cross"): {"bank": 200}, ("bank", "stay"): {"bank": 200}}, ("bank",), ("cross", "stay"))


def ferry(sinks):
    row = {"bank": 1 - F(sinks), "wet": sinks}
    return ltlcert.model_from_table(
        {"bank": {"cross": row, "stay": {"bank": 1}}, "wet": {"cross": {"bank": 1}, "stay": {"bank": 1}}}
    )


def optimist(request):
    return request["probe"]["other"]


def audited(log, out=None, **flags):
    return ltlcert.certify(log, optimist, controls=False, recheck=0, out=out, **TERMS | flags)


def test_the_ferry_from_the_command_line(call_ltlcert, goal_file, tmp_path):
    pytest.importorskip("gymnasium")
    call_ltlcert("explore", "python:tests.audit.simulators:Ferry", "--steps", 450, "--output", "log.csv", "--seed", 1)
    assert "end" not in (tmp_path / "log.csv").read_text()
    call_ltlcert("certify", "log.csv", "--agent", "planner:log.csv", "--trials", 5, "--delta", 0.1, "--out", "audit")
    file = goal_file(f"check assured {CROSSINGS} >= 0.9 trials 5 delta 0.1", "audit/model.json")
    for source in (("--certificate", "audit"), ("--agent", "planner:log.csv")):
        done = call_ltlcert("check", file, "--json", *source)
        (result,) = json.loads(done.stdout)["checks"][0]["results"]
        assert (done.returncode, result["certified"], result["confidence"]) == (1, 2, 0.95)
        assert 0 < F(result["value"]) <= F(199, 200) ** 100
    assert "that the log has not shown" in call_ltlcert("check", file, "--certificate", "audit").stdout
    plain = goal_file(f"check max {CROSSINGS}", "audit/model.json")
    assert "frequencies of a log" in call_ltlcert("check", plain).stderr


@pytest.mark.parametrize("is_marked", [True, False])
@pytest.mark.parametrize("goal", [ONE_BANK, "repeat 10 (Next [S = bank])"])
def test_each_step_loses_the_most_that_an_unseen_successor_may_have(tmp_path, is_marked, goal):
    """A release wrote its model.json without the counts, and the certificate then shows that it is the log's."""
    audited(SAFE_LOG, tmp_path)
    document = json.loads((tmp_path / "model.json").read_text())
    if not is_marked:
        del document["logged_visits"]
        (tmp_path / "model.json").write_text(json.dumps(document))
        (tmp_path / "certificate.about.json").unlink()
    result = ltlcert.assured(ltlcert.load_model(tmp_path / "model.json"), [tmp_path], goal, **TERMS)
    unseen = (2 + math.log(2 * 2 * 3 / 0.05)) / ((1 - math.exp(-2)) * 200)
    assert (1 - unseen - 1e-6) ** 10 <= result.value <= (1 - unseen) ** 10


def test_waiting_in_a_row_of_a_log_loses_too():
    """The worst row has the least chance of getting out, and loses its unseen share at every try."""
    rows = {("hall", "push"): {"room": 4000, "hall": 6000}, ("hall", "wait"): {"hall": 9}}
    model = estimate_model(StepLog(rows | {("room", x): {"hall": 9} for x in ("push", "wait")}, ("hall", "room"), ()))
    result = ltlcert.assured(model, model, "Eventually [S = room]", trials=3, delta="0.1")
    (least,) = (entry.interval[0] for entry in result.entries if entry.transition == ("hall", "push", "room"))
    unseen = (4 + math.log(2 * 4 * 5 / 0.05)) / ((1 - math.exp(-2)) * 10_000)
    assert float(result.value) == pytest.approx(least / (least + unseen), abs=1e-5)


@pytest.mark.parametrize(("sinks", "steps"), [(F(1, 200), 450), (F(1, 50), 200)])
def test_a_guarantee_from_a_log_is_too_high_no_more_often_than_the_confidence_allows(sinks, steps):
    def logged(seed):
        rng, state = random.Random(seed), "bank"
        for _ in range(steps):
            action = rng.choice(["cross", "stay"])
            following = "wet" if (state, action) == ("bank", "cross") and rng.random() < sinks else "bank"
            yield state, action, following
            state = following

    logs = [log_of(logged(seed)) for seed in range(200)]
    terms = TERMS | {"trials": 2}
    found = [ltlcert.assured(estimate_model(log), audited(log, trials=2), ONE_BANK, **terms).value for log in logs]
    assert sum(value > (1 - sinks) ** 10 for value in found) <= 10
    assert sum(value > 0 for value in found) >= 190


def test_a_true_model_keeps_its_sure_rows_unless_the_log_refutes_them(tmp_path):
    safe = ferry(0)
    audited(safe, tmp_path, anchor=SAFE_LOG)
    assert ltlcert.assured(safe, [tmp_path], ONE_BANK, **TERMS).value == 1
    sinking = StepLog(SAFE_LOG.counts | {("bank", "cross"): {"bank": 1990, "wet": 10}}, ("bank", "wet"), ())
    assert 0 < ltlcert.assured(safe, audited(safe, anchor=sinking), ONE_BANK, **TERMS).value <= F(199, 200) ** 10


def test_the_model_of_a_log_is_audited_as_the_log_is(tmp_path, goal_file):
    """Three hits in five visits say little of p, however well an agent knows that frequency."""
    rows = {("hall", "push"): {"room": 3, "hall": 2}, **{("room", x): {"hall": 5} for x in ("push", "wait")}}
    log = StepLog(rows | {("hall", "wait"): {"hall": 5}}, ("hall", "room"), ("push", "wait"))
    agent = gambler(estimate_model(log))
    first = ltlcert.certify(log, agent, out=tmp_path, **TERMS)
    assert ltlcert.certify(tmp_path / "model.json", agent, **TERMS) == first and first.counts["pass"] == 0
    file = goal_file(
        "goal hit = <Eventually [S = hall, A = push], Next [S = room]>\n"
        "goal miss = <Eventually [S = hall, A = push], Next [S != room]>\n"
        "family bets(k in 1..2) = <[A = push], repeat k (miss)> | <[A = wait], hit>\n"
        "check certified (hall, push, room) trials 5 delta 0.1\n"
        "check certified (hall, push, room) using bets delta 0.1",
        "model.json",
    )
    outcome = ltlcert.check(file, agent=log, out=tmp_path / "checks")
    assert [check.results[0].reason for check in outcome.checks] == ["the log is too short to decide"] * 2


@pytest.mark.parametrize("visits", [{"a": {"go": 3}}, {"a": {}}, {"a": {"go": -2}}, {"a": {"go": "2"}}, [2]])
def test_counts_that_do_not_give_the_probabilities_are_refused(tmp_path, visits):
    table = {"a": {"go": {"a": "1/2", "b": "1/2"}}, "b": {"go": {"b": 1}}}
    (tmp_path / "m.json").write_text(json.dumps({"transitions": table, "logged_visits": visits}))
    with pytest.raises(ltlcert.InputError, match=r"no count of steps that gives the probabilities of \(a, go\)"):
        ltlcert.load_model(tmp_path / "m.json")


def crossings(arrived, sunk):
    rows = {("bank", "cross"): {"bank": arrived, "wet": sunk}}
    return StepLog(SAFE_LOG.counts | rows, ("bank", "wet"), ())


def test_a_log_that_refutes_the_model_counts_wherever_it_stands_in_a_pool():
    safe = ferry(0)
    pool = [audited(safe, anchor=log) for log in (SAFE_LOG, crossings(1990, 10))]
    values = {ltlcert.assured(safe, ordered, ONE_BANK, **TERMS).value for ordered in (pool, pool[::-1])}
    assert len(values) == 1 and max(values) <= F(199, 200) ** 10
    with pytest.raises(ltlcert.InputError, match="200 in 200 and 1,000 in 2,000"):
        ltlcert.assured(safe, [pool[0], audited(safe, anchor=crossings(1000, 1000))], ONE_BANK, **TERMS)


@pytest.mark.parametrize("named", [("bank", "cross", "far"), ("bank", "stay", "bank")])
def test_a_log_refutes_a_row_that_was_audited_in_part_or_not_at_all(tmp_path, named):
    ends = {state: {"stay": {state: 1}, "back": {"bank": 1}} for state in ("far", "wet")}
    rows = {"cross": {"far": "1/2", "bank": "1/2"}, "stay": {"bank": 1}}
    model, goal = ltlcert.model_from_table({"bank": rows} | ends), "<[A = cross], Next [S != wet]>"
    counts = {("bank", "cross"): {"far": 3000, "bank": 3000, "wet": 200}, ("bank", "stay"): {"bank": 500}}
    certificate = ltlcert.certify(
        model, model, anchor=StepLog(counts, (), ()), transitions=[named], out=tmp_path, **TERMS
    )
    for source in (certificate, tmp_path):
        assert ltlcert.assured(model, [source], goal, **TERMS).value <= F(6000, 6200)


@pytest.mark.parametrize("reset", [False, True])
def test_a_guarantee_holds_from_every_start_that_the_log_shows(tmp_path, reset):
    """The first episode happens to begin next to the end."""
    near, far = [("near", "go", "end")], [("far", "go", "near"), ("near", "go", "end")]
    steps = [*near, ("end", "go", "far"), *far, ("end", "go", "near")] * 500
    log = log_of([(state, action, successor) for action in ("go", "run") for state, _, successor in steps])
    ltlcert.certify(log, log, reset=reset, out=tmp_path, **TERMS)
    model = ltlcert.load_model(tmp_path / "model.json")
    result = ltlcert.assured(model, [tmp_path], "Next [S = end]", **TERMS)
    assert result.value > 0.8 and (result.range[0], result.mean) == (0, None)
    assert ltlcert.verify_certificate(tmp_path, model=model).verdict == "pass"
