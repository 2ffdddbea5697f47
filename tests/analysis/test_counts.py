"""Counts that are proved specific from one trial."""

import random
from fractions import Fraction

import pytest

import ltlcert
from ltlcert.audit.parametric.specific import counts
from tests import oracle, trials
from tests.known import HIT, MISS, PUSH, binomial, door, probe_family
from tests.random_cases import random_goal, random_model

DOOR = ltlcert.model_from_table(door())


def random_bet(rng):
    """A table, a goal around a count, and a transition. Each condition of the proof fails in some of them."""
    table = random_model(rng, 3, traps=0.15)
    transition = ("s0", "a", rng.choice(list(table["s0"]["a"])))
    _, wait, _ = hit = trials.trial_of(transition)
    miss = ("seq", wait, ("Next", ("not", ("S", transition[2]))))
    other = random_goal(rng, table, 1)
    leaky, twice = ("seq", wait, ("Next", ("S", "s1"))), (("seq", hit, hit), ("or", miss, ("seq", hit, miss)))
    trial = rng.choice([(hit, miss), (hit, miss), (miss, hit), twice, (hit, leaky), (("seq", hit, other), miss)])
    before = rng.choice([[], [], [hit], [other], [("or", ("Now", ("true",)), hit, miss)]])
    after, n = rng.choice([[], [], [other]]), rng.randint(2, 2 if trial is twice else 3)

    def option():
        count = (rng.choice(["exactly", "at most", "at least"]), rng.randint(0, n), n, *trial)
        return ("seq", ("Now", ("A", *rng.sample("ab", rng.randint(1, 2)))), *before, count, *after)

    return table, rng.choice([option(), ("or", option(), option())]), transition


@pytest.mark.parametrize("everywhere", [False, True])
def test_the_oracle_confirms_the_optimum_of_a_count(everywhere, monkeypatch):
    monkeypatch.setattr(counts, "_LEAST_TRIALS", 2)
    rng, proved = random.Random(everywhere), 0
    for _ in range(40):
        table, goal, transition = random_bet(rng)
        if oracle.is_small(goal):
            proved += trials.confirm_specificity(table, goal, transition, everywhere, rng) == "pass"
    assert proved >= 10


@pytest.mark.parametrize(
    ("goal", "chance", "allowed", "factor"),
    [
        (f"at most 7 of 30 ({MISS} else {HIT})", Fraction(2, 3), range(8), 1),
        (f"<{HIT}, at least 7 of 30 ({HIT} else {MISS})>", Fraction(1, 3), range(7, 31), Fraction(1, 3)),
        (f"at least 4 of 30 (<{HIT}, {HIT}> else {MISS} | <{HIT}, {MISS}>)", Fraction(1, 9), range(4, 31), 1),
        (f"at most 25 of 30 (<{HIT}, {HIT}> else {MISS} | <{HIT}, {MISS}>)", Fraction(1, 9), range(26), 1),
    ],
    ids=["swapped", "after a hit", "two in a row, at least", "two in a row, at most"],
)
def test_a_count_of_other_trials_is_binomial(goal, chance, allowed, factor):
    formula = ltlcert.specific(DOOR, goal, PUSH).formula
    assert formula("1/3") == factor * sum(binomial(30, hits, chance) for hits in allowed)


def test_a_count_that_can_start_in_two_places_is_not_binomial():
    """Either the first 16 trials all hit, or the first misses and the next 16 do."""
    goal = f"<[true] | {MISS}, exactly 16 of 16 ({HIT} else {MISS})>"
    assert ltlcert.specific(DOOR, goal, PUSH).formula("1/2") == Fraction(3, 2**17)


def test_a_count_whose_trials_can_both_hit_and_miss_is_not_binomial():
    """Every trial can count as a miss, so one hit among the 16 is enough."""
    goal = f"exactly 1 of 16 ({HIT} else <Eventually [S = hall, A = push], Next [true]>)"
    assert ltlcert.specific(DOOR, goal, PUSH).formula("1/3") == 1 - Fraction(2, 3) ** 16


def test_a_long_count_needs_no_layer_for_each_pair_of_hits_and_misses():
    goal, options = f"exactly 400 of 1000 ({HIT} else {MISS})", ltlcert.Options(max_states=200_000)
    assert ltlcert.specific(DOOR, goal, PUSH, options=options).formula("1/3") == binomial(1000, 400, Fraction(1, 3))


def test_a_flaw_in_the_first_members_is_found_without_the_rest():
    members = {name: f"<{goal}, Next [S = hall]>" for name, goal in probe_family(100).items()}
    model = ltlcert.model_from_table(door() | {"room": {"push": {"hall": "1/2", "room": "1/2"}}})
    family = ltlcert.probes(model, members, PUSH, delta=0, options=ltlcert.Options(max_states=100_000))
    assert (family.verdict, family.member) == ("fail", "probe(0)")
