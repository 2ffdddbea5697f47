"""The closed forms against the general engine, which is given the probes as goal text."""

from fractions import Fraction

import pytest
from hypothesis import example, given, settings

from ltlcert.agents.probe import Probe
from ltlcert.audit.certification import certify
from ltlcert.audit.probes import precondition
from ltlcert.audit.probes.subject import select
from ltlcert.base.numbers import fraction
from ltlcert.base.options import Options
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.graph.mec import mecs
from ltlcert.model.sources.table import model_from_table
from ltlcert.product.optimum import exact_optima
from tests.audit.worlds import ENTER, believing, binomial, door
from tests.strategies import varied_tables

TRAP = {"u": {"trap": 1}, "v": {"trap": 1}}
COIN = {"s": "1/2", "t": "1/2"}
RISK = {"s": "1/2", "trap": "1/2"}


@pytest.mark.parametrize(
    ("start", "at_s", "reason"),
    [
        ({"s": 1}, {"u": COIN, "v": {"s": 1}, "w": RISK}, None),
        ({"s": "1/2", "start": "1/2"}, {"u": COIN, "v": {"t": 1}}, None),
        (COIN | {"t": "1/4", "bridge": "1/4"}, {"u": COIN, "v": {"t": 1}}, None),
        ({"s": 1}, {"u": COIN}, precondition.NO_OTHER_ACTION),
        ({"s": 1}, {"u": RISK, "v": {"s": 1}}, precondition.NO_RETURN),
        ({"s": 1}, {"u": COIN, "v": RISK, "w": {"s": 1}}, precondition.NO_RETURN_AFTER_OTHER),
        (RISK, {"u": COIN, "v": {"s": 1}}, precondition.NOT_REACHED),
        ({"trap": 1}, {"u": COIN, "v": {"s": 1}}, precondition.NOT_REACHED),
    ],
)
def test_an_entry_that_cannot_be_probed_is_unknown_and_not_asked(start, at_s, reason):
    world = model_from_table(
        {"start": {"u": start}, "s": at_s, "t": {"u": RISK, "v": {"s": 1}}, "trap": TRAP, "bridge": {"u": {"s": 1}}}
    )
    entry = certify(world, believing(Fraction(1, 2)), trials=3, delta=0, transitions=[("s", "u", "s")]).transitions[0]
    assert (entry.verdict, entry.reason, entry.queries) == (("unknown", reason, 0) if reason else ("pass", None, 3))


def test_the_precondition_is_just_what_makes_each_side_a_binomial():
    trials, seen = 3, set()

    @settings(max_examples=22)
    @given(varied_tables(4, fewest=3, traps=10))
    @example({"start": {"u": RISK}, "s": {"u": COIN, "v": {"s": 1}}, "t": {"u": {"s": 1}}, "trap": TRAP})
    def compare(table):
        world = model_from_table(table)
        for subject in select(world, None):
            if subject.obstacle == precondition.NO_OTHER_ACTION:
                continue
            probes = [subject.probe(trials).at(r) for r in range(trials)]
            sides = [side for probe in probes for side in parse_goal(probe.goal_text(), world).options]
            found = list(map(fraction, exact_optima(world.starting_at(subject.state), sides, Options())))
            terms = [binomial(hits, trials, subject.anchor) for hits in range(trials + 1)]
            if subject.kind == "tail":
                expected = [value for r in range(trials) for value in (sum(terms[: r + 1]), sum(terms[r + 1 :]))]
            else:
                expected = [value for r in range(trials) for value in terms[r : r + 2]]
            seen.add(subject.obstacle)
            if subject.obstacle in (None, precondition.NOT_REACHED):
                assert found == expected
            elif subject.kind == "exact":
                assert found != expected

    compare()
    assert len(seen) == 4


def test_the_graph_is_analysed_once_for_a_model(monkeypatch):
    calls, analyse = [], mecs
    monkeypatch.setattr("ltlcert.audit.probes.precondition.mecs", lambda *given: calls.append(1) or analyse(*given))
    world = door()
    for transitions in (None, [ENTER]):
        certify(world, believing(Fraction(1, 2)), trials=2, delta=0, transitions=transitions)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["a b", 'say "hi"', "S", "not", "of", "007", "é", "x,y]", "back\\slash", "#1"])
def test_any_name_survives_in_a_probes_text(name):
    world = model_from_table({name: {name: {name: "1/4", "t": "3/4"}, "w": {name: 1}}, "t": {"w": {name: 1}}})
    goal = parse_goal(Probe("exact", name, name, name, "w", 2, 0).goal_text(), world)
    assert fraction(exact_optima(world, [goal], Options())[0]) == Fraction(9, 16)
