"""Variables and several initial states, in each format that holds them."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert import certify, verify
from ltlcert.base.errors import LtlcertWarning
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import saved

RING = {str(n): {"0": {str((n + 1) % 3): 1}} for n in range(3)}
COLUMNS = st.lists(st.booleans(), min_size=3, max_size=3) | st.lists(
    st.integers(-(10**17), 10**17), min_size=3, max_size=3
)
TRA, LAB = "2 2 2\n0 0 1 1\n1 0 1 1\n", '0="init"\n0: 0\n'


@pytest.mark.parametrize("name", ["m.json", "m.drn", "m.umb", "m.tra", "m.tra.gz", "m.npz"])
@settings(max_examples=15)
@given(
    st.dictionaries(st.sampled_from(["x", "s", "fell_2"]), COLUMNS, min_size=1),
    st.sets(st.sampled_from("012"), min_size=1),
)
def test_round_trip(tmp_path, name, columns, starts):
    variables = {name: dict(zip(RING, column, strict=True)) for name, column in columns.items()}
    save_model(model_from_table(RING, initial=sorted(starts), variables=variables), tmp_path / name)
    model = load_model(tmp_path / name)
    assert repr(model.to_json()["variables"]) == repr(variables)
    assert {model.states[state] for state in model.initial_states} == starts


@pytest.mark.parametrize("name", ["m.json", "m.npz"])
def test_an_initial_distribution_is_kept(tmp_path, name):
    save_model(model_from_table(RING, initial={"2": "1/3", "0": "2/3"}), tmp_path / name)
    document = load_model(tmp_path / name).to_json()
    assert (document["initial"], document["initial_states"]) == ("2", {"2": "1/3", "0": "2/3"})


def test_what_a_format_loses_of_them_is_said(tmp_path):
    model = model_from_table(RING, initial={"0": 0.5, "1": 0.5}, variables={"x": dict.fromkeys(RING, 1)})
    with pytest.warns(LtlcertWarning, match="variables.*other initial states"):
        save_model(model, tmp_path / "m.csv")
    with pytest.warns(LtlcertWarning, match="initial distribution"):
        save_model(model, tmp_path / "m.drn")


def test_prisms_file_of_states(load, tmp_path):
    saved(tmp_path, "m.lab", LAB)
    saved(tmp_path, "m.sta", "# States\r\n(s,fell)\r\n0:(-2,false)\r\n1:(0,true)\r\n")
    model = load("m.tra", TRA)
    assert [model.valuation(state) for state in "01"] == [{"s": -2, "fell": False}, {"s": 0, "fell": True}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0:(1)\n1:(2)\n", "m.sta:1: a .sta file starts with its variables"),
        ("(x)\n0:(1)\n", "values for 1 states"),
        ("(x)\n1:(1)\n0:(2)\n", "m.sta:2: expected state 0"),
        ("(x,y)\n0:(1,2)\n1:(2)\n", "m.sta:3: expected values for (x, y)"),
        ("(x)\n0:(1)\n1:(0.5)\n", "m.sta:3: x must be a whole number"),
        ("(x,x)\n0:(1,1)\n1:(2,2)\n", "name of its own"),
    ],
)
def test_mistakes_in_a_file_of_states(refusal, tmp_path, text, words):
    saved(tmp_path, "m.lab", LAB)
    saved(tmp_path, "m.sta", text)
    assert words in refusal("m.tra", TRA)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ('"variables": {"x": {"a": 1}}', 'no value in the state "b"'),
        ('"variables": {"x": {"a": 1, "b": true}}', "whole number"),
        ('"variables": {"x": {"a": 1, "b": 0.5}}', "whole number"),
        ('"variables": {"x": {"a": 1, "b": 1, "c": 1}}', 'unknown state "c"'),
        ('"initial_states": []', "no state is initial"),
        ('"initial_states": {"a": 0.5, "b": 0.4}', "sum to 9/10"),
        ('"initial_states": ["a"], "initial": "b"', "must be one of"),
    ],
)
def test_mistakes_in_json(refusal, parts, words):
    assert words in refusal("m.json", '{"transitions": {"a": {"go": {"b": 1}}, "b": {"go": {"b": 1}}}, ' + parts + "}")


def test_sorting_the_keys_does_not_change_the_first_start(load, tmp_path):
    table = {state: {"go": {"z": 1}, "wait": {state: 1}} for state in "zy"}
    model = model_from_table(table, initial={"z": "1/3", "y": "2/3"})
    text = json.dumps(model.to_json(), sort_keys=True)
    assert list(load("m.json", text).to_json()["initial_states"].items()) == [("z", "1/3"), ("y", "2/3")]
    with pytest.warns(LtlcertWarning, match="restart leads to z"):
        certify(model, model, trials=3, delta=0, restart=True, out=tmp_path)
    checker = [sys.executable, verify.__file__, "certificate.json", "--model", "m.json"]
    assert subprocess.run(checker, cwd=tmp_path).returncode == 0


@pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")
@pytest.mark.parametrize("suffix", ["drn", "tra", "umb", "npz", "json"])
def test_values_of_64_bits_are_kept(tmp_path, suffix):
    values = {"0": 1 - 2**63, "1": 2**63 - 1, "2": 0}
    save_model(model_from_table(RING, variables={"x": values}), tmp_path / f"m.{suffix}")
    assert load_model(tmp_path / f"m.{suffix}").to_json()["variables"] == {"x": values}


@pytest.mark.parametrize("suffix", ["drn", "tra", "umb"])
def test_a_format_that_sorts_the_initial_states_says_so(tmp_path, suffix):
    with pytest.warns(LtlcertWarning, match="choice of the first initial state"):
        save_model(model_from_table(RING, initial=["1", "0"]), tmp_path / f"m.{suffix}")


def test_a_maze_has_rows_and_columns(load):
    assert load("m.maze", "####\n#S.#\n####\n").valuation("r1c2") == {"row": 1, "column": 2}
