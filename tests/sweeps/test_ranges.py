"""Ranges, their order, the builds that they need, and combinations that fail."""

import gc
import json
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from ltlcert.checks.sweeps.ranges import Sweep
from tests.sweeps.walks import IN_TIME, found, in_time

FILES = [("walk.props", "walk.prism"), ("walk.goals", None)]


@pytest.mark.parametrize(
    "given, values",
    [
        ("1:3", "1 2 3"),
        ("1:2:6", "1 3 5"),
        ("0.1:0.1:0.5", "1/10 1/5 3/10 2/5 1/2"),
        ("1:-1/2:-0.6", "1 1/2 0 -1/2"),
        ("-2 : -1", "-2 -1"),
        ("1e-2:1/3:0.5", "1/100 103/300"),
        ("2^2:2^2", "4"),
        (range(5, 0, -2), "5 3 1"),
        ([0.1, "1/3", 2], "1/10 1/3 2"),
        (np.arange(2), "0 1"),
    ],
)
def test_the_values_are_exact(given, values):
    assert Sweep({"c": given}).values["c"] == list(map(Fraction, values.split()))


def test_other_texts_with_a_colon_are_one_value():
    sweep = Sweep({"a": "pkg:Name", "b": r"C:\maps", "c": '"12:30"', "d": "e:e", "e": "1:2:3:4"})
    assert (sweep.swept, list(sweep.first().values())) == ((), ["pkg:Name", r"C:\maps", "12:30", "e:e", "1:2:3:4"])


@pytest.mark.parametrize("file, model", FILES)
@pytest.mark.parametrize(
    "constants, message",
    [
        ({"K": "1:0:5"}, "a step of 0"),
        ({"K": "5:1"}, "is empty; write start:step:end, with a negative step"),
        ({"K": []}, "is empty"),
        ({"K": "1:1/0"}, "not a number"),
        ({"N": "1:0.5:2"}, '"N" must be a whole number, and one of its values is 1.5'),
        ({"K": "1:1e30"}, "over the limit of 100,000"),
        ({"K": range(10**30)}, "over the limit of 100,000"),
        ({"K": "1:1000", "N": "1:1000"}, "1000000 combinations"),
        ({"k": "1:2"}, 'no constant "k"'),
    ],
)
def test_a_bad_range_is_refused_before_any_build(file, model, constants, message):
    with pytest.raises(ltlcert.LtlcertError, match=message):
        ltlcert.check(file, model=model, constants={"N": 1, "p": 1, "K": 1} | constants, on_model=pytest.fail)


@pytest.mark.parametrize("file, model", FILES)
def test_a_model_is_built_once_for_its_own_constants(file, model, monkeypatch):
    from ltlcert.languages.builder import build

    builds, sizes, explored = [], [], build._all_rows
    monkeypatch.setattr(build, "_all_rows", lambda *terms: builds.append(1) or explored(*terms))
    constants = {"K": "2:4", "p": "0.25:0.5:0.75", "N": [2]}
    outcome = ltlcert.check(file, model=model, constants=constants, on_model=sizes.append)
    order = [{"K": K, "p": Fraction(p, 4), "N": 2} for p in (1, 3) for K in (2, 3, 4)]
    assert found(outcome) == [(x, in_time(2, x["p"], x["K"])) for x in order]
    assert len(builds) == len(sizes) == 2
    assert outcome.to_json()["checks"][0]["constants"] == {"K": 2, "p": "1/4", "N": 2}


def test_a_constant_of_a_goal_file_may_reach_its_model_or_its_start(folder):
    text = """const n = 1  const at = 0  model "walk.prism" with N = 2 * n, p = 0.5  start {x = at}
    goal there = Eventually [goal]  check min steps to there"""
    (folder / "g.goals").write_text(text)
    sizes = []
    outcome = ltlcert.check("g.goals", constants={"at": "0:1", "n": "1:2"}, on_model=sizes.append)
    assert [value for _, value in found(outcome)] == [4, 2, 8, 6]
    assert [size.states for size in sizes] == [3, 5]


def test_a_file_without_checks_is_swept_too(folder):
    (folder / "g.goals").write_text(
        'model "walk.prism" goal f(k) = Next [x = k] goal g = f(1) family h(k in 0..1) = f(k)'
    )
    outcome = ltlcert.check("g.goals", constants={"N": 1, "p": [0.25]})
    assert [(check.text, [x.value for x in check.results]) for check in outcome.checks] == [
        ("max g", [0.25]),
        ("max h", [1, 0.25]),
    ]


def test_the_options_of_an_environment_are_swept():
    pytest.importorskip("gymnasium")
    constants = {"map_name": "4x4", "success_rate": "0.5:0.25:0.75"}
    outcome = ltlcert.query("gym:FrozenLake-v1", 'Pmin=? [ X "init" ]', constants=constants)
    # From the corner, "down" slips into the wall on one side.
    assert [value for _, value in found(outcome)] == [Fraction(1, 4), Fraction(1, 8)]


def test_models_are_freed_and_policies_still_come(monkeypatch):
    monkeypatch.setattr("ltlcert.checks.sweeps.runner._MOST_UNCOLLECTED_TRANSITIONS", 0)

    def count_models(_):
        alive.append({x.state_count for x in gc.get_objects() if type(x) is ltlcert.Model} & {41, 42, 43})

    alive = []
    text, constants = 'Rmin=? [ F "goal" ]', {"N": "40:42", "p": 1}
    outcome = ltlcert.check(model="walk.prism", properties=text, constants=constants, on_model=count_models)
    assert alive == [{41}, {42}, {43}]
    assert outcome.checks[1].results[0].policy.machine.model.state_count == 42


@pytest.mark.parametrize("words", [("walk.props", "--model", "walk.prism"), ("walk.goals",)])
def test_a_combination_that_fails_loses_no_other(call_ltlcert, words):
    done = call_ltlcert("check", *words, "--set", "N=1,K=3,p=-0.5:1:1.5", "--json")
    results = [check["results"][0] for check in json.loads(done.stdout)["checks"]]
    assert [(result["verdict"], "error" in result) for result in results] == [
        ("unknown", True),
        ("pass", False),
        ("unknown", True),
    ]
    assert done.returncode == 2 and "with p=-0.5: walk.prism:" in done.stderr and "with p=1.5: " in done.stderr


def test_a_horizon_over_the_limit_spoils_no_shorter_one():
    text, options = "const int K; P=? [ F<=K x<0 ] + P=? [ X x=1 ]", ltlcert.Options(max_states=500)
    outcome = ltlcert.check("endless.prism", properties=text, constants={"K": [900, 2, 3, 800]}, options=options)
    assert [value for _, value in found(outcome)] == [None, 0.5, 0.5, None]
    assert ["over the limit of 500 states" in error for error in outcome.errors] == [True, True]


def test_a_mistake_of_every_combination_is_raised():
    with pytest.raises(ltlcert.InputError, match='unknown label "gaol"'):
        ltlcert.query("walk.prism", IN_TIME.replace("goal", "gaol"), constants={"N": "1:2", "K": "1:3", "p": 1})


@pytest.mark.parametrize(
    "words",
    [
        ("export", "walk.goals", "--goal", "[goal]", "--output", "o.drn", "--set", "N=1:3,p=1"),
        ("convert", "walk.prism", "o.drn", "--with", "N=1:3,p=1"),
    ],
)
def test_other_commands_refuse_a_range(call_ltlcert, words):
    done = call_ltlcert(*words)
    assert done.returncode == 2 and '"N" is given a range of values, and only `check`' in done.stderr


def test_an_agent_is_asked_in_each_model(folder):
    (folder / "g.goals").write_text('model "walk.prism" check bounded Next [goal] delta 0.1')
    constants = {"N": 1, "p": "0.25:0.25:0.5"}
    outcome = ltlcert.check(
        "g.goals", constants=constants, agent=lambda request: request["actions"][0], repeatable=True, jobs=2, out="out"
    )
    assert [value for _, value in found(outcome)] == [0.25, 0.5]
