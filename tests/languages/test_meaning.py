"""A PRISM-language model means what it does under `prism -exact`."""

import math
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from tests.formats.support import labels_of
from tests.strategies import among, one_in

# PRISM's operators, from the loosest. Each is (symbol, the type of its operands, of its result, its meaning).
LEVELS = [
    [("=>", bool, bool, lambda a, b: not a or b)],
    [("<=>", bool, bool, lambda a, b: a == b)],
    [("|", bool, bool, lambda a, b: a or b)],
    [("&", bool, bool, lambda a, b: a and b)],
    [],
    [
        ("=", int, bool, lambda a, b: a == b),
        ("!=", int, bool, lambda a, b: a != b),
        ("=", bool, bool, lambda a, b: a == b),
    ],
    [("<", int, bool, lambda a, b: a < b), (">=", int, bool, lambda a, b: a >= b)],
    [("+", int, int, lambda a, b: a + b), ("-", int, int, lambda a, b: a - b)],
    [("*", int, int, lambda a, b: a * b)],
]
CHOICE, NEGATION, POWER, MINUS, ATOM = -1, 4, 9, 10, 11
CALLS = [
    ("pow({}, k)", lambda a, values: a ** values["k"]),
    ("pow({}, 3)", lambda a, _: a**3),
    ("func(pow, {}, 2)", lambda a, _: a**2),
    ("mod({}, 3)", lambda a, _: a % 3),
    ("mod({}, k + 1)", lambda a, values: a % (values["k"] + 1)),
    ("max({}, k, 1)", lambda a, values: max(a, values["k"], 1)),
    ("floor(({}) / 2)", lambda a, _: math.floor(F(a, 2))),
    ("ceil(({}) / 2)", lambda a, _: math.ceil(F(a, 2))),
    ("round(({}) / 2)", lambda a, _: math.floor(F(a + 1, 2))),
]
HEAD = """const int M = -2; formula opposite = -x;
module m x : [-2..2]; k : [0..3]; p : bool; q : bool; [] true -> true; endmodule init true endinit
"""


@st.composite
def expressions(draw, kind, depth):
    """Text with no more brackets than PRISM needs, how tightly it binds, and its meaning."""

    def operand(kind, least):
        text, level, meaning = draw(expressions(kind, depth - 1))
        return (text if level >= least else f"({text})"), meaning

    roll = draw(among(*range(20))) / 20
    if not depth or roll < 0.1:
        name = draw(among("p", "q") if kind is bool else among("x", "k", "M", "opposite", "1", "2"))
        return name, ATOM, lambda values: (values | {"M": -2, "opposite": -values["x"], "1": 1, "2": 2})[name]
    if roll < 0.2:
        (test, f), (first, g), (second, h) = operand(bool, 0), operand(kind, 0), operand(kind, CHOICE)
        return f"{test} ? {first} : {second}", CHOICE, lambda values: g(values) if f(values) else h(values)
    if roll < 0.35:
        text, f = operand(kind, NEGATION if kind is bool else MINUS)
        return (f"!{text}", NEGATION, lambda v: not f(v)) if kind is bool else (f"- {text}", MINUS, lambda v: -f(v))
    if roll < 0.45 and kind is int:
        text, f = operand(int, POWER)
        return f"{text} ^ 2", POWER, lambda values: f(values) ** 2
    if roll < 0.7 and kind is int:
        (form, apply), (text, f) = draw(among(*CALLS)), operand(int, CHOICE)
        return form.format(text), ATOM, lambda values: apply(f(values), values)
    fitting = [(level, form) for level, listed in enumerate(LEVELS) for form in listed if form[2] is kind]
    level, (symbol, operands, _, apply) = draw(among(*fitting))
    (left, f), (right, g) = operand(operands, level + (symbol == "=>")), operand(operands, level + (symbol != "=>"))
    space = "\n" if draw(one_in(10)) else " "
    return f"{left} {symbol}{space}{right}", level, lambda values: apply(f(values), g(values))


@settings(max_examples=8)
@given(st.lists(expressions(bool, 4), min_size=60, max_size=60))
def test_expressions_have_prisms_meaning(load, drawn):
    model = load("m.prism", HEAD + "".join(f'label "e{n}" = {text};\n' for n, (text, *_) in enumerate(drawn)))
    labels, valuations = labels_of(model), {state: model.valuation(state) for state in model.states}
    assert len(valuations) == 5 * 4 * 2 * 2
    for n, (text, _, meaning) in enumerate(drawn):
        assert labels[f"e{n}"] == {state for state, values in valuations.items() if meaning(values)}, text


WHOLE_RESULTS = {
    "floor(x*7/10)": lambda x: x * 7 // 10,
    "floor(3*x/11)": lambda x: 3 * x // 11,
    "floor(sevenfold/10)": lambda x: x * 7 // 10,
    "ceil(-x * -100 / N)": lambda x: -(-100 * x // 97),
    "floor(2 * max(x, 0) / 7 / 7)": lambda x: 2 * x // 49,
    "floor(tenth * 7)": lambda x: math.floor(x / 10 * 7),
    "floor(490 / (7 * (x + 1)))": lambda x: 70 // (x + 1),
    "mod(x * 7, 10)": lambda x: x * 7 % 10,
    "2 * (-x) % 3": lambda x: 2 * (-x % 3),
    "(x / Z > 5 ? 1 : 0)": lambda x: int(x > 0),
    "floor(x" + " / 1" * 12 + ")": lambda x: x,
}


def test_constants_around_a_division_are_not_merged(load):
    head = "const N = 97; const Z = 0; formula tenth = x / 10; formula sevenfold = 7 * plain; formula plain = x;"
    declared = " ".join(f"y{n} : [0..floor(2000 / 7)] init 0;" for n in range(len(WHOLE_RESULTS)))
    updates = " & ".join(f"(y{n}'={text})" for n, text in enumerate(WHOLE_RESULTS))
    model = load("m.prism", f"{head} module m x : [0..200]; {declared} [] x < 200 -> (x'=x+1) & {updates}; endmodule")
    for values in map(model.valuation, list(model.states)[1:]):
        assert [values[f"y{n}"] for n in range(len(WHOLE_RESULTS))] == [
            f(values["x"] - 1) for f in WHOLE_RESULTS.values()
        ]


def test_a_division_in_a_renamed_module_a_label_and_the_initial_states(load):
    model = load(
        "m.prism",
        """module a x : [0..99]; [] x*7/10 < 63 -> (x'=x+1); endmodule module b = a [x=y] endmodule
        init x/2 >= 44.5 & x < 90 & y = x endinit label "low" = y*7/10 < 63;""",
    )
    assert sorted(tuple(model.valuation(state).values()) for state in model.states) == [
        (89, 89),
        (89, 90),
        (90, 89),
        (90, 90),
    ]
    assert {model.valuation(state)["y"] for state in labels_of(model)["low"]} == {89}


def one_step(chance, head=""):
    return f"{head} module m x : [0..2]; [go] x=0 -> {chance} : (x'=1) + 1 - ({chance}) : (x'=2); endmodule"


@pytest.mark.parametrize(
    ("chance", "head", "value"),
    [
        ("pow(-0.5, 2)", "", F(1, 4)),
        ("1 + pow(c, x + 3)", "const double c = -1/2;", F(7, 8)),
        ("pow(0.5, -2) / 8", "mdp", F(1, 2)),
        ("mod(x - 4, 5) / 10", "dtmc", F(1, 10)),
        ("c / 10", "nondeterministic const int c = pow(-1, 2) + mod(-1, 3);", F(3, 10)),
        ("(false => false => false ? 0.2 : 0.3)", "probabilistic", F(1, 5)),
        ("round(x - 0.5) + 0.5", "", F(1, 2)),
        ("(1 - pow(3.0, x + 50)) / (1 - pow(3.0, 51))", "", F(1 - 3**50, 1 - 3**51)),
        ("(x + 7) % 4 / 5", "", F(3, 5)),
    ],
)
def test_probabilities_have_prisms_meaning(load, chance, head, value):
    assert ltlcert.maximum(load("m.prism", one_step(chance, head)), "Next [x = 1]").value == value


@pytest.mark.parametrize(
    ("chance", "value", "rounded"),
    [
        ("pow(0.25, 0.5)", F(1, 2), None),
        ("log(x + 4, 8)", F(2, 3), None),
        ("pow(x + 8/27, 2/3)", F(4, 9), None),
        ("(x > 0 ? pow(0.5, 0.5) : 0.25)", F(1, 4), None),
        ("pow(0.5, 0.5)", pytest.approx(math.sqrt(0.5), rel=1e-15), True),
        ("(pow(1 - 1e-13, 0.5) < 1 ? 0.25 : 0.75)", F(1, 4), True),
        ("log(x + 2, 3)", pytest.approx(math.log(2, 3), rel=1e-15), True),
    ],
)
def test_only_an_irrational_value_is_rounded(load, chance, value, rounded):
    result = ltlcert.maximum(load("m.prism", one_step(chance)), "Next [x = 1]")
    assert (result.value, result.rounded, result.to_json().get("rounded")) == (value, rounded, rounded)


def test_whoever_only_loads_a_model_hears_of_its_rounding(load):
    with pytest.warns(ltlcert.LtlcertWarning, match="rounded to doubles"):
        load("m.prism", one_step("pow(0.5, 0.5)"))


def test_the_terminal_and_the_report_say_what_was_rounded(call_ltlcert, tmp_path):
    (tmp_path / "m.prism").write_text(one_step("0.5"))
    (tmp_path / "p.props").write_text("Pmax=? [F x=1]; Pmax=? [F x > pow(2, 0.5)]")
    exact, rounded = call_ltlcert("check", "p.props", "--model", "m.prism", "--out", "out").stdout.split("[F x >")
    assert "rounded to doubles" in rounded and "rounded" not in exact
    call_ltlcert("report", "out")
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count("rounded to doubles") == 1


@pytest.mark.parametrize(
    ("top", "value"),
    [("floor(pow(2, 0.5) * 10)", 14), ("floor(log(1000, 10))", 3), ("floor(0.29 * 100)", 29), ("2^3^2", 512)],
)
def test_a_range_may_be_calculated(load, top, value):
    model = load("m.prism", f"const int K = {top}; module m y : [0..K]; endmodule init true endinit")
    assert model.state_count == value + 1


def test_an_error_has_its_line(refusal):
    text = "module m\nx : [0..1];\n[] x=0\n=> pow(x,\n2) = 0 -> true;\n[] x=1 -> ;\nendmodule"
    assert "m.prism:6" in refusal("m.prism", text)


def test_a_system_may_synchronise_on_a_name_that_it_gives_further_right(load):
    modules = "module a x : bool; [send] true -> (x'=true); endmodule module b = a [x=y, send=recv] endmodule"
    model = load("m.prism", f"{modules} system a |[msg]| b{{recv<-msg}} endsystem")
    assert [model.valuation(state) for state in model.states] == [{"x": x, "y": False} for x in (False, True)]


@pytest.mark.parametrize("other", ["lose", ""])
def test_a_goal_cannot_ask_for_an_action_that_a_chain_draws_among_others(load, other):
    commands = f"[send] x=0 -> (x'=1); [{other}] x=0 -> (x'=2); [send] x=1 -> true;" + " [end] x=2 -> true;" * 2
    model = load("m.prism", f"dtmc module m x : [0..2]; {commands} endmodule")
    assert ltlcert.maximum(model, "Next [A = end]").value == F(1, 2)
    with pytest.raises(ltlcert.InputError, match='draws among "send" and other commands'):
        ltlcert.maximum(model, "[A = send]")


@pytest.mark.parametrize("keywords", ["prob", "rate", "const prob", "const double"])
def test_each_way_to_declare_a_real(load, keywords):
    assert ltlcert.maximum(load("m.prism", one_step("q", f"{keywords} q = 0.1;")), "Next [x = 1]").value == F(1, 10)


def test_an_action_that_is_always_offered_twice_can_be_tested(load):
    model = load("m.prism", "module m x : bool; [go] true -> (x'=true); [go] true -> true; endmodule")
    assert [check(model, "<[A = go], Next [x]>").value for check in (ltlcert.maximum, ltlcert.minimum)] == [1, 0]


def test_quotients_over_many_states_are_exact_and_still_checked(load, refusal):
    def urn(chance):
        return f"""dtmc module m x : [0..120]; y : [-1..120];
        [] x < 120 & y < 120 -> {chance} : (x'=x+1) + 1 - {chance} : (y'=y+1); endmodule init x > 0 endinit
        label "few" = y / x < 0.1 * 3; label "many" = x / y > 2; rewards true : x / 7 - y * 0.1; endrewards"""

    with pytest.warns(ltlcert.LtlcertWarning, match="rounding decides"):
        model = load("m.prism", urn("x / (x + y + 1)"))
    pairs = list(zip(model.variables["x"].tolist(), model.variables["y"].tolist(), strict=True))
    assert model.labels["few"].tolist() == [10 * y < 3 * x for x, y in pairs]
    assert model.labels["many"].tolist() == [y >= 0 and x > 2 * y for x, y in pairs]
    for state, (x, y) in list(enumerate(pairs))[::7]:
        assert model.reward("", state, "0") == F(x, 7) - F(y, 10)
        assert max(x, y) == 120 or model.probability(state, "0", {"x": x + 1, "y": y}) == F(x, x + y + 1)
    assert "is negative" in refusal("m.prism", urn("x / (x + y + 2) * 1.01"))
    assert "division by zero" in refusal("m.prism", urn("x / (x + y)"))


def test_a_repeated_text_has_the_type_and_the_names_of_its_own_place(tmp_path):
    path = tmp_path / "twice.prism"
    coin = "mdp module a x : [0..1]; [] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=%s); endmodule module b = a [x=y] endmodule"
    path.write_text(coin % "0")
    assert ltlcert.load_model(path).state_count == 4
    path.write_text(coin % "0.5")
    with pytest.raises(ltlcert.InputError, match="a whole number must stand"):
        ltlcert.load_model(path)
