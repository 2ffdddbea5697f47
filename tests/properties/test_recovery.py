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
