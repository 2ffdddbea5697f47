"""Goals whose automata are huge, or look it, and whose products are small. The references are dynamic programs."""

import itertools
import json
import os
import re
import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake, tangle
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.formats.json_model import model_from_json
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.product.explore import explore
from tests import oracle
from tests.engine.test_optimum import SOUND, agree_with_oracle
from tests.known import HIT, MISS, binomial
from tests.strategies import examples

ALTERNATING = {"x": {"go": {"y": 1}}, "y": {"go": {"x": 1}}}
# Leaving at once is worth 1/4, and the risky way to the better exit is worth 9/10 of 3/4.
DETOUR = {
    "s0": {"a": {"s2": Fraction(1, 4), "pit": Fraction(3, 4)}, "b": {"s1": Fraction(9, 10), "pit": Fraction(1, 10)}},
    "s1": {"a": {"s2": Fraction(3, 4), "pit": Fraction(1, 4)}},
    "s2": {"a": {"s2": Fraction(1)}},
    "pit": {"a": {"pit": Fraction(1)}},
}


def layers(model, text):
    return len(explore(model, CountingAutomaton(model, [parse_goal(text, model)], 10**7), 10**7).shapes)


def with_memory(world, start, advance):
    """The world beside a memory of its labels, written out as a model whose label "done" ends the goal."""
    held = {
        state: {label for label, states in world["labels"].items() if state in states} for state in world["transitions"]
    }
    table, pending = {"done": {"stay": {"done": 1}}}, [(start, world["initial"])]
    while pending:
        memory, state = node = pending.pop()
        if str(node) not in table:
            after = advance(memory, held[state])
            rows = world["transitions"][state]
            table[str(node)] = {
                action: {"done": 1} if after is None else {str((after, t)): p for t, p in row.items()}
                for action, row in rows.items()
            }
            pending += [(after, t) for row in rows.values() for t in row if after is not None]
    return ltlcert.model_from_table(table, initial=str((start, world["initial"])), labels={"done": ["done"]})


@pytest.mark.parametrize(("hits", "value"), [(2000, 1), (1999, 0)])
def test_only_the_counter_values_that_the_model_reaches_are_built(hits, value):
    model, goal = ltlcert.model_from_table(ALTERNATING), f"exactly {hits} of 4000 (Next [S = x] else Next [S = y])"
    assert ltlcert.maximum(model, goal).value == ltlcert.minimum(model, goal).value == value
    assert layers(model, goal) <= 4001
    assert ltlcert.bounded(model, model, goal, delta=0).value == value


def test_five_places_in_any_order():
    world = lake(8, 1, traps=0.2, places=5)
    places = frozenset(f"p{index}" for index in range(5))
    goal = " | ".join(
        "<" + ", ".join(f"Eventually [{place}]" for place in order) + ">"
        for order in itertools.permutations(sorted(places))
    )
    reference = with_memory(world, tuple(sorted(places)), lambda left, held: tuple(sorted({*left} - held)) or None)
    expected = ltlcert.maximum(reference, "Eventually [done]").value
    assert 0 < expected < 1
    assert ltlcert.maximum(model_from_json(world), goal).value == expected
    assert layers(model_from_json(world), goal) == 2**5 - 1


def test_a_deadline_written_as_optional_steps():
    world = lake(4, 3, traps=0.3)
    table, (goal,) = world["transitions"], world["labels"]["goal"]
    # In whole numbers, over 10 to the power of the steps left.
    value = {state: int(state == goal) for state in table}
    for _ in range(600):
        value = {
            s: max(sum(int(10 * p) * value[t] for t, p in row.items()) for row in table[s].values()) for s in table
        }
    model, text = model_from_json(world), "<repeat 600 ([true] | Next [true]), [goal]>"
    expected = Fraction(value[world["initial"]], 10**600)
    assert ltlcert.maximum(model, text).value == expected
    enclosed = ltlcert.maximum(model, text, options=SOUND)
    assert enclosed.lower <= expected <= enclosed.upper
    assert layers(model, text) == 601


def test_trials_that_can_all_be_pending_at_once():
    world = lake(6, 5, traps=0.2, places=2)
    goal = "exactly 5 of 10 (<Eventually [p0], Next [true]> else <Eventually [p1], Next [true]>)"

    def advance(left, held):
        after = max(0, left[0] - ("p0" in held)), max(0, left[1] - ("p1" in held))
        return after if any(after) else None

    expected = ltlcert.maximum(with_memory(world, (5, 5), advance), "Eventually [done]").value
    assert 0 < expected < 1
    assert ltlcert.maximum(model_from_json(world), goal).value == expected
    assert layers(model_from_json(world), goal) < 100


conditions = st.one_of(st.just(("true",)), st.sampled_from(["s0", "s1", "s2"]).map(lambda state: ("S", state)))
steps = st.tuples(st.sampled_from(["Now", "Next", "Eventually", "Eventually"]), conditions)
sequences = st.lists(steps, min_size=1, max_size=3).map(lambda parts: ("seq", *parts))
optional = sequences.map(lambda body: ("or", ("Now", ("true",)), body))
overlapping = st.one_of(
    st.lists(sequences, min_size=3, max_size=7).map(lambda options: ("or", *options)),
    st.tuples(st.just("repeat"), st.integers(2, 4), optional),
    st.tuples(st.just("repeat"), st.just(2), st.tuples(st.just("repeat"), st.just(2), optional)),
    st.tuples(st.sampled_from(["exactly", "at most", "at least"]), st.integers(0, 3), st.just(3), sequences, sequences),
)
rows = st.dictionaries(st.sampled_from(["s0", "s1", "s2", "pit"]), st.integers(1, 3), min_size=1).map(
    lambda weights: {state: Fraction(weight, sum(weights.values())) for state, weight in weights.items()}
)
tables = st.lists(st.tuples(rows, rows), min_size=3, max_size=3).map(
    lambda pairs: {f"s{i}": {"a": a, "b": b} for i, (a, b) in enumerate(pairs)} | {"pit": {"a": {"pit": Fraction(1)}}}
)


@examples(80)
@given(tables, overlapping, steps)
def test_dropping_dominated_alternatives_changes_no_value(table, first, last):
    agree_with_oracle(table, ("seq", first, last))


@pytest.mark.parametrize("direction", ["max", "min"])
def test_the_sound_engine_keeps_a_policy_without_an_exact_solve(tmp_path, monkeypatch, direction):
    model = model_from_json(tangle(300, 1))
    (tmp_path / "g.goals").write_text(f"check {direction} <Next [true], Eventually [goal]>")
    with monkeypatch.context() as patched:
        patched.delattr("ltlcert.solve.problem.Problem.exact")
        outcome = ltlcert.check(tmp_path / "g.goals", model=model, options=SOUND, out=tmp_path / "out")
    (result,) = outcome.checks[0].results
    policy = f"policy:{tmp_path / 'out' / f'1-{direction}.policy.json'}"
    assert result.value is None
    assert result.lower <= ltlcert.bounded(model, policy, result.goal, delta=1).value <= result.upper


@examples(60)
@given(tables, overlapping, steps, st.booleans())
@example(DETOUR, ("Eventually", ("A", "a")), ("Next", ("S", "s2")), True)
def test_the_sound_engines_policy_reaches_its_bound(tmp_path, table, first, last, maximize):
    goal = ("seq", first, last)
    (tmp_path / "g.goals").write_text(f"check {'max' if maximize else 'min'} {oracle.text(goal)}")
    coarse = ltlcert.Options(engine="sound", precision=0.3)
    outcome = ltlcert.check(tmp_path / "g.goals", model=ltlcert.model_from_table(table), options=coarse, out=tmp_path)
    policy = json.loads((tmp_path / f"1-{outcome.checks[0].kind}.policy.json").read_text())
    (result,) = outcome.checks[0].results
    assert result.lower <= oracle.success(table, "s0", goal, *oracle.stored_policy(policy, table)) <= result.upper


def test_a_terminal_is_shown_the_enclosure_while_an_exact_solve_runs_long(goal_file):
    pty = pytest.importorskip("pty")
    script = (
        "import ltlcert.cli, ltlcert.base.progress as p, ltlcert.product.optimum as o;"
        "o.SLOW_SECONDS = o._SLOW_SECONDS_PER_LAYER = p._INTERVAL = 0; ltlcert.cli.main()"
    )
    command = [sys.executable, "-c", script, "check", goal_file(f"check max exactly 4 of 10 ({HIT} else {MISS})")]
    ours, theirs = pty.openpty()
    watched = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True)
    os.close(theirs)
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    lower, upper = map(Fraction, re.search(r"proved to lie in \[(.*), (.*)\]", shown).groups())
    assert lower <= binomial(10, 4, Fraction(2, 5)) <= upper < lower * Fraction(1_000_001, 1_000_000)
    assert "--engine sound" in shown
    unwatched = subprocess.run(command, capture_output=True, text=True)
    assert unwatched.stdout == watched.stdout and "so far" not in unwatched.stderr
