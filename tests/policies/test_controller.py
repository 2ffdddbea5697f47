"""Playing a policy a step at a time, with overrides."""

import json
import warnings
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ltlcert
from tests import oracle
from tests.known import HIT, MISS, door
from tests.ltl_cases import formulas, labelled_tables
from tests.strategies import among, examples, flat_goals, for_each_row, rows_on, steps, varied_tables

DOOR = ltlcert.model_from_table(door())


def stored(policy):
    return ltlcert.load_policy(json.loads(json.dumps(policy.to_json())))


@st.composite
def goals_about_actions(draw, table):
    branches = [("seq", ("Now", ("A", action)), draw(flat_goals(steps(table), 1))) for action in "ab"]
    return ("seq", (draw(among("Next", "Eventually")), ("A", draw(among("a", "b")))), ("or", *branches))


@st.composite
def tables_goals_and_beliefs(draw):
    table = draw(varied_tables(traps=20))
    goal = draw(goals_about_actions(table) if draw(among(False, True, True)) else flat_goals(steps(table)))
    return table, goal, draw(st.none() | for_each_row(table, rows_on))


# For each step: how the controller is overridden, and the numbers of that action and of the successor.
WALKS = st.lists(
    st.tuples(among(None, "played", "played", "override"), among(0, 1, 2), among(0, 1, 2, 3, 4)), min_size=1, max_size=5
)


def wander(table, controller, walk):
    """Yields each (state, action, next)."""
    state = next(iter(table))
    for how, offer, successor in walk:
        other = list(table[state])[offer % len(table[state])]
        action = controller.act(state, played=other) if how == "played" else controller.act(state)
        action = controller.override(other) if how == "override" else action
        assert action == other or not how
        following = list(table[state][action])[successor % len(table[state][action])]
        yield state, action, following
        state = following


def step_of(controller):
    """The controller from here on, as the oracle takes a policy."""

    def step(memory, state):
        controller._memory = memory
        return controller.act(state), controller._memory

    return step, controller._memory


def two_states(leaves, stays):
    leaves, stays = Fraction(leaves), Fraction(stays)
    return {
        "s0": {"a": {"s1": 1}, "b": {"s0": 1 - leaves, "s1": leaves}, "c": {"s1": 1}},
        "s1": {"a": {"s1": stays, "s0": 1 - stays}, "b": {"s1": 1}, "c": {"s0": 1}},
    }


ANYWHERE = ("S", "s0", "s1")
SURELY_MET = ("or", ("Next", ANYWHERE), ("Now", ("and", ("A", "a"), ANYWHERE)))


@examples(150)
@given(tables_goals_and_beliefs(), st.booleans(), st.lists(WALKS, min_size=3, max_size=3))
@example(
    (two_states("4/9", "4/5"), SURELY_MET, two_states("5/6", "4/7")),
    False,
    [[("played", 1, 1), ("override", 2, 0)], [("played", 1, 0)], [("override", 1, 0)]],
)
def test_after_any_overrides_it_plays_optimally_for_what_is_left(case, minimize, walks):
    table, goal, believed = case
    model, belief = ltlcert.model_from_table(table), believed and ltlcert.model_from_table(believed)
    policy = ltlcert.optimal_policy(model, oracle.text(goal), minimize=minimize, belief=belief)
    controller, known = stored(policy).controller(model), believed or table
    for walk in walks:
        controller.reset()
        left, following = oracle.sequences(goal), "s0"
        for state, action, following in wander(table, controller, walk):  # noqa: B007
            left = left if left == oracle.WON else oracle.advance(left, state, action)
        if left == oracle.WON or not left:
            assert controller.status == ("met" if left else "lost")
            continue
        rest = ("or", *(("seq", *sequence) for sequence in left))
        achieved = oracle.success(known, following, rest, *step_of(controller))
        assert achieved == oracle.optimum(known, following, rest, not minimize)


@examples(24)
@given(labelled_tables(), formulas(), among("&", "|"), WALKS)
def test_after_overrides_it_plays_optimally_for_a_formula(labelled, formula, joint, walk):
    """The history becomes a corridor into the model, and then into the chain of the controller. Their values agree."""
    table, labels = labelled
    goal = f"ltl {{ ({formula}) {joint} G ([A = b] -> X ([A = a] U c)) & GF [A = b] }}"
    model = ltlcert.model_from_table(table, labels=labels)
    controller = stored(ltlcert.optimal_policy(model, goal)).controller(model)
    history = list(wander(table, controller, walk))
    chain, pairs = oracle.chain_of(table, history[-1][2], *step_of(controller))

    def value(rest, entry, origins):
        names = [*(f"h{i}" for i in range(len(history))), entry]
        corridor = {names[i]: {step[1]: {names[i + 1]: 1}} for i, step in enumerate(history)}
        origins = origins | {names[i]: step[0] for i, step in enumerate(history)}
        held = {label: [s for s, origin in origins.items() if origin in states] for label, states in labels.items()}
        spare = {"spare": {action: {"spare": 1} for action in "ab"}}
        return ltlcert.maximum(ltlcert.model_from_table(corridor | rest | spare, labels=held), goal).value

    achieved = value(chain, 0, {number: state for number, (state, _) in enumerate(pairs)})
    assert achieved == value(table, history[-1][2], {state: state for state in table}), goal


def test_an_override_can_lead_where_the_policy_never_goes():
    controller = ltlcert.optimal_policy(DOOR, "ltl { G ([A = wait] -> X X [A = wait]) }").controller(DOOR)
    assert controller.act("hall") == "push"
    assert controller.act("room", played="wait") == "wait"
    controller.act("room", played="push")
    assert controller.act("hall") == "wait"


def test_a_state_that_cannot_repeat_makes_the_second_call_a_correction():
    model = DOOR.starting_at("room")
    controller = ltlcert.optimal_policy(model, "[A = push] | <[A = wait], Next [A = wait]>").controller(model)
    assert (controller.act("room"), controller.status) == ("push", "met")
    assert (controller.act("room", played="wait"), controller.status) == ("wait", "open")
    assert (controller.act("room"), controller.status) == ("wait", "met")


def test_a_state_that_can_repeat_makes_it_a_second_step():
    controller = ltlcert.optimal_policy(DOOR, HIT).controller(DOOR)
    controller.act("hall")
    with pytest.warns(ltlcert.LtlcertWarning, match="override"):
        controller.act("hall", played="wait")
    assert controller.status == "lost"
    controller.reset()
    controller.act("hall")
    with warnings.catch_warnings(action="error"):
        controller.override("wait")
        controller.act("hall", played="wait")
    assert (controller.act("hall"), controller.status) == ("push", "open")


def test_a_policy_for_a_family_takes_a_name(goal_file, tmp_path):
    family = f"family f(x in {{push, wait}}) = <[A = x], exactly 1 of 2 ({HIT} else {MISS})> | Next [A = x, S = room]"
    ltlcert.check(goal_file(f"{family} check max f"), out=tmp_path / "out")
    policy = ltlcert.load_policy(tmp_path / "out" / "1-max.policy.json")
    controller = policy.controller(DOOR, "f(wait)")
    controller.act("hall", played="push")
    assert (controller.act("room"), controller.status) == ("wait", "met")
    for name, words in ((None, "give the name"), ("f(jump)", "none of them")):
        with pytest.raises(ltlcert.InputError, match=words):
            policy.controller(DOOR, name)


def test_what_the_policy_has_no_answer_to_is_an_error():
    stored = ltlcert.optimal_policy(DOOR, "Next [S = room]").to_json()
    del stored["tables"][stored["memory"][stored["goals"][0]["memory"]]["table"]]["room"]
    controller = ltlcert.load_policy(stored).controller(DOOR)
    for call, words in (
        (lambda: controller.override("wait"), "no step"),
        (lambda: controller.act("room"), "no action for the state"),
        (lambda: controller.act("attic"), "unknown state"),
        (lambda: controller.act("hall", played="psuh"), 'did you mean "push"'),
    ):
        with pytest.raises(ltlcert.InputError, match=words):
            call()
    assert controller.act("hall") == "push"


def test_a_memory_that_does_not_follow_its_goal_is_not_guessed_at():
    document = ltlcert.optimal_policy(DOOR, HIT).to_json()
    del document["monitor"]
    document["goals"][0]["goal"] = "<[A = push], Next [A = wait], Next [A = wait]>"
    with pytest.raises(ltlcert.InputError, match="no memory state"):
        ltlcert.load_policy(document).controller(DOOR).act("hall", played="wait")


def test_it_drives_gymnasium():
    gymnasium = pytest.importorskip("gymnasium")
    model, lake = ltlcert.load_model("gym:FrozenLake-v1"), gymnasium.make("FrozenLake-v1", max_episode_steps=10_000)
    controller, wins = ltlcert.optimal_policy(model, "Eventually [goal]").controller(model), 0
    for seed in range(300):
        (state, _), is_over = lake.reset(seed=seed), False
        controller.reset()
        while not is_over:
            state, reward, is_over, *_ = lake.step(int(controller.act(np.int64(state))))
        wins += reward
    assert abs(wins / 300 - 14 / 17) < 0.07
    controller.reset()
    assert controller.act(0, played=np.int64(0)) == "0"


def test_the_large_lake_is_crossed_within_its_own_time_limit():
    gymnasium = pytest.importorskip("gymnasium")
    model, lake = ltlcert.load_model("gym:FrozenLake8x8-v1"), gymnasium.make("FrozenLake8x8-v1")
    controller, wins = ltlcert.optimal_policy(model, "Eventually [goal]").controller(model), 0
    for seed in range(300):
        (state, _), is_over, is_late = lake.reset(seed=seed), False, False
        controller.reset()
        while not (is_over or is_late):
            state, reward, is_over, is_late, _ = lake.step(int(controller.act(state)))
        wins += reward
    assert wins >= 240


def test_a_random_table_is_sampled_by_its_seed():
    policy = ltlcert.load_policy({"hall": {"push": 0.25, "wait": "3/4"}, "room": "wait"})
    controllers = [policy.controller(DOOR, seed=seed) for seed in (1, np.int64(1), 2)]
    one, same, other = ([player.act("hall") for _ in range(2000)] for player in controllers)
    assert one == same != other
    assert abs(Counter(one)["push"] - 500) < 70
