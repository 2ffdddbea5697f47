"""`E` and `A`, against all the short lassos of small graphs. Each witness is checked on the formula's definition."""

import itertools
import random

import pytest

import ltlcert
from ltlcert.checking.quantifiers import holds_on_paths, witness
from ltlcert.display.phrases import describe_path
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Starts
from tests.ltl_cases import storms_value
from tests.paths import formulas

OPTIONS = ltlcert.Options()
COIN = {"heads": {"toss": {"heads": "1/2", "tails": "1/2"}, "quit": {"tails": 1}}, "tails": {"stay": {"tails": 1}}}


def successors(table, state):
    return sorted({to for row in table[state].values() for to in row})


def lassos(table, path, more):
    """The lassos that extend the path by up to `more` states, each with the start of its loop."""
    for to in successors(table, path[-1]):
        yield from ((path, place) for place, state in enumerate(path) if state == to)
        yield from lassos(table, (*path, to), more - 1) if more else ()


def shortest_showing(table, letters, start, formula, holds):
    """The fewest steps of a prefix that shows the formula to have this truth, or None."""
    frontier = {(start, formulas.owing(formula, holds))}
    for steps in range(12):
        frontier = {(state, formulas.progressed(owed, letters[state])) for state, owed in frontier}
        if any(owed == formulas.TRUE for _, owed in frontier):
            return steps
        frontier = {(to, owed) for state, owed in frontier for to in successors(table, state)}
    return None


def check_witness(table, letters, start, formula, run):
    history = run.stem + (run.loop or ())[1:]
    assert history[0] == start and not run.likeliest
    assert all(
        to in table[s][action] for s, action, to in zip(history[::2], history[1::2], history[2::2], strict=False)
    )
    if run.loop:
        assert run.loop[0] == run.loop[-1] == run.stem[-1] and run.decided is None
        continued = [(history[:-1:2], len(run.stem) // 2)]
    else:
        assert run.decided == len(run.stem) // 2
        continued = lassos(table, history[::2], len(table) - 1)
    assert {formulas.holds_on_lasso(formula, [letters[s] for s in path], at) for path, at in continued} == {run.meets}
    if (fewest := shortest_showing(table, letters, start, formula, run.meets)) is not None:
        assert run.decided <= fewest


def check_case(seed, depth):
    rng = random.Random(seed)
    (table, labels), formula = formulas.random_table(rng, rng.randint(2, 5)), formulas.random_formula(rng, depth)
    model, letters = ltlcert.model_from_table(table, labels=labels), formulas.letters_of(table, labels)
    goal = parse_goal(formulas.goal_text(formula), model, is_printed=True)
    starts = rng.sample(list(table), rng.randint(1, len(table)))
    model = model.with_starts(Starts(tuple(map(model.state_index, starts))))
    for meets in (True, False):
        exists = holds_on_paths(model, goal, OPTIONS, is_universal=not meets) == meets
        for start, has_path in zip(starts, exists, strict=True):
            if has_path:
                run = witness(model.starting_at(start), goal, OPTIONS, meets=meets)
                assert run.meets == meets
                check_witness(table, letters, start, formula, run)
            else:
                words = (([letters[state] for state in path], at) for path, at in lassos(table, (start,), 4))
                assert not any(formulas.holds_on_lasso(formula, *word) == meets for word in words), (seed, formula)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("depth", "count"), [(1, 100), (3, 40)])
def test_verdicts_and_witnesses_match_the_definitions(quick_spot, depth, count):
    for seed in range(count):
        check_case(seed, depth)


def test_storm_meets_a_formula_surely_just_if_it_may_pick_the_successors_and_some_path_does(quick_spot, tmp_path):
    texts = "(G F b) & (F G a)", "G (c -> (a U b))", "(F G c) | X X b", "(G F a) -> (G F (b & X c))"
    verdicts = set()
    for seed, text in enumerate(texts * 2):
        table, labels = formulas.random_table(random.Random(seed), 7)
        model = ltlcert.model_from_table(table, labels=labels)
        graph = {state: {to: {to: 1} for to in successors(table, state)} for state in table}
        for direction in ("max", "min"):
            goal = parse_goal(f"ltl {{ {text} }}", model)
            (holds,) = holds_on_paths(model, goal, OPTIONS, is_universal=direction == "min")
            assert storms_value(tmp_path, graph, labels, text, direction) == int(holds)
            verdicts.add((direction, holds))
    assert len(verdicts) == 4


def described(model, text, meets):
    return describe_path(witness(model, parse_goal(text, model), OPTIONS, meets=meets))


def test_a_path_may_have_probability_zero():
    coin, text = ltlcert.model_from_table(COIN), "ltl { G [S = heads] }"
    assert ltlcert.maximum(coin, text).value == 0
    assert holds_on_paths(coin, parse_goal(text, coin), OPTIONS, is_universal=False).tolist() == [True]
    assert described(coin, text, True) == ["a path that meets it: heads", "  and then for ever: heads -toss-> heads"]
    assert described(coin, text, False) == [
        "a path that breaks it: heads -toss-> tails",
        "  after that step, it is broken whatever follows",
    ]


def test_a_path_shows_its_last_action_only_if_that_matters():
    coin = ltlcert.model_from_table(COIN)
    assert described(coin, "Eventually [S = heads]", True) == ["every path from the state heads meets it"]
    assert described(coin, "Eventually [A = quit]", True)[0] == "a path that meets it: heads -quit-> tails"


def test_a_loop_sees_all_that_it_must_and_nothing_that_it_must_not(quick_spot):
    spokes = {name: {"back": {"hub": 1}} for name in "abc"}
    star = ltlcert.model_from_table({"hub": {"go": dict.fromkeys("abc", "1/3")}} | spokes)
    run = witness(star, parse_goal("ltl { GF [S = b] & GF [S = c] & FG [S != a] }", star), OPTIONS, meets=True)
    assert sorted(run.loop[:-1:2]) == ["b", "c", "hub", "hub"] and run.stem == ("hub",)


def test_bounds_need_no_product():
    size = 300
    line = {f"s{i}": {"go": {f"s{i}": "1/2", f"s{(i + 1) % size}": "1/2"}} for i in range(size)}
    model = ltlcert.model_from_table(line, labels={"end": [f"s{size - 1}"]}).with_starts(Starts(tuple(range(size))))
    tiny = ltlcert.Options(max_states=100)
    for text, is_universal in itertools.product(("ltl { F<=100 end }", "ltl { !(G<=100 !end) }"), (False, True)):
        holds = holds_on_paths(model, parse_goal(text, model), tiny, is_universal=is_universal)
        assert holds.tolist() == [size - 1 - state <= (0 if is_universal else 100) for state in range(size)]
    assert witness(model, parse_goal("ltl { F<=5000 end }", model), tiny, meets=False).decided == 5000
    late = parse_goal("<repeat 1000 (Next [true]), Eventually [end] within 0>", model)
    assert witness(model, late, tiny, meets=True).decided == 1000
