"""Models as graphs, and networkx as a second opinion on components."""

import dataclasses
import itertools
from fractions import Fraction

import networkx
import numpy as np
import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.scc import sccs
from ltlcert.model.names import Names
from tests import strategies

SEVEN = tuple(f"s{index}" for index in range(7))
some_states = st.lists(st.sampled_from(strategies.STATES), unique=True)


@given(strategies.tables(most_successors=3), some_states.filter(bool), some_states, st.booleans(), st.data())
def test_a_round_trip_is_exact(table, starts, marked, has_chances, data):
    table = {state: dict(data.draw(st.permutations(list(rows.items())))) for state, rows in table.items()}
    model = ltlcert.model_from_table(
        table,
        initial=dict.fromkeys(starts, Fraction(1, len(starts))) if has_chances else starts,
        labels={"none": [], "some": marked},
        variables={"pos": {s: data.draw(st.integers(-9, 9)) for s in table}, "on": {s: s in marked for s in table}},
        rewards={"idle": {}, "fuel": {s: {"a": Fraction(data.draw(st.integers(-9, 9)), 7)} for s in marked}},
        layout={state: (data.draw(st.integers(0, 5)), 0.5) for state in marked},
    )
    actions = Names(["unused", *model.actions])
    constants = {"N": 3, "p": fmpq(1, 3), "on": True}
    model = dataclasses.replace(model, actions=actions, row_action=model.row_action + 1, constants=constants)
    back = ltlcert.model_from_networkx(model.to_networkx())
    assert back.to_json() == model.to_json() and dict(back.constants) == constants
    for part in ("states", "actions", "row_action", "target", "initial_states", "labels", "variables", "rewards"):
        assert list(getattr(back, part)) == list(getattr(model, part))


@settings(max_examples=200)
@given(strategies.tables(SEVEN))
def test_strong_components_are_those_of_networkx(table):
    model = ltlcert.model_from_table(table)
    drawn, (component, _) = model.to_networkx(), sccs(model, search.all_rows(model))
    of = dict(zip(table, component.tolist(), strict=True))
    found = {frozenset(state for state in table if of[state] == number) for number in of.values()}
    assert found == set(map(frozenset, networkx.strongly_connected_components(drawn)))
    assert all(of[source] >= of[target] for source, target in drawn.edges())


@settings(max_examples=100)
@given(strategies.tables(SEVEN), st.sets(st.integers(0, 13), max_size=4))
def test_maximal_end_components_are_those_of_the_definition(table, barred):
    """A set of states is an end component if the rows that cannot leave it connect it strongly."""
    model = ltlcert.model_from_table(table)
    rows = [(state, action) for state in table for action in table[state]]
    usable = np.array([row not in barred for row in range(len(rows))])
    drawn, ends = model.to_networkx(), {}
    for states in (frozenset(members) for size in range(1, 8) for members in itertools.combinations(table, size)):
        kept = {(s, a) for s, a in itertools.compress(rows, usable) if s in states and states >= table[s][a].keys()}
        inner = networkx.DiGraph((s, t) for s, t, a in drawn.edges if (s, a) in kept)
        if {s for s, _ in kept} == states and networkx.is_strongly_connected(inner):
            ends[states] = kept
    maximal = {states: kept for states, kept in ends.items() if not any(states < other for other in ends)}
    component, inside = mecs(model, usable)
    classes = {frozenset(itertools.compress(table, component == number)) for number in component}
    assert classes == {*maximal, *(frozenset([s]) for s in table if not any(s in members for members in maximal))}
    assert set(itertools.compress(rows, inside)) == set().union(*maximal.values())


def test_a_weighted_digraph_is_a_markov_chain():
    chain = networkx.DiGraph()
    chain.add_weighted_edges_from([((0, 0), (0, 0), 0.5), ((0, 0), (0, 1), 0.1), ((0, 0), (1, 1), 0.4)])
    chain.add_node((0, 1), won=True, colour="green")
    networkx.set_node_attributes(chain, {node: sum(node) for node in chain}, "depth")
    with pytest.warns(ltlcert.LtlcertWarning, match="absorbing"):
        model = ltlcert.model_from_networkx(chain)
    assert ltlcert.maximum(model, "Eventually [won]").value == Fraction(1, 5)
    assert ltlcert.maximum(model, "Eventually [depth = 2]").value == Fraction(4, 5)
    assert ltlcert.maximum(ltlcert.model_from_networkx(chain, initial=(0, 1)), "[won]").value == 1


@pytest.mark.parametrize("way", ["attribute", "key", "number"])
def test_a_multidigraph_has_actions(way):
    door, names = networkx.MultiDiGraph(), (0, 1) if way == "number" else ("push", "wait")
    door.add_node("room")
    door.add_node("hall", initial=True)
    for source, target, action, more in (
        ("hall", "room", names[0], {"p": "2/5", "reward": 10, "weight": 7}),
        ("hall", "hall", names[0], {"p": 0.6}),
        ("hall", "hall", names[1], {}),
        ("room", "hall", names[0], {}),
    ):
        door.add_edge(source, target, **{"action" if way == "attribute" else "key": action}, **more)
    model = ltlcert.model_from_networkx(door, **{"action": "key"} if way == "number" else {})
    assert [check(model, "Next [S = room]").value for check in (ltlcert.minimum, ltlcert.maximum)] == [
        0,
        Fraction(2, 5),
    ]
    assert model.reward("reward", "hall", names[0]) == 4


@pytest.mark.parametrize(
    ("drawn", "keywords", "words"),
    [
        (networkx.path_graph(2), {}, "to_directed"),
        ({"a": ["b"]}, {}, "not dict"),
        (networkx.DiGraph(), {}, "no states"),
        (networkx.DiGraph([(0, 0), (0, 1)]), {}, 'has no "probability"'),
        (networkx.DiGraph([(0, 0)]), {"probability": "chance"}, "no edge has"),
        (networkx.DiGraph([(0, 0)]), {"initial": "0"}, "no node"),
        (networkx.DiGraph([(0, 0, {"weight": 3})]), {}, "sum to 3"),
        (networkx.DiGraph([(0, 0, {"action": "stay"}), (0, 1)]), {}, "only some"),
        (networkx.DiGraph([(0, 0, {"rewards": 3})]), {}, "must map names"),
        (networkx.MultiDiGraph([(0, 0), (0, 0)]), {}, 'action="key"'),
    ],
)
def test_mistakes_are_named(drawn, keywords, words):
    with pytest.raises(ltlcert.InputError, match=words):
        ltlcert.model_from_networkx(drawn, **keywords)
