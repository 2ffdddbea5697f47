"""`check agent` on known policies, against brute force, and against Storm on the exported chain."""

import math
import random
from fractions import Fraction

import pytest

import ltlcert
from tests import oracle
from tests.evaluation import chains
from tests.known import door
from tests.ltl_cases import storms_value
from tests.payoffs import sums_oracle
from tests.random_cases import random_condition, random_goal, random_model

KINDS = pytest.mark.parametrize(("memories", "is_random"), [("p", False), ("p", True), ("pqr", False), ("pq", True)])
SOUND = ltlcert.Options(engine="sound")


def case(seed, memories, is_random, folder, amounts=(0, 0, 1, 2, "1/3")):
    rng = random.Random(f"{seed} {memories} {is_random}")
    table = random_model(rng, 4)
    earned = {state: {action: Fraction(rng.choice(amounts)) for action in table[state]} for state in table}
    policy = chains.random_policy(rng, table, memories, is_random)
    labels = {name: rng.sample(list(table), rng.randint(1, 2)) for name in "ab"}
    model = ltlcert.model_from_table(table, rewards={"r": earned}, labels=labels)
    return rng, table, earned, policy, model, ltlcert.load_policy(chains.write_policy(folder / "p.csv", policy))


def assert_value(model, agent, question, expected):
    assert ltlcert.evaluate(model, agent, question).value == expected, question
    sound = ltlcert.evaluate(model, agent, question, options=SOUND)
    assert sound.value == expected or sound.lower <= expected <= sound.upper < sound.lower + 1e-4, question


@KINDS
def test_goals_and_the_rewards_until_them(tmp_path, memories, is_random):
    seen = set()
    for seed in range(25):
        rng, table, earned, policy, model, agent = case(seed, memories, is_random, tmp_path, (0, 1, 2, -(seed % 2)))
        goal = random_goal(rng, table, 2, ("Next", "Eventually", "Eventually"))
        text, success = oracle.text(goal), chains.success(table, policy, goal)
        assert_value(model, agent, text, success)
        assert_value(model, agent, f"steps to {text}", chains.until(table, policy, goal))
        cost = chains.until(table, policy, goal, lambda state, action, earned=earned: earned[state][action])
        assert_value(model, agent, f'reward "r" to {text}', cost)
        seen.add("between" if 0 < success < 1 else "earns" if 0 < abs(cost) < math.inf else "other")
    assert seen == {"between", "earns", "other"}


@KINDS
def test_payoffs(tmp_path, memories, is_random):
    for seed in range(10):
        _, table, earned, policy, model, agent = case(seed, memories, is_random, tmp_path)
        rows, starts = chains.chain(table, policy)
        earns = {node: {node[2]: earned[node[1]][node[2]]} for node in rows}
        only, half = {node: node[2] for node in rows}, Fraction(1, 2)
        for words, values in {
            "over 4": sums_oracle.over_steps(rows, earns, dict.fromkeys(rows, 0), 1, 4, max),
            "over 3 discounted 0.5": sums_oracle.over_steps(rows, earns, dict.fromkeys(rows, 0), half, 3, max),
            "discounted 0.5": sums_oracle.total(rows, earns, only, half),
            "forever": sums_oracle.total(rows, earns, only, 1),
        }.items():
            assert_value(model, agent, f'reward "r" {words}', chains.mean(starts, values))


@KINDS
def test_a_share_is_the_limit_of_discounted_sums(tmp_path, memories, is_random):
    discount = 1 - Fraction(1, 10**15)
    for seed in range(10):
        rng, table, _, policy, model, agent = case(seed, memories, is_random, tmp_path)
        condition, (rows, starts) = random_condition(rng, table), chains.chain(table, policy)
        earns = {node: {node[2]: int(oracle.holds(condition, *node[1:]))} for node in rows}
        near = chains.mean(starts, sums_oracle.total(rows, earns, {node: node[2] for node in rows}, discount))
        share = ltlcert.evaluate(model, agent, f"share [{oracle.condition_text(condition)}]").value
        assert abs(share - near * (1 - discount)) < 1e-9


@KINDS
def test_formulas_on_states_and_actions(tmp_path, memories, is_random):
    formulas = ["G F a & F G !b", "G (a -> X c)", "(F G c) | (b U a)", "G F (a & c)", "!b U (c & X a)"]
    for seed, formula in enumerate(formulas):
        _, table, _, policy, model, agent = case(seed, memories, is_random, tmp_path)
        rows, starts = chains.chain(table, policy)
        names = {node: "_".join(node) for node in rows}
        flat = {"first": {"go": {names[node]: p for node, p in starts.items()}}}
        flat |= {names[n]: {"go": {names[to]: p for to, p in rows[n][n[2]].items()}} for n in rows}
        labels = {x: [names[n] for n in rows if model.label(x)[model.state_index(n[1])]] for x in "ab"}
        labels["c"] = [names[node] for node in rows if node[2] == "a"]
        expected = storms_value(tmp_path, flat, labels, f"X ({formula})", "max")
        assert_value(model, agent, "ltl {%s}" % formula.replace("c", "[A = a]"), expected)  # noqa: UP031


def by_storm(path, query):
    storm = pytest.importorskip("stormpy")
    chain = storm.build_model_from_drn[storm.Rational](str(path))
    assert "Dtmc" in type(chain).__name__
    text = str(storm.model_checking(chain, storm.parse_properties(query)[0]).get_value(chain.initial_states[0]))
    return math.inf if text in ("inf", "100000000000") else Fraction(text)


@KINDS
def test_storm_agrees_on_the_exported_chain(tmp_path, goal_file, memories, is_random):
    for seed in range(6):
        rng, table, _, _, model, agent = case(seed, memories, is_random, tmp_path, (1, 2, "1/3"))
        file, path = goal_file("", None), tmp_path / "chain.drn"

        def value(question, model=model, agent=agent):
            return ltlcert.evaluate(model, agent, question).value

        for goal in (oracle.text(random_goal(rng, table, 1, ("Next", "Eventually"))), "ltl {G F (a & [A = a])}"):
            is_ltl = goal.startswith("ltl")
            done = ltlcert.export(file, goal, path, model=model, agent=agent, reward=None if is_ltl else "r")
            chance, *cost = done.commands[0].partition("--prop ")[2].strip("'").split("; ")
            if value(goal) or is_ltl:
                assert by_storm(path, chance) == value(goal)
            if cost and value(goal) == 1:
                assert by_storm(path, cost[0]) == value(f'reward "r" to {goal}')
        ltlcert.export(file, None, path, model=model, agent=agent)
        assert by_storm(path, 'R{"r"}=? [C<=5]') == value('reward "r" over 5')
        assert by_storm(path, 'R{"r"}=? [LRA]') == value('reward "r" per step')
        assert by_storm(path, 'P=? [F "a"]') == value("Eventually [a]")


def test_a_planner_is_judged_in_the_world_and_plans_in_its_belief():
    def river(wade):
        rows = {"bank": {"ferry": {"far": "9/10", "wet": "1/10"}, "wade": {"far": wade, "wet": 1 - wade}}}
        rows |= {end: {"stay": {end: 1}} for end in ("far", "wet")}
        return ltlcert.model_from_table(rows, rewards={"dry": {"far": {"stay": 1}}})

    world, belief = river(Fraction(1, 2)), river(Fraction(1))
    assert ltlcert.evaluate(world, belief, "Eventually [S = far]").value == Fraction(1, 2)
    assert ltlcert.evaluate(world, belief, 'reward "dry" over 3').value == 1
    assert ltlcert.evaluate(world, belief, "share [S = far] >= 0").value == Fraction(1, 2)
    # Under an upper bound it keeps the reward low, and the ferry looks the worse.
    assert ltlcert.evaluate(world, belief, "share [S = far] <= 1").value == Fraction(9, 10)
    assert ltlcert.evaluate(world, world, "steps to Eventually [S != bank]").value == 1


def test_a_planner_from_a_log_takes_an_unvisited_row_for_uniform(tmp_path):
    """It has seen `wait` stay. To it, `push` leads anywhere, and so to the room half of the time."""
    (tmp_path / "log.csv").write_text("state,action,next\nhall,wait,hall\nroom,wait,room\n")
    model = ltlcert.model_from_table(door(), rewards={"in": {"room": {"wait": 1, "push": 1}}})
    assert ltlcert.evaluate(model, ltlcert.read_log(tmp_path / "log.csv"), 'reward "in" over 2').value == Fraction(2, 5)


def test_a_kept_policy_is_checked_on_other_goals_too():
    model = ltlcert.model_from_table(door())
    policy = ltlcert.optimal_policy(model, "Eventually [S = room]")
    assert ltlcert.evaluate(model, policy, "steps to Eventually [S = room]").value == Fraction(5, 2)
    with pytest.warns(ltlcert.LtlcertWarning, match="has no action"):
        assert ltlcert.evaluate(model, policy, "Next [S = room]").value == Fraction(2, 5)


def test_a_coin_between_winning_and_losing_has_no_total():
    model = ltlcert.model_from_table(
        {"s": {"up": {"s": 1}, "down": {"s": 1}}}, rewards={"r": {"s": {"up": 1, "down": -1}}}
    )
    coin = ltlcert.load_policy({"s": {"up": "1/2", "down": "1/2"}})
    result = ltlcert.evaluate(model, coin, 'reward "r" forever')
    assert (result.verdict, result.value) == ("unknown", None) and "oscillate" in result.reason
    assert ltlcert.evaluate(model, coin, 'reward "r" over 9').value == 0


def test_missing_the_goal_does_not_earn_enough_of_a_reward_that_can_be_negative():
    model = ltlcert.model_from_table(door(), rewards={"r": {"hall": {"wait": -1, "push": 5}}})
    idle = ltlcert.load_policy({"hall": "wait", "room": "wait"})
    for relation, value in ((">=", -math.inf), ("<=", math.inf)):
        result = ltlcert.evaluate(model, idle, f'reward "r" to Eventually [S = room] {relation} 1')
        assert (result.verdict, result.value) == ("fail", value)


@pytest.mark.filterwarnings("ignore:.*(leaves out|passes only)")
@pytest.mark.parametrize(("loser", "value"), [("hall", -math.inf), ("room", math.inf)])
def test_a_negative_reward_counts_where_it_is_played_and_not_where_it_is_listed(loser, value):
    table = {"hall": {"wait": {"hall": 1}, "push": {"room": 1}}, "room": {"wait": {"room": 1}}}
    model = ltlcert.model_from_table(table, rewards={"r": {loser: {"wait": -1}}})
    idle = ltlcert.load_policy({"room": "wait"})
    assert ltlcert.evaluate(model, idle, 'reward "r" to Eventually [S = room] >= 0').value == value


def test_a_planner_that_cannot_plan_for_a_sum_gives_unknown():
    table = {"up": {"go": {"down": 1}}, "down": {"go": {"up": 1}}}
    model = ltlcert.model_from_table(table, rewards={"r": {"up": {"go": 1}, "down": {"go": -1}}})
    assert ltlcert.evaluate(model, model, 'reward "r" forever').verdict == "unknown"


def test_a_verdict_is_on_every_initial_state():
    model = ltlcert.model_from_table(door(), initial={"room": "1/4", "hall": "3/4"})
    result = ltlcert.evaluate(model, ltlcert.load_policy({"hall": "push", "room": "wait"}), "Next [S = room] >= 1/2")
    assert (result.verdict, result.start, result.value) == ("fail", "hall", 1)
    assert (result.range, result.mean) == ((Fraction(2, 5), 1), Fraction(11, 20))


def test_a_test_of_the_action_after_the_episode_gets_a_warning(recwarn):
    lake, down = ltlcert.load_model("gym:FrozenLake-v1"), ltlcert.Markov(lambda _: 1)
    assert ltlcert.evaluate(lake, down, "share [A = 1, not terminal]").value == 0
    assert not recwarn.list
    with pytest.warns(ltlcert.LtlcertWarning, match="not terminal"):
        assert ltlcert.evaluate(lake, down, "share [A = 1]").value == 1


@pytest.mark.parametrize(
    "answer", [[0.32054086323657754, 1.6420908619079417], {"push": 1.6420908619079417}, [-0.5, 1.5]]
)
def test_values_are_no_distribution(answer):
    with pytest.raises(ltlcert.AgentError, match=r"no distribution|sum"):
        ltlcert.evaluate(ltlcert.model_from_table(door()), ltlcert.Markov(lambda _: answer), "Next [S = room]")


def test_a_list_may_have_fractions_as_text():
    agent = ltlcert.Markov(lambda _: ["1/4", "3/4"])
    assert ltlcert.evaluate(ltlcert.model_from_table(door()), agent, "[A = push]").value == Fraction(1, 4)


def test_the_mean_over_the_starts_is_shown_and_tabulated(call_ltlcert, goal_file, tmp_path):
    ltlcert.save_model(ltlcert.model_from_table(door(), initial={"room": "1/4", "hall": "3/4"}), tmp_path / "m.json")
    (tmp_path / "p.json").write_text('{"hall": "push", "room": "wait"}')
    done = call_ltlcert(
        "check", goal_file("check agent Next [S = room]", "m.json"), "--agent", "policy:p.json", "--csv", "t.csv"
    )
    assert "the agent's value is 0.55" in done.stdout
    assert (tmp_path / "t.csv").read_text().splitlines()[1].endswith(",0.55")
    assert call_ltlcert("export", "m.json", "--agent", "policy:p.json", "--output", "c.json").returncode == 0
    assert ltlcert.load_model(tmp_path / "c.json").row_count == 2
