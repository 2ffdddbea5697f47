"""A shield around a Gymnasium environment."""

import copy
import pickle
import random
import warnings

import numpy as np
import pytest

import ltlcert

gymnasium = pytest.importorskip("gymnasium")

LAKE = ltlcert.load_model("gym:FrozenLake-v1")
SAFE = ltlcert.shield(LAKE, "ltl {G !hole}", risk=0)
LEFT, DOWN, RIGHT, UP = range(4)


class Corridor(gymnasium.Env):
    """Cells 3 to 6. The action -1 steps back, 0 stops, which ends the episode, and 1 steps on."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.Discrete(4, start=3)
        self.action_space = gymnasium.spaces.Discrete(3, start=-1)
        self.P = {s: {a: [(1.0, min(6, max(3, s + a)), 0, a == 0)] for a in (-1, 0, 1)} for s in range(3, 7)}
        self.initial_state_distrib = [0, 0, 0, 1]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 3
        return self.cell, {}

    def step(self, action):
        _, self.cell, reward, has_ended = self.P[self.cell][action][0]
        return self.cell, reward, has_ended, False, {}


@pytest.fixture
def corridor():
    gymnasium.register("ShieldedCorridor-v0", Corridor)
    yield ltlcert.load_model("gym:ShieldedCorridor-v0")
    del gymnasium.registry["ShieldedCorridor-v0"]


def lake(shield=SAFE, **options):
    return ltlcert.ShieldWrapper(gymnasium.make("FrozenLake-v1", **options), shield)


def test_it_passes_gymnasiums_checks_and_can_be_made_from_its_spec():
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_env(lake(), skip_render_check=True)
    again = gymnasium.make(lake().spec)
    again.reset(seed=0)
    assert again.step(DOWN)[4]["shield_action"] in range(4)


def test_the_masks_are_the_shields_and_a_forbidden_action_is_replaced():
    shield = ltlcert.shield(LAKE, "Eventually [goal] within 60", risk=0.6)
    env, rng, replaced = lake(shield), random.Random(0), 0
    for seed in range(20):
        (state, _), is_over = env.reset(seed=seed), False
        shield.reset()
        while not is_over:
            mask, action = env.action_masks(), rng.randrange(4)
            assert mask.dtype == np.bool_ and list(map(str, np.flatnonzero(mask))) == shield.allowed(state)
            state, _, terminated, truncated, info = env.step(rng.choice([int, np.int64, np.array])(action))
            assert info["shield_replaced"] == (not mask[action]) == (info["shield_action"] != action)
            assert env.unwrapped.lastaction == info["shield_action"]
            shield.played(info["shield_action"])
            is_over, replaced = terminated or truncated, replaced + info["shield_replaced"]
            mask[:] = False
    assert replaced > 50


def test_the_replacement_is_the_best_action_and_not_the_first_allowed(corridor):
    table = {3: {-1: {3: "9/10", 4: "1/10"}, 0: {4: 1}, 1: {4: "1/100", 5: "99/100"}}, 4: {0: {4: 1}}, 5: {0: {5: 1}}}
    shield = ltlcert.shield(ltlcert.model_from_table(table), "Next [S != 4]", risk=0.5)
    env = ltlcert.ShieldWrapper(Corridor(), shield)
    env.reset()
    assert env.action_masks().tolist() == [True, False, True]
    assert env.step(0)[4] == {"shield_replaced": True, "shield_action": 1}
    assert env.action_masks().tolist() == [False, True, False]


def test_spaces_that_start_elsewhere_and_the_twins_of_states_that_end_an_episode(corridor):
    env = ltlcert.ShieldWrapper(Corridor(), ltlcert.shield(corridor, 'Eventually [S = "5_end"] within 3', risk=0))
    env.reset()
    steps = [env.step(-1) for _ in range(3)]
    assert [(state, info["shield_action"]) for state, *_, info in steps] == [(4, 1), (5, 1), (5, 0)]
    assert env.shield.status == "met"
    env.shield.reset()
    for cell, action in ((3, 1), (4, 1), (5, 0), (5, 0)):
        assert action in env.shield.allowed(cell)
        env.shield.played(action)
    assert env.shield.status == "met"


def test_a_key_and_names_of_actions_fit_another_model():
    moves = {"back": -1, "stop": 0, "on": 1}
    model = ltlcert.model_from_function(
        (3,), ["on", "stop", "back"], lambda s, a: {(min(6, max(3, s[0] + moves[a])),): 1}, variables={"x": sum}
    )
    shield = ltlcert.shield(model, "ltl {G [x < 5]}", risk=0)
    for key in (lambda _, cell: np.array([cell]), lambda env, _: {"x": env.unwrapped.cell}, lambda _, cell: (cell,)):
        env = ltlcert.ShieldWrapper(Corridor(), shield, key=key, actions=moves)
        env.reset()
        env.step(1)
        assert env.action_masks().tolist() == [True, True, False]
    with pytest.raises(ltlcert.InputError, match="not named -1 to 1"):
        ltlcert.ShieldWrapper(Corridor(), shield)
    with pytest.raises(ltlcert.InputError, match=r"observation gives no state.*give key="):
        ltlcert.ShieldWrapper(Corridor(), shield, actions=moves).reset()
    with pytest.raises(ltlcert.InputError, match="the key raised ZeroDivisionError"):
        ltlcert.ShieldWrapper(Corridor(), shield, key=lambda *_: 1 / 0, actions=moves).reset()


def test_a_wrong_model_and_wrong_calls_are_errors():
    env = lake(
        ltlcert.shield(ltlcert.load_model("gym:FrozenLake-v1", options={"is_slippery": False}), "ltl {G !hole}", risk=0)
    )
    for call in (env.action_masks, lambda: env.step(0)):
        with pytest.raises(ltlcert.InputError, match=r"call reset\(\) first"):
            call()
    env.reset(seed=0)
    for action in (4, 1.0, "1", None):
        with pytest.raises(ltlcert.InputError, match="is no action of Discrete"):
            env.step(action)
    with pytest.raises(ltlcert.InputError, match="the model is wrong"):
        for _ in range(50):
            env.step(UP)
    with pytest.raises(ltlcert.InputError, match="no initial state"):
        lake(ltlcert.shield(LAKE.starting_at(1), "ltl {G !hole}", risk=0)).reset()
    with pytest.raises(ltlcert.InputError, match="has a shield already"):
        ltlcert.ShieldWrapper(gymnasium.wrappers.RecordEpisodeStatistics(lake()), SAFE)
    with pytest.raises(ltlcert.InputError, match="must be Discrete"):
        ltlcert.ShieldWrapper(gymnasium.make("Pendulum-v1"), SAFE)


def test_it_warns_if_a_time_limit_comes_before_the_deadline():
    for goal, count in (("Eventually [goal] within 50", 1), ("ltl {G<=50 !hole}", 0)):
        env = lake(ltlcert.shield(LAKE, goal, risk=0.9), max_episode_steps=1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(2):
                env.reset(seed=0)
                env.step(UP)
        assert sum("cut off" in str(warning.message) for warning in caught) == count


def test_wrappers_and_their_copies_share_no_memory():
    shield = ltlcert.shield(LAKE, "ltl {G ([A = 3] -> X [A = 0])}", risk=0)
    envs = gymnasium.vector.SyncVectorEnv([lambda: gymnasium.wrappers.RecordEpisodeStatistics(lake(shield))] * 2)
    envs.reset(seed=0)
    envs.step(np.array([UP, LEFT]))
    assert np.sum(envs.call("action_masks"), axis=1).tolist() == [1, 4]
    assert len(shield.allowed(0)) == 4
    first = envs.envs[0].env
    for twin in (copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        assert twin.step(UP)[4]["shield_action"] == LEFT
        assert (twin.action_masks().sum(), first.action_masks().sum()) == (4, 1)
        assert twin.shield.memory != first.shield.memory


def test_a_random_taxi_delivers_in_time_from_any_of_its_starts():
    name = max(name for name in gymnasium.registry if name.startswith("Taxi"))
    shield = ltlcert.shield(ltlcert.load_model(f"gym:{name}"), "Eventually [delivered] within 20", risk=0)
    env = ltlcert.ShieldWrapper(gymnasium.make(name), shield)
    env.action_space.seed(0)
    for seed in range(30):
        env.reset(seed=seed)
        assert any(env.step(env.action_space.sample())[2] for _ in range(20))
        assert env.shield.status == "met"


def test_it_stacks_with_a_goal_wrapper_in_either_order():
    """The task is lost by playing DOWN. The shield forbids that, so it must be the replacement that the task sees."""
    shield = ltlcert.shield(LAKE, "ltl {G (!hole & [A != 1])}", risk=0)

    def with_task(env):
        return ltlcert.GoalWrapper(env, "ltl {[A != 1] U corner}", lambda _, state, info: {"corner": state == 3})

    runs = []
    for env in (with_task(lake(shield)), ltlcert.ShieldWrapper(with_task(gymnasium.make("FrozenLake-v1")), shield)):
        run = [env.reset(seed=1)]
        while run[-1][-1]["goal_status"] == "open":
            assert not env.action_masks()[DOWN]
            run.append(env.step(DOWN if len(run) % 2 else UP))
            assert len(run) < 100
        runs.append(run)
    assert runs[0] == runs[1]
    assert runs[0][-1][1:3] == (1, True)
