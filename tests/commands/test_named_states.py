"""A state can be named by its variables wherever Python or the command line expects one."""

import numpy as np
import pytest

import ltlcert
from ltlcert.base.errors import InputError, Place

MODEL = ltlcert.model_from_table(
    {"0": {"go": {"1": "1/4", "2": "3/4"}, "wait": {"0": 1}}, "1": {"go": {"0": 1}}, "2": {"go": {"0": 1}}},
    initial="0",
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
