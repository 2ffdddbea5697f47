"""Exported steps and rewards: real Storm runs the printed commands."""

import itertools
import math
import shlex
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ltlcert
from tests import oracle, reward_oracle
from tests.engine.test_rewards import ERRANDS, MOST_POLICIES, costed_tables, with_costs

storm = pytest.importorskip("stormpy")
pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

LINE = {"a": {"go": {"b": 1}}, "b": {"go": {"c": "1/2", "b": "1/2"}}, "c": {"go": {"c": 1}}}


def expectations_by_storm(done):
    """The values of the R queries in Storm's commands, in their order."""
    values = []
    for words in (shlex.split(command) for command in done.commands if command.startswith("storm")):
        kind, path = words[1:3]
        if kind in ("--prism", "--jani"):
            source = storm.parse_prism_program(path) if kind == "--prism" else storm.parse_jani_model(path)[0]
            model = storm.build_model[storm.Rational](source, options=storm.BuilderOptions(build_full=True))
        elif kind == "--explicit":
            rewards = {"transition_rewards": words[5]} if words[4] == "--transrew" else {}
            model = storm.build_model_from_explicit(path, words[3], **rewards)
        else:
            model = (storm.build_model_from_umb if "umb" in kind else storm.build_model_from_drn[storm.Rational])(path)
        for query in (part for part in words[-1].split("; ") if part.startswith("R")):
            text = str(storm.model_checking(model, storm.parse_properties(query)[0]).get_value(model.initial_states[0]))
            values.append(math.inf if text == "inf" else Fraction(text))
    return values


@pytest.mark.parametrize("suffix", ["drn", "prism", "jani", "tra", "umb"])
@settings(max_examples=15)
@given(costed_tables(), ERRANDS, st.booleans())
def test_storm_finds_what_brute_force_does(tmp_path_factory, suffix, costed, goal, counts_steps):
    (table, costs), folder = costed, tmp_path_factory.mktemp("export")
    root, graph = reward_oracle.product(table, "s0", goal, lambda s, a: 1 if counts_steps else costs[s][a])
    policies = list(itertools.islice(reward_oracle.policies(root, graph), MOST_POLICIES + 1))
    assume(len(policies) <= MOST_POLICIES and any(earned for rows in graph.values() for earned, _ in rows))
    totals = [reward_oracle.expected(root, policy) for policy in policies]
    assume(suffix != "drn" or 0 < min(totals) < math.inf)

    what = "steps" if counts_steps else 'reward "cost"'
    (folder / "g.goals").write_text(f"goal g = {oracle.text(goal)}\ncheck min {what} to g")
    done = ltlcert.export(folder / "g.goals", "g", folder / f"p.{suffix}", model=with_costs(table, costs))
    expected = [max(totals), min(totals)]
    assert all(path.exists() for path in done.files)
    assert expectations_by_storm(done) == (pytest.approx(expected, rel=1e-4) if suffix in "tra umb" else expected)


def test_steps_that_cannot_fail_still_count(goal_file, run_ltlcert, tmp_path):
    path, goal = goal_file("", LINE), "<Eventually [S = c], repeat 3 (Next [true])>"
    assert expectations_by_storm(ltlcert.export(path, goal, tmp_path / "p.drn")) == []
    assert expectations_by_storm(ltlcert.export(path, goal, tmp_path / "p.drn", steps=True)) == [6, 6]
    done = run_ltlcert("export", path, "--goal", goal, "--output", "p.prism", "--steps")
    assert 'R{"steps"}min=? [F "goal"]' in done.stdout and 'R{"steps"}max' in (tmp_path / "p.props").read_text()


@pytest.mark.parametrize("suffix", ["drn", "prism", "jani", "tra", "umb"])
@pytest.mark.parametrize("name", ["", "my fuel", "s", "goal", "steps", "min"])
def test_queries_use_the_names_that_were_written(goal_file, tmp_path, suffix, name):
    model = ltlcert.model_from_table(LINE, rewards={name: {"a": 5, "b": 1, "c": 100}})
    done = ltlcert.export(
        goal_file("", None), "Eventually [S = c]", tmp_path / f"p.{suffix}", model=model, reward=name, steps=True
    )
    assert expectations_by_storm(done) == pytest.approx([7, 7, 3, 3], rel=1e-4)


def test_a_packed_model_is_unpacked_with_its_rewards(goal_file, tmp_path):
    model = ltlcert.model_from_table(LINE, rewards={"fuel": {"a": 5}})
    done = ltlcert.export(
        goal_file("", None), "Eventually [S = c]", tmp_path / "p.tra.gz", model=model, steps=True, dialect="prism"
    )
    unpack, prism = (shlex.split(command.replace(f"{tmp_path}/", "")) for command in done.commands)
    assert unpack[3:] == ["p.tra.gz", "p.lab.gz", "p1.trew.gz", "p2.trew.gz"]
    assert prism[5:9] == ["-importtransrewards", "p1.trew", "-importtransrewards", "p2.trew"]


def test_what_cannot_be_asked_is_said(goal_file, tmp_path):
    path = goal_file("", LINE)
    with pytest.warns(ltlcert.LtlcertWarning, match="0 all over the product"):
        assert expectations_by_storm(ltlcert.export(path, "[S = a]", tmp_path / "p.drn", steps=True)) == []
    with pytest.raises(ltlcert.InputError, match="co-safe"):
        ltlcert.export(path, "ltl { GF [S = c] }", tmp_path / "p.drn", steps=True)
    with pytest.raises(ltlcert.InputError, match='unknown reward "fuel"'):
        ltlcert.export(path, "[S = a]", tmp_path / "p.drn", reward="fuel")


def test_a_property_is_exported_by_its_name_or_number(tmp_path):
    model = ltlcert.model_from_table(LINE, labels={"end": ["c"]})
    (path := tmp_path / "p.props").write_text('"time": T=? [F "end"]; S=? ["end"]')
    for goal in ("time", "1"):
        assert expectations_by_storm(ltlcert.export(path, goal, tmp_path / "p.drn", model=model)) == [3, 3]
    with pytest.raises(ltlcert.InputError, match="no goal to export"):
        ltlcert.export(path, "2", tmp_path / "p.drn", model=model)
    with pytest.raises(ltlcert.InputError, match='no property "3"'):
        ltlcert.export(path, "3", tmp_path / "p.drn", model=model)
    with pytest.raises(ltlcert.InputError, match="overwritten"):
        ltlcert.export(path, "time", tmp_path / "p.prism", model=model)
