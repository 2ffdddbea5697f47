"""The rationalizing model that changes the fewest rows."""

import json
import random
from fractions import Fraction

import pytest

import ltlcert
from ltlcert.policies.policy import load_policy
from tests import oracle, trials
from tests.random_cases import random_row

ENDS = {"won": {"a": {"won": Fraction(1)}}, "lost": {"a": {"lost": Fraction(1)}}}
WIN = ("Eventually", ("S", "won"))


def bet(chance, on="won"):
    return {on: Fraction(chance), "lost": 1 - Fraction(chance)}


def rationalized(table, agent, goal=WIN, delta=0):
    return ltlcert.rationalized(ltlcert.model_from_table(table), agent, oracle.text(goal), delta=delta)


def rows_of(result):
    return [(row.state, row.action) for row in result.fewest_rows]


def with_rows(table, rows):
    return {s: {a: rows.get((s, a), row) for a, row in own.items()} for s, own in table.items()}


@pytest.mark.parametrize("seed", range(4))
def test_a_planner_needs_no_more_rows_than_it_has_wrong_and_no_new_transition(seed):
    rng, states, delta = random.Random(seed), ["s0", "s1", "s2", "s3"], Fraction(1, 50)
    while True:
        table = {s: {a: random_row(rng, rng.sample([*states, *ENDS], 3)) for a in "ab"} for s in states} | ENDS
        picked = rng.sample([(s, a) for s in states for a in "ab"], 1 + seed % 2)
        belief = ltlcert.model_from_table(
            with_rows(table, {(s, a): random_row(rng, list(table[s][a])) for s, a in picked})
        )
        values = ltlcert.values(belief, oracle.text(WIN))
        policy = {
            s: max(own, key=lambda a: sum(p * values[t] for t, p in own[a].items()))
            for s, own in trials.table_of(belief).items()
        }
        if trials.is_rationalized(trials.table_of(belief), WIN, policy, 0) and trials.falls_short(
            table, WIN, policy, delta
        ):
            break
    result = rationalized(table, load_policy(policy), delta=delta)
    trials.confirm_fewest_rows(result, table, WIN, lambda _, state: (policy[state], None), delta)
    assert result.fewest_note is None and 1 <= len(result.fewest_rows) <= len(picked)


@pytest.mark.parametrize(("wrong", "believed"), [("bridge", "1/2"), ("ford", "19/20")])
def test_choices_away_from_the_start_tell_which_row_is_wrong(wrong, believed):
    """Either error makes the agent take the ford. Only one of them explains what it does in `east` and `west`."""
    table = {
        "s0": {"a": {"bridge": 1}, "b": {"ford": 1}},
        "bridge": {"a": bet("9/10")},
        "ford": {"a": bet("6/10")},
        "east": {"a": {"bridge": 1}, "b": {"won": "4/5", "lost": "1/5"}},
        "west": {"a": {"ford": 1}, "b": {"won": "4/5", "lost": "1/5"}},
    } | ENDS
    result = rationalized(table, ltlcert.model_from_table(with_rows(table, {(wrong, "a"): bet(believed)})))
    assert rows_of(result) == [(wrong, "a")]
    assert result.fewest_rows[0].share_without == Fraction(2, 3)


def test_the_row_that_explains_most_comes_first():
    """The agent takes two bets where it could be sure. Each bet must become nearly sure, and need not be quite so."""
    table = {
        "s0": {"a": bet("9/10", "s1"), "b": {"s1": Fraction(1)}},
        "s1": {"a": bet("1/2"), "b": {"won": Fraction(1)}},
    } | ENDS
    result = rationalized(table, load_policy(dict.fromkeys(table, "a")), delta="1/20")
    assert rows_of(result) == [("s1", "a"), ("s0", "a")]
    trials.confirm_fewest_rows(result, table, WIN, lambda *_: ("a", None), Fraction(1, 20))
    assert trials.supports(trials.table_of(result.fewest_model)) == trials.supports(table)


def test_the_true_transitions_are_kept_where_a_bet_must_become_very_nearly_sure():
    table = {"s0": {"a": bet("1/2"), "b": bet("999/1000"), "c": bet("999/1000")}} | ENDS
    result = rationalized(table, load_policy(dict.fromkeys(table, "a")))
    assert rows_of(result) == [("s0", "a")]
    assert trials.supports(trials.table_of(result.fewest_model)) == trials.supports(table)


def test_a_transition_ends_only_where_it_must():
    table = {"s0": {"a": bet("1/2"), "b": {"won": Fraction(1)}}} | ENDS
    result = rationalized(table, load_policy(dict.fromkeys(table, "a")))
    assert (result.fewest_model.probability("s0", "a", "won"), result.fewest_note) == (1, None)


def test_new_transitions_come_with_their_reason(goal_file, call_ltlcert, tmp_path):
    table = {"s0": {"a": {"lost": 1}, "b": bet("1/2")}} | ENDS
    (tmp_path / "m.json").write_text(json.dumps({"transitions": table}, default=str))
    (tmp_path / "p.json").write_text(json.dumps(dict.fromkeys(table, "a")))
    path = goal_file("check rationalized Eventually [S = won] delta 0.1", tmp_path / "m.json")
    lines = call_ltlcert("check", path, "--agent", "policy:p.json", "--out", "kept").stdout.splitlines()
    assert "changes 1 row, and adds transitions: without them the agent cannot meet the goal" in lines[2]
    assert lines[3].endswith("without this change the agent cannot meet the goal")
    kept = trials.table_of(ltlcert.load_model(tmp_path / "kept" / "1-rationalized.fewest.json"))
    assert trials.is_rationalized(kept, WIN, dict.fromkeys(table, "a"), Fraction(1, 10))


def test_a_policy_whose_memory_goes_round():
    """It plays a and b in turn, and wins 5/12 where 3/4 is possible."""
    half, goal = Fraction(1, 2), ("seq", ("Eventually", ("S", "won", "lost")), ("Now", ("S", "won")))
    rows = {
        "a": {"s0": half, "won": Fraction(1, 8), "lost": Fraction(3, 8)},
        "b": {"s0": half, "won": Fraction(3, 8), "lost": Fraction(1, 8)},
    }
    table, delta = {"s0": rows} | ENDS, Fraction(1, 10)
    policy = {
        "format": 1,
        "kind": "policy",
        "goals": [{"name": "", "goal": "", "memory": 0}],
        "memory": [{"table": 0, "next": [1]}, {"table": 1, "next": [0]}],
        "tables": [{"s0": [action, 0], "won": ["a", 0], "lost": ["a", 0]} for action in "ab"],
    }

    def step(memory, state):
        return "ab"[memory] if state == "s0" else "a", 1 - memory

    result = rationalized(table, load_policy(policy), goal, delta=delta)
    believed = trials.table_of(result.model)
    assert oracle.success(believed, "s0", goal, step, 0) >= (1 - delta) * oracle.optimum(believed, "s0", goal)
    trials.confirm_fewest_rows(result, table, goal, step, delta, 0)
    # Moving each row by 1/8 makes the actions equal.
    assert 0 < result.bound <= result.gap <= Fraction(1, 8)
    assert [row.share_without for row in result.fewest_rows] == [Fraction(5, 9)]


@pytest.mark.parametrize(("less", "more"), [("1/2", "500000001/1000000000"), ("1/1000000000", "2/1000000000")])
def test_a_tiny_difference_needs_a_tiny_change(less, more):
    table = {"s0": {"a": bet(less), "b": bet(more)}} | ENDS
    result = rationalized(table, load_policy(dict.fromkeys(table, "a")), ("Next", ("S", "won")))
    assert (len(result.fewest_rows), result.fewest_note) == (1, None)
    assert Fraction(1, 2 * 10**9) <= result.gap < Fraction(1, 10**7)


def test_a_deep_goal_whose_optimum_is_tiny():
    """Sixty bets in a row are won with a chance of at most 0.2⁶⁰, and one row is still enough."""
    table = {"s0": {"a": bet("1/10", "s0"), "b": bet("1/5", "s0")}, "lost": ENDS["lost"]}
    model, agent = ltlcert.model_from_table(table), load_policy(dict.fromkeys(table, "a"))
    result = ltlcert.rationalized(model, agent, "repeat 60 (Next [S = s0])", delta="1/10")
    assert (len(result.fewest_rows), result.fewest_note) == (1, None)
    assert result.fewest_rows[0].share_without == Fraction(1, 2**60)


def test_a_loss_that_floats_cannot_see_is_explained_by_the_planners_own_model():
    table = {"s0": {"a": bet("1/2"), "b": bet(Fraction(1, 2) + Fraction(1, 10**30))}} | ENDS
    result = rationalized(table, ltlcert.model_from_table(with_rows(table, {("s0", "b"): bet("1/3")})))
    assert (len(result.fewest_rows), result.fewest_note) == (1, None)
    trials.confirm_fewest_rows(result, table, WIN, lambda *_: ("a", None), 0)
