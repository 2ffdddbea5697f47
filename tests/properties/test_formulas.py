"""State formulas: nested operators, filters, references, and the evidence that comes with a verdict."""

import csv
import json
import math
import random
import re
import warnings
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert.checking.formulas import measures
from tests.known import cases
from tests.properties.formula_oracle import World
from tests.properties.support import WALK, asked, storms_values, values, walk

SOUND = ltlcert.Options(engine="sound")
N = {"N": 4}
both_engines = pytest.mark.parametrize("options", [ltlcert.Options(), SOUND], ids=["exact", "sound"])


def is_given(found, value, options):
    if found.value is not None or options.engine == "exact":
        return found.value == value
    return found.lower <= value <= found.upper and found.upper - found.lower <= 1.01e-6 * abs(value)


def only(tmp_path, text, **arguments):
    (check,) = asked(tmp_path, text, walk(tmp_path), constants=N, **arguments)
    return check, check.results[0]


@pytest.mark.filterwarnings("ignore:only the rewards of states")
@pytest.mark.parametrize("seed", range(24))
def test_random_formulas_agree_with_brute_force(tmp_path, seed):
    world, options = World(random.Random(seed)), SOUND if seed % 2 else ltlcert.Options()
    (tmp_path / "m.prism").write_text(world.text())
    formulas = [make(depth) for make in (world.condition, world.number) for depth in (1, 1, 2)]
    texts = [text for formula, _ in formulas for text in (f"filter(printall, {formula})", formula)]
    checks = asked(tmp_path, texts, tmp_path / "m.prism", options=options)
    for (text, expected), everywhere, alone in zip(formulas, checks[::2], checks[1::2], strict=True):
        printed = everywhere.results[0].printed[0].states
        assert [one.variables["x"] for one in printed] == list(world.states)
        if printed[0].holds is None:
            assert all(map(is_given, [*printed, alone.results[0]], [*expected, expected[0]], [options] * 9)), text
        else:
            assert [one.holds for one in printed] == expected, text
            assert alone.verdict == everywhere.verdict == ("pass" if all(expected) else "fail"), text


@both_engines
@pytest.mark.parametrize("case", cases("objectives"), ids=range(12))
def test_the_objectives_of_small_models(tmp_path, case, options):
    (tmp_path / "m.prism").write_text(case["model"])
    expected = {
        text: value for text, value in case["values"].items() if not any(map(text.count, ("multi", "F{", "||")))
    }
    assert len(expected) == 12
    for check in asked(tmp_path, list(expected), tmp_path / "m.prism", options=options):
        value = expected[check.text]
        assert is_given(check.results[0], math.inf if value == "inf" else F(value), options), check.text


@pytest.mark.parametrize("case", cases("property_reports"), ids=lambda case: case["name"])
def test_a_reported_property(case, call_ltlcert, tmp_path):
    for name, text in case["files"].items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (result,) = json.loads(call_ltlcert(*case["command"]).stdout)["checks"][0]["results"]
    key = "value" if "value" in case else "verdict"
    assert result[key] == case[key]


@pytest.mark.parametrize("seed", range(4))
def test_nested_operators_and_payoffs_agree_with_storm(tmp_path, seed):
    world = World(random.Random(seed))
    (path := tmp_path / "m.prism").write_text(world.text().replace("init true endinit", ""))
    queries = [
        text.replace("#", direction)
        for text in (
            "P#=? [F (x>0 & P>0.4 [X x<2])]",
            'P#=? [R{"r"}<=3 [C<=2] U<=4 P<0.5 [F x=1]]',
            'R{"r"}#=? [F Pmax>=1 [F x=1] & x>0]',
            'R{"r"}#=? [C<=7]',
            'R{"r"}#=? [I=3]',
            'R{"r"}#=? [C]',
        )
        for direction in ("min", "max")
    ]
    with warnings.catch_warnings(action="ignore"):
        assert values(asked(tmp_path, queries, path)) == storms_values(path, "", queries)


@both_engines
def test_a_threshold_that_floats_cannot_decide(tmp_path, options):
    tiny = "pow(0.1, 40)"
    counts = {
        f'filter(count, P>=2/15 + {tiny} [F "home"], x=1)': 0,
        f'filter(count, P>=2/15 - {tiny} [F "home"], x=1)': 1,
        'filter(count, P>=2/15 [F "home"], x=1)': 1,
        'filter(count, Pmin=? [F "over"] + pow(0.5, 80) > 1, x=1)': 1,
        f'filter(count, filter(argmax, Pmax=? [F "home"] + (tired ? {tiny} : 0)))': 1,
    }
    with warnings.catch_warnings(action="ignore"):
        assert values(asked(tmp_path, list(counts), walk(tmp_path), constants=N, options=options)) == [*counts.values()]


def test_always_with_the_thresholds_0_and_1(tmp_path):
    # Of the three states inside, walking surely stays fresh and leaping never does. Two ends are fresh, and two tired.
    counts = {"P>=1": 2, "Pmax>=1": 5, "P>0": 2, "P<=0": 2, "Pmin<=0": 5}
    texts = [f"filter(count, {bound} [G !tired])" for bound in counts]
    assert values(asked(tmp_path, texts, walk(tmp_path), constants=N)) == list(counts.values())


def test_chances_that_underflow_are_compared_without_fractions(tmp_path, monkeypatch):
    # A miss takes 500 unlucky steps in a row, a chance far below the least float.
    commands = "[] x<500 -> 0.1 : (x'=x+1) + 0.9 : (x'=501);"
    (tmp_path / "m.prism").write_text(f"dtmc module m x : [0..501]; {commands} endmodule")
    monkeypatch.delattr("ltlcert.product.optimum.Rationals")
    texts = [f"filter(count, P{bound} [F x={target}])" for target in (500, 501) for bound in (">=1", ">0", "<1", "<=0")]
    texts += ["filter(count, P>0 [F x=500 & (X x=500)])", "filter(count, P>0.005 [F x=500])"]
    assert values(asked(tmp_path, texts, tmp_path / "m.prism")) == [1, 501, 501, 1] * 2 + [501, 3]


@both_engines
def test_references_labels_and_older_filters(tmp_path, options):
    # From x = 1, 2 and 3 the best chance is 2/5, 3/5 and 4/5. The least, 2/15, 4/15 and 2/5, is that of a leap at 3.
    expected = {
        '"gap": "best" - "least"': F(4, 15),
        'label "likely" = "best" > 1/2; filter(count, "likely")': 4,
        'formula twice = 2 * "best"; twice + x': F(9, 5),
        '"best": Pmax=? [F "home"]': F(2, 5),
        '"least": Pmin=? [F "home"]': F(2, 15),
        'Pmax=? [F "home" {x=3}]': F(4, 5),
        'Pmin=? [F "home" {!"over"}{max}]': F(2, 5),
        '1 - Pmax=? [F "home" {x>1}{min}]': F(2, 5),
        'filter(+, "best", !"over")': F(9, 5),
        "filter(first, x + (tired ? 10 : 0), x=4 | x=0 & tired)": 10,
        'floor(10 * "best") + mod(filter(count, tired), 5)': 6,
        '1 / Pmin=? [G !"over"]': math.inf,
        '-Tmax=? [F "home"]': -math.inf,
        '<<*>> Pmax=? [F "home"]': F(2, 5),
        'Rmax=? [C {x=2}] - Rmax=? [C {"init"}{max}]': 2,
        "Pmax=? [x=1 U x=2 U x=3]": F(1, 4),
        "const T = 2; Pmax=? [T>x U[0,1] x=2]": F(1, 2),
    }
    checks = asked(tmp_path, list(expected), walk(tmp_path), constants=N, options=options)
    for check, value in zip(checks, expected.values(), strict=True):
        assert is_given(check.results[0], value, options), check.text
    assert values(asked(tmp_path, list(expected), walk(tmp_path), constants=N, only="gap")) == [F(4, 15)]


def test_a_label_hides_a_property_of_its_name(tmp_path):
    with pytest.warns(ltlcert.LtlcertWarning, match="means the label"):
        checks = asked(tmp_path, '"home": x=1; Pmax=? [F "home"]', walk(tmp_path), constants=N)
    assert values(checks) == [None, F(2, 5)]
    assert only(tmp_path, '"home": P>0 [F "home"]')[0].verdict == "pass"


def test_who_chooses_the_policy(tmp_path):
    verdicts = {
        '<<*>> P>0.3 [F "home"]': "pass",
        '<<1>> P<0.3 [F "home"]': "pass",
        '<<>> P>0.3 [F "home"]': "fail",
        '[[*]] P>0.3 [F "home"]': "fail",
        '[[]] P>0.3 [F "home"]': "pass",
        # With a bound, the older filter is `forall`, whatever follows it.
        'P>0.3 [F "home" {x>0}{max}]': "fail",
        'Pmax=? [F "home"] < 2': "pass",
        'Pmax=? [F "home"] != 0.4': "fail",
    }
    checks = asked(tmp_path, list(verdicts), walk(tmp_path), constants=N)
    assert [check.verdict for check in checks] == list(verdicts.values())


@both_engines
def test_a_range_has_no_one_value(tmp_path, options):
    _, result = only(tmp_path, 'Pmax=? [F "home" {!"over"}{min}{max}]', options=options)
    assert result.value is None and result.range == pytest.approx((F(2, 5), F(4, 5)))
    assert result.lower <= result.range[0] <= F(2, 5) and F(4, 5) <= result.range[1] <= result.upper


def test_a_failure_shows_its_state_or_its_path(tmp_path):
    check, result = only(tmp_path, 'filter(forall, x>1 => P>0.3 [F "home"])')
    assert (check.verdict, result.value, check.valuations[result.state]) == ("fail", None, {"x": 2, "tired": False})
    assert "1 of 7 states" in result.reason and "is 4/15" in result.reason
    check, result = only(tmp_path, 'filter(forall, A [G !"home" | tired], x=2)')
    assert [check.valuations[state]["x"] for state in result.run.stem[::2]] == [2, 3, 4]
    check, result = only(tmp_path, 'filter(min, Pmax=? [F "home"], x>1)')
    assert check.valuations[result.state]["x"] == 2


def test_print_leaves_out_zeros_and_keeps_the_value(tmp_path):
    _, result = only(tmp_path, 'filter(print, Pmax=? [F "home"], !tired)')
    assert result.value == F(2, 5)
    assert [(one.variables["x"], one.value) for one in result.printed[0].states] == [
        (x, F(x + 1, 5)) for x in (1, 2, 3, 4)
    ]
    _, result = only(tmp_path, 'filter(argmin, Pmax=? [F "home"])')
    assert result.verdict == "fail" and {one.variables["x"] for one in result.printed[0].states} == {0}


@pytest.mark.parametrize("text", ["#", "max(1, #)", "min(#, 1)"])
def test_what_has_no_value_is_unknown(tmp_path, text):
    check, result = only(tmp_path, text.replace("#", 'Tmax=? [F "home"] - Tmin=? [F "home"]'))
    assert (check.verdict, result.value, result.error) == ("unknown", None, None) and "inf - inf" in result.reason


def test_an_operand_is_evaluated_only_where_it_is_needed(tmp_path):
    _, result = only(tmp_path, 'filter(count, Pmax>0 [F "home"] & mod(4, x) = 0)')
    assert result.value == 4


def test_an_irrational_value_is_said_to_be_rounded(tmp_path):
    for text in ('pow(Pmax=? [F "home"], 0.5)', 'Pmax=? [F pow(Pmax=? [F "home"], 0.5) > 0.9]'):
        assert only(tmp_path, text)[1].rounded


def test_operators_from_the_initial_state_need_no_whole_model(tmp_path):
    (model := walk(tmp_path)).write_text(WALK.replace("[leap] true : 10;", ""))
    limits = {"constants": {"N": 10**9}, "options": ltlcert.Options(max_states=100)}
    texts = ["1 - Pmin=? [F x=0 | x>=3]", "Rmax=? [C<=2] + R{2}max=? [I=1]", 'x=1 & !"deadlock"']
    assert values(checks := asked(tmp_path, texts, model, **limits)) == [0, 2 + F(21, 5), None]
    assert checks[-1].verdict == "pass"
    assert values(asked(tmp_path, "R{2}max=? [I=1]", model, **limits)) == [F(21, 5)]


def test_a_filter_that_constants_fold_away_still_lists_all_its_states(tmp_path):
    _, result = only(tmp_path, "N=4 | filter(print, tired)")
    assert [one.variables["x"] for one in result.printed[0].states] == [0, 4]


def test_a_number_that_the_verdict_does_not_need_may_have_no_value(tmp_path):
    assert only(tmp_path, "x=1 ? false : filter(max, x, x>9) > 1")[1].holds is False


@both_engines
@pytest.mark.parametrize(
    "step",
    ["(@ + @) / 2", '(filter(max, @, "init") + filter(min, @, "init")) / 2', "@ >= 2/5 ? 2/5 : x"],
    ids=["sum", "filters", "tie"],
)
def test_a_part_that_is_named_again_and_again_is_not_worked_out_each_time(tmp_path, step, options):
    """Each step keeps the value. There are 2³⁰ ways down to the first."""
    steps = (f'"a{n + 1}": ' + step.replace("@", f'"a{n}"') for n in range(30))
    _, result = only(tmp_path, ['"a0": Pmax=? [F "home"]', *steps], only="a30", options=options)
    assert is_given(result, F(2, 5), options)


@pytest.mark.parametrize("name", ["discount", "MP"])
def test_a_variable_may_have_the_name_of_a_payoffs_word(tmp_path, name):
    (model := walk(tmp_path)).write_text(re.sub(r"\bx\b", name, WALK))
    texts = [f"Pmax=? [F<=N {name}=1]", f"Rmin=? [{name}<9 U {name}!=1]", "Rmin=? [C<=1 discount=0.5]"]
    assert values(asked(tmp_path, texts, model, constants=N)) == [1, 1, 1]


def test_in_a_sweep_equal_conditions_share_a_label(tmp_path):
    """2x > K means x > 0 for K = 1, and x > 1 for both 2 and 3."""
    checks = asked(tmp_path, "const int K; Pmax=? [F 2*x > K]", walk(tmp_path), constants={"N": 4, "K": "1:3"})
    assert values(checks) == [1, F(1, 2), F(1, 2)]
    assert len({check.results[0].goal for check in checks}) == 2


def test_results_are_kept_and_reported(tmp_path, call_ltlcert):
    texts = [
        'filter(print, Pmin=? [F "home"] - 1)',
        'filter(range, -Tmax=? [F "home"])',
        'A [F "over"]',
        'filter(forall, P>0 [F "home"])',
        'Pmax=? [F P>=0.3 [F "home"] & !tired]',
        'Pmax=? [F "hom"]',
    ]
    with pytest.warns(ltlcert.LtlcertWarning, match='unknown label "hom"'):
        checks = asked(tmp_path, texts, walk(tmp_path), constants=N, out=tmp_path / "out")
    assert [check.kind for check in checks] == ["formula"] * 4 + ["max", "property"]
    assert checks[4].results[0].value == F(1, 3)
    assert call_ltlcert("report", "out").returncode == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("-13/15", "from -inf to 0", "a path that breaks it", "2 of 7 states"))
    model = ltlcert.load_model(tmp_path / "walk.prism", N)
    controller = ltlcert.load_policy(tmp_path / "out" / "5-max.policy.json").controller(model)
    assert controller.act(model.states[model.initial]) == "walk"


def test_a_swept_range_is_drawn_by_its_ends_and_has_no_middle(tmp_path, call_ltlcert, monkeypatch):
    drawn = []
    monkeypatch.setattr("ltlcert.report.views.sweep_view.sweep_chart", lambda points, _: drawn.extend(points))
    (tmp_path / "p.props").write_text('const K; filter(range, K * Pmax=? [F "home"], !"over")')
    done = call_ltlcert("check", walk(tmp_path), "p.props", "--set", "N=4,K=5:5:10", "--csv", "r.csv", "--out", "out")
    rows = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert [(row["value"], row["lower"], row["upper"]) for row in rows] == [("", "2.0", "4.0"), ("", "4.0", "8.0")]
    assert done.returncode == call_ltlcert("report", "out").returncode == 0
    expected = [("least", 2), ("greatest", 4), ("least", 4), ("greatest", 8)]
    assert [(point.line, point.value) for point in drawn] == expected


def test_a_sweep_solves_once_what_its_constant_does_not_change(tmp_path, monkeypatch):
    solve, solved = measures._solved, []
    monkeypatch.setattr(measures, "_solved", lambda *terms: solved.append(terms) or solve(*terms))
    text = 'const K; Pmax=? [F "home"] / K + Pmax=? [F x*2=K*2 & !tired]'
    checks = asked(tmp_path, text, walk(tmp_path), constants=N | {"K": "1:3"})
    assert values(checks) == [F(2, 5) + 1, F(1, 5) + F(1, 2), F(2, 15) + F(1, 3)] and len(solved) == 1 + 3


def test_a_bound_on_a_chain_that_may_miss_speaks_of_its_one_value(tmp_path):
    commands = "[] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2);"
    (tmp_path / "m.prism").write_text(f"dtmc module m x : [0..2]; {commands} endmodule rewards x=0 : -1; endrewards")
    checks = asked(tmp_path, ["R=? [F x=1]", "R<=2 [F x=1]", "R<=2 [F x>0]"], tmp_path / "m.prism")
    assert values(checks) == [math.inf, math.inf, -1] and [check.verdict for check in checks[1:]] == ["fail", "pass"]
