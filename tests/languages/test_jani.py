"""A JANI model means what JANI's specification says."""

import json
import math
from fractions import Fraction as F

import pytest

import ltlcert
from tests.formats.support import labels_of, table_of
from tests.languages.support import SMALL, X, asking, assigning, binary, jani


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


@pytest.mark.parametrize(("function", "is_above"), [("sin", False), ("cos", True)])
@pytest.mark.parametrize("angle", [0, "x"])
def test_the_angle_0_has_an_exact_sine_and_cosine(load, function, angle, is_above):
    guard = binary(binary({"op": function, "exp": angle}, "*", 0.75), ">", 0.5)
    edges = [assigning("x", 0) | {"guard": {"exp": guard}, "action": "above"}, assigning("x", 0)]
    document = json.loads(jani([X], edges)) | {"actions": [{"name": "above"}]}
    assert len(table_of(load("m.jani", json.dumps(document)))["0"]) == 1 + is_above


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


def in_step(first, second, variables, properties=()):
    """Two automata that take one step together, with these assignments."""

    def automaton(name, assignments):
        edge = {"location": "l", "action": "go", "destinations": [{"location": "m", "assignments": assignments}]}
        return {"name": name, "locations": [{"name": "l"}, {"name": "m"}], "initial-locations": ["l"], "edges": [edge]}

    system = {"elements": [{"automaton": "a"}, {"automaton": "b"}], "syncs": [{"synchronise": ["go", "go"]}]}
    parts = {"actions": [{"name": "go"}], "automata": [automaton("a", first), automaton("b", second)], "system": system}
    return json.dumps(json.loads(jani(variables, [], properties)) | parts)


@pytest.mark.parametrize(("index", "value"), [(0, -1), (2, 1)])
def test_of_two_writes_in_one_step_the_higher_index_wins(load, index, value):
    text = in_step([{"ref": "x", "value": 1, "index": index}], [{"ref": "x", "value": -1, "index": 1}], [X])
    assert load("m.jani", text).valuation(1)["x"] == value


def test_a_reward_may_multiply_what_two_automata_assign(tmp_path):
    transient = [{"name": name, "type": "real", "transient": True, "initial-value": 1} for name in "uv"]
    query = {"op": "Emax", "exp": binary("u", "*", "v"), "accumulate": ["steps"], "reach": binary("x", "=", 1)}
    first, second = [{"ref": "u", "value": 3}, {"ref": "x", "value": 1}], [{"ref": "v", "value": 5}]
    (tmp_path / "m.jani").write_text(in_step(first, second, [X, *transient], [asking("p", query)]))
    assert ltlcert.check(tmp_path / "m.jani").checks[0].results[0].value == 15


PAIR = {"name": "c", "type": {"kind": "array", "base": SMALL}, "initial-value": {"op": "av", "elements": [1, -1]}}


@pytest.mark.parametrize("index", ["x", 2, binary("x", "*", 2)], ids=["-1", "constant", "2"])
@pytest.mark.parametrize("place", ["guard", "assignment"])
def test_an_index_outside_an_array_is_an_error(refusal, place, index):
    item = {"op": "aa", "exp": "c", "index": index}
    edge = assigning("x", item if place == "assignment" else binary("x", "-", 1))
    edge["guard"] = {"exp": binary(item, "≠", 0) if place == "guard" else True}
    assert "an index is outside its array" in refusal("m.jani", jani([X, PAIR], [edge]))


def test_constants_and_transient_values_keep_to_their_bounds(load, refusal):
    document = json.loads(jani([X | {"name": "t", "transient": True}], []))
    document["constants"] = [{"name": "K", "type": SMALL | {"upper-bound": 2}}]
    document["automata"][0]["locations"][0]["transient-values"] = [{"ref": "t", "value": "K"}]
    text = json.dumps(document)
    assert load("m.jani", text, {"K": 1}).reward("t", 0, "0") == 1
    assert 'the constant "K" is outside' in refusal("m.jani", text, {"K": -2})
    with pytest.warns(ltlcert.LtlcertWarning, match="t would leave its range"):
        assert not load("m.jani", text, {"K": 2}).rewards
