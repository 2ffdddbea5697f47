"""Properties that are given as text."""

import json
from fractions import Fraction

import pytest

import ltlcert
from tests.sweeps.walks import IN_TIME, found, in_time

HALF = {"N": 2, "p": "0.5"}
SET = ("--set", "N=2,p=0.5")
COST = 'Rmin=? [ F "goal" ]'


def values(done):
    return [check["results"][0]["value"] for check in json.loads(done.stdout)["checks"]]


@pytest.mark.parametrize("model", [("walk.prism",), ("--model", "walk.prism"), ("walk.jani",)])
def test_the_model_is_a_file_or_a_flag(call_ltlcert, model):
    ltlcert.convert("walk.prism", "walk.jani", HALF)
    settings = SET * (model != ("walk.jani",))
    done = call_ltlcert(
        "check", *model, "--property", 'Pmax=? [ F<=2 "goal" ]; Pmin=? [ F "goal" ]', *settings, "--json"
    )
    assert (values(done), done.returncode) == (["1/4", "0"], 0)


def test_a_text_uses_the_names_of_a_property_file(call_ltlcert, folder):
    (folder / "named.props").write_text(f'const K = 3; label "on" = x > 0; "cost": {COST}; Pmin=? [ F "on" ]')
    words = "check", "named.props", "walk.prism", *SET, "--json", "--property", '"new": Pmax=? [ F<=K "on" ] + "cost"'
    assert values(call_ltlcert(*words)) == ["4", "0", "39/8"]
    assert values(call_ltlcert(*words, "--only", "cost")) == ["4", "39/8"]
    assert values(call_ltlcert(*words, "--only", "new")) == ["39/8"]


def test_a_mistake_is_shown_in_its_text_and_stops_no_other(call_ltlcert):
    done = call_ltlcert("check", "walk.prism", *SET, "--json", "--property", COST, "--property", 'Pmax=? [ F "gaol" ]')
    assert (values(done), done.returncode) == (["4", None], 2)
    assert 'property:2:12: unknown label "gaol"\nPmax=? [ F "gaol" ]\n           ^^^^^^' in done.stderr


@pytest.mark.parametrize(
    "words, message",
    [((), "no model"), (("walk.prism", "endless.prism"), "one model, and 2 are given")],
)
def test_a_text_needs_one_model(call_ltlcert, words, message):
    done = call_ltlcert("check", *words, "--property", COST)
    assert done.returncode == 2 and message in done.stderr


def test_query_gives_a_result_or_an_outcome():
    model = ltlcert.load_model("walk.prism", HALF)
    assert ltlcert.query(model, COST).value == ltlcert.query("walk.prism", COST, constants=HALF).value == 4
    assert ltlcert.query(model, 'P>=0.1 [ F "goal" ]').verdict == "fail"
    assert [check.results[0].value for check in ltlcert.query(model, f"{COST}; 1/3").checks] == [4, Fraction(1, 3)]
    swept = ltlcert.query(model, IN_TIME, constants={"K": range(3, 4)})
    assert found(swept) == [({"K": 3}, in_time(2, "1/2", 3))]


@pytest.mark.parametrize("text", ["", "Pmax=? [ F", 'Pmax=? [ F "gaol" ]', f"{COST}; Pmax=? [ F y=1 ]"])
def test_query_refuses_what_it_cannot_read(text):
    with pytest.raises(ltlcert.InputError):
        ltlcert.query("walk.prism", text, constants=HALF)


def test_the_policy_of_a_query_fits_the_whole_model():
    constants = {"N": 5, "p": "0.5"}
    policy = ltlcert.query("walk.prism", "Rmin=? [ F x + 1 > 2 ]", constants=constants).policy
    model = ltlcert.load_model("walk.prism", constants)
    assert policy.machine.model.state_count == model.state_count == 6
    assert policy.act(model, "", [{"x": 0}, "go", {"x": 1}]) == "go"


def test_the_command_tells_the_size_of_each_model(call_ltlcert, capsys):
    def told(*words):
        return call_ltlcert("check", *words, "--set", "N=5,p=0.5").stderr

    name = "model: walk.prism with N=5, p=0.5"
    assert told("walk.prism", "--property", "filter(sum, x)") == f"{name} (states: 6, choices: 11, transitions: 16)\n"
    early = "(states: 3, choices: 5, transitions: 7), built only as far as the properties need"
    assert told("walk.prism", "--property", "Pmax=? [ F x=2 ]") == f"{name} {early}\n"
    assert told("walk.goals", "--set", "K=6:9").count("model:") == 1
    ltlcert.check("walk.goals", constants=HALF)
    assert capsys.readouterr() == ("", "")
