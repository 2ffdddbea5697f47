"""What the release 78a1956 stored for models that Storm built. `make.sh` says how it was made.

Each is tried on the model as it is built now, with its variables listed otherwise, and with its states in other orders.
"""

import dataclasses
import json
import shutil
import subprocess
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import ltlcert
from ltlcert import verify as checker
from ltlcert.audit.certificate.certificate import Provenance
from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.model.model import Starts
from tests.audit.gamblers import gambler

HERE = Path(__file__).parent
AGENT = "python:agent.py:act"
TERMS = {"trials": 3, "delta": "0.1"}
DECLARED = {"synchronised": ["x", "sent", "y"], "automata": ["x", "_loc_lamp", "lamp_lit"], "starts": ["x", "lit"]}
ORDERS = {"rotated": [1, 2, 0, 5, 3, 4], "swapped": [0, 2, 1, 3, 5, 4]}
CASES = [*((name, form) for name in DECLARED for form in ("built", "declared")), *(("starts", form) for form in ORDERS)]

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")
every_case = pytest.mark.parametrize(("name", "form"), CASES)


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Work in a copy of a folder. It returns the model as the release numbered it, and as it is now."""

    def entered(name, form):
        shutil.copytree(HERE / name, tmp_path, dirs_exist_ok=True)
        shutil.copy(HERE / "agent.py", tmp_path)
        monkeypatch.chdir(tmp_path)
        old, model = ltlcert.load_model("audit/model.json"), ltlcert.load_model(next(tmp_path.glob("model.*")))
        if form != "built":
            unassigned = {"spare": np.full(6, 2), "calm": np.full(6, True)} if name == "automata" else {}
            model = dataclasses.replace(model, variables=unassigned | {x: model.variables[x] for x in DECLARED[name]})
        if form in ORDERS:
            order = [model.state_index(old.valuation(state)) for state in ORDERS[form]]
            model = model.renumbered(ints(order)).with_starts(Starts((0, 1, 2)))
        return old, model

    return entered


def asked():
    return Path("asked.log").read_text().splitlines() if Path("asked.log").exists() else []


def is_renumbered(model, old):
    return any(model.state_index(old.valuation(state)) != state for state in range(6))


def stored_results():
    return [check["results"][0] for check in json.loads(Path("checks/results.json").read_text())["checks"]]


def by_values(certificate, old):
    """The entries, under the states' numbers in `old`."""
    values = certificate.valuations
    number = {state: old.state_index({x: values[state][x] for x in old.variables}) for state in values}
    return {(number[e.state], e.action, number[e.next]): (e.verdict, e.answers) for e in certificate.transitions}


def goal_in(model, old):
    """The goal of the stored policy."""
    goal = json.loads(Path("checks/1-max.policy.json").read_text())["goals"][0]["goal"]
    one, other = (model.state_index(old.valuation(state)) for state in (1, 4))
    return f"<Eventually [S = {one}], Next [S = {other}]>" if "S =" in goal else goal


@every_case
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_policy_plays(enter, name, form, suffix):
    old, model = enter(name, form)
    path, goal = f"checks/1-max.policy.{suffix}", goal_in(model, old)
    if suffix == "csv":
        # The release wrote a table to be read, without the next memory. It could not play one either.
        with pytest.raises(InputError, match=r"policy\.json file lies beside it, play that"):
            ltlcert.load_policy(path)
        Path("max.goals").write_text(f"check max {goal_in(old, old)}")
        ltlcert.check("max.goals", model=old, out="today")
        path = "today/1-max.policy.csv"
    assert ltlcert.bounded(model, f"policy:{path}", goal, delta=0).verdict == "pass"
    policy, statuses = ltlcert.load_policy(path), set()
    for turn in range(12):
        then, now, state = policy.controller(old), policy.controller(model), old.initial
        for step in range(6):
            action = then.act(state)
            assert (now.act(model.state_index(old.valuation(state))), now.status) == (action, then.status)
            successors = old.successors(old.find_row(state, action))
            state = successors[(turn >> step % 4) % len(successors)]
        statuses.add(now.status)
    assert "met" in statuses


def test_a_policy_for_several_goals_is_asked_by_the_new_numbers(enter):
    old, model = enter("starts", "rotated")
    Path("two.goals").write_text("family to(n in 1..3) = Next [S = n]\ncheck max to")
    ltlcert.check("two.goals", model=old.starting_at(0), out="two")
    policy = ltlcert.load_policy("two/1-max.policy.json")
    start, third = (model.state_index(old.valuation(state)) for state in (0, 3))
    assert policy.act(model, f"Next [S = {third}]", [start]) == "flip"
    assert policy.act(model, "Next [S = 0]", [start]) == "step"


@every_case
def test_a_check_resumes_and_asks_nothing(enter, name, form):
    _, model = enter(name, form)
    before, options = stored_results()[1], ltlcert.Options(recheck=0, repeatable=True)
    for _ in range(2):
        done = ltlcert.check("checks.goals", model=model, agent=AGENT, out="checks", resume=True, options=options)
        assert done.checks[1].from_journal > 0
        assert (stored_results()[1]["value"], asked()) == (before["value"], [])


@pytest.mark.parametrize("name", ["synchronised", "automata"])
def test_a_check_that_was_cut_short_before_it_kept_its_model_resumes(enter, name):
    _, model = enter(name, "declared")
    Path("checks/model-1.json").unlink()
    options = ltlcert.Options(recheck=0, repeatable=True)
    ltlcert.check("checks.goals", model=model, agent=AGENT, out="checks", resume=True, options=options)
    assert asked() == []


@every_case
def test_an_audit_resumes_and_asks_only_what_its_journal_lacks(enter, name, form):
    old, model = enter(name, form)
    before, journal = ltlcert.load_certificate("audit"), Path("audit/journal.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    dropped = [line for line in lines if '"answers"' in line][-3:]
    journal.write_text("".join(line for line in lines if line not in dropped))
    with warnings.catch_warnings(record=True, action="always") as caught:
        after = ltlcert.certify(model, AGENT, **TERMS, recheck=0, out="audit", resume=True)
    assert after.transitions == before.transitions
    assert len(asked()) == len(dropped)
    assert any("keeps the journal's numbers" in str(warning.message) for warning in caught) == is_renumbered(model, old)


@pytest.mark.parametrize("renewal", ["restart", "reset"])
def test_an_audit_with_restarts_keeps_its_first_initial_state(enter, renewal):
    old, model = enter("starts", "rotated")
    first = ltlcert.certify(old, old, **TERMS, out="planned", **{renewal: True})
    assert ltlcert.verify_certificate("planned", model=model, agent=model).verdict == "pass"
    again = ltlcert.certify(model, model, **TERMS, out="planned", **{renewal: True})
    assert (again.transitions, again.from_journal > 0) == (first.transitions, True)


def test_a_recovery_resumes(enter):
    old, model = enter("starts", "rotated")
    agent = gambler(old)
    first = ltlcert.recover(old, agent, **TERMS, recheck=0, out="belief")
    agent.asked.clear()
    assert ltlcert.recover(model, agent, **TERMS, recheck=0, out="belief", resume=True).rows == first.rows
    assert agent.asked == []


@pytest.mark.parametrize("copy", ["missing", "of another run"])
def test_a_journal_without_its_copy_of_the_model_is_refused(enter, copy):
    _, model = enter("starts", "rotated")
    for path in map(Path, ("audit/model.json", "checks/model-1.json")):
        path.unlink()
        if copy == "of another run":
            ltlcert.save_model(model.renumbered(ints([0, 1, 2, 4, 3, 5])), path)
    with pytest.raises(InputError, match=r"no copy of the model.*release that began it.*--fresh"):
        ltlcert.certify(model, AGENT, **TERMS, out="audit", resume=True)
    with pytest.raises(InputError, match=r"no copy of the model.*release that began it.*--fresh"):
        ltlcert.check("checks.goals", model=model, agent=AGENT, out="checks", resume=True)
    with pytest.raises(InputError, match=r"no copy of the model.*replay its certificate"):
        ltlcert.certify(model, "replay:audit/journal.jsonl", **TERMS)
    assert (asked(), len(stored_results())) == ([], 2)


@every_case
def test_a_certificate_verifies(enter, name, form):
    old, model = enter(name, form)
    for given in ({}, {"model": model}, {"model": model, "agent": AGENT}, {"agent": model}):
        assert ltlcert.verify_certificate("audit", **given).verdict == "pass"
    ltlcert.save_model(model, "now.json")
    command = [sys.executable, "-I", "-S", checker.__file__, "audit/certificate.json", "--model", "now.json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("matched by their variables" in done.stdout) == is_renumbered(model, old)


@pytest.mark.parametrize("forgery", ["swapped", "repeated", "missing", "a variable less", "unheard of"])
@pytest.mark.parametrize("form", ["declared", "rotated"])
def test_a_certificate_with_wrong_variables_is_refused(enter, form, forgery):
    _, model = enter("starts", form)
    document = checker.read("audit/certificate.json")
    values = document["valuations"]
    document["valuations"] = {
        "swapped": values | {"2": values["3"], "3": values["2"]},
        "repeated": values | {"2": values["3"]},
        "missing": {"1": values["2"]},
        "a variable less": {state: {"x": row["x"]} for state, row in values.items()},
        "unheard of": values | {"2": values["2"] | {"x": 7}},
    }[forgery]
    Path("forged.json").write_text(json.dumps(document))
    assert ltlcert.verify_certificate("forged.json", model=model).verdict == "fail"


@every_case
@pytest.mark.parametrize("record", ["journal.jsonl", "certificate.json"])
def test_a_record_replays(enter, name, form, record):
    old, model = enter(name, form)
    before = ltlcert.load_certificate("audit")
    assert by_values(ltlcert.certify(model, f"replay:audit/{record}", **TERMS), old) == by_values(before, old)
    goal, options = goal_in(model, old), ltlcert.Options(controls=False)
    replayed, planned = (
        ltlcert.assured(model, x, goal, **TERMS, options=options) for x in (f"replay:audit/{record}", model)
    )
    assert replayed.value == planned.value


@every_case
def test_a_certificate_pools_with_a_new_one(enter, name, form):
    _, model = enter(name, form)
    new = ltlcert.certify(model, model, **TERMS, out="new")
    passes = new.counts["pass"]
    for pair in (("audit", "new"), ("new", "audit")):
        comparison = ltlcert.compare(*pair)
        assert (comparison.certified, comparison.shared, comparison.pooled) == ((passes, passes), passes, passes)


def test_certificates_of_parts_of_a_model_do_not_pool_by_number(enter):
    old, model = enter("starts", "rotated")
    first = ltlcert.certify(old, old, **TERMS, transitions=[(2, "step", 3), (2, "step", 5)])
    same = [(old.valuation(2), "step", old.valuation(3)), (old.valuation(3), "flip", old.valuation(0))]
    named = [(model.state_index(state), action, model.state_index(to)) for state, action, to in same]
    second = ltlcert.certify(model, model, **TERMS, transitions=named)
    with pytest.raises(InputError, match="made on different models"):
        ltlcert.compare(first, second)
    # The release kept no digest of the model.
    with pytest.warns(LtlcertWarning, match="matched by their variables"):
        comparison = ltlcert.compare(dataclasses.replace(first, origin=Provenance()), second)
    assert comparison.only == ((("2", "step", "5"),), (("3", "flip", "x=0, lit=true"),))


def test_a_report_compares_them(enter, monkeypatch):
    pytest.importorskip("matplotlib")
    _, model = enter("starts", "rotated")
    ltlcert.certify(model, model, **TERMS, out="new")
    from ltlcert.report.reading.audits import read_audit
    from ltlcert.report.views.comparison_view import comparison_view

    monkeypatch.setattr("ltlcert.report.views.comparison_view._maps", lambda *_: [])
    monkeypatch.setattr("ltlcert.report.views.comparison_view.pass_rate_view", lambda *_: None)
    assert comparison_view([read_audit("audit"), read_audit("new")], None, None)["differences"] == []


@every_case
def test_a_certificate_serves_a_guarantee(enter, name, form):
    old, model = enter(name, form)
    goal, stored = "<Next [true], Next [x = 1]>", ltlcert.load_certificate("audit")
    old, model = old.starting_at(0), model.starting_at(model.state_index(old.valuation(0)))
    expected = ltlcert.assured(old, stored, goal, **TERMS).value
    assert Fraction(0) < expected == ltlcert.assured(model, stored, goal, **TERMS).value
    assert ltlcert.assured(model, [stored, ltlcert.certify(model, model, **TERMS)], goal, **TERMS).value == expected


def test_an_impossible_step_from_a_state_without_variables_is_refused(enter):
    old, model = enter("starts", "rotated")
    Path("log.csv").write_text("state,action,next\n" + "2,step,3\n2,step,5\n" * 200 + "1,step,3\n")
    logged = ltlcert.certify(old, old, **TERMS, transitions=[(2, "step", 3)], anchor="log.csv", controls=False)
    ltlcert.assured(old, logged, "Next [x = 0]", **TERMS)
    with pytest.raises(InputError, match=r"lacks the variables of 1.*model\.json"):
        ltlcert.assured(model, logged, "Next [x = 0]", **TERMS)


@pytest.mark.parametrize("name", DECLARED)
def test_the_commands(enter, call_ltlcert, name):
    enter(name, "built")
    model, terms = next(Path().glob("model.*")), ("--trials", 3, "--delta", 0.1)
    Path("sure.goals").write_text(f'model "{model}"\ncheck assured <Next [true], Next [x = 1]> trials 3 delta 0.1')
    for command in (
        ("verify", "audit"),
        ("verify", "audit", "--model", model),
        ("check", "sure.goals", "--certificate", "audit"),
        ("certify", model, "--agent", f"planner:{model}", *terms, "--out", "new"),
        ("compare", "audit", "new"),
        ("certify", model, "--agent", AGENT, *terms, "--recheck", 0, "--out", "audit", "--resume"),
    ):
        done = call_ltlcert(*command)
        assert done.returncode == 0, done.stderr
    assert asked() == []
