import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.audit.parametric.specific.witnesses import WitnessSearch
from ltlcert.formats.json_model import model_from_json
from tests import trials
from tests.known import HIT, MISS, PUSH, binomial, cases, door
from tests.strategies import among, flat_goals, steps, varied_tables


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize("case", cases("specific"), ids=lambda case: case["goal"][:30])
def test_worked_cases(case, everywhere):
    result = ltlcert.specific(model_from_json(case["model"]), case["goal"], case["transition"], everywhere=everywhere)
    assert result.verdict in case["accept_everywhere" if everywhere else "accept"]
    if result.verdict == "pass":
        assert result.to_json()["curve"] == case["curve"]


@st.composite
def questions(draw):
    """A table, a goal and a transition. Half of the goals hold a trial of that transition."""
    table = draw(varied_tables(4, traps=10))
    transition = ("s0", "a", draw(among(*table["s0"]["a"])))
    if joint := draw(among(None, None, "seq", "or")):
        parts = [trials.trial_of(transition), draw(flat_goals(steps(table), 2))]
        return table, (joint, *draw(st.permutations(parts))), transition
    return table, draw(flat_goals(steps(table))), transition


@pytest.mark.parametrize("everywhere", [False, True])
def test_the_oracle_confirms_proofs_and_witnesses(everywhere):
    verdicts = []

    @settings(max_examples=100)
    @given(questions())
    def confirm(question):
        verdicts.append(trials.confirm_specificity(*question, everywhere, random.Random(0)))

    confirm()
    assert verdicts.count("unknown") <= 2
    assert min(verdicts.count("pass"), verdicts.count("fail")) >= 10


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_hundred_trials_have_the_binomial_formula(everywhere):
    goal = f"exactly 40 of 100 ({HIT} else {MISS})"
    formula = ltlcert.specific(ltlcert.model_from_table(door()), goal, PUSH, everywhere=everywhere).formula
    assert formula("3/7") == binomial(100, 40, Fraction(3, 7))
    assert str(formula).endswith("*p^40*(1 - p)^60")


def test_the_audited_row_may_split_while_waiting():
    table = {"s": {"a": {"t": "1/3", "pit": "2/3"}}, "t": {"a": {"t": 1}}, "pit": {"a": {"pit": 1}}}
    assert str(ltlcert.specific(ltlcert.model_from_table(table), "Eventually [S = t]", ("s", "a", "t")).formula) == "p"


def test_a_class_that_fixes_p_has_no_curve():
    result = ltlcert.specific(ltlcert.model_from_table(door()), "Eventually [S = room]", ("room", "push", "hall"))
    assert (result.verdict, result.curve, str(result.formula)) == ("pass", None, "1")


def test_a_failure_names_the_leak():
    table = door() | {"room": {"push": {"hall": "1/2", "room": "1/2"}}}
    result = ltlcert.specific(ltlcert.model_from_table(table), f"<{HIT}, Next [S = hall]>", PUSH)
    assert result.leak[:2] == ("room", "push")
    assert "(room, push, " in result.reason


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize("prize", ["trap", "second hit"])
def test_optimal_play_points_to_the_leak_without_sampling(prize, everywhere, monkeypatch):
    """A corridor ends in a coin, of which one side is worth p, and the other 0 or p²."""
    monkeypatch.delattr(WitnessSearch, "_sample")
    table = {f"s{i}": {"a": {f"s{i + 1}": Fraction(1, 3), f"s{max(i - 1, 0)}": Fraction(2, 3)}} for i in range(18)}
    table["s18"] = {"a": {"heads": Fraction(1, 2), "tails": Fraction(1, 2)}}
    table |= {side: {"a": {"s0": Fraction(1)}} for side in ("heads", "tails")}
    hit = trials.trial_of(transition := ("s0", "a", "s1"))
    toss = ("Eventually", ("S", "heads", "tails"))
    goal = ("seq", toss, ("Now", ("S", "heads")), hit)
    if prize == "second hit":
        goal = ("or", goal, ("seq", toss, ("Now", ("S", "tails")), hit, hit))
    assert trials.confirm_specificity(table, goal, transition, everywhere, random.Random(0)) == "fail"


def test_a_layer_may_have_more_distinct_inputs_than_a_word_has_bits():
    """From the start, action i leads to a state after which the audited row must hit 70 - i times."""
    table = {"start": {f"a{i}": {f"c{i}": 1} for i in range(70)}} | {f"c{i}": {"a": {"hall": 1}} for i in range(70)}
    goal = " | ".join(f"<Next [S = c{i}], repeat {70 - i} ({HIT})>" for i in range(70))
    assert str(ltlcert.specific(ltlcert.model_from_table(table | door()), goal, PUSH).formula) == "p"


def test_sampling_never_gives_a_pass():
    """The gamble beats the sure p only if all of its 60 different coins are nearly certain, which no sample hits."""
    coins = {f"c{i}": {"a": {f"c{i + 1}": "1/2", "pit": "1/2"}} for i in range(60)}
    ends = {name: {"a": {name: 1}} for name in ("c60", "pit")}
    model = ltlcert.model_from_table({"s": {"a": {"c60": "1/2", "pit": "1/2"}, "b": {"c0": 1}}} | coins | ends)
    assert ltlcert.specific(model, "Eventually [S = c60]", ("s", "a", "c60")).verdict != "pass"
