"""Reading the PRISM language and JANI: constants, limits, and what ltlcert wrote itself."""

import json
import os
from contextlib import suppress
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert.base.errors import LtlcertError
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.text import read_text
from tests.formats.support import assert_sound, labels_of, models, saved, table_of
from tests.languages.support import COIN, CONSTANTS

LONG = F(10**30 + 7, 3 * 10**30 + 1)


@pytest.mark.parametrize("name", ["m.prism", "m.jani.gz"])
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")) // 8)
@given(models(), st.sampled_from(["", "0", "9", "-", '"', "é"]), st.integers(0, 2), st.data())
def test_round_trip_and_damage(tmp_path, name, made, splice, cut, data):
    model, table, _ = made
    # A build numbers the reachable states anew, so a label identifies each.
    marks = {f"at{index}": [state] for index, state in enumerate(table)}
    save_model(model_from_table(table, initial=model.states[model.initial], labels=marks), tmp_path / name)
    back = load_model(tmp_path / name)
    original = {number: marks[mark][0] for mark in marks for number in labels_of(back)[mark]}
    assert original[back.states[back.initial]] == model.states[model.initial]
    for state, offers in table_of(back).items():
        rows = [sorted((original[to], p) for to, p in row.items()) for row in offers.values()]
        assert sorted(rows) == sorted(sorted(row.items()) for row in table[original[state]].values())

    text = read_text(tmp_path / name)
    at = data.draw(st.sampled_from(range(len(text))), label="at")
    saved(tmp_path, name, text[:at] + splice + text[at + cut :])
    with suppress(LtlcertError):
        assert_sound(load_model(tmp_path / name))


def test_prism_models_are_exact_and_quiet(load, capfd):
    model = load("m.nm", COIN.encode("cp1252"), CONSTANTS)
    table = table_of(model)
    assert table["1"]["toss"] == {"2": F(1, 3), "0": F(2, 3)} and list(table["2"].values()) == [{"2": 1}]
    assert labels_of(model) == {"init": {"0"}, "deadlock": set(), "done": {"2"}, "never": set()}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("text", "constants", "words"),
    [
        (COIN, {"p": 1}, "no value is given for N, fair"),
        (COIN, {**CONSTANTS, "n": 1}, 'unknown constant "n"; did you mean "N"'),
        (COIN, {**CONSTANTS, "N": F(1, 2)}, "whole number"),
        (COIN.replace("init 0;", "init 0"), CONSTANTS, "m.prism:8"),
        (COIN.replace("1-p", "p"), CONSTANTS, "m.prism:8:3: command 1 of module coin: the probabilities sum to 2/3"),
        (COIN.replace("heads<N", "true"), CONSTANTS, "out of its range"),
        (COIN.replace("1-p", "1/heads"), CONSTANTS, "division by zero"),
        (COIN.replace("mdp", "ctmc"), CONSTANTS, "MDP or DTMC"),
    ],
    ids=range(8),
)
def test_prism_mistakes_are_named(refusal, text, constants, words):
    assert words in refusal("m.prism", text, constants)


def test_constants_may_be_given_in_one_list(call_ltlcert, tmp_path):
    (tmp_path / "m.prism").write_text(COIN, encoding="utf-8")
    call_ltlcert("convert", "m.prism", "m.json", "--with", "p=1/1/3,N=2,fair=false")
    assert load_model(tmp_path / "m.json").probability(0, "toss", 1) == F(1, 3)


def test_a_huge_prism_model_stops_at_the_limit(refusal):
    assert "--max-states" in refusal("m.prism", COIN, {**CONSTANTS, "N": 10**9}, max_states=100)


def test_a_jani_property_names_its_target_and_does_not_cut_the_model_short(tmp_path):
    chain = {"0": {"a": {"1": LONG, "0": 1 - LONG}}, "1": {"a": {"2": 1}}, "2": {"b": {"2": 1}}}
    save_model(model_from_table(chain, labels={"last": ["2"]}), tmp_path / "m.jani")
    document = json.loads((tmp_path / "m.jani").read_text(encoding="utf-8"))
    chance = {"op": "Pmax", "exp": {"op": "U", "left": True, "right": {"op": "=", "left": "s", "right": 1}}}
    query = {"op": "filter", "fun": "max", "states": {"op": "initial"}, "values": chance}
    document["properties"] = [{"name": "middle", "expression": query}]
    model = load_model(saved(tmp_path, "m.jani", json.dumps(document).encode("utf-8-sig")))
    assert table_of(model) == chain
    assert (labels_of(model)["middle"], labels_of(model)["last"]) == ({"1"}, {"2"})
