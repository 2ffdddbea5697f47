from fractions import Fraction as F

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert import InputError, certify, model_from_table, verify_certificate
from ltlcert import verify as checker
from ltlcert.base.numbers import exact
from tests.audit.gamblers import FAMILIES, family, gambler
from tests.audit.worlds import ENTER, door
from tests.certificates.forging import changed
from tests.strategies import varied_tables

TERMS = {"trials": 4, "delta": "0.1"}


def ring(names=("next", "state", "other")):
    """Communicating, with every action everywhere, and with the constants' names for its own."""
    return model_from_table(
        {
            name: {
                "action": {name: F(1 + index, 7), names[index - 1]: F(6 - index, 7)},
                "trials": dict.fromkeys(names, F(1, 3)),
                "rest": {name: 1},
            }
            for index, name in enumerate(names)
        }
    )


def findings(certificate):
    return [(entry.verdict, entry.answers, entry.interval, entry.delta_star) for entry in certificate.transitions]


@pytest.mark.parametrize("kind", ["exact", "tail"])
@settings(max_examples=7)
@given(varied_tables(4, fewest=3, traps=0), st.just(True))
@example(ring().to_json()["transitions"], False)
def test_the_built_in_probes_written_by_hand_find_the_same(kind, table, restarts):
    world = model_from_table(table).restarting() if restarts else model_from_table(table)
    by_hand, built_in = (certify(world, world, probes=probes, **TERMS) for probes in (family(kind), kind))
    assert findings(by_hand) == findings(built_in)


@pytest.mark.parametrize("name", ["tail", "loose", "middle", "three"])
def test_a_shared_proof_and_a_planners_use_of_it_change_nothing(name, monkeypatch):
    world, belief = ring(), ring().with_rows({0: {0: exact("0.6"), 2: exact("0.4")}})
    quick = certify(world, belief, probes=family(name), **TERMS)
    monkeypatch.setattr("ltlcert.audit.probes.prover.is_symmetric", lambda _: False)
    monkeypatch.setattr("ltlcert.agents.planner.agent.Planner._proved_best", lambda *_: None)
    assert certify(world, belief, probes=family(name), **TERMS) == quick
    assert quick.counts["pass"] > quick.counts["fail"] > 0


def test_a_family_that_names_a_state_is_proved_at_each_transition(tmp_path):
    """A miss is written as staying in one state, which is right only for the rows that have that for their miss."""
    (file := tmp_path / "f.goals").write_text(
        "goal try = Eventually [S = state, A = action]\n"
        "family f(k in 1..2) = <[A = action], repeat k (<try, Next [S = x]>)> | <[A = other], try, Next [S = next]>"
    )
    world = ring(("x", "y", "z"))
    with pytest.warns(ltlcert.LtlcertWarning, match="the family cannot certify"):
        certificate = certify(world, world, probes=f"{file}:f", **TERMS)
    proved = {entry.transition for entry in certificate.transitions if entry.family}
    assert {transition for transition in proved if transition.next != "x"} == {
        ("x", "action", "z"),
        ("y", "action", "y"),
    }
    assert verify_certificate(certificate, model=world, probes=f"{file}:f", agent=world).verdict == "pass"


def test_a_request_says_which_member_it_is():
    agent = gambler(door())
    certify(door(), agent, probes=family("tail"), **TERMS)
    told = {"state": "hall", "action": "push", "next": "room", "other": "wait", "trials": 4}
    assert {"family": "tail", "arguments": {"r": 2}, **told} in [request.get("member") for request in agent.asked]
    assert all(("probe" in request) != ("member" in request) for request in agent.asked)


def test_swapped_answers_and_swapped_worths_are_refused():
    world = ring()
    honest = certify(world, world, probes=family("tail"), **TERMS).to_json()
    for index, entry in enumerate(honest["transitions"]):
        swapped = changed(
            honest, ("transitions", index, "answers"), lambda letters: letters.translate({97: 98, 98: 97})
        )
        with pytest.raises(checker.Refused, match=entry["action"]):
            checker.verify(swapped)
    lines = "\n".join(checker.verify(honest))
    assert "trusted: the worths are the optima of the goals" in lines
    certificate = certify(world, world, probes=family("exact"), **TERMS)
    assert "other worths" in verify_certificate(certificate, model=world, probes=family("tail")).reason


def test_a_journal_serves_only_the_same_goals(tmp_path):
    (file := tmp_path / "f.goals").write_text(FAMILIES.read_text())
    flags = TERMS | {"probes": f"{file}:loose", "transitions": [ENTER], "out": tmp_path, "controls": False}
    world = door(third=True)
    first = certify(world, lambda request: "knock", **flags)
    assert (first.transitions[0].thirds, first.from_journal) == (dict.fromkeys(range(4), "knock"), 0)
    assert certify(world, f"replay:{tmp_path / 'journal.jsonl'}", **flags | {"out": None}) == first
    assert certify(world, lambda request: "knock", resume=True, **flags).from_journal == 4
    file.write_text(FAMILIES.read_text().replace("repeat k (miss)> | <[A !=", "repeat k + 1 (miss)> | <[A !="))
    assert certify(world, lambda request: "knock", resume=True, **flags).from_journal == 0


def test_a_constant_answer_needs_its_control():
    flags = {"probes": family("tail"), "transitions": [ENTER], **TERMS}
    (entry,) = certify(door("1/50"), lambda request: "push", **flags).transitions
    assert (entry.verdict, entry.controls[0].against) == ("unknown", "a")
    assert certify(door("1/50"), door("1/50"), **flags).share == 1


@pytest.mark.parametrize(("name", "words"), [("leaky", "not proved specific"), ("blunt", "do not pin p down")])
def test_a_flawed_family_asks_nothing(name, words):
    agent = gambler(ring())
    (entry,) = certify(
        ring(), agent, probes=family(name), transitions=[("next", "trials", "state")], **TERMS
    ).transitions
    assert (entry.verdict, words in entry.reason, agent.asked) == ("unknown", True, [])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"probes": "tails"}, "exact, tail or FILE:FAMILY"),
        ({"probes": family("tial")}, 'did you mean "tail"'),
        ({"probes": "absent.goals:f"}, "absent.goals"),
        ({"probes": family("tail"), "search": "bisect"}, "built-in"),
    ],
)
def test_mistakes(flags, words):
    with pytest.raises(InputError, match=words):
        certify(door(), door(), **TERMS, **flags)


def test_no_proof_is_shared_where_renaming_changes_the_question(tmp_path, monkeypatch):
    """One family speaks of a label, and in the other world the states offer different actions."""
    (file := tmp_path / "f.goals").write_text(
        "goal try = Eventually [S = state, A = action]\n"
        "family f(k in 1..2) = <[A = action], repeat k (<try, Next [not lit]>)> | <[A = other], try, Next [S = next]>"
    )
    table = ring(("x", "y", "z")).to_json()["transitions"]
    labelled = model_from_table(table, labels={"lit": ["x"]})
    uneven = model_from_table(table | {"x": {action: table["x"][action] for action in ("action", "trials")}})
    cases = [(labelled, f"{file}:f"), (uneven, family("three"))]
    found = [certify(world, world, probes=probes, **TERMS).json_text for world, probes in cases]
    monkeypatch.setattr("ltlcert.audit.probes.prover.is_symmetric", lambda _: False)
    assert [certify(world, world, probes=probes, **TERMS).json_text for world, probes in cases] == found
