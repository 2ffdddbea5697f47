"""An agent that gives one answer to everything knows nothing, and is not certified."""

import math
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert import certify, verify_certificate
from tests.audit.worlds import ENTER, believing, door, door_log
from tests.known import HIT, MISS, probe_family
from tests.strategies import among, varied_tables

pytestmark = pytest.mark.filterwarnings("ignore:the log has")

CONSTANTS = {
    "a": lambda request: request["probe"]["action"],
    "b": lambda request: request["probe"]["other"],
    "the first action": lambda request: request["actions"][0],
    "the last action": lambda request: request["actions"][-1],
}


@st.composite
def audited_tables(draw):
    """Every third is deterministic."""
    table = draw(varied_tables(6, fewest=3, traps=0))
    is_sure = draw(among(True, False, False))
    return {s: {a: {min(row): 1} for a, row in table[s].items()} for s in table} if is_sure else table


@pytest.mark.parametrize("search", ["full", "bisect"])
def test_no_constant_answer_is_certified_and_the_true_planner_loses_nothing(search):
    fooled = known = 0

    @settings(max_examples=50)
    @given(audited_tables(), among(5, 8, 20), st.integers(0, 4), st.booleans())
    def audit(table, trials, tenths, zeros):
        nonlocal fooled, known
        world = ltlcert.model_from_table(table)
        terms = {"trials": trials, "delta": F(tenths, 10), "zeros": zeros, "restart": True}
        for agent in CONSTANTS.values():
            certificate = certify(world, agent, search=search, **terms)
            assert certificate.counts["pass"] == 0
            assert verify_certificate(certificate, model=world, agent=agent).reason is None
            fooled += certify(world, agent, search=search, controls=False, **terms).counts["pass"]
        before, after = (certify(world, world, search=search, controls=asked, **terms) for asked in (False, True))
        assert [(e.verdict, e.interval) for e in before.transitions] == [
            (e.verdict, e.interval) for e in after.transitions
        ]
        known += after.counts["pass"]

    audit()
    assert min(fooled, known) > 500


def test_the_cliff_is_not_walked_blind(goal_file, run_ltlcert, tmp_path):
    pytest.importorskip("gymnasium")
    (tmp_path / "blind.py").write_text('def act(ask): return ask["probe"]["other"]')
    audit = (
        "certify",
        "gym:CliffWalking-v1",
        "--restart",
        "--agent",
        "python:blind.py:act",
        "--trials",
        5,
        "--delta",
        0.1,
    )
    assert "Certified 0 of" in run_ltlcert(*audit).stdout
    unguarded = run_ltlcert(*audit, "--no-controls").stdout
    assert "Certified 152 of" in unguarded and "No control probes were asked" in unguarded
    path = goal_file("restart check assured Eventually [goal] > 0 trials 5 delta 0.1", "gym:CliffWalking-v1")
    codes = [
        run_ltlcert("check", path, "--agent", "python:blind.py:act", *flag).returncode
        for flag in ([], ["--no-controls"])
    ]
    assert codes == [1, 0]


@pytest.mark.parametrize(
    ("p", "constant", "control"),
    [
        (1, "b", {"next": "hall", "anchor": "0", "r": 3}),
        ("9/10", "b", {"next": "hall", "anchor": "1/10", "r": 3}),
        ("1/10", "a", {"next": "hall", "anchor": "9/10", "r": 0}),
        (0, "a", {"next": "hall", "anchor": "1", "r": 0}),
    ],
)
def test_which_control_is_asked(p, constant, control):
    (entry,) = certify(door(p), CONSTANTS[constant], trials=4, delta=0, transitions=[ENTER]).to_json()["transitions"]
    assert entry["controls"] == [{"against": constant, **control, "trials": 4, "answer": constant}]
    assert (entry["verdict"], entry["estimate"]) == ("unknown", None) and "control" in entry["reason"]


def test_knowing_which_states_are_near_is_not_knowing_where_an_action_leads():
    ring = {n: {"left": {(n - 1) % 7: 1}, "right": {(n + 1) % 7: 1}} for n in range(7)}

    def vague(request):
        probe = request["probe"]
        return probe["other" if (int(probe["next"]) - int(probe["state"])) % 7 in (1, 6) else "action"]

    world = ltlcert.model_from_table(ring)
    assert [certify(world, vague, trials=5, delta=0, controls=asked).share for asked in (False, True)] == [1, 0]


@pytest.mark.parametrize("action", [0, -1])
def test_a_family_that_is_asked_in_another_state_is_not_passed_by_ignoring_the_goal(action):
    doors = ["left", "right"][:: -1 if action else 1]
    world = ltlcert.model_from_table({"lobby": {d: {"hall": 1} for d in doors}, **door().to_json()["transitions"]})
    family = [f"<[A = left], {MISS}> | <[A = right], {HIT}>"]
    for agent, verdict in ((lambda request: request["actions"][action], "unknown"), (world, "pass")):
        assert ltlcert.certified(world, agent, family, ENTER, delta="0.05").verdict == verdict


def test_an_entry_that_no_constant_would_pass_needs_none():
    asked = []
    terms = {"trials": 4, "delta": 0, "transitions": [ENTER], "recheck": 0}
    certificate = certify(door(), lambda request: asked.append(request) or believing(F(2, 5))(request), **terms)
    assert (certificate.share, len(asked)) == (1, 4)


def test_a_row_on_which_the_constant_is_always_right_has_no_control_and_that_is_said():
    flat = ltlcert.model_from_table({s: {a: dict.fromkeys(range(4), "1/4") for a in "uv"} for s in range(4)})
    with pytest.warns(ltlcert.LtlcertWarning, match="no control on the row can tell"):
        certificate = certify(flat, flat, trials=2, delta=0)
    assert certificate.share == 1
    assert any("have no control" in line for line in verify_certificate(certificate, model=flat).account)


def test_controls_with_anchors_from_a_log():
    terms = {"trials": 4, "delta": 0, "transitions": [ENTER], "anchor": door_log(9_500, 10_000)}
    blind, knowing = (certify(door("0.95"), agent, **terms) for agent in (CONSTANTS["b"], door("0.95")))
    assert (blind.share, knowing.share) == (0, 1)
    assert verify_certificate(blind, model=door("0.95"), anchor=terms["anchor"]).verdict == "pass"


def test_both_kinds_of_check_certified_ask_them(goal_file):
    world = door("0.9")
    path = goal_file("check certified (hall, push, room) trials 4 delta 0", world.to_json()["transitions"])
    for agent, verdict in ((lambda _: "wait", "unknown"), (world, "pass")):
        assert ltlcert.check(path, agent=agent).verdict == verdict
        assert ltlcert.certified(world, agent, probe_family(4), ENTER, delta=0).verdict == verdict
    assert ltlcert.assured(world, lambda _: "wait", HIT, trials=4, delta=0).value == 0


def test_a_pass_cannot_shed_its_control_unnoticed():
    from ltlcert import verify as checker

    document = certify(door(1), CONSTANTS["b"], trials=4, delta=0, transitions=[ENTER], controls=False).to_json()
    assert any("no control probes" in line for line in checker.verify(document))
    with pytest.raises(checker.Refused, match="needs controls"):
        checker.verify(document | {"controls": True})


@pytest.mark.parametrize("flags", [{"delta": 0}, {"delta": "0.4", "samples": 60}])
def test_a_replay_without_controls_passes_no_constant_and_says_so(tmp_path, flags):
    terms = {"trials": 4, "transitions": [ENTER], **flags}
    assert certify(door(1), CONSTANTS["b"], controls=False, out=tmp_path, **terms).share == 1
    for file in ("journal.jsonl", "certificate.json"):
        with pytest.warns(ltlcert.LtlcertWarning, match="no answer to a control probe"):
            assert certify(door(1), f"replay:{tmp_path / file}", **terms).counts["unknown"] == 1


def test_a_wider_delta_does_not_pass_an_entry_whose_control_was_never_asked(tmp_path):
    """Always b loses 1/4 at p = 3/4 and four trials."""
    terms = {"trials": 4, "transitions": [ENTER]}
    strict = certify(door("3/4"), CONSTANTS["b"], delta=0, out=tmp_path, **terms)
    replayed = certify(door("3/4"), f"replay:{tmp_path / 'certificate.json'}", delta="1/4", **terms)
    for certificate in (strict.at_delta("1/4"), replayed):
        assert certificate.transitions[0].verdict == "unknown"
        assert verify_certificate(certificate, model=door("3/4")).verdict == "pass"


def test_a_third_action_gives_no_estimate_and_no_error_on_the_map():
    pytest.importorskip("matplotlib")
    from ltlcert.report.maps.terrain import terrain_of

    certificate = certify(door(1, third=True), lambda request: request["actions"][-1], trials=4, delta=0)
    third = [entry for entry in certificate.to_json()["transitions"] if "x" in entry["answers"]]
    assert [entry["estimate"] for entry in third] == [None, None]
    assert math.isnan(terrain_of(door(1, third=True), certificate.transitions).errors[0])
