"""GoalWrapper: its rewards, its spaces, and the exact value of a policy that plays in it."""

import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from ltlcert import GoalWrapper, InputError, LimitError, LtlcertWarning

LEFT, DOWN, RIGHT, UP = range(4)


def lake_labels(env, observation, info):
    tile = env.unwrapped.desc.flat[observation]
    return {"hole": tile == b"H", "goal": tile == b"G", "row": observation // 4, "column": observation % 4}


def lake(goal, labels=lake_labels, **options):
    return GoalWrapper(gymnasium.make("FrozenLake-v1", **{"is_slippery": False} | options), goal, labels)


def play(env, actions):
    """The rewards, and how the episode stands after the last action."""
    env.reset(seed=0)
    steps = [env.step(action) for action in actions]
    assert not any(terminated for _, _, terminated, _, _ in steps[:-1])
    *_, terminated, _, info = steps[-1]
    assert terminated == (info["goal_status"] != "open")
    return [reward for _, reward, *_ in steps], info["goal_status"]


TO_GOAL = [DOWN, DOWN, RIGHT, RIGHT, DOWN, RIGHT]


@pytest.mark.parametrize(
    ("goal", "actions", "rewards", "status"),
    [
        ("Eventually [S = 2]", [RIGHT, RIGHT], [0, 1], "met"),
        ("Eventually [S = 1, A = 2]", [RIGHT, RIGHT], [0, 1], "met"),
        ("<[A = 2], Eventually [S = 2]>", [RIGHT, RIGHT], [0, 1], "met"),
        ("Eventually [goal] avoiding [column = 1]", [RIGHT], [0], "lost"),
        ("Eventually [goal] within 2", [LEFT, LEFT], [0, 0], "lost"),
        ("Eventually [goal]", [RIGHT, DOWN], [0, 0], "lost"),
        ("[row = 0]", [DOWN], [1], "met"),
        ("[row = 1]", [DOWN], [0], "lost"),
        ("ltl { G !hole }", TO_GOAL, [0] * 5 + [1], "met"),
        ("<Eventually [goal], repeat 9 (Next [goal])>", TO_GOAL, [0] * 5 + [1], "met"),
        ("Eventually [goal] avoiding [A = 0]", TO_GOAL, [0] * 5 + [1], "met"),
        ("ltl { GF [S = 1] & GF [S = 4] }", [RIGHT, LEFT] * 2 + [DOWN, UP] * 2, [0, 0, 0, 0, 1, 0, 0, 0], "open"),
        ("ltl { GF [S = 1] }", [RIGHT, UP, DOWN], [1, 1, 0], "lost"),
        ("ltl { FG [row = 0] }", [RIGHT, LEFT, DOWN], [0, 0, 0], "open"),
        ("ltl { FG goal }", TO_GOAL, [0] * 5 + [1], "met"),
    ],
)
def test_rewards_and_endings(goal, actions, rewards, status):
    assert play(lake(goal), actions) == (rewards, status)


def test_truncation_decides_nothing_and_a_goal_pays_once():
    env = lake("Eventually [S = 2]", max_episode_steps=1)
    env.reset()
    *outcome, info = env.step(RIGHT)
    assert outcome == [{"observation": 1, "monitor": 2}, 0, False, True]
    assert (info["goal_status"], info["env_reward"], info["is_success"]) == ("open", 0, False)
    assert [env.step(RIGHT)[1:3] for _ in range(2)] == [(1, True), (0, True)]


def test_marks_that_would_mislead_are_shown_and_warned_of():
    with pytest.warns(LtlcertWarning, match="no reward for marks"):
        env = lake("ltl { FG [row = 0] }")
    env.reset()
    assert [env.step(action)[4]["marks"] for action in (RIGHT, LEFT, DOWN)] == [(), (), (0,)]
    assert env.monitor.acceptance == "Fin(0)"
    with pytest.warns(LtlcertWarning, match="prefer the marks"):
        lake("ltl { GF [S = 1] | F goal }")


def no_labels(*_):
    return {}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "MountainCar-v0"])
def test_gymnasium_accepts_it_and_can_make_it_again(name):
    env = GoalWrapper(gymnasium.make(name), "Eventually [A = 1] within 3", no_labels)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(env, skip_render_check=True)
    assert [str(x.message) for x in caught if "different from the unwrapped" not in str(x.message)] == []
    assert gymnasium.make(env.spec).observation_space == env.observation_space


def test_a_nested_observation_is_flattened():
    two = spaces.Discrete(2)
    space = spaces.Dict({"image": two, "parts": spaces.Tuple([two, spaces.Dict({"x": two})])})
    nested = {"image": 1, "parts": (0, {"x": 1})}
    inner = gymnasium.wrappers.TransformObservation(gymnasium.make("FrozenLake-v1"), lambda _: nested, space)
    env = GoalWrapper(inner, "Next [true]", no_labels)
    assert env.reset()[0] == {"image": 1, "parts_0": 0, "parts_1_x": 1, "monitor": 3}
    assert env.step(0)[0] in env.observation_space


def test_copies_go_on_alone_with_labels_from_a_file(tmp_path):
    (tmp_path / "task_labels.py").write_text("def of(env, observation, info): return {'far': observation == 2}")
    env = lake("<[A = 2], Eventually [far]>", f"{tmp_path}/task_labels.py:of")
    env.reset()
    env.step(RIGHT)
    assert [twin.step(RIGHT)[1] for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env)] == [1, 1, 1]


def test_a_shield_inside_gives_the_masks_and_the_action_played():
    class Rightwards(gymnasium.Wrapper):
        def action_masks(self):
            return np.arange(4) == RIGHT

        def step(self, action):
            *outcome, info = self.env.step(RIGHT)
            return *outcome, info | {"shield_action": RIGHT}

    env = GoalWrapper(Rightwards(gymnasium.make("FrozenLake-v1")), "[A = 2]", no_labels)
    assert play(env, [LEFT]) == ([1], "met")
    assert env.action_masks().tolist() == [False, False, True, False]
    assert not lake("[hole]").has_wrapper_attr("action_masks")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: lake("[A = left]"), "the actions are numbered 0 to 3"),
        (lambda: lake("[S = 16]"), "the states are numbered 0 to 15"),
        (lambda: lake("[hol]").reset(), 'did you mean "hole"'),
        (lambda: lake("[p]", lambda observation: {}).reset(), "it maps \\(environment, observation, info\\)"),
        (lambda: lake("[p]", lambda *_: 1 / 0).reset(), "ZeroDivisionError.*test_goal_wrapper.py"),
        (lambda: lake("[p]", lambda *_: None).reset(), "these are no labels: None"),
        (lambda: lake("[p]", {"p": True}), "must be a function"),
        (lambda: lake("[p]", "missing.py:f"), "cannot load"),
        (lambda: GoalWrapper("FrozenLake-v1", "[p]", no_labels), "takes a gymnasium.Env"),
        (lambda: GoalWrapper(gymnasium.wrappers.Autoreset(lake("[p]").env), "[p]", no_labels), "miss the resets"),
        (lambda: GoalWrapper(lake("[p]"), "[p]", no_labels), "join the goals"),
        (lambda: GoalWrapper(gymnasium.make("CartPole-v1"), "[S = 1]", no_labels), "must be Discrete"),
        (lambda: GoalWrapper(gymnasium.make("Pendulum-v1"), "[A = 1]", no_labels), "must be Discrete"),
    ],
)
def test_mistakes(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_a_goal_with_too_many_states_is_refused():
    with pytest.raises(LimitError, match="20,000 states"):
        lake("Eventually [goal] within 1000000")


def test_without_gymnasium_it_is_imported_and_says_what_it_needs():
    script = "import sys; sys.modules['gymnasium'] = None; from ltlcert import GoalWrapper; GoalWrapper(0, '', 0)"
    assert (
        b"GoalWrapper needs the gym extra" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
    )
