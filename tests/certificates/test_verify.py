import ast
import contextlib
import json
import math
import shutil
import subprocess
import sys
from fractions import Fraction as F

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ltlcert import verify as checker
from ltlcert.audit.certificate.verification import verify_certificate
from ltlcert.audit.certification import certify
from ltlcert.base.errors import InputError
from ltlcert.formats.logs.log import StepLog
from ltlcert.model.sources.table import model_from_table
from tests.audit.worlds import DOOR, ENTER, believing, door, door_log, scripted
from tests.certificates.forging import changed, fields, forgeries, value_at, verdict
from tests.strategies import among, one_in, varied_tables

WORLD = model_from_table(
    {
        "hall": {"push": {"room": "2/5", "hall": "3/5"}, "wait": {"hall": 1}, "jump": {"pit": "1/2", "hall": "1/2"}},
        "room": {"push": {"hall": "1/3", "room": "2/3"}, "wait": {"room": 1}},
        "pit": {"wait": {"pit": 1}},
    }
)
SEEN = {
    ("room", "push"): {"hall": 10, "room": 20},
    ("hall", "jump"): {"pit": 1, "hall": 2},
    ("pit", "wait"): {"pit": 4},
}
LOG = StepLog(door_log(300, 1000).counts | SEEN, ("hall", "room", "pit"), ("push", "wait", "jump"))


def varied(request):
    """Right, wrong, undecided or a third action, by the transition."""
    probe = request["probe"]
    match probe["state"], probe["action"], probe["next"]:
        case "hall", "push", "hall":
            return "jump"
        case "room", "push", "hall":
            best = believing(F(1, 3))(request)
            return {action: F(99, 100) if action == best else F(1, 100) for action in request["actions"]}
        case "hall", "wait", _:
            return "push"
    return believing(F(7, 20))(request)


def sample(**flags):
    return certify(WORLD, varied, trials=5, delta="1/10", **flags).to_json()


SAMPLES = {"full": sample(), "bisect": sample(search="bisect"), "anchored": sample(anchor=LOG)}


def test_the_samples_hold_every_kind_of_entry():
    entries = [entry for document in SAMPLES.values() for entry in document["transitions"]]
    assert len({(entry["verdict"], entry["reason"]) for entry in entries}) == 7
    assert {letter for entry in entries for letter in entry["answers"]} == set("abx~-")
    assert any(entry.get("visits_needed") for entry in entries)


@pytest.mark.parametrize("name", SAMPLES)
def test_every_forged_field_is_refused(name, tmp_path):
    honest, file = SAMPLES[name], tmp_path / "certificate.json"
    evidence = {"model": WORLD, "agent": varied, "anchor": LOG if name == "anchored" else None}
    assert verdict(honest, file, **evidence) == "pass"
    # A confidence that rounds to the same anchors is as true as this one, so it is forged by more.
    assert verdict(honest | {"confidence": "0.951"}, file, **evidence) == "fail"
    for path in set(fields(honest)) - {("confidence",)}:
        for forged in forgeries(value_at(honest, path)):
            assert verdict(changed(honest, path, lambda _, new=forged: new), file, **evidence) != "pass", (path, forged)


@pytest.mark.parametrize("key", ["verdict", "estimate", "interval", "bound", "delta_star", "queries"])
def test_a_conclusion_is_checked_without_any_evidence(key):
    for document in SAMPLES.values():
        for index, entry in enumerate(document["transitions"]):
            for forged in forgeries(entry[key]):
                with pytest.raises(checker.Refused):
                    checker.verify(changed(document, ("transitions", index, key), lambda _, new=forged: new))


def test_a_consistent_lie_needs_the_evidence_and_is_listed_as_trusted():
    other_world = certify(door("1/2"), door("1/2"), trials=4, delta=0)
    assert "trusted: the anchors are the model's probabilities" in "\n".join(verify_certificate(other_world).account)
    assert "the anchor is not the model's 2/5" in verify_certificate(other_world, model=door()).reason
    assert "asked again" in verify_certificate(other_world, agent=door("0.9")).reason
    assert "checked: the answers are the agent's" in verify_certificate(other_world, agent=door("1/2")).account
    trapped = model_from_table(
        door("1/2").to_json()["transitions"] | {"room": {"push": {"room": 1}, "wait": {"room": 1}}}
    )
    assert "cannot be reached again" in verify_certificate(other_world, model=trapped).reason
    logged = certify(door_log(50, 100), door(), trials=4, delta=0)
    assert verify_certificate(logged, model=door_log(50, 100)).verdict == "pass"
    assert "other counts" in verify_certificate(logged, anchor=door_log(51, 100)).reason
    with pytest.raises(InputError, match="--model"):
        verify_certificate(logged, agent=door_log(50, 100))


@st.composite
def scripts(draw):
    """Mostly those of an agent with one belief."""
    trials = draw(st.integers(1, 7))
    switch, slips = draw(st.integers(0, trials)), ("a", "b", (F(1, 9), F(8, 9)), (F(4, 5), F(1, 5)))
    return [draw(among(*["ab"[r < switch]] * 6, *slips)) for r in range(trials)]


@pytest.mark.filterwarnings("ignore:the log has")
@settings(max_examples=70)
@given(
    varied_tables(7, fewest=3, traps=0),
    scripts(),
    st.integers(0, 4),
    st.fixed_dictionaries({"search": among("full", "bisect"), "zeros": st.booleans(), "restart": one_in(5)}),
    st.data(),
)
def test_the_checker_agrees_with_the_producer(table, script, tenths, flags, data):
    world, log = model_from_table(table), None
    if data.draw(one_in(3), label="is logged"):
        rows = [(s, a) for s in table for a in table[s] if not data.draw(one_in(10), label=f"lacks {s} {a}")]
        counts = {(s, a): {t: data.draw(among(1, 7, 300), label=f"{s} {a} {t}") for t in table[s][a]} for s, a in rows}
        log = StepLog(counts, tuple(world.states), tuple(world.actions))
    certificate = certify(world, scripted(script), trials=len(script), delta=F(tenths, 10), anchor=log, **flags)
    assert verify_certificate(certificate, model=world, anchor=log, agent=scripted(script)).reason is None


def test_a_certificate_in_format_1_with_only_the_required_keys_can_be_checked():
    entry = {"state": "hall", "action": "push", "next": "room", "verdict": "pass", "anchor": "2/5", "answers": "baaa"}
    entry |= {"estimate": "3/10", "interval": ["1/5", "2/5"], "bound": "1/10", "delta_star": "0", "queries": 4}
    document = {"format": 1, "trials": 4, "delta": "0", "transitions": [entry]}
    assert "1 of the model's 5" in checker.verify(document, checker.read(DOOR, str))[-1]


def test_fractions_of_any_length():
    p = F(2 * 10**5000 + 1, 5 * 10**5000)
    certificate = certify(door(p), door(), trials=4, delta="0.1", transitions=[ENTER])
    assert verify_certificate(certificate, model=door(p)).verdict == "pass"
    assert verify_certificate(certificate, model=door()).verdict == "fail"


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["0", "1", "9e999", "7/2"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("01a", max_size=2), inner, max_size=3),
    max_leaves=4,
)


def is_same_value(one, other):
    """Such as "1" and "01"."""
    with contextlib.suppress(checker.Refused, TypeError):
        return checker.number(one) == checker.number(other)
    return json.dumps(one) == json.dumps(other)


@given(st.sampled_from([(name, path) for name in SAMPLES for path in fields(SAMPLES[name])]), JSON)
@example(("full", ("transitions", 0, "estimate")), [])
def test_damage_gives_a_refusal_and_never_a_crash(tmp_path_factory, spot, junk):
    name, path = spot
    damaged, file = changed(SAMPLES[name], path, lambda _: junk), tmp_path_factory.getbasetemp() / "damaged.json"
    found = verdict(damaged, file, model=WORLD, agent=varied, anchor=LOG if name == "anchored" else None)
    # To say that the answers varied only claims less.
    is_true = is_same_value(junk, value_at(SAMPLES[name], path)) or (path == ("repeatable",) and junk is False)
    assert (found == "pass") == is_true


def test_every_certificate_has_the_same_keys():
    keys = ["format", "trials", "delta", "probes", "checked", "search", "confidence", "restart", "reset", "controls"]
    keys += ["initial_states", "repeatable", "family", "samples", "candidates", "unfinished", "unusable", "summary"]
    for document in (*SAMPLES.values(), sample(probes="tail", restart=True, controls=False, max_queries=9)):
        assert (list(document), document["format"]) == ([*keys, "valuations", "worths", "transitions"], 2)


def test_it_runs_alone_on_the_standard_library(tmp_path):
    tree = ast.parse(shutil.copy(checker.__file__, tmp_path / "verify.py").read_text())
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names

    def run(text, *flags):
        (tmp_path / "c.json").write_text(text)
        command = [sys.executable, "-I", "-S", "verify.py", "c.json", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    honest = json.dumps(certify(DOOR, door(), trials=4, delta=0).to_json())
    assert run(honest, "--model", DOOR)[0] == 0
    assert run(honest.replace('"3/10"', '"2/5"')) == (
        1,
        'Refused: entry 1 (hall, push, room): "estimate" is "2/5", but the answers give 3/10\n',
    )
    assert run(honest.replace('"bound"', '"bound": "0", "bound"'))[0] == 2
    assert run(honest[:-9])[0] == 2
    assert run(honest, "--model", "c.json")[0] == 2
    code, said = run('{"format": 1, "checks": []}')
    assert (code, "cannot check" in said) == (2, True)


def test_an_anchor_of_many_visits_is_decided_at_its_very_edge():
    """Each alpha is a hair's breadth from the exact likelihood, where floats cannot tell."""
    p, hits, visits = F(2, 5), 1_900, 5_000
    edge = (visits + 1) * math.comb(visits, hits) * p**hits * (1 - p) ** (visits - hits)
    hair = F(1, 10**15)
    assert checker.is_plausible(p, hits, visits, edge * (1 - hair))
    assert not checker.is_plausible(p, hits, visits, edge * (1 + hair))


def test_a_log_of_a_million_visits_verifies_and_its_clash_with_the_model_is_noted():
    log = StepLog({ENTER[:2]: {"room": 400_177, "hall": 599_823}}, ("hall", "room"), ("push",))
    certificate = certify(door(), door(), trials=10, delta="0.1", transitions=[ENTER], anchor=log)
    account = verify_certificate(certificate, model=door("1/2")).account
    assert any("1 of the anchors from the log exclude" in line for line in account)


def test_a_planner_with_more_actions_than_the_world_needs_the_model():
    wider = door().to_json()["transitions"]
    wider["hall"]["kick"] = {"room": 1}
    certificate = certify(door(), model_from_table(wider), trials=4, delta=0, transitions=[ENTER])
    with pytest.raises(InputError, match="--model"):
        verify_certificate(certificate, agent=model_from_table(wider))
