"""Exports, read back by real Storm and real Spot."""

import csv
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.formats.json_model import model_from_json
from tests import oracle
from tests.known import HIT, MISS, binomial, cases, door
from tests.ltl_cases import formulas, labelled_tables, storms_value
from tests.strategies import OPERATORS, among, flat_goals, problems, varied_tables

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

FORMATS = ["drn", "prism", "jani", "tra", "umb"]


def storms_values(path):
    storm = pytest.importorskip("stormpy")
    queries, name = 'Pmax=? [F "goal"]; Pmin=? [F "goal"]', str(path)
    if path.with_suffix(".props").exists():
        queries = path.with_suffix(".props").read_text().strip()
    if path.suffix in (".prism", ".jani"):
        source = storm.parse_prism_program(name) if path.suffix == ".prism" else storm.parse_jani_model(name)[0]
        model, properties = storm.build_model[storm.Rational](source), storm.parse_properties(queries)
    else:
        read = {
            ".drn": storm.build_model_from_drn[storm.Rational],
            ".tra": lambda name: storm.build_model_from_explicit(name, str(path.with_suffix(".lab"))),
            ".umb": storm.build_model_from_umb,
        }
        model, properties = read[path.suffix](name), storm.parse_properties(queries)
    return [Fraction(str(storm.model_checking(model, one).get_value(model.initial_states[0]))) for one in properties]


def assert_storm_finds(path, expected):
    found = storms_values(path)
    assert found == (expected if path.suffix in (".drn", ".prism", ".jani") else pytest.approx(expected, rel=1e-5))


@settings(max_examples=13)
@given(problems())
def test_storm_finds_the_oracles_values_in_every_format(goal_file, tmp_path_factory, problem):
    table, goal = problem
    path, folder = goal_file(f"goal g = {oracle.text(goal)}", table), tmp_path_factory.mktemp("exported")
    expected = [oracle.optimum(table, "s0", goal, best) for best in (True, False)]
    for suffix in FORMATS:
        done = ltlcert.export(path, "g", folder / f"{suffix}.{suffix}")
        assert all(path.exists() for path in done.files) and done.commands[0].startswith("storm")
        assert_storm_finds(done.files[0], expected)


@pytest.mark.parametrize("suffix", FORMATS)
def test_storm_finds_its_recorded_values_on_the_products_of_every_form_of_goal(goal_file, tmp_path, suffix):
    for number, case in enumerate(cases("language")):
        model, path = model_from_json(case["model"]), tmp_path / f"p{number}.{suffix}"
        done = ltlcert.export(goal_file(case["goals"], None), "g", path, model=model)
        if "ltl" in case["goals"]:
            assert path.with_suffix(".props").read_text().splitlines()[0][:-1] in done.commands[0]
        assert_storm_finds(path, [Fraction(case["max"]), Fraction(case["min"])])


@settings(max_examples=36)
@given(labelled_tables(), formulas())
def test_a_formulas_product_has_its_values_and_its_automaton_its_language(goal_file, tmp_path, labelled, formula):
    import spot

    table, labels = labelled
    model, path = ltlcert.model_from_table(table, labels=labels), goal_file(f"goal g = ltl {{ {formula} }}", None)
    expected = [storms_value(tmp_path, table, labels, formula, direction) for direction in ("max", "min")]
    assert_storm_finds(ltlcert.export(path, "g", tmp_path / "p.drn", model=model).files[0], expected)
    text = ltlcert.export(path, "g", tmp_path / "g.hoa", model=model).files[0].read_text()
    # A label called a is written in quotes, which become part of the proposition's name.
    automaton, plain = spot.automaton(text.replace('"\\"a\\""', '"a"')), spot.formula(formula)
    assert spot.is_deterministic(automaton) and spot.is_complete(automaton)
    assert not automaton.intersects(spot.ltl_to_tgba_fm(spot.formula.Not(plain), automaton.get_dict()))
    assert not spot.dualize(automaton).intersects(spot.ltl_to_tgba_fm(plain, automaton.get_dict()))
    assert "digraph" in ltlcert.export(path, "g", tmp_path / "g.dot", model=model, automaton=True).files[0].read_text()


def test_storm_takes_a_condition_that_it_cannot_take_as_it_stands(goal_file, tmp_path):
    path = goal_file("goal g = ltl { (GF lit & GF [S = room] & FG [A = push]) | GF [A = wait] }")
    assert_storm_finds(ltlcert.export(path, "g", tmp_path / "p.drn").files[0], [1, 1])


def test_the_automaton_of_errands_with_a_deadline_has_their_language(goal_file, tmp_path):
    import spot

    path = goal_file("goal g = all of (Eventually [lit], Next [S = room]) avoiding [A = wait] within 2")
    automaton = spot.automaton(str(ltlcert.export(path, "g", tmp_path / "g.hoa").files[0]))
    safe = '!"A = wait"'
    formula = f'{safe} & X({safe} & "S = room") & (lit | X lit | XX(lit & {safe}))'
    assert spot.are_equivalent(automaton, spot.formula(formula))


ODD = {
    "init": {"ma": {"F": "1/3", "0": "2/3"}, "0": {"init": 1}},
    "F": {"init": {"F": 1}, "a b": {"0": 1}},
    "0": {"F": {"0": 1}},
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("table", "goal", "expected"),
    [
        (ODD, "Eventually [S = F, A = init]", [Fraction(1, 3), 0]),
        (ODD, "<Eventually [S = 0], Eventually [S = F]>", [0, 0]),
        ({"s": {"a": {"s": 1}}}, "Eventually [true]", [1, 1]),
        ({"s": {"a": {"s": 1}}}, "Next [false]", [0, 0]),
    ],
    ids=["odd names", "unreachable", "one state", "never"],
)
def test_storm_reads_the_corner_cases(goal_file, tmp_path, suffix, table, goal, expected):
    assert_storm_finds(
        ltlcert.export(goal_file(f"goal g = {goal}", table), "g", tmp_path / f"p.{suffix}").files[0], expected
    )


def test_a_member_of_a_family_with_its_table_and_properties(goal_file, run_ltlcert, tmp_path):
    path = goal_file(f"const n = 2 family f(r in 0..n) = exactly r of n ({HIT} else {MISS})")
    done = run_ltlcert("export", path, "--goal", "f(3)", "--set", "n=8", "--output", "p.prism")
    assert "prism p.prism p.props" in done.stdout and "Pmax" in (tmp_path / "p.props").read_text()
    assert_storm_finds(tmp_path / "p.prism", [binomial(8, 3, Fraction(2, 5)), 0])
    assert 'as in --goal "f(0)"' in run_ltlcert("export", path, "--goal", "f", "--output", "p.drn").stderr


def test_the_table_maps_the_reachable_product_back_and_keeps_names_text(goal_file, tmp_path):
    table = {"=s": {"a": {"t": "1/2", "=s": "1/2"}}, "t": {"a": {"t": 1}}, "unreached": {"a": {"t": 1}}}
    done = ltlcert.export(goal_file("goal g = Next [S = t]", table), "g", tmp_path / "p.json")
    rows = list(csv.DictReader(done.files[1].open(encoding="utf-8-sig")))
    assert [row["product_state"] for row in rows] == list(ltlcert.load_model(done.files[0]).states)
    assert [(row["model_state"], row["goal"], row["steps_left"]) for row in rows] == [
        ("'=s", "open", "2"),
        ("'=s", "open", "1"),
        ("t", "open", "1"),
        ("", "met", "0"),
        ("", "lost", ""),
    ]


def test_spot_reads_the_automaton_and_finds_the_goals_language(goal_file, tmp_path):
    import spot

    table = {s: {a: {"x": 1} for a in "ab"} for s in "xy"}
    path = goal_file("goal g = repeat 2 (<Eventually [S = x], Next [A = a]>) | Next [S = x]", table)
    automaton = spot.automaton(str(ltlcert.export(path, "g", tmp_path / "g.hoa").files[0]))
    x, a = '"S = x"', '"A = a"'
    assert spot.are_equivalent(automaton, spot.formula(f"(!{x} U ({x} & X({a} & (!{x} U ({x} & X{a}))))) | X{x}"))
    assert spot.is_deterministic(automaton) and spot.is_complete(automaton)


def test_either_can_be_drawn(goal_file, tmp_path):
    path = goal_file('goal g = Next [S = "a\\"b"]', {'a"b': {"go": {'a"b': "1/2", "c": "1/2"}}, "c": {"go": {"c": 1}}})
    assert '[S = \\"a\\\\\\"b\\"]' in ltlcert.export(path, "g", tmp_path / "a.dot", automaton=True).files[0].read_text()
    assert '[label="1/2"]' in ltlcert.export(path, "g", tmp_path / "p.dot").files[0].read_text()


def test_an_export_never_replaces_its_model(goal_file, tmp_path):
    with pytest.raises(ltlcert.InputError, match="overwritten"):
        ltlcert.export(goal_file(f"goal g = {HIT}", door()), "g", tmp_path / "m.json")


def test_a_sequence_goal_on_a_prism_model_matches_storms_ltl_engine(goal_file, tmp_path):
    storm = pytest.importorskip("stormpy")
    (tmp_path / "walk.prism").write_text("""mdp const int K; module walk x : [0..K] init 2;
        [a] x > 0 & x < K -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1);
        [b] x > 1 & x < K -> 0.25 : (x'=x-2) + 0.75 : (x'=x+1);
        [c] x = 0 | x = K -> true; endmodule label "low" = x = 1; label "top" = x = K;""")
    path = goal_file("with K = 6 check max <Eventually [low], Next [not low], Eventually [top]>", "walk.prism")
    program = storm.parse_prism_program(str(tmp_path / "walk.prism"))
    properties = storm.parse_properties('Pmax=? [!"low" U ("low" & X (!"low" & (!"top" U "top")))]', program)
    program, properties = storm.instantiate_constants(program, "K=6", properties)
    model = storm.build_model[storm.Rational](program)
    expected = Fraction(str(storm.model_checking(model, properties[0]).get_value(model.initial_states[0])))
    assert 0 < ltlcert.check(path).checks[0].results[0].value == expected < 1


def formula_of(goal, names):
    """The goal as LTL, by the manual's table, over one proposition for each condition."""

    def rest(steps):
        if not steps:
            return "1"
        (operator, condition), after = steps[0], rest(steps[1:])
        holds = names[condition]
        return {"Now": "({1} & {0})", "Next": "X({1} & {0})", "Eventually": "(!{1} U ({1} & {0}))"}[operator].format(
            after, holds
        )

    return " | ".join(map(rest, oracle.sequences(goal))) or "0"


# No row of a model meets the first two together.
PROPOSITIONS = {("S", "s0"): '"S = s0"', ("S", "s1"): '"S = s1"', ("A", "a"): '"A = a"', ("true",): "1"}


@settings(max_examples=50)
@given(varied_tables(), flat_goals(st.tuples(among(*OPERATORS), among(*PROPOSITIONS))))
def test_the_automaton_accepts_the_goals_language_also_on_letters_that_the_model_lacks(
    goal_file, tmp_path, table, goal
):
    import spot

    path = ltlcert.export(goal_file(f"goal g = {oracle.text(goal)}", table), "g", tmp_path / "g.hoa").files[0]
    automaton = spot.automaton(str(path))
    assert spot.are_equivalent(automaton, spot.formula(formula_of(goal, PROPOSITIONS)))
    assert spot.is_deterministic(automaton) and spot.is_complete(automaton)


def test_prism_is_given_two_states_at_least_and_an_engine_that_finishes(goal_file, tmp_path):
    path = goal_file(f"goal sure = [true] goal long = exactly 20 of 40 ({HIT} else {MISS})")
    with pytest.warns(ltlcert.LtlcertWarning, match="one state"):
        ltlcert.save_model(ltlcert.model_from_table({"0": {"0": {"0": 1}}}), tmp_path / "m.tra", dialect="prism")
    assert (tmp_path / "m.tra").read_text() == "2 2 2\n0 0 0 1\n1 0 1 1\n"
    ltlcert.export(path, "Next [false]", tmp_path / "p.tra", dialect="prism")
    assert (tmp_path / "p.tra").read_text().split()[0] == "2"
    engines = [ltlcert.export(path, goal, tmp_path / "p.prism").commands[1].split()[-1] for goal in ("sure", "long")]
    assert engines == ["-exact", "-explicit"]


@pytest.mark.parametrize("output", ["p.prism", "p.tra"])
@pytest.mark.parametrize(("starts", "reward"), [(["a"], "fuel"), (["a", "b"], None)], ids=["free loop", "two starts"])
def test_prism_gets_its_explicit_engine_where_the_others_fail(goal_file, tmp_path, output, starts, reward):
    table = {"a": {"wait": {"a": 1}, "go": {"b": 1}}, "b": {"go": {"b": 1}}}
    model = model_from_json({"transitions": table, "initial_states": starts, "rewards": {"fuel": {"a": {"go": 3}}}})
    path, goal = goal_file("", None), "Eventually [S = b]"
    done = ltlcert.export(path, goal, tmp_path / output, model=model, reward=reward, dialect="prism")
    assert done.commands[-1].startswith("prism ") and done.commands[-1].endswith(".props -explicit")
