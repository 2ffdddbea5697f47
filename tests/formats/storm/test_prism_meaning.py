"""A PRISM-language model means what PRISM's manual says, though Storm builds it."""

import json
import math
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from tests.formats.support import labels_of, table_of
from tests.strategies import among, one_in

pytest.importorskip("stormpy", reason="needs the storm extra")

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


# Many to a model, since each model takes a process of its own.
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


@pytest.mark.parametrize(("chance", "words"), [("pow(0.25, 0.5)", "pow"), ("log(x + 2, 4)", "log")])
def test_what_has_no_exact_value_is_refused_in_the_authors_words(refusal, chance, words):
    message = refusal("m.prism", one_step(chance))
    assert words in message and "any_cast" not in message and "Exception" not in message


@pytest.mark.parametrize(("top", "words"), [("floor(pow(2, 0.5) * 10)", "as pow"), ("floor(log(8, 2))", ": log")])
def test_a_range_that_storm_cannot_evaluate_is_refused_in_the_authors_words(refusal, top, words):
    assert words in refusal("m.prism", f"const int K = {top}; module m y : [0..K] init 0; [] true -> true; endmodule")


def test_an_error_keeps_its_line_after_a_rewording(refusal):
    text = "module m\nx : [0..1];\n[] x=0\n=> pow(x,\n2) = 0 -> true;\n[] x=1 -> ;\nendmodule"
    assert "m.prism:6" in refusal("m.prism", text)


def jani(variables, edges, properties=()):
    automaton = {"name": "a", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": edges}
    document = {"jani-version": 1, "name": "m", "type": "mdp", "features": ["arrays"], "variables": variables}
    parts = {"automata": [automaton], "system": {"elements": [{"automaton": "a"}]}, "properties": list(properties)}
    return json.dumps(document | parts)


def binary(left, operator, right):
    return {"op": operator, "left": left, "right": right}


def assigning(target, value):
    return {"location": "l", "destinations": [{"location": "l", "assignments": [{"ref": target, "value": value}]}]}


def asking(name, values):
    return {"name": name, "expression": {"op": "filter", "fun": "max", "states": {"op": "initial"}, "values": values}}


SMALL = {"kind": "bounded", "base": "int", "lower-bound": -1, "upper-bound": 1}
X = {"name": "x", "type": SMALL, "initial-value": 0}


def test_a_negative_base_in_jani(load):
    model = load("m.jani", jani([X], [assigning("x", binary(-1, "pow", binary("x", "*", "x")))]))
    assert ltlcert.maximum(model, "<Next [x = 1], Next [x = -1]>").value == 1


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"op": "sgn", "exp": "x"}, lambda x: (x > 0) - (x < 0)),
        ({"op": "trc", "exp": binary("x", "/", 2)}, lambda x: math.trunc(F(x, 2))),
        (binary("x", "%", 3), lambda x: x % 3),
        (binary(binary("x", "*", 7), "%", 10), lambda x: x * 7 % 10),
        ({"op": "floor", "exp": binary(binary("x", "*", 7), "/", 10)}, lambda x: x * 7 // 10),
    ],
    ids=range(5),
)
def test_janis_operators_in_an_assignment(load, written, meant):
    wide = {"type": SMALL | {"lower-bound": -100, "upper-bound": 100}, "initial-value": -100}
    step = assigning("x", binary("x", "+", 1)) | {"guard": {"exp": binary("x", "<", 100)}}
    step["destinations"][0]["assignments"].append({"ref": "y", "value": written})
    model = load("m.jani", jani([{"name": name} | wide for name in "xy"], [step]))
    seen = {values["x"] - 1: values["y"] for values in map(model.valuation, list(model.states)[1:])}
    assert seen == {x: meant(x) for x in range(-100, 100)}


def test_jani_arrays_under_a_limit_on_states(load):
    cells = {"name": "c", "type": {"kind": "array", "base": SMALL}, "initial-value": {"op": "av", "elements": [0, 0]}}
    model = load("m.jani", jani([cells], [assigning({"op": "aa", "exp": "c", "index": 1}, 1)]), max_states=100)
    assert [list(offers.values()) for offers in table_of(model).values()] == [[{"1": 1}], [{"1": 1}]]
    assert [sorted(model.valuation(state).values()) for state in model.states] == [[0, 0], [0, 1]]


def test_a_jani_property_becomes_a_label_or_is_named_in_a_warning(load):
    def reaching(target, before=True):
        return {"op": "Pmax", "exp": binary(before, "U", target)}

    flag = {"name": "up", "type": "bool", "transient": True, "initial-value": True}
    moved = binary("x", "=", 1)
    properties = [
        asking("both", reaching(binary("up", "∧", moved))),
        asking("bound", binary(reaching({"op": "¬", "exp": moved}), "≥", 1)),
        asking("until", reaching(moved, binary("x", "=", 0))),
    ]
    with pytest.warns(ltlcert.LtlcertWarning, match='there is none for "until"$'):
        labels = labels_of(load("m.jani", jani([X, flag], [assigning("x", 1)], properties)))
    assert (labels["both"], labels["bound"], "until" in labels) == ({"1"}, {"0"}, False)
