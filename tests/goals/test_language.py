"""What goal files may say, and what it means."""

import unicodedata
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import goal_text
from tests import oracle
from tests.known import HIT, MISS, binomial, door
from tests.strategies import flat_goals, steps, tables

DOOR = ltlcert.model_from_table(door(), labels={"lit": ["hall"]})
P = Fraction(2, 5)


def values(path, **options):
    return {result.goal: result.value for check in ltlcert.check(path, **options).checks for result in check.results}


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("⟨◇[S = hall], ○[S ≠ room]⟩ ∨ ⊤[S ∈ {room}]", "<Eventually [S = hall], Next [S != room]> | [S = room]"),
        ("<◊[lit], ♢[lit], ◯([lit ∧ ¬lit])>", "<Eventually [lit], Eventually [lit], Next [lit, not lit]>"),
        ("EVENTUALLY [s = hall AND a = push]", "Eventually [S = hall, A = push]"),
        ("[not lit and lit or lit]", "[((not lit), lit) or lit]"),
        ("[lit or lit, A = push]", "[lit or (lit, A = push)]"),
        ("[S not in {hall}]", "[not S = hall]"),
        ("[S = “hall”]\u00a0# note", '[S = "hall"]'),
        ("<[lit] | [true], [lit]>", "<([lit] | [true]), [lit]>"),
        ("repeat 2 + 3 * (4 - 1) // 2 - -1 ([lit])", "repeat 7 ([lit])"),
    ],
)
def test_spellings_and_precedence(written, plain):
    assert parse_goal(written, DOOR) is parse_goal(plain, DOOR)


@pytest.mark.parametrize(
    ("goal", "value"),
    [
        ("repeat 0 ([false])", 1),
        ("exactly 3 of 2 ([true] else [true])", 0),
        ("exactly -1 of 2 ([true] else [true])", 0),
        ("exactly 0 of 0 ([false] else [false])", 1),
        (f"at most 5 of 2 ({HIT} else {MISS})", 1),
        (f"at least -1 of 2 ({HIT} else {MISS})", 1),
        ("<Eventually [S = room], Next [S = room]>", 1),
        ("<Eventually [A = push], Next [S = room]>", P),
    ],
)
def test_edge_cases_of_counts_and_the_first_hit(goal, value):
    assert ltlcert.maximum(DOOR, goal).value == value


def test_definitions_parameters_sets_and_families(goal_file):
    path = goal_file(f"""
        const n = 3  const act = push  set inside = {{room}}  set moves = {{push, wait}}
        goal hit(x) = <Eventually [S = hall, A = x], Next [S in inside]>
        goal bet(x, k) = exactly k of n (hit(x) else {MISS})
        family probe(r in 0..n-1) = bet(act, r + 1)
        family both(x in moves, k in 1..1) = repeat k (hit(x))
        goal last = probe(n - 1)
    """)
    expected = {f"probe({r})": binomial(3, r + 1, P) for r in range(3)}
    assert values(path) == expected | {"both(push, 1)": P, "both(wait, 1)": 0, "last": P**3}
    assert values(path, constants={"n": "5"})["last"] == P**5


def test_keywords_are_reserved_only_where_they_are_expected(goal_file):
    model = {"s": {"a": {"goal": "1/4", "in": "3/4"}}, "goal": {"check": {"s": 1}}, "in": {"not": {"s": 1}}}
    text = "goal max = <[S = s, A = a], Next [S = goal, A = check] | Next [S in {in}, A != not]> check max max"
    assert values(goal_file(text, model)) == {"max": Fraction(1, 4)}


def test_numbers_are_names_and_keep_their_zeros(goal_file):
    model = {"0": {"1": {"7": "1/3", "007": "2/3"}}, "7": {"1": {"0": 1}}, "007": {"1": {"0": 1}}}
    path = goal_file("goal to(x) = Next [S = x] goal bond = to(007) goal sum = to(3 + 4)", model)
    assert values(path) == {"bond": Fraction(2, 3), "sum": Fraction(1, 3)}


def test_start_comes_before_restart(goal_file):
    model = {"a": {"go": {"end": 1}}, "b": {"go": {"end": "1/2", "a": "1/2"}}, "end": {"go": {"end": 1}}}
    path = goal_file("restart start b goal g = <Next [S = end], Next [S = b]>", model)
    assert values(path) == {"g": Fraction(1, 2)}


@pytest.mark.parametrize(
    ("comparison", "verdict"),
    [
        (">= 0.4", "pass"),
        ("> 2/5", "fail"),
        ("= 4e-1", "pass"),
        ("< .4", "fail"),
        ("≤ 1 - 3/5", "pass"),
        (">= 1", "fail"),
    ],
)
@pytest.mark.parametrize("engine", ["exact", "sound"])
def test_comparisons_are_exact_with_either_engine(goal_file, comparison, verdict, engine):
    path = goal_file(f"check max {HIT}{comparison}")
    assert ltlcert.check(path, options=ltlcert.Options(engine=engine)).verdict == verdict


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_goal_files_as_people_save_them(goal_file, encoding, form):
    model = {"s": {"go": {unicodedata.normalize(form, "café"): "1/4", "s": "3/4"}}}
    path = goal_file("", model | {unicodedata.normalize(form, "café"): {"go": {"s": 1}}})
    name = "café" if encoding == "cp1252" else unicodedata.normalize("NFD", "café")
    path.write_bytes(f"model “m.json”\r\n\r\ngoal g\u00a0= Next [S = {name}]\r\n".encode(encoding))
    assert values(path) == {"g": Fraction(1, 4)}


@settings(max_examples=100)
@given(tables(), flat_goals(steps()))
def test_a_goal_reads_back_from_its_text(table, written):
    model = ltlcert.model_from_table(table)
    goal = parse_goal(oracle.text(written), model)
    assert parse_goal(goal_text(goal), model) is goal


@settings(max_examples=150)
@given(st.text(min_size=1, max_size=6) | st.sampled_from(["S", "a", "not", "TRUE", "in", '"', "\\u0041", "“x”", "#"]))
def test_any_name_reads_back_from_its_text(name):
    model = ltlcert.model_from_table({name: {name: {name: 1}}}, labels={name: [name]})
    name = model.states[0]
    goal = tree.Step(
        "Now", tree.And((tree.StateIn((name,)), tree.ActionIn((name,)), tree.Label(next(iter(model.labels)))))
    )
    assert parse_goal(goal_text(goal), model) is goal
