"""Automata with cycles and acceptance marks, against brute force over the end components of the explicit product."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.automata.acceptance import Acceptance, junction
from ltlcert.automata.protocol import Edges, Terminal, role_of
from ltlcert.base.arrays import ints
from ltlcert.base.numbers import fraction
from ltlcert.product.domain.arithmetic import Enclosures, Rationals
from ltlcert.product.explore import explore
from ltlcert.product.objective import Objective
from ltlcert.product.solved import SolvedProduct
from tests.strategies import examples

CONDITIONS = {
    "Büchi": lambda marks: marks & 1,
    "co-Büchi": lambda marks: not marks & 1,
    "both marks": lambda marks: marks == 3,
    "Rabin": lambda marks: marks == 2,
    "Streett": lambda marks: marks != 1,
    "just one mark": lambda marks: marks in (1, 2),
    "safety": lambda marks: True,
}


def as_formula(accepts):
    def exactly(marks):
        return junction("&", (Acceptance("Inf" if marks >> mark & 1 else "Fin", mark) for mark in (0, 1)))

    return junction("|", map(exactly, filter(accepts, range(4))))


class ByState(Edges):
    """An edge for each state of the model."""

    def __init__(self, model, roles, marks, acceptance):
        self._model, self.roles, self.marks, self.acceptance = model, roles, marks, acceptance

    def of_rows(self, rows):
        return self._model.row_state[rows]


class Listed:
    """`lines[q]` has the successor and the marks on each of the model's states."""

    def __init__(self, model, lines, accepts):
        self.roots = [next(iter(lines))]
        self._moves = {}
        for state, line in lines.items():
            successors, marks = zip(*line, strict=True)
            roles = tuple(role_of(state, to) for to in successors)
            self._moves[state] = ByState(model, roles, marks, as_formula(accepts)), successors

    def moves(self, state):
        return self._moves[state]

    def rank(self, state):
        return 0


def solved(table, lines, accepts, maximize, numbers):
    model = ltlcert.model_from_table(table)
    product = explore(model, Listed(model, lines, accepts), 10**6)
    return SolvedProduct(product, numbers, Objective(maximize)).numbers_at(product.roots[0], ints([model.initial]))[0]


def brute_force(table, lines, accepts, maximize):
    """Try every set of product states and of marks as an end component, and then iterate values from below."""
    wanted, good_end = (accepts, Terminal.WON) if maximize else (lambda marks: not accepts(marks), Terminal.LOST)
    step = {(q, s): line[index] for q, line in lines.items() for index, s in enumerate(table)}
    rows = {node: [{(step[node][0], t): p for t, p in row.items()} for row in table[node[1]].values()] for node in step}
    good = {node for node in step if step[node][0] is good_end}
    for size in range(1, len(step) + 1):
        for nodes in map(set, itertools.combinations(step, size)):
            edges = {node: {to for row in rows[node] if nodes >= row.keys() for to in row} for node in nodes}
            for middle, node in itertools.product(nodes, nodes):
                edges[node] |= edges[middle] if middle in edges[node] else set()
            if all(edges[node] == nodes for node in nodes) and wanted(
                np.bitwise_or.reduce([step[n][1] for n in nodes])
            ):
                good |= nodes
    values = dict.fromkeys(good, 1.0)
    for _ in range(1500):
        for node in step.keys() - good:
            values[node] = max(sum(float(p) * values.get(to, 0) for to, p in row.items()) for row in rows[node])
    value = values[next(iter(step))]
    return value if maximize else 1 - value


def test_every_request_is_answered():
    """G (ask -> F reply). With `safe` nothing is asked in one run of three; with `bold`, half the runs can reply."""
    table = {
        "start": {"safe": {"idle": "1/3", "mute": "2/3"}, "bold": {"ask": "1/2", "mute": "1/2"}},
        "idle": {"go": {"idle": 1}},
        "mute": {"go": {"mute": 1}},
        "ask": {"wait": {"ask": 1}, "go": {"ask": "1/2", "reply": "1/2"}},
        "reply": {"go": {"ask": 1}},
    }
    asks = {"mute", "ask"}
    lines = {
        "content": [("owing", 0) if state in asks else ("content", 1) for state in table],
        "owing": [("content", 1) if state == "reply" else ("owing", 0) for state in table],
    }
    assert fraction(solved(table, lines, CONDITIONS["Büchi"], True, Rationals())) == Fraction(1, 2)
    assert fraction(solved(table, lines, CONDITIONS["Büchi"], False, Rationals())) == 0
    del table["ask"]["wait"]
    assert fraction(solved(table, lines, CONDITIONS["Büchi"], False, Rationals())) == Fraction(1, 3)


def distributions(states):
    return st.dictionaries(st.sampled_from(states), st.integers(1, 2), min_size=1, max_size=2).map(
        lambda weights: {state: Fraction(weight, sum(weights.values())) for state, weight in weights.items()}
    )


STATES = ["s0", "s1", "s2"]
tables = st.fixed_dictionaries(
    {s: st.dictionaries(st.sampled_from("ab"), distributions(STATES), min_size=1) for s in STATES}
)
edges = st.tuples(st.sampled_from([*"pqrpqr", *Terminal]), st.integers(0, 3))
automata = st.fixed_dictionaries({state: st.lists(edges, min_size=3, max_size=3) for state in "pqr"})


@examples(100)
@given(tables, automata, st.sampled_from(list(CONDITIONS)), st.booleans())
def test_random_automata_agree_with_brute_force(table, lines, condition, maximize):
    table, lines = dict(sorted(table.items())), dict(sorted(lines.items()))
    value = fraction(solved(table, lines, CONDITIONS[condition], maximize, Rationals()))
    assert value == pytest.approx(brute_force(table, lines, CONDITIONS[condition], maximize), abs=1e-6)
    lower, upper = solved(table, lines, CONDITIONS[condition], maximize, Enclosures(1e-7))
    assert lower <= value <= upper <= lower + 1e-6
