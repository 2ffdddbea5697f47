"""Storm reads what we write, and we read what Storm builds."""

import json
import os
import shlex
from contextlib import suppress
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltlcert.base.errors import LtlcertError, LtlcertWarning
from ltlcert.formats.export.checkers import Questions, commands
from ltlcert.formats.models import load_model, save_model
from ltlcert.formats.spelling import IDENTIFIERS
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.text import read_text
from tests.formats.support import ODD_NAMES, assert_sound, labels_of, models, saved, table_of

stormpy = pytest.importorskip("stormpy", reason="needs the storm extra")
pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.base.errors.LtlcertWarning")

LONG = F(10**30 + 7, 3 * 10**30 + 1)
SINKS = {"won": {"F": {"won": 1}}, "lost": {"0": {"lost": 1}}}
NAMES = sorted({*ODD_NAMES, *IDENTIFIERS.reserved, "Pmax", "here"})
# Each model, with the greatest and the least chance of reaching "goal".
CASES = {
    "retry": (
        {**SINKS, "init": {"ma": {"init": "3/5", "lost": "1/10", "won": "3/10"}, "0": {"lost": "2/3", "won": "1/3"}}},
        {"initial": "init", "labels": {"goal": ["won"]}},
        (F(3, 4), F(1, 3)),
    ),
    "long fraction": (
        {"s": {"a": {"lost": 1 - LONG, "won": LONG}, "b": {"s": 1}}, **SINKS},
        {"labels": {"goal": ["won"]}},
        (LONG, 0),
    ),
    "empty label": ({"s": {"a": {"won": 1}}, **SINKS}, {"labels": {"goal": []}}, (0, 0)),
    "one state": ({"0": {"0": {"0": 1}}}, {"labels": {"goal": ["0"]}}, (1, 1)),
    "one state, empty label": ({"0": {"0": {"0": 1}}}, {"labels": {"goal": []}}, (0, 0)),
    "odd names": (
        {"s": {name: {"won": F(1, n), "lost": 1 - F(1, n)} for n, name in enumerate(NAMES, 2)}, **SINKS},
        {"labels": {**{name: ["lost"] for name in NAMES}, "goal": ["won"]}},
        (F(1, 2), F(1, len(NAMES) + 1)),
    ),
    "scattered label": (
        {"0": {"a": dict.fromkeys(range(1, 41), "1/40")}, **{n: {"a": {n: 1}} for n in range(1, 41)}},
        {"labels": {"goal": [n for n in range(1, 41) if n % 4 in (1, 2) or n == 4]}},
        (F(21, 40), F(21, 40)),
    ),
}
LOADERS = {
    ".drn": lambda path: stormpy.build_model_from_drn[stormpy.Rational](path),
    ".prism": lambda path: stormpy.build_model[stormpy.Rational](stormpy.parse_prism_program(path)),
    ".jani": lambda path: stormpy.build_model[stormpy.Rational](stormpy.parse_jani_model(path)[0]),
    ".umb": stormpy.build_model_from_umb,
    ".tra": lambda path: stormpy.build_model_from_explicit(path, path.with_suffix(".lab")),
}
COIN = """\
// Pièce “truquée”
mdp
const double p;
const int N;
const bool fair;
module coin
  heads : [0..N] init 0;
  [toss] heads<N -> (fair ? 0.5 : p) : (heads'=heads+1) + (fair ? 0.5 : 1-p) : (heads'=0);
  [] true -> (heads'=heads);
endmodule
label "done" = heads=N;
label "never" = false;
"""
CONSTANTS = {"p": F(1, 3), "N": 2, "fair": False}


@pytest.mark.parametrize("suffix", LOADERS)
@pytest.mark.parametrize("case", CASES)
def test_storm_finds_the_known_values(tmp_path, suffix, case):
    table, parts, expected = CASES[case]
    path = tmp_path / f"m{suffix}"
    save_model(model := model_from_table(table, **parts), path)
    built = LOADERS[suffix](path)
    command = shlex.split(commands(path, "storm", model, Questions())[0])
    assert str(path) in command
    results = [stormpy.model_checking(built, query) for query in stormpy.parse_properties(command[-1])]
    (initial,) = built.initial_states
    values = tuple(F(str(result.get_value(initial))) for result in results)
    assert values == (pytest.approx(expected, rel=1e-5) if suffix == ".tra" else expected)


@pytest.mark.parametrize("name", ["m.prism", "m.jani.gz"])
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")) // 8)
@given(models(), st.sampled_from(["", "0", "9", "-", '"', "é"]), st.integers(0, 2), st.data())
def test_round_trip_and_damage(tmp_path, name, made, splice, cut, data):
    model, table, _ = made
    # Storm numbers the reachable states in its own order, so a label identifies each.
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
        (COIN.replace("1-p", "p"), CONSTANTS, 'm.prism: state "0", action "toss": the probabilities sum to 2/3'),
        (COIN.replace("heads<N", "true"), CONSTANTS, "out of its range"),
        (COIN.replace("1-p", "1/heads"), CONSTANTS, "division by zero"),
        (COIN.replace("mdp", "ctmc"), CONSTANTS, "MDP or DTMC"),
    ],
    ids=range(8),
)
def test_prism_mistakes_are_named(refusal, text, constants, words):
    assert words in refusal("m.prism", text, constants)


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


@pytest.mark.parametrize("suffix", [".drn", ".umb"])
def test_storms_own_exports(tmp_path, suffix):
    program, _ = stormpy.instantiate_constants(
        stormpy.parse_prism_program(
            saved(tmp_path, "m.prism", COIN.split("\n", 1)[1] + "rewards true : 1; endrewards")
        ),
        "p=0.3,N=2,fair=false",
    )
    built = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    (stormpy.io.export_to_drn if suffix == ".drn" else stormpy.io.export_to_umb)(built, tmp_path / f"m{suffix}")
    model = load_model(tmp_path / f"m{suffix}")
    assert table_of(model)["1"]["toss"] == {"2": F(3, 10), "0": F(7, 10)} and labels_of(model)["done"] == {"2"}


def test_rounding_and_renaming_are_said(tmp_path):
    model = model_from_table(CASES["retry"][0])
    with pytest.warns(LtlcertWarning, match="such as 2/3 are rounded"):
        save_model(model, tmp_path / "m.tra")
    with pytest.warns(LtlcertWarning, match='"ma" as action_ma'):
        save_model(model, tmp_path / "m.prism")


@pytest.mark.parametrize("name", ["m.drn", "m.drn.gz", "m.drn.xz", "m.umb"])
def test_storms_own_exports_keep_the_variables(tmp_path, name):
    text = "mdp module m x : [-2..1] init -2; odd : bool; [] x<1 -> (x'=x+1) & (odd'=!odd); endmodule"
    program = stormpy.parse_prism_program(saved(tmp_path, "m.prism", text))
    built = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    (stormpy.io.export_to_umb if name == "m.umb" else stormpy.io.export_to_drn)(built, tmp_path / name)
    model = load_model(tmp_path / name)
    assert [model.valuation(state) for state in model.states] == [{"x": x, "odd": x % 2 == 1} for x in range(-2, 2)]


@pytest.mark.parametrize("suffix", LOADERS)
def test_storm_reads_our_variables_and_initial_states(tmp_path, suffix):
    table = {"0": {"a": {"2": "1/4", "3": "3/4"}}, "1": {"a": {"2": 1}}, "2": {"a": {"2": 1}}, "3": {"a": {"3": 1}}}
    variables = {"s": dict(zip(table, (-300, 7, 7, 0), strict=True)), "F": {state: state == "1" for state in table}}
    save_model(
        model_from_table(table, initial=["0", "1"], labels={"goal": ["2"]}, variables=variables),
        tmp_path / f"m{suffix}",
    )
    built = LOADERS[suffix](tmp_path / f"m{suffix}")
    result = stormpy.model_checking(built, stormpy.parse_properties('Pmax=? [F "goal"]')[0])
    assert sorted(F(str(result.get_value(state))) for state in built.initial_states) == [F(1, 4), 1]
    back = load_model(tmp_path / f"m{suffix}")
    assert sorted(back.valuation(back.states[state])["s"] for state in back.initial_states) == [-300, 7]
