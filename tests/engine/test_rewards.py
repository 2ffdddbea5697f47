"""Expected steps and rewards, against brute force over policies, derivations and Storm."""

import itertools
import json
import math
import random
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ltlcert
from tests import oracle, reward_oracle, strategies
from tests.engine.test_loops import compiled_only
from tests.strategies import examples

SOUND = ltlcert.Options(engine="sound")
ENGINES = pytest.mark.parametrize("options", [ltlcert.Options(), SOUND], ids=["exact", "sound"])
MOST_POLICIES = 300
# Most steps wait, or few goals could be met surely.
ERRANDS = strategies.flat_goals(
    strategies.steps(operators=("Eventually",)) | st.just(("Next", ("true",))) | strategies.steps(), depth=1
)


def assert_is(result, expected):
    if expected == math.inf:
        assert (result.value, result.lower, result.upper) == (math.inf, None, None)
    else:
        assert result.value in (None, expected)
        assert result.lower <= expected <= result.upper <= result.lower / (1 - 1e-6)


def with_costs(table, costs):
    return ltlcert.model_from_table(table, rewards={"cost": costs})


@st.composite
def costed_tables(draw):
    """Half of all rows are free, so there are free loops. Half of the models are made to have a way to s3."""
    table = draw(strategies.tables(most_successors=3))
    if draw(st.booleans()):
        for state, following in itertools.pairwise(strategies.STATES):
            table[state]["c"] = {following: Fraction(1, 3), draw(st.sampled_from(["s0", state])): Fraction(2, 3)}
    price = st.sampled_from([0, 0, 0, 1, 2, Fraction(7, 3)])
    return table, {state: {action: draw(price) for action in offers} for state, offers in table.items()}


@examples(130)
@given(costed_tables(), ERRANDS, st.booleans(), st.booleans())
def test_values_and_policies_match_brute_force(tmp_path, costed, goal, maximize, counts_steps):
    table, costs = costed
    reward = (lambda state, action: 1) if counts_steps else (lambda state, action: costs[state][action])
    root, graph = reward_oracle.product(table, "s0", goal, reward)
    policies = list(itertools.islice(reward_oracle.policies(root, graph), MOST_POLICIES + 1))
    assume(len(policies) <= MOST_POLICIES)
    expected = (max if maximize else min)(reward_oracle.expected(root, policy) for policy in policies)

    what = "steps" if counts_steps else 'reward "cost"'
    (tmp_path / "g.goals").write_text(f"check {'max' if maximize else 'min'} {what} to {oracle.text(goal)}")
    for options, out in itertools.product((ltlcert.Options(), SOUND), (None, tmp_path / "out")):
        (done,) = ltlcert.check(tmp_path / "g.goals", model=with_costs(table, costs), options=options, out=out).checks
        assert_is(result := done.results[0], expected)
        assert options is SOUND or result.value == expected
        if out:
            stored = oracle.stored_policy(json.loads((out / f"1-{done.kind}.policy.json").read_text()), table)
            own_root, chain = reward_oracle.product(table, "s0", goal, reward, *stored)
            assert_is(result, reward_oracle.expected(own_root, {node: rows[0] for node, rows in chain.items()}))


@examples(100)
@given(strategies.tables(), strategies.goals, st.booleans())
def test_steps_count_up_to_the_first_position_at_which_any_form_ends(table, goal, maximize):
    # The second option makes every run end, and is never the quicker one.
    goal = ("or", goal, ("repeat", 4, ("Next", ("true",))))
    result = ltlcert.expected_steps(ltlcert.model_from_table(table), oracle.text(goal), maximize=maximize)
    assert result.value == reward_oracle.steps_within(table, "s0", goal, 4, maximize)


@ENGINES
def test_a_free_loop_is_no_shortcut_and_a_trap_no_bargain(options):
    table = {
        "a": {"swap": {"b": 1}, "pay": {"g": 1}},
        "b": {"swap": {"a": 1}, "gamble": {"g": "1/2", "trap": "1/2"}},
        "trap": {"stay": {"trap": 1}},
        "g": {"stay": {"g": 1}},
    }
    model = with_costs(table, {"a": {"pay": 3}, "b": {"gamble": 1}, "g": {"stay": 100}})
    assert_is(ltlcert.expected_reward(model, "cost", "Eventually [S = g]", options=options), 3)
    assert_is(ltlcert.expected_reward(model, "cost", "Eventually [S = g]", maximize=True, options=options), math.inf)


def corridor(length):
    """`left` slips right one time in ten, and `right` stays one time in five."""
    table = {
        f"c{i}": {
            "left": {f"c{max(i - 1, 0)}": "9/10", f"c{i + 1}": "1/10"},
            "right": {f"c{i + 1}": "4/5", f"c{i}": "1/5"},
        }
        for i in range(length)
    }
    return table | {f"c{length}": {"stay": {f"c{length}": 1}}}


@ENGINES
@pytest.mark.parametrize("length", [3, 12, 60, *(pytest.param(length, marks=compiled_only) for length in (200, 400))])
def test_a_corridor_that_can_take_longer_than_floats_can_count(options, length):
    model, goal = ltlcert.model_from_table(corridor(length)), f"Eventually [S = c{length}]"
    # Going left, the time from cell i to the next is t(i) = 10 + 9·t(i - 1).
    slowest = sum(itertools.accumulate(range(length - 1), lambda before, _: 10 + 9 * before, initial=10))
    assert_is(ltlcert.expected_steps(model, goal, options=options), Fraction(5 * length, 4))
    result = ltlcert.expected_steps(model, goal, maximize=True, options=options)
    if length < 400:
        assert_is(result, slowest)
    else:
        assert (result.value, result.to_json()["upper"]) == (slowest, "inf")


@ENGINES
@pytest.mark.parametrize("unit", [Fraction(1, 10**400), Fraction(1, 10**40), Fraction(10**40, 3), Fraction(10**400)])
def test_rewards_of_any_size(options, unit):
    table = corridor(length := 60 if 1e-99 < unit < 1e99 else 4)
    model = with_costs(table, {state: dict.fromkeys(offers, unit) for state, offers in table.items()})
    result = ltlcert.expected_reward(model, "cost", f"Eventually [S = c{length}]", options=options)
    least = length * unit * 5 / 4
    assert result.value in (None, least) and result.lower <= least <= result.upper


def test_a_repeated_walk_is_solved_once():
    table = corridor(300) | {"c300": {"back": {"c0": 1}}}
    goal = "repeat 2000 (<Eventually [S = c300], Next [true]>)"
    # Without sharing, the layers would be over this limit.
    options = ltlcert.Options(max_states=200_000)
    assert ltlcert.expected_steps(ltlcert.model_from_table(table), goal, options=options).value == 2000 * (375 + 1)


def random_costed_model(rng, size, copies, *, is_local, may_linger):
    """Unless it `may_linger`, every row can make progress. The `copies` of a state are bisimilar."""
    table, costs = {}, {}
    for state, action in itertools.product(range(size), "abc"):
        near = range(max(0, state - 4), min(size, state + 3)) if is_local else range(size)
        targets = rng.sample(near, rng.randint(1, 3))
        if action == "a" or not may_linger:
            targets.append(state + 1)
        weights, cost = [rng.randint(1, 4) for _ in targets], rng.choice([0, 0, 1, 5, Fraction(1, 7)])
        for number, copy in enumerate(copies):
            row = table.setdefault(f"{copy}{state}", {}).setdefault(action, {})
            for target, weight in zip(targets, weights, strict=True):
                name = "end" if target == size else f"{copies[number - (action == 'b')]}{target}"
                row[name] = row.get(name, 0) + Fraction(weight, sum(weights))
            costs.setdefault(f"{copy}{state}", {})[action] = cost
    table["end"] = {"stay": {"end": 1}}
    return ltlcert.model_from_table(table, labels={"goal": ["end"]}, rewards={"cost": costs})


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[compiled_only] * (seed % 3 == 2)) for seed in range(12)])
def test_large_components_agree_with_storm(tmp_path, seed):
    stormpy = pytest.importorskip("stormpy")
    direction, size = ("min", "max")[seed % 2], (30, 70, 150)[seed % 3]
    # Storm gets one copy of each state, which it solves many times faster.
    model, lumped = (
        random_costed_model(random.Random(seed), size, copies, is_local=seed % 4 < 2, may_linger=direction == "min")
        for copies in ("xy", "x")
    )
    ltlcert.save_model(lumped, tmp_path / "m.drn")
    theirs = stormpy.build_model_from_drn[stormpy.Rational](str(tmp_path / "m.drn"))
    (query,) = stormpy.parse_properties(f'R{{"cost"}}{direction}=? [F "goal"]')
    expected = Fraction(str(stormpy.model_checking(theirs, query).get_value(theirs.initial_states[0])))
    for options in (ltlcert.Options(), SOUND):
        result = ltlcert.expected_reward(model, "cost", "Eventually [goal]", maximize=seed % 2, options=options)
        assert_is(result, expected)
        assert (result.value == expected) == (options is not SOUND or expected == 0)


@ENGINES
def test_results_comparisons_and_several_starts(tmp_path, options):
    table = {"a": {"go": {"g": "1/4", "a": "3/4"}}, "b": {"go": {"a": 1}}, "z": {"go": {"z": 1}}, "g": {"go": {"g": 1}}}
    checks = ["steps to g <= 5", "steps to g < 5", 'reward "cost" to g = 8', "steps to Eventually [S = z] > 100"]
    (tmp_path / "g.goals").write_text("goal g = Eventually [S = g]\n" + "".join(f"check min {c}\n" for c in checks))
    model = ltlcert.model_from_table(table, initial={"a": "1/2", "b": "1/2"}, rewards={"cost": {"a": {"go": 2}}})
    done = ltlcert.check(tmp_path / "g.goals", model=model, options=options).to_json()["checks"]
    assert [(c["kind"], c["verdict"]) for c in done] == [
        ("steps", "pass"),
        ("steps", "fail"),
        ("reward", "pass"),
        ("steps", "pass"),
    ]
    failed, endless = done[1]["results"][0], done[3]["results"][0]
    assert (failed["value"], failed["range"], failed["mean"], failed["start"]) == ("4", ["4", "5"], "9/2", "b")
    assert (failed["goal"], failed["direction"]) == ("g", "min")
    assert [endless[key] for key in ("value", "lower", "upper", "range", "mean")] == [
        "inf",
        None,
        None,
        ["inf"] * 2,
        "inf",
    ]


def test_mistakes_in_a_check_of_steps_or_rewards(call_ltlcert, goal_file, tmp_path):
    document = {"transitions": corridor(3), "rewards": {"fuel": {"c1": {"left": -2}}}}
    (tmp_path / "c.json").write_text(json.dumps(document))
    assert "15/4" in call_ltlcert("check", goal_file("check min steps to Eventually [S = c3]", "c.json")).stdout
    for check, words in {
        'reward "feul" to Eventually [S = c3]': 'did you mean "fuel"',
        "reward fuel to Eventually [S = c3]": "goes in quotes",
        "steps Eventually [S = c3]": "check min steps to GOAL",
        "steps to ltl { G [S = c3] }": "co-safe",
    }.items():
        done = call_ltlcert("check", goal_file(f"check min {check}", "c.json"))
        assert done.returncode == 2 and words in done.stderr


def test_goals_may_still_be_called_steps_and_reward(goal_file):
    text = "goal steps = Next [S = room]\ngoal reward = steps\ncheck max steps\ncheck min reward <= 0\ncheck max steps"
    assert [check.kind for check in ltlcert.check(goal_file(text)).checks] == ["max", "min", "max"]


def test_the_report_shows_infinite_and_huge_values(goal_file, tmp_path):
    pytest.importorskip("matplotlib")
    checks = "check max steps to Eventually [S = c130]\ncheck min steps to Next [S = c1]\ncheck min steps to [S = c0]"
    ltlcert.check(goal_file(checks, corridor(130)), out=tmp_path / "out")
    page = ltlcert.write_report(tmp_path / "out").read_text(encoding="utf-8")
    assert "inf: every policy may miss the goal" in page and "[125 digits]" in page
