import dataclasses
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert.base.errors import InputError
from ltlcert.formats.models import load_model
from tests.formats.support import assert_sound, labels_of, rewards_of, saved, table_of

gymnasium = pytest.importorskip("gymnasium", reason="needs the gym extra")


def test_frozen_lake_has_exact_thirds():
    model = load_model("gym:FrozenLake-v1")
    assert_sound(model)
    assert table_of(model)["0"]["0"] == {"0": F(2, 3), "4": F(1, 3)}
    holes = {"5", "7", "11", "12"}
    assert labels_of(model) == {"goal": {"15"}, "hole": holes, "terminal": {"15", *holes}}
    assert model.layout["7"] == (3, 1)


def test_options_reach_the_environment():
    assert load_model("gym:FrozenLake-v1", {"map_name": "8x8"}).state_count == 64
    assert table_of(load_model("gym:FrozenLake-v1", {"is_slippery": "false"}))["0"]["2"] == {"1": 1}
    assert table_of(load_model("gym:FrozenLake-v1", {"success_rate": 1}))["0"]["2"] == {"1": 1}
    lake = load_model("gym:FrozenLake-v1", {"success_rate": F(4, 5), "desc": "SF HG"})
    assert table_of(lake)["0"]["2"] == {"1": F(4, 5), "0": F(1, 10), "2": F(1, 10)}


def test_the_end_of_the_cliff_is_absorbing():
    model = load_model("gym:CliffWalking-v1")
    assert model.initial == 36
    assert table_of(model)["47"] == {action: {"47": 1} for action in "0123"}


def test_the_taxi_can_deliver_and_then_stays():
    model = load_model("gym:Taxi-v4")
    table, labels = table_of(model), labels_of(model)
    # A state is ((row * 5 + column) * 5 + passenger) * 4 + destination, and passenger 4 rides in the taxi.
    assert table["1"]["4"] == {"17": 1} and table["97"]["5"] == {"85": 1}
    assert table["85"] == {action: {"85": 1} for action in "012345"}
    assert {"17", "97"} <= labels["in_taxi"] and labels["terminal"] == {"0", "85", "410", "475"}
    assert len(table) == 500 and labels["terminal"] <= labels["delivered"]


def test_a_state_entered_with_and_without_an_ending_gets_a_twin(monkeypatch):
    class World:
        def __init__(self):
            self.P = {0: {0: [(0.5, 1, 0, True), (0.5, 1, 0, False)]}, 1: {0: [(1.0, 0, 0, False)]}}

    monkeypatch.setitem(gymnasium.registry, "Twin-v0", gymnasium.envs.registration.EnvSpec("Twin-v0", World))
    assert table_of(load_model("gym:Twin-v0")) == {
        "0": {"0": {"1_end": F(1, 2), "1": F(1, 2)}},
        "1": {"0": {"0": 1}},
        "1_end": {"0": {"1_end": 1}},
    }


REGISTERING = """
import gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv
gymnasium.register("Planted-v0", lambda **options: FrozenLakeEnv(**options))
"""


def test_a_module_is_imported_for_the_user_and_never_for_a_goal_file(tmp_path, run_ltlcert, goal_file):
    saved(tmp_path, "planted.py", f"{REGISTERING}open('imported', 'w')")
    name, check = "gym:planted:Planted-v0", "check max Next [S = 1] = 1/3"
    for spelling in (name, f"./{name}"):
        refused = run_ltlcert("check", goal_file(check, spelling).name)
        assert refused.returncode == 2 and f"--model {name}" in refused.stderr
    assert not (tmp_path / "imported").exists()
    assert run_ltlcert("check", "g.goals", "--model", name).returncode == 0
    assert run_ltlcert("explore", name, "--steps", 9, "--output", "log.csv", "--with", "map_name=8x8").returncode == 0


def test_an_entry_point_with_kwargs_takes_any_option(monkeypatch):
    def lake(**options):
        return gymnasium.envs.registration.load_env_creator(gymnasium.spec("FrozenLake-v1").entry_point)(**options)

    monkeypatch.setitem(gymnasium.registry, "Open-v0", gymnasium.envs.registration.EnvSpec("Open-v0", lake))
    model = load_model("gym:Open-v0", {"map_name": "8x8", "is_slippery": "false"})
    assert (model.state_count, model.probability("0", "1", "8")) == (64, 1)
    assert (
        max(
            int(name)
            for name in ltlcert.explore("gym:Open-v0", 300, options={"map_name": "8x8"}).states
            if name != "end"
        )
        > 15
    )
    with pytest.raises(InputError, match="slipery"):
        load_model("gym:Open-v0", {"slipery": True})


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("Frozenlake", {}, 'did you mean "FrozenLake-v1"'),
        ("Blackjack-v1", {}, "no transition table"),
        ("FrozenLake-v1", {"map": "8x8"}, 'did you mean "map_name"'),
        ("FrozenLake-v1", {"map_name": "9x9"}, "9x9"),
        ("FrozenLake-v1", {"is_slippery": "no"}, "true or false"),
        ("FrozenLake-v1", {"success_rate": 2}, "negative"),
        ("Taxi-v4", {"fickle_passenger": True}, "leaves out"),
    ],
)
def test_mistakes_are_named(name, options, words):
    with pytest.raises(InputError, match=words):
        load_model(f"gym:{name}", options)


def test_every_start_of_the_taxi_is_kept_with_its_chance():
    model = load_model("gym:Taxi-v4")
    starts = model.to_json()["initial_states"]
    assert len(starts) == 25 * 4 * 3 and set(starts.values()) == {"1/300"}
    assert model.valuation("97") == {"row": 0, "column": 4, "passenger": 4, "destination": 1}
    # One start in 25 has the taxi where the passenger waits.
    result = ltlcert.maximum(model, "Next [in_taxi]")
    assert (result.range, result.mean) == ((0, 1), F(1, 25))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
def test_a_grid_has_rows_and_columns(name):
    model = load_model(f"gym:{name}")
    assert model.valuation("14") == ({"row": 3, "column": 2} if "Lake" in name else {"row": 1, "column": 2})


@pytest.mark.parametrize("registered", ["as a wrapper", "by a function"])
def test_a_wrapper_that_may_change_the_dynamics_is_refused(monkeypatch, registered):
    def sticky():
        return gymnasium.wrappers.StickyAction(gymnasium.make("FrozenLake-v1").unwrapped, 0.5)

    plain = gymnasium.spec("FrozenLake-v1")
    spec = {
        "as a wrapper": dataclasses.replace(plain, additional_wrappers=sticky().spec.additional_wrappers[-1:]),
        "by a function": dataclasses.replace(plain, entry_point=sticky, kwargs={}),
    }[registered]
    monkeypatch.setitem(gymnasium.registry, "Sticky-v0", spec)
    with pytest.raises(InputError, match="StickyAction may change the actions or the dynamics"):
        load_model("gym:Sticky-v0")


def test_a_wrapper_that_only_watches_is_no_obstacle(monkeypatch):
    watched = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))
    monkeypatch.setitem(gymnasium.registry, "Watched-v0", watched.spec)
    assert table_of(load_model("gym:Watched-v0")) == table_of(load_model("gym:FrozenLake-v1"))


def test_a_pair_earns_its_expected_reward_until_the_episode_ends():
    # Three of the four moves beside the goal slip or head into it, each with the chance 1/3.
    assert rewards_of(load_model("gym:FrozenLake-v1")) == {"reward": {("14", action): F(1, 3) for action in "123"}}
    cliff = load_model("gym:CliffWalking-v1")
    assert [cliff.reward("reward", *pair) for pair in (("36", "0"), ("36", "1"), ("47", "0"))] == [-1, -100, 0]


def test_rewards_that_a_wrapper_changes_are_left_out(monkeypatch):
    clipped = gymnasium.wrappers.ClipReward(gymnasium.make("CliffWalking-v1"), -1, 1)
    monkeypatch.setitem(gymnasium.registry, "Clipped-v0", clipped.spec)
    with pytest.warns(ltlcert.LtlcertWarning, match="ClipReward changes them"):
        assert not load_model("gym:Clipped-v0").rewards
