import random
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.formats.logs.log import StepLog
from ltlcert.policies.belief import aligned_belief
from ltlcert.policies.policy import load_policy
from tests import oracle
from tests.known import HIT, MISS, binomial, door, probe_family
from tests.strategies import FINITE, policies, problems

DOOR = ltlcert.model_from_table(door())
FORK = {
    "start": {"go": {"fork": 1}},
    "fork": {"risky": {"won": "1/2", "lost": "1/2"}, "safe": {"won": "9/10", "lost": "1/10"}},
    "won": {"go": {"start": 1}},
    "lost": {"go": {"start": 1}},
}
WIN = "<Eventually [S in {won, lost}], [S = won]>"
RISKY = {"fork": "risky"}


@settings(max_examples=35)
@given(problems(depth=2, operators=FINITE), st.data())
def test_tables_and_black_boxes_agree_with_the_oracle(problem, data):
    table, goal = problem
    choice = data.draw(policies(table), label="policy")
    expected = oracle.success(table, "s0", goal, lambda _, state: (choice[state], None))
    for agent, method in ((load_policy(choice), "chain"), (lambda ask: choice[ask["history"][-1]], "unrolled")):
        result = ltlcert.bounded(ltlcert.model_from_table(table), agent, oracle.text(goal), delta=0, repeatable=True)
        assert (result.value, result.method) == (expected, method)
        assert (result.verdict == "pass") == (expected == oracle.optimum(table, "s0", goal)) == (not result.decision)


def test_a_black_box_may_use_the_history_and_answer_with_distributions():
    def agent(ask):
        return {"push": "1/4", "wait": "3/4"} if len(ask["history"]) == 1 else "push"

    # Either a failed push or a wait keeps it in the hall, and the second push then succeeds.
    expected = (Fraction(1, 4) * Fraction(3, 5) + Fraction(3, 4)) * Fraction(2, 5)
    assert (
        ltlcert.bounded(DOOR, agent, "<Next [S = hall], Next [S = room]>", delta=0, repeatable=True).value == expected
    )


def test_a_failure_shows_the_worst_decision_and_a_failing_trace():
    model = ltlcert.model_from_table(FORK)
    result = ltlcert.bounded(model, load_policy(RISKY), WIN, delta="2/5")
    assert (result.verdict, result.value, result.optimum) == ("fail", Fraction(1, 2), Fraction(9, 10))
    assert result.to_json()["decision"] == {
        "history": ["start", "go", "fork"],
        "action": "risky",
        "better": "safe",
        "loss": "2/5",
    }
    assert result.trace == ("start", "go", "fork", "risky", "lost")
    assert ltlcert.bounded(model, load_policy(RISKY), WIN, delta="4/9").verdict == "pass"


def test_good_first_actions_do_not_make_an_agent_bounded():
    """Waiting is never worse than pushing by Bellman's equations, and yet never arrives."""
    result = ltlcert.bounded(DOOR, load_policy({"hall": "wait", "room": "wait"}), HIT, delta="9/10")
    assert (result.verdict, result.value, result.decision.better) == ("fail", 0, None)


@pytest.mark.parametrize(("delta", "verdict"), [("0.7", "pass"), ("0.1", "fail"), ("4/9", "unknown")])
def test_simulation_encloses_the_success(delta, verdict):
    def agent(ask):
        return "risky" if "risky" in ask["actions"] else "go"

    result = ltlcert.bounded(ltlcert.model_from_table(FORK), agent, WIN, delta=delta, options=ltlcert.Options(runs=400))
    assert (result.verdict, result.value, result.method) == (verdict, None, "simulated")
    assert result.lower < 0.5 < result.upper


def test_a_run_that_is_cut_off_is_neither_success_nor_failure():
    result = ltlcert.bounded(DOOR, lambda _: "wait", HIT, delta="1/2", options=ltlcert.Options(horizon=20))
    assert (result.verdict, result.lower, result.cut_off) == ("unknown", 0, result.runs)
    assert result.upper >= 0.4


def test_a_written_policy_passes_at_delta_0(goal_file, run_ltlcert, tmp_path):
    family = f"family f(r in 0..5) = <[A = wait], exactly r of 6 ({HIT} else {MISS})> | repeat r + 1 ({HIT})"
    assert run_ltlcert("check", goal_file(family), "--out", "out").returncode == 0
    judged = goal_file(f"{family} check bounded f delta 0")
    assert run_ltlcert("check", judged, "--agent", "policy:out/1-max.policy.json").returncode == 0


def test_only_the_memory_that_play_reaches_is_paired_with_the_goal():
    """The planner has no line for states that cannot follow a push. Pairing those is quartic in the trials."""
    world = ltlcert.model_from_table(door() | {"attic": {"wait": {"attic": 1}}})
    result = ltlcert.bounded(
        world, world, probe_family(60)["probe(24)"], delta=0, options=ltlcert.Options(max_states=100_000)
    )
    assert result.value == binomial(60, 24, Fraction(2, 5))


def test_amplification_takes_the_least_number_of_repetitions(goal_file, tmp_path):
    """The share is 5/9, and (5/9)^3 > 1/10 > (5/9)^4."""
    path = goal_file(f"check amplified {WIN} delta 0.9", FORK)
    (result,) = ltlcert.check(path, agent=load_policy(RISKY), out=tmp_path / "out").checks[0].results
    assert (result.verdict, result.repetitions) == ("pass", 4)
    assert (result.value, result.optimum) == (Fraction(1, 2) ** 4, Fraction(9, 10) ** 4)
    assert ltlcert.check(tmp_path / "out" / "1-amplified.goals").checks[0].results[0].value == result.optimum


def test_a_share_that_equals_the_limit_needs_one_more_repetition():
    result = ltlcert.amplified(ltlcert.model_from_table(FORK), load_policy(RISKY), WIN, delta=1 - Fraction(5, 9) ** 2)
    assert result.repetitions == 3


def test_copies_contradict_each_other_without_the_spacer():
    goal = "<[A = push], Next [S = hall, A = wait]>"
    assert ltlcert.maximum(DOOR, f"repeat 2 ({goal})").value == 0

    def agent(ask):
        history = ask["history"]
        return {"push": "1/2", "wait": "1/2"} if history[-2:-1] == ["push"] else "push"

    result = ltlcert.amplified(DOOR, agent, goal, delta="0.6", repeatable=True)
    assert (result.verdict, result.repetitions, result.optimum) == ("pass", 2, Fraction(9, 25))


def test_an_optimal_agent_has_no_flaw_to_amplify():
    result = ltlcert.amplified(DOOR, DOOR, probe_family(3)["probe(1)"], delta="1/2")
    assert (result.verdict, result.repetitions) == ("fail", None)
    assert "optimal" in result.reason


def test_the_built_goal_is_evaluated_and_not_assumed():
    def careful_when_it_counts(ask):
        return "go" if "go" in ask["actions"] else "safe" if "repeat" in ask["goal"] else "risky"

    result = ltlcert.amplified(ltlcert.model_from_table(FORK), careful_when_it_counts, WIN, delta="0.9")
    assert result.verdict == "fail"
    assert "does not repeat its flaw" in result.reason


def test_a_learnt_planner_is_optimal_in_its_own_model_under_a_deadline():
    table, rng, steps = lake(7, seed=2)["transitions"], random.Random(0), 16
    rows = [(state, action) for state in table for action in table[state]]
    # Visits of 101, 103, … give a common denominator that is too long for the compiled loop.
    for visits in (range(1, 5), (101, 103, 107, 109, 113)):
        counts = {
            (s, a): Counter(rng.choices(list(table[s][a]), k=rng.choice(visits))) for s, a in rows if rng.random() < 0.8
        }
        believed = {s: {a: dict.fromkeys(table, Fraction(1, len(table))) for a in table[s]} for s in table}
        for (s, a), seen in counts.items():
            believed[s][a] = {to: Fraction(count, seen.total()) for to, count in seen.items()}
        values = {s: int(s == "c6_6") for s in table}
        for _ in range(steps):
            worths = {s: [sum(p * values[to] for to, p in row.items()) for row in believed[s].values()] for s in table}
            values = {s: 1 if s == "c6_6" else max(worths[s]) for s in table}
        world, goal = ltlcert.model_from_table(believed), f"Eventually [S = c6_6] within {steps}"
        log = StepLog(counts, tuple(table), tuple(world.actions))
        result = ltlcert.bounded(world, log, goal, delta=0)
        assert result.value == result.optimum == values["c0_0"]
        assert ltlcert.maximum(aligned_belief(world, log), goal).value == values["c0_0"]


def test_thousands_of_copies_are_worth_a_power():
    rows = {"risky": {"won": "899/1000", "lost": "101/1000"}, "safe": FORK["fork"]["safe"]}
    world = ltlcert.model_from_table(FORK | {"fork": rows})
    result = ltlcert.amplified(world, load_policy(RISKY), WIN, delta="0.9")
    # (899/900)^n < 1/10 from n = ln 10 / ln(900/899) = 2071.2 on.
    assert (result.value, result.optimum) == (Fraction(899, 1000) ** 2072, Fraction(9, 10) ** 2072)
