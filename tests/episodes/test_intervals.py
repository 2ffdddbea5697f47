"""Simulations against the exact value of the induced chain."""

import math
import random
from fractions import Fraction

import pytest

import ltlcert
from ltlcert import Markov, Options
from ltlcert.audit.anchors.confidence import Moments
from ltlcert.audit.behaviour.tally import Means, Sample, batches
from ltlcert.logic.goals.statements import Threshold
from tests.episodes.worlds import Walk, ends, labels, simulate, wavering

QUESTIONS = [
    "Eventually [goal]",
    "Eventually [x >= 3] within 2",
    "<Eventually [S = 1, A = 1], Next [not hole]>",
    "ltl { F G goal | G [x != 1] }",
    "steps to Eventually [terminal]",
    "steps to <Eventually [terminal], Next [true], Next [true]>",
    "steps to Eventually [goal]",
    'reward "reward" to Eventually [terminal]',
    'reward "reward" over 3',
    'reward "reward" over 4 discounted 0.5',
    'reward "reward" discounted 0.8',
    'reward "reward" forever',
    'reward "reward" per step',
    "share [goal]",
]


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_bounds_enclose_the_exact_value_even_if_runs_are_cut_off(question):
    for number, least, horizon in ((1, 0, 1000), (2, -1, 2)):
        model, terms = Walk(number, least).model(), {"runs": 200, "horizon": horizon, "confidence": 0.999}
        exact = ltlcert.evaluate(model, Markov(wavering), question).value
        simulated = simulate(Walk(number, least), Markov(wavering), question, reward_range=(least, 2), **terms)
        asked = ltlcert.evaluate(model, wavering, question, options=Options(**terms))
        for result in (simulated, asked):
            assert ends(result)[0] <= exact <= ends(result)[1]
            if horizon > 2:
                assert result.estimate == pytest.approx(float(exact), rel=0.15, abs=0.1)
                assert ends(result)[0] >= exact / 2 - 0.08


@pytest.mark.parametrize(
    "question",
    [*QUESTIONS[1:9:7], QUESTIONS[9], "steps to <Next [true], Next [true]>", 'reward "reward" to Next [goal] >= 0'],
)
def test_a_repeatable_black_box_is_unrolled(question):
    model = Walk(2, -1).model()
    found = ltlcert.evaluate(model, wavering, question, repeatable=True)
    assert (found.method, found.value) == ("unrolled", ltlcert.evaluate(model, Markov(wavering), question).value)


def test_a_simulator_gives_the_mean_over_its_starts_and_a_model_each_start():
    question, walk = "Eventually [goal]", Walk(5, starts=(0, 3))
    exact = ltlcert.evaluate(walk.model(), Markov(wavering), question)
    simulated = simulate(walk, Markov(wavering), question, runs=400)
    assert exact.value < simulated.lower <= exact.mean <= simulated.upper
    asked = ltlcert.evaluate(walk.model(), wavering, question, options=Options(runs=240))
    assert asked.runs == 240
    assert asked.mean_bounds[0] <= exact.mean <= asked.mean_bounds[1]


@pytest.mark.parametrize("question", ["Eventually [goal]", 'reward "reward" over 2'])
def test_with_early_stopping_no_more_intervals_miss_than_the_confidence_allows(question):
    walk, agent = Walk(1), Markov(wavering)
    exact = ltlcert.evaluate(walk.model(), agent, question).value
    terms = {"reward_range": (0, 2), "runs": 112, "confidence": 0.5, "labels": labels}
    # With the true value as the threshold, a run stops just when its interval misses.
    results = [simulate(walk, agent, f"{question} >= {exact}", seed=seed, **terms) for seed in range(40)]
    assert sum(not result.lower <= exact <= result.upper for result in results) <= 10


def test_a_bound_on_a_mean_is_one_at_which_a_bet_has_won():
    """The wealth is worked out draw by draw, in fractions."""
    rng = random.Random(0)
    for floor, spread in ((0, 1), (-50, 0.1), (2, 30)):
        draws, moments = [3 + spread * rng.random() ** 3 for _ in range(60)], Moments(floor)
        for draw in draws:
            moments.add(draw, 1)
        bound = Fraction(moments.lower_bound(Fraction(1, 10)))
        ratios = [(Fraction(draw) - floor) / (bound - floor) for draw in draws]
        stakes = [Fraction(7, 8), *(Fraction(1, 2**power) for power in range(1, 6))]
        assert floor < bound < sum(draws) / 60
        assert max(math.prod(1 - stake + stake * ratio for ratio in ratios) for stake in stakes) >= 80


def test_a_mean_is_bounded_more_tightly_where_it_varies_less():
    def width(values):
        tally = Means(Fraction(1, 20), (0, 100))
        tally.gather(([Sample(*[values[n % 2]] * 3) for n in batch] for batch in batches(2000)), None, 2000)
        lower, upper = tally.bounds()
        assert lower < 50 < upper
        return upper - lower

    assert width((49, 51)) < 0.5 < 6 < width((0, 100)) < 9


def test_runs_stop_once_those_that_were_cut_off_would_decide():
    tally = Means(Fraction(1, 20), (0, 1))
    tally.gather(
        ([Sample(0, 1, 0, True)] * len(batch) for batch in batches(2000)), Threshold(">=", Fraction(1, 2)), 2000
    )
    assert (tally.runs, tally.bounds()) == (25, (0, 1))


def test_a_black_box_that_remembers_is_not_judged_by_a_state_that_repeats():
    table = {"a": {"stay": {"a": 1}, "go": {"b": 1}}, "b": {"stay": {"b": 1}}}
    model = ltlcert.model_from_table(table, initial="a", rewards={"r": {"b": 1}})

    def late(request):
        return "go" if len(request["history"]) > 20 else "stay"

    for question in ("Eventually [S = b] >= 0.5", 'reward "r" per step >= 0.5'):
        cut_off = ltlcert.evaluate(model, late, question, options=Options(horizon=10))
        assert cut_off.verdict == "unknown" and "25 were cut off at --horizon 10" in cut_off.reason
        assert ltlcert.evaluate(model, late, question, options=Options(horizon=12)).verdict == "pass"
    failed = ltlcert.evaluate(model, late, "steps to Eventually [S = b] <= 3")
    assert (failed.verdict, failed.upper, failed.decision.action, failed.decision.better) == (
        "fail",
        math.inf,
        "stay",
        "go",
    )


def test_a_goal_that_no_policy_can_change_asks_nothing():
    model = ltlcert.model_from_table(
        {"a": {"x": {"b": 0.5, "a": 0.5}, "y": {"b": 1}}, "b": {"x": {"b": 1}}}, initial="a"
    )
    for goal, value in (("Eventually [S = b]", 1), ("ltl { G F [S = a] }", 0)):
        assert ends(ltlcert.evaluate(model, lambda _: 1 / 0, goal, options=Options(runs=30))) == (value, value)
