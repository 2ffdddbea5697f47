"""GoalWrapper: its rewards, its spaces, and the exact value of a policy that plays in it."""

import copy
import functools
import pickle
import random
import subprocess
import sys
import warnings
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import ltlcert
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


def mean_return(env, policy, steps):
    """The exact mean return over so many steps, by trying each outcome of the table in the wrapper itself."""
    world = env.unwrapped
    table = world.P

    @functools.cache
    def worth(state, shown, left):
        total, action = 0, policy({"observation": state, "monitor": shown})
        for outcome in table[state][action] if left else ():
            env.reset()
            world.s, world.P = state, {state: {action: [(1, *outcome[1:])]}}
            env.monitor.state, env._truths = shown, env._read(state, {}).truths
            seen, reward, terminated, _, _ = env.step(action)
            later = 0 if terminated else worth(seen["observation"], seen["monitor"], left - 1)
            total += Fraction(outcome[0]).limit_denominator(3) * (int(reward) + later)
        return total

    return worth(0, env.reset()[0]["monitor"], steps)


@pytest.mark.parametrize(
    "goal",
    [
        "<Eventually [row = 1], Next [true], Eventually [row = 0]> within 5",
        "Eventually [hole, A = 2] within 5",
        "(<Eventually [A = 1], Eventually [hole]> avoiding [A = 0]) within 5",
        "ltl { G<=5 !hole & F<=4 [column = 1, A != 3] }",
    ],
)
def test_the_exact_value_of_a_policy_is_its_mean_return(goal):
    model, values = ltlcert.load_model("gym:FrozenLake-v1"), set()
    for seed in range(3):
        env = lake(goal, is_slippery=True)

        def policy(seen, seed=seed):
            return random.Random(f"{seed} {seen['observation']} {seen['monitor']}").choice([DOWN, DOWN, RIGHT, UP])

        value = ltlcert.evaluate(model, ltlcert.Markov(**env.as_markov(model, policy)), goal).value
        assert value == mean_return(env, policy, 7)
        values.add(value)
    assert values - {0, 1}


def test_what_the_table_cannot_tell_is_refused():
    model = ltlcert.load_model("gym:FrozenLake-v1")

    def ask(env, answer=0, model=model):
        arguments = env.as_markov(model, lambda _: answer)
        return arguments["function"]({"state": "1", "actions": list("0123")}, arguments["memory"])

    assert ask(lake("Eventually [p]", lambda env, *_: {"p": env.unwrapped.s == 1}))[1][0] == 1
    with pytest.raises(InputError, match="the table has no info"):
        ask(lake("[p]", lambda env, observation, info: {"p": info.get("p", False)}))
    with pytest.raises(InputError, match="which action is drawn"):
        ask(lake("Eventually [A = 1]"), {0: 0.5, 1: 0.5})
    with pytest.raises(InputError, match="not this environment's"):
        ask(lake("[hole]", map_name="8x8"))
    with pytest.raises(InputError, match="FlattenObservation may change"):
        ask(GoalWrapper(gymnasium.wrappers.FlattenObservation(gymnasium.make("FrozenLake-v1")), "[p]", lake_labels))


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
