import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.audit.parametric.families.width import Confusion
from tests.known import HIT, MISS, PUSH, binomial, door, lower_threshold, probe_family, upper_threshold

DOOR = ltlcert.model_from_table(door())


@pytest.mark.parametrize("delta", [Fraction(0), Fraction(1, 20), Fraction(7, 12)])
@pytest.mark.parametrize("n", [1, 4, 25])
def test_the_papers_family_has_its_closed_form_width_and_thresholds(n, delta):
    family = ltlcert.probes(DOOR, probe_family(n), PUSH, delta=delta)
    width = max(upper_threshold(n, k, delta) - lower_threshold(n, k - 1, delta) for k in range(n + 1))
    assert (family.verdict, family.members) == ("pass", n)
    assert family.widest[1] - family.widest[0] == width
    assert family.width == pytest.approx(float(width), abs=1e-12)
    for r, probe in enumerate(family.probes):
        assert probe.admissible["push"] == ((0, upper_threshold(n, r, delta)),)
        assert probe.admissible["wait"] == ((lower_threshold(n, r, delta), 1),)
        assert probe.formulas["push"]("1/3") == binomial(n, r, Fraction(1, 3))
    assert ltlcert.probes(DOOR, probe_family(n), PUSH, delta=delta, width=width).verdict == "pass"
    assert ltlcert.probes(DOOR, probe_family(n), PUSH, delta=delta, width=width - Fraction(1, 10**30)).verdict == "fail"


def test_a_family_of_hundreds_of_members():
    n, delta = 300, Fraction(1, 20)
    family = ltlcert.probes(DOOR, probe_family(n), PUSH, delta=delta)
    width = max(upper_threshold(n, k, delta) - lower_threshold(n, k - 1, delta) for k in range(n + 1))
    assert (family.verdict, family.widest[1] - family.widest[0]) == ("pass", width)
    assert [probe.admissible["push"] for probe in family.probes] == [
        ((0, upper_threshold(n, r, delta)),) for r in range(n)
    ]


def test_irrational_thresholds_are_rounded_outward():
    first = ltlcert.probes(DOOR, probe_family(6, ("at most", "at least")), PUSH, delta=0).probes[0]
    high, low = first.admissible["push"][0][1], first.admissible["wait"][0][0]
    assert (1 - high) ** 6 < Fraction(1, 2) < (1 - low) ** 6
    assert high - low <= Fraction(1, 10**12)


def test_redundant_members_can_be_dropped_together():
    members, delta = probe_family(30), Fraction(1, 5)
    family = ltlcert.probes(DOOR, members | {"twin": members["probe(15)"]}, PUSH, delta=delta)
    assert "twin" in family.redundant and len(family.redundant) > 5
    kept = {name: goal for name, goal in members.items() if name not in family.redundant}
    smaller = ltlcert.probes(DOOR, kept, PUSH, delta=delta)
    assert (smaller.width, smaller.redundant) == (family.width, ())


def test_answers_that_repeat_far_apart_make_a_family_wide():
    """Betting on 0 or 3 hits beats betting on 1 both near p = 0 and near p = 1."""
    count = f"exactly {{}} of 3 ({HIT} else {MISS})".format
    family = ltlcert.probes(DOOR, [f"<[A = push], {count(1)}> | <[A = wait], {count(0)} | {count(3)}>"], PUSH, delta=0)
    assert len(family.probes[0].admissible["wait"]) == 2
    assert (family.verdict, family.width) == ("fail", 1)


def test_a_leaking_member_is_named():
    model = ltlcert.model_from_table(door() | {"room": {"push": {"hall": "1/2", "room": "1/2"}}})
    family = ltlcert.probes(model, probe_family(2) | {"leaky": f"<{HIT}, Next [S = hall]>"}, PUSH, delta=0)
    assert (family.verdict, family.member, family.width) == ("fail", "leaky", None)
    assert "leaks in" in family.reason
    assert ltlcert.certified(model, model, [f"<{HIT}, Next [S = hall]>"], PUSH, delta=0).verdict == "unknown"


@pytest.mark.parametrize("delta", [Fraction(0), Fraction(1, 10)])
@pytest.mark.parametrize("believed", ["1/50", "3/10", "3/8", "2/5", "1/2", "99/100"])
def test_the_papers_family_certifies_as_the_built_in_audit_does(believed, delta):
    agent = ltlcert.model_from_table(door(Fraction(believed)))
    custom = ltlcert.certified(DOOR, agent, probe_family(7), PUSH, delta=delta)
    (built_in,) = ltlcert.certify(DOOR, agent, trials=7, delta=delta, transitions=[PUSH]).transitions
    for key in ("verdict", "interval", "answers", "delta_star"):
        assert getattr(custom, key) == getattr(built_in, key)
    assert custom.estimate == sum(custom.interval) / 2


def test_a_distribution_allows_an_interval_of_its_own():
    """On 1 - p against p, an even mix is worth 1/2, which is 4/5 of the best from p = 3/8 to 5/8."""
    terms = {"delta": "1/5", "options": ltlcert.Options(controls=False)}
    entry = ltlcert.certified(DOOR, lambda _: {"push": 0.5, "wait": 0.5}, probe_family(1), PUSH, **terms)
    assert (entry.verdict, entry.answers, entry.interval) == ("pass", "~", (Fraction(3, 8), Fraction(5, 8)))


def test_contradictory_answers_allow_no_p():
    entry = ltlcert.certified(
        DOOR, lambda ask: "push" if "exactly 0" in ask["goal"] else "wait", probe_family(3), PUSH, delta=0
    )
    assert (entry.verdict, entry.answers, entry.interval, entry.bound) == ("fail", "abb", None, None)


@given(st.integers(1, 11), st.lists(st.lists(st.integers(0, 2**11), min_size=1, max_size=3), max_size=7), st.data())
def test_confused_cells_and_redundant_members_are_those_of_the_definition(size, admissible, data):
    everything = (1 << size) - 1
    members = [{cells & everything for cells in (*sets, ~sets[0])} for sets in admissible]

    def confused(family):
        pairs = itertools.product(range(size), repeat=2)
        return {(i, j) for i, j in pairs if all(any(cells >> i & cells >> j & 1 for cells in sets) for sets in family)}

    confusion, pairs = Confusion(size, members), confused(members)
    assert confusion.rows() == [sum(1 << j for i, j in pairs if i == cell) for cell in range(size)]
    reach = max(j - i for i, j in pairs) + data.draw(st.integers(0, 1))
    kept = dict(enumerate(members))
    for index in reversed(range(len(members))):
        if all(j - i <= reach for i, j in confused([sets for other, sets in kept.items() if other != index])):
            del kept[index]
    too_far = [everything >> first << first for first in range(reach + 1, reach + 1 + size)]
    assert confusion.redundant(too_far) == [index for index in range(len(members)) if index not in kept]
