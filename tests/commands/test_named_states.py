"""A state can be named by its variables wherever Python or the command line expects one."""

import copy
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from ltlcert.base.errors import InputError, Place

MODEL = ltlcert.model_from_table(
    {"0": {"go": {"1": "1/4", "2": "3/4"}, "wait": {"0": 1}}, "1": {"go": {"0": 1}}, "2": {"go": {"0": 1}}},
    initial="0",
    rewards={"cost": {"2": 5}},
    variables={"x": {"0": 0, "1": 1, "2": 1}, "fell": {"0": False, "1": False, "2": True}},
)


@pytest.mark.parametrize(
    ("state", "index"),
    [
        ("2", 2),
        (1, 1),
        ({"fell": False, "x": 1}, 1),
        ({"x": 0}, 0),
        ({"fell": True}, 2),
        ({"x": np.int64(1), "fell": np.True_}, 2),
    ],
)
def test_the_index_of_a_state(state, index):
    assert MODEL.state_index(state) == index


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("3", 'unknown state "3"'),
        ({"fel": True}, 'unknown variable "fel"; did you mean "fell"?'),
        ({"fell": 1}, '"fell" is true or false, not 1'),
        ({"x": False}, '"x" is a whole number, not false'),
        ({"x": "0"}, "\"x\" is a whole number, not '0'"),
        ({"x": 0.0}, '"x" is a whole number, not 0.0'),
        ({"x": 0, "fell": True}, "no state has {x=0, fell=true}"),
        ({"x": 256}, "no state has {x=256}"),
        ({"x": 10**30}, "no state has {x=1000"),
        ({"x": 1}, "2 states have {x=1}, such as 1 (x=1, fell=false) and 2 (x=1, fell=true); give more variables"),
        ({}, "3 states have {}, such as 0 and 1"),
    ],
)
def test_what_names_no_single_state(state, message):
    with pytest.raises(InputError) as raised:
        MODEL.state_index(state, Place("a.goals", 3))
    assert str(raised.value).startswith(f"a.goals:3: {message}")


def test_a_model_without_variables():
    with pytest.raises(InputError, match='unknown variable "x"; the model has no variables'):
        ltlcert.load_model("models/door.json").state_index({"x": 0})


START, STOOD, FELL = {"x": 0}, {"x": 1, "fell": False}, {"fell": True}
HIT = "<Eventually [x = 0, A = go], Next [fell]>"


def test_the_methods_of_a_model():
    assert MODEL.probability(START, "go", FELL) == Fraction(3, 4)
    assert MODEL.possible(START, "go") == ["1", "2"]
    assert MODEL.valuation(FELL) == {"x": 1, "fell": True}
    assert MODEL.starting_at(STOOD).initial == 1
    assert MODEL.reward("cost", FELL, "go") == 5


def test_values_are_a_dict_that_takes_variables_too():
    values = ltlcert.values(MODEL, "Next [fell]")
    assert values == {"0": Fraction(3, 4), "1": 0, "2": 0}
    assert values[START] == values.get(START) == copy.deepcopy(values)[START] == Fraction(3, 4)


def test_policies_and_controllers():
    policy = ltlcert.load_policy({"0": "wait", "1": "go", "2": "go"})
    assert policy.act(MODEL, "", [START, "go", FELL]) == "go"
    assert [policy.controller(MODEL).act(state) for state in (START, FELL)] == ["wait", "go"]
    assert policy.step(MODEL, 0, FELL) == policy.step(MODEL, 0, 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda step: ltlcert.specific(MODEL, HIT, step),
        lambda step: ltlcert.probes(MODEL, [HIT], step, delta=0),
        lambda step: ltlcert.certified(MODEL, MODEL, [HIT], step, delta=0),
        lambda step: ltlcert.rationalized(MODEL, MODEL, [HIT], transition=step, delta=0.1),
        lambda step: ltlcert.certify(MODEL, MODEL, trials=4, delta=0, transitions=[step]),
    ],
)
def test_a_transition(call):
    assert call((START, "go", FELL)).to_json() == call(("0", "go", "2")).to_json()


def test_a_route_on_a_map():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ltlcert.draw_map(figure.subplots(), MODEL, routes={"down": [START, FELL]})


@pytest.mark.parametrize(
    ("state", "code", "said"),
    [
        ("{x=1, fell=true}", 0, "(0, go, 2)"),
        ("{ fell = false,x = +1 }", 0, "(0, go, 1)"),
        ("{x=1}", 2, "2 states have {x=1}"),
        ("{x=1,", 2, "put it all in quotes"),
        ("{x=0.5}", 2, "cannot read the state"),
        ("{x=0, x=1}", 2, 'gives "x" twice'),
    ],
)
def test_the_command_line(call_ltlcert, tmp_path, state, code, said):
    ltlcert.save_model(MODEL, tmp_path / "m.json")
    flags = "--agent", "planner:m.json", "--trials", 4, "--delta", 0
    done = call_ltlcert("certify", "m.json", *flags, "--transition", "{x=0}", "go", state)
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True)


def test_a_name_in_braces_is_still_a_name():
    table = {"{x=1}": {"go": {"b": 1}}, "b": {"go": {"b": 1}}}
    model = ltlcert.model_from_table(table, variables={"x": {"{x=1}": 0, "b": 1}})
    assert model.probability("{x=1}", "go", "{x=1}") == 0
