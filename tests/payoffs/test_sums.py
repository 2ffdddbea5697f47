"""Total, discounted, cumulative and instant rewards against the oracle, against derivations, and against Storm."""

import math
import random
import warnings
from fractions import Fraction

import pytest

import ltlcert
from ltlcert import Options
from ltlcert.base.numbers import exact
from ltlcert.checking.payoffs import exact_steps, horizon, optimum, signs
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, Total
from ltlcert.product.objective import Objective
from tests.payoffs import sums_oracle as oracle

SEEDS = range(20)
NOT_NEGATIVE = [[0, 0, 1], [0, 0, 0, Fraction(1, 3), 50], [1, 2]]
ANY_SIGN = [*NOT_NEGATIVE, [-1, 0, 0, 1], [-3, -1, 0], [Fraction(-7, 3), 0, Fraction(1, 10**12), 5]]
# The last is too long for the compiled loop.
DISCOUNTS = [0, Fraction(1, 2), Fraction(99, 100), 1 - Fraction(1, 3**21)]
SOUND = Options(engine="sound")


def model_of(table, earned, initial=None, **parts):
    return ltlcert.model_from_table(table, initial=initial or list(table), rewards={"r": earned}, **parts)


def solve(model, payoff, maximize, options):
    return optimum.payoff_values(model, payoff, Objective(maximize, model.rewards["r"]), options)


def compare(model, payoff, best, expected, worth):
    """In both engines. `worth(action)` evaluates the policy that plays `action(steps so far, state)`."""
    for options in (Options(), SOUND):
        values, find_policy = solve(model, payoff, best is max, options)
        policy = find_policy()

        def action(taken, state, policy=policy):
            memory = min(taken, len(policy.machine.memory) - 1)
            return model.action_of(policy.step(model, memory, model.state_index(state))[0])

        achieved = worth(action)
        for state, found in zip(map(model.states.__getitem__, model.initial_states), values, strict=True):
            lower, upper = found.ends
            assert lower <= expected[state] <= upper
            assert lower <= achieved[state] <= upper
            is_exact = options.engine == "exact" or expected[state] in (0, math.inf)
            assert lower == upper if is_exact else upper - lower <= 1e-6 * max(upper, -lower)


@pytest.mark.parametrize("seed", SEEDS)
def test_totals_and_their_policies(seed):
    rng = random.Random(seed)
    for discount, best in ((1, max), (1, min), (rng.choice(DISCOUNTS), max), (rng.choice(DISCOUNTS), min)):
        table, earned = oracle.random_case(rng, rng.choice(NOT_NEGATIVE if discount == 1 else ANY_SIGN))
        ends = rng.sample(list(table), discount != 1 and rng.random() < 0.5)

        def worth(action, terms=(table, earned), discount=discount, ends=ends):
            return oracle.total(*terms, {state: action(0, state) for state in terms[0]}, discount, ends)

        model, payoff = model_of(table, earned, labels={"end": ends}), Total(exact(discount), "end" if ends else None)
        compare(model, payoff, best, oracle.best_total(table, earned, discount, best, ends), worth)


@pytest.mark.parametrize("seed", SEEDS)
def test_rewards_over_steps_and_at_a_step_and_their_policies(seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:
        for module, name in ((horizon, "WORTH_BISIMULATION"), (horizon, "_FLOAT_STEPS"), (horizon, "_EXACT_STEPS")):
            monkeypatch.setattr(module, name, 0)
        monkeypatch.setattr(exact_steps, "_FIRST_PAUSE", 1)
    for kind, best in ((Cumulative, max), (Cumulative, min), (Instant, max), (Instant, min)):
        table, earned = oracle.random_case(rng, rng.choice(ANY_SIGN))
        steps, discount, last = rng.randint(0, 9), rng.choice([1, 1, 1, *DISCOUNTS]), dict.fromkeys(table, 0)
        if kind is Instant:
            last = {state: offers["a"] for state, offers in earned.items()}
            earned = {state: dict.fromkeys(table[state], 0) for state in table}
        starts = rng.sample(list(table), rng.choice([1, len(table)]))
        terms = table, earned, last, discount, steps, best

        def worth(action, terms=terms):
            return oracle.over_steps(*terms, lambda *point: [action(*point)])

        model = model_of(table, last if kind is Instant else earned, starts)
        compare(model, kind(steps, exact(discount)), best, oracle.over_steps(*terms), worth)


@pytest.mark.parametrize("payoff", [Cumulative(60), Instant(60), Total(exact("1/2"))], ids=str)
@pytest.mark.parametrize("sign", [1, -1])
def test_floats_are_enough_for_values_far_below_the_rewards_of_both_signs(payoff, sign, monkeypatch):
    """From `rare` a prize comes with chance 10⁻³⁰, `idle` never earns, and only `pit` loses."""
    chance = Fraction(1, 10**30)
    table = {"rare": {"a": {"prize": chance, "idle": 1 - chance}}} | {
        s: {"a": {s: 1}} for s in ("idle", "prize", "pit")
    }
    monkeypatch.setattr(optimum, "exact_answer", None)
    rare, idle, *_ = solve(model_of(table, {"prize": sign, "pit": -sign}), payoff, sign > 0, SOUND).values
    assert rare.lower <= sign * chance * (59 if isinstance(payoff, Cumulative) else 1) <= rare.upper
    assert idle.value == 0


@pytest.mark.parametrize("seed", range(8))
def test_the_bounds_from_gains_and_losses_hold(seed):
    rng, half = random.Random(seed), Fraction(1, 2)
    table, earned = oracle.random_case(rng, [-2, 0, 0, 1])
    model = model_of(table, earned)
    for best in (min, max):
        question = optimum._question(model, Total(exact(half)), model.rewards["r"], best is max, SOUND)
        bounds = zip(
            signs._by_parts(question, 1e-9), oracle.best_total(table, earned, half, best).values(), strict=True
        )
        assert all(lower <= value <= upper for (lower, upper), value in bounds)


@pytest.mark.parametrize("terms", [{"over": 2}, {"discount": "1/3"}])
def test_rewards_that_cancel_give_exactly_0(terms):
    table = {"a": {"go": {"b": "1/3", "c": "2/3"}}, "b": {"go": {"b": 1}}, "c": {"go": {"c": 1}}}
    assert ltlcert.total_reward(model_of(table, {"b": 2, "c": -1}, "a"), "r", **terms, options=SOUND).value == 0


def test_a_value_below_all_floats_is_not_taken_for_0():
    table = {"in": {"a": {"in": "1/1000", "out": "999/1000"}}, "out": {"a": {"out": 1}}}
    (found,) = solve(model_of(table, {"in": 1}, "in"), Instant(120), True, SOUND).values
    assert found.value == Fraction(1, 1000**120)


def test_a_million_steps_are_quick_once_each_adds_the_same():
    table = {"a": {"go": {"b": "1/3", "c": "2/3"}}, "b": {"go": {"c": 1}}, "c": {"go": {"c": 1}}}
    model = model_of(table, {"b": 1, "c": 2}, "a")
    assert ltlcert.total_reward(model, "r", over=10**6).value == Fraction(5, 3) + 2 * (10**6 - 2)


def test_numbers_that_would_be_too_long_are_refused_early():
    table = {"a": {"go": {"a": "1/3", "b": "2/3"}}, "b": {"go": {"b": 1}}}
    with pytest.raises(ltlcert.LimitError, match="try --engine sound"):
        ltlcert.total_reward(model_of(table, {"a": 1}), "r", over=10**6, options=Options(max_states=10_000))


def test_the_sound_engine_is_not_suggested_where_it_has_failed():
    """The value is 3^-1000000, which is far below the floats."""
    table = {"a": {"go": {"a": "1/3", "b": "2/3"}}, "b": {"go": {"b": 1}}}
    with pytest.raises(ltlcert.LimitError, match="enclosures do not settle") as raised:
        solve(model_of(table, {"a": 1}, "a"), Instant(10**6), True, Options(engine="sound", max_states=10_000))
    assert raised.value.hint == "raise --max-states"


@pytest.mark.parametrize("ending", ["json", "jani", "csv", "npz", "tra", "drn", "umb", "prism"])
def test_saving_keeps_the_reward_at_one_step_or_warns(tmp_path, ending):
    """After one step, play is in the state whose own reward is 2."""
    (tmp_path / "in.prism").write_text(
        'mdp module m s: [0..1]; [go] true -> (s\'=1-s); endmodule rewards "r" s=1: 2; [go] true: 3; endrewards'
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        ltlcert.save_model(ltlcert.load_model(tmp_path / "in.prism"), path := tmp_path / f"out.{ending}")
    is_warned = any('moves the state rewards of "r"' in str(each.message) for each in caught)
    assert solve(ltlcert.load_model(path), Instant(1), True, Options()).values[0].value == (0 if is_warned else 2)


def test_storm_agrees(tmp_path):
    stormpy, rng, path = pytest.importorskip("stormpy"), random.Random(0), tmp_path / "m.drn"
    payoffs = {"C<=7": Cumulative(7), "I=5": Instant(5), "Cdiscount=0.9": Total(exact("0.9")), "C": Total()}
    for _ in range(8):
        table, earned = oracle.random_case(rng, [0, 0, 1, 3])
        earned["s0_0"] = 2
        with pytest.warns(ltlcert.LtlcertWarning, match="does not keep"):
            ltlcert.save_model(model := model_of(table, earned, "s0_0"), path)
        built = stormpy.build_model_from_drn(str(path))
        for formula, payoff in payoffs.items():
            for direction in ("min", "max"):
                (query,) = stormpy.parse_properties(f"R{direction}=? [{formula}]")
                theirs = float(stormpy.model_checking(built, query).get_value(0))
                assert solve(model, payoff, direction == "max", SOUND).values[0].upper == pytest.approx(theirs, 1e-5)
