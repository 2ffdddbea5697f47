"""Goals use the expressions of models: their formulas and functions, and states named by their variables."""

from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import goal_text

# One step leads to each of the twelve states alike.
GRID = f"""mdp const int K; const double p;
formula sum = x + y; formula far = sum >= K; formula ratio = y = 0 ? 0 : x / y;
module m x : [0..3]; y : [0..2]; [go] true -> {" + ".join(f"1/12 : (x'={n % 4}) & (y'={n // 4})" for n in range(12))};
endmodule"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "m.prism").write_text(GRID)
    return ltlcert.load_model(tmp_path / "m.prism", {"K": 4, "p": "1/2"})


@pytest.mark.parametrize(
    ("condition", "meaning"),
    [
        ("far", lambda x, y: x + y >= 4),
        ("not far and sum * 2 > K", lambda x, y: x + y == 3),
        ("ratio > p", lambda x, y: y and 2 * x > y),
        ("y > 0 and x / y = 1.5", lambda x, y: (x, y) == (3, 2)),
        ("mod(x - 5, 3) = y", lambda x, y: (x - 5) % 3 == y),
        ("max(x, y, 1) = floor(sum / 2)", lambda x, y: max(x, y, 1) == (x + y) // 2),
        ("x ^ 2 = 2 ^ y", lambda x, y: x**2 == 2**y),
        ("(x > 1 ? y : 2) = 2", lambda x, y: x <= 1 or y == 2),
        ("S = {x = 1, y = K / 2}", lambda x, y: (x, y) == (1, 2)),
        ("S in {{x = 0, y = 1}, {y = 0, x = 3}}", lambda x, y: (x, y) in ((0, 1), (3, 0))),
    ],
)
def test_a_condition_holds_where_it_should_and_prints_as_it_reads(grid, condition, meaning):
    expected = F(sum(bool(meaning(x, y)) for x in range(4) for y in range(3)), 12)
    printed = goal_text(parse_goal(f"Next [{condition}]", grid))
    assert [ltlcert.maximum(grid, text).value for text in (f"Next [{condition}]", printed)] == [expected] * 2
    assert goal_text(parse_goal(printed, grid)) == printed


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("(x + 1) - (1 / 3) > -y + 2 * 3", "(x + 1) - (1/3) > (0 - y) + 6"),
        ("10 / 4 * x = (x / 3) / 0.5 // y", "10 / 4 * x = (x / 3) / (1/2) // y"),
        ("1 - 2 + x - y != 1 - 2 / 2 * x", "1 - 2 + x - y != 1 - (2 / 2 * x)"),
    ],
)
def test_arithmetic_is_printed_as_stored_policies_and_journals_have_it(grid, written, stored):
    assert goal_text(parse_goal(f"[y > 0, {written}]", grid)) == f"[y > 0, {stored}]"


def test_a_state_is_named_by_its_variables_in_a_start_and_a_transition(grid, goal_file):
    path = goal_file(
        """start {x = K - 1, y = 1}
        check max [far] within K
        check specific <Eventually [x = 1, y = 2], Next [sum = 0]> to ({x = 1, y = 2}, go, {x = 0, y = 0})""",
        "m.prism",
    )
    far, specific = ltlcert.check(path, constants={"K": 4, "p": "1/1/3"}).checks
    assert (far.results[0].value, specific.verdict) == (1, "pass")


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("S = {x = 1}", "3 states have {x=1}"),
        ("S = {x = 9, y = 0}", "no state has"),
        ("S = {z = 1}", 'unknown variable "z"'),
        ("x / y > 1", "divides by zero"),
        ("sum", "compare it"),
        ("maxi(x, y) = 1", 'did you mean "max"'),
    ],
)
def test_a_mistake_is_named(grid, condition, words):
    with pytest.raises(ltlcert.InputError) as caught:
        ltlcert.maximum(grid, f"[{condition}]")
    assert words in str(caught.value)


@pytest.mark.parametrize(("text", "value"), [("1/1/3", F(1, 3)), ("2.0^-2", F(1, 4)), ("1-0.1*3", F(7, 10))])
def test_a_setting_may_be_a_calculation(call_ltlcert, tmp_path, text, value):
    (tmp_path / "m.prism").write_text("const double p; module m x : bool; [] true -> p:(x'=true) + 1-p:true; endmodule")
    (tmp_path / "p.props").write_text("Pmax=? [X x]")
    assert f" {value} " in call_ltlcert("check", "p.props", "--model", "m.prism", "--set", f"p={text}").stdout


def test_a_goal_that_rounds_says_so(grid):
    results = [ltlcert.maximum(grid, f"Next [pow(x, {power}) > 1.5]") for power in ("2", "0.5")]
    assert [(result.value, result.rounded) for result in results] == [(F(1, 2), None), (F(1, 4), True)]
