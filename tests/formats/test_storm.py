"""Storm reads what we write, and we read what Storm exports."""

import shlex
from fractions import Fraction as F

import pytest

from ltlcert.base.errors import LtlcertWarning
from ltlcert.formats.export.checkers import Questions, commands
from ltlcert.formats.models import load_model, save_model
from ltlcert.formats.spelling import IDENTIFIERS
from ltlcert.model.sources.table import model_from_table
from tests.formats.support import ODD_NAMES, labels_of, saved, table_of
from tests.languages.support import COIN

stormpy = pytest.importorskip("stormpy")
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
