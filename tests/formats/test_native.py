import json
import random
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest

from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.formats.json_model import model_from_json
from ltlcert.formats.models import load_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import MODELS, assert_sound, labels_of, saved, table_of

CASES = json.loads((Path(__file__).parents[1] / "cases" / "inputs.json").read_text(encoding="utf-8"))


def with_row(row, **others):
    transitions = {"s": {"go": row}, "t": {"go": {"t": 1}}, "u": {"go": {"u": 1}}}
    return json.dumps({**others, "transitions": transitions}, indent=1)


def test_the_tutorial_model():
    model = load_model(MODELS / "door.json")
    assert table_of(model) == {
        "hall": {"push": {"room": F(2, 5), "hall": F(3, 5)}, "wait": {"hall": 1}},
        "room": {"push": {"hall": 1}, "wait": {"room": 1}},
    }
    assert labels_of(model) == {"lit": {"hall"}}
    assert table_of(model_from_json(model.to_json())) == table_of(model)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_models_of_the_input_cases(tmp_path, case):
    paths = [saved(tmp_path, name, text) for name, text in case["files"].items()]
    if "error" in case and "g.goals" not in case["error"]:
        with pytest.raises(InputError) as caught:
            load_model(paths[0])
        assert all(word in str(caught.value) for word in case["error"])
    else:
        assert all(sum(row.values()) == 1 for rows in table_of(load_model(paths[0])).values() for row in rows.values())


def test_rows_that_nearly_sum_to_one_are_rescaled_with_one_warning():
    third, above = dict.fromkeys("stu", "0.333333"), {"s": "0.50001", "t": "0.5"}
    with pytest.warns(LtlcertWarning, match='"s", action "go" sums to 999999/1000000.*2 other rows') as caught:
        table = table_of(model_from_table({"s": {"go": third}, "t": {"go": third}, "u": {"go": above}}))
    assert len(caught) == 1
    assert table["t"]["go"] == dict.fromkeys("stu", F(1, 3))
    assert table["u"]["go"] == {"s": F(50001, 100001), "t": F(50000, 100001)}


def test_a_miss_that_floats_cannot_see_is_still_rescaled():
    with pytest.warns(LtlcertWarning, match="rescaled"):
        model = model_from_table({"s": {"go": {"s": 1, "t": F(1, 10**40)}}, "t": {"go": {"t": 1}}})
    assert model.probability("s", "go", "t") == F(1, 10**40 + 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_row({"s": "0.5", "t": "0.500011"}), 'm.json:4: state "s", action "go": the probabilities sum to 1000011'),
        (with_row({"s": 1.5, "t": -0.5}), "-1/2 = -0.5 is negative"),
        (with_row({"s": 25, "t": 75}), "25%"),
        (with_row({}), "sum to 0"),
        (with_row({"s": 0.5, "tt": 0.5}), 'm.json:6: state "s", action "go" leads to "tt"'),
        (with_row({"s": "half"}), 'm.json:5: state "s", action "go": "half" is not a number'),
        (with_row({"s": "1/0"}), "divides by zero"),
        (with_row({"s": True}), "expected a probability"),
        (with_row({"s": "1e-999999999"}), "limit"),
        (with_row([1]), "found a list"),
        (with_row({"s": 1}, inital="t"), 'm.json:2: unknown key "inital" in a model; did you mean "initial"'),
        (with_row({"s": 1}, initial="T"), 'unknown state "T" in "initial"; did you mean "t"'),
        (with_row({"s": 1}, initial=[["t"]]), "expected a name"),
        (with_row({"s": 1}, labels={"x": "tu"}), "expected a list of states"),
        (with_row({"s": 1}, labels={"x": ["v"]}), 'unknown state "v"'),
        (with_row({"s": 1}, layout={"s": [1]}), "[x, y]"),
        (with_row({"s": 1}, format=2), "newer"),
        ('{"transitions": {"s": {}}}', "has no actions"),
        ('{"transitions": {}}', "no states"),
        ('{"transitions": {"\\u00e9": {}, "e\\u0301": {}}}', "repeated"),
        ('{"transitions": {"\\ud800": {}}}', "expected a name"),
        ("{}", 'no "transitions"'),
        ("[]", "JSON object"),
    ],
    ids=range(23),
)
def test_mistakes_are_named(refusal, text, words):
    assert words in refusal("m.json", text)


def test_a_foreign_key_is_a_warning_unless_it_may_be_ours(load, refusal):
    with pytest.warns(LtlcertWarning, match='"discount" is ignored'):
        load("m.json", with_row({"s": 1}, discount=0.9))
    assert 'did you mean "initial"' in refusal("m.json", with_row({"s": 1}, start="t"))


def test_order_start_layout_and_zeros(load):
    model = load("m.json", with_row({"u": 0.25, "t": 0, "s": "75%"}, initial="u", layout={"t": [1, 0.5]}))
    assert list(table_of(model)["s"]["go"].items()) == [("u", F(1, 4)), ("s", F(3, 4))]
    assert (model.initial, model.layout) == (2, {"t": (1, 0.5)})


def test_a_fraction_of_fifty_thousand_digits(load):
    below = "1" + "0" * 50_000
    model = load("m.json", with_row({"s": f"1/{below}", "t": f"{'9' * 50_000}/{below}"}))
    assert model.probability("s", "go", "s") == F(1, 10**50_000)


def test_python_callers_may_pass_floats_and_numbered_names():
    model = model_from_table({0: {0: {0: 1 / 3, np.int64(1): np.float64(2 / 3)}}, 1: {0: {1: 1}}}, initial=1)
    assert table_of(model) == {"0": {"0": {"0": F(1, 3), "1": F(2, 3)}}, "1": {"0": {"1": 1}}}
    assert model.initial == 1


def test_options_and_extensions_are_checked(refusal):
    assert 'takes no options, but "K"' in refusal("m.json", with_row({"s": 1}), {"K": 2})
    assert "--max-states" in refusal("m.json", with_row({"s": 1}), max_states=2)
    assert "CSV" in refusal("m.xls", "")
    assert ".drn" in refusal("m.txt", "")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spell", [float, repr])
def test_float_rows_that_sum_to_one_within_rounding_need_no_warning(spell):
    rng = random.Random(0)
    weights = [[rng.random() for _ in range(30)] for _ in range(30)]
    rows = {s: {"go": {t: spell(weight / sum(row)) for t, weight in enumerate(row)}} for s, row in enumerate(weights)}
    assert_sound(model_from_table(rows))
