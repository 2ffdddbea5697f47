"""A property with a mistake stops no other, and no part of it is ever checked in its place."""

import json
from fractions import Fraction as F

import pytest

import ltlcert
from tests.properties.support import asked, values, walk

N = {"N": 4}
BEST, LEAST = '"best": Pmax=? [F "home"]', 'Pmin=? [\n  F "home"\n]'


@pytest.mark.parametrize("between", ["\n", ";\n", "\n\n// a comment; with a semicolon\n", "; "])
@pytest.mark.parametrize(
    "broken",
    [
        "Pmax=? [F x==1]",
        "Pmax=? [F x=1",
        "Pmax=? [F x=1]]",
        "Pmx=? [F x=1]",
        'Pmax=? [F "hom"]',
        'R{"efort"}max=? [C]',
        "Pmax=? [F x=1]\n  / Pmax=? [F x=#]",
        "Pmax=? [F x=$] /\nPmax=? [F x=1]",
        "filter(forall, x==1 &\nP>0 [F x=1]\n)",
        "filter(forall, x==1\n  => P>0 [F x=1])",
        "P>0 [F x=1] and P>0 [F x=2]",
        "P>0 [F x=1]\nand P>0 [F x=2]",
        "filter(min, x, x>9)",
        "Pmax=? [F func(mean, x) > 0]",
        "Pmax=? [F<=9000 x=9]",
    ],
)
def test_the_other_properties_are_checked(tmp_path, broken, between):
    text = between.join([BEST, f'"bad": {broken}', LEAST, '"bad" > 0'])
    with pytest.warns(ltlcert.LtlcertWarning, match="a property is not checked"):
        checks = asked(tmp_path, text, walk(tmp_path), constants=N, options=ltlcert.Options(max_states=1000))
    assert values(checks) == [F(2, 5), None, F(2, 15), None]
    assert [(check.name, check.verdict) for check in checks[1::2]] == [("bad", "unknown"), (None, "unknown")]
    assert "p.props:" in checks[1].results[0].error


@pytest.mark.parametrize(
    "broken",
    [
        "AG P>0 [F x=1]",
        "2 Pmax=? [F x=1]",
        "P>0 [F x=1] AND\nP>0 [F x=2]",
        "P>0 [F x=1]\nimplies\nP>0 [F x=2]",
        "filter(max; Pmax=? [F x=1]; x=2)",
        "filter(max;\nPmax=? [F x=1];\nx=2)",
        "Pmax=? [F mod(7, x) = 1]",
    ],
)
def test_no_half_of_a_property_is_checked(tmp_path, broken):
    with pytest.warns(ltlcert.LtlcertWarning, match="a property is not checked"):
        checks = asked(tmp_path, f"{broken}\n{LEAST} {BEST}", walk(tmp_path), constants=N)
    assert values(checks) == [None, F(2, 15), F(2, 5)]


def test_a_property_that_needs_too_large_a_model_stops_no_other(tmp_path):
    limits = {"constants": {"N": 10**9}, "options": ltlcert.Options(max_states=100)}
    with pytest.warns(ltlcert.LtlcertWarning, match="a property is not checked.*limit"):
        checks = asked(tmp_path, ["filter(max, x)", "Pmax=? [X x=0]"], walk(tmp_path), **limits)
    assert values(checks) == [None, F(3, 5)]


def test_a_chain_of_references_that_is_too_long_stops_no_other(tmp_path):
    chain = ['"a0": x=1', *(f'"a{n + 1}": !"a{n}"' for n in range(2000)), BEST]
    with pytest.warns(ltlcert.LtlcertWarning, match="limit on nesting"):
        checks = asked(tmp_path, chain, walk(tmp_path), constants=N, only=["a2000", "best"])
    assert values(checks) == [None, F(2, 5)]


def test_the_command_says_so_in_its_exit_code(tmp_path, call_ltlcert):
    (tmp_path / "p.props").write_text(f"Pmax=? [F x==1]\n{BEST}")
    command = ["check", "p.props", "--model", walk(tmp_path), "--set", "N=4", "--json"]
    done = call_ltlcert(*command)
    assert done.returncode == 2 and 'write "=" once' in done.stderr
    assert [check["results"][0]["value"] for check in json.loads(done.stdout)["checks"]] == [None, "2/5"]
    assert call_ltlcert(*command, "--only", "2").returncode == 0


@pytest.mark.parametrize("text", [f"const int k = ;\n{BEST}", "x==1\n" * 100 + BEST], ids=["declaration", "many"])
def test_some_mistakes_are_those_of_the_file(tmp_path, text):
    with pytest.raises(ltlcert.InputError, match=r"p\.props:1:"):
        asked(tmp_path, text, walk(tmp_path), constants=N)
