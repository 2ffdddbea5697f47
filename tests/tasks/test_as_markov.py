"""The exact value of a policy in the wrappers, against every episode that the wrappers themselves can play."""

import itertools
import random
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import ltlcert
from ltlcert import AgentError, GoalWrapper, InputError, Markov, ShieldWrapper

STEPS, LAKE = 4, ltlcert.load_model("gym:FrozenLake-v1")
SAFE = ltlcert.shield(LAKE, "ltl {G !hole}", risk=0)


class Puppet(gymnasium.Env):
    """A random table whose rows have two outcomes, of which `outcome` picks one. An episode can end in any state."""

    def __init__(self, seed):
        rng, self.initial_state_distrib = random.Random(seed), [1]
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(3)

        def row(chance):
            return [(p, rng.randrange(4), rng.randrange(3), rng.random() < 0.2) for p in (chance, 1 - chance)]

        self.P = {state: {action: row(rng.randint(1, 7) / 8) for action in range(3)} for state in range(4)}

    def reset(self, *, seed=None, options=None):
        self.s = 0
        return 0, {}

    def step(self, action):
        self.chance, self.s, reward, has_ended = self.P[self.s][action][self.outcome]
        return self.s, reward, has_ended, False, {}


@pytest.fixture(autouse=True)
def _registered():
    gymnasium.register("Puppet-v0", Puppet)
    yield
    del gymnasium.registry["Puppet-v0"]


def mean_return(env, policy, history=()):
    def replay(*more):
        result = env.reset()
        for action, env.unwrapped.outcome in (*history, *more):
            result = env.step(action)
        return result

    seen, total = replay()[0], 0
    chances = policy(seen, env.action_masks() if hasattr(env, "action_masks") else None)
    for step in itertools.product(np.flatnonzero(chances), range(2)):
        _, reward, terminated, _, _ = replay(step)
        chance = Fraction(float(chances[step[0]])) * Fraction(env.unwrapped.chance)
        later = 0 if terminated or len(history) == STEPS - 1 else mean_return(env, policy, (*history, step))
        total += chance * (int(reward) + later)
    return total


TASKS = [
    "Eventually [S = 2] within 4",
    "<Eventually [S = 1], Next [S != 0]> within 4",
    "ltl {G<=3 [S != 3] & F<=4 [S = 1]}",
    "Eventually [S != 0, A = 2] within 3",
    "<Eventually [A = 0], Next [A = 1]> within 3",
]
SHIELDS = ["ltl {G<=3 [S != 3]}", "ltl {G<=2 ([S = 1] -> X [S != 2])}", "ltl {G ([A = 0] -> X [A != 0])}"]


def compare(seed):
    rng, model = random.Random(seed), ltlcert.load_model("gym:Puppet-v0", {"seed": seed})
    order = ["task", "shield", "task shield", "shield task"][seed % 4].split()
    task, safety, env = rng.choice(TASKS), rng.choice(SHIELDS), Puppet(seed)
    best, worst = (optimum(model, safety).value for optimum in (ltlcert.maximum, ltlcert.minimum))
    shield = ltlcert.shield(model, safety, risk=1 - (3 * best + worst) / 4)
    for name in order:
        env = GoalWrapper(env, task, lambda *_: {}) if name == "task" else ShieldWrapper(env, shield)
    draws, obeys = "A" not in task + safety, rng.random() < 0.3

    def policy(seen, mask=None):
        own, chances = random.Random(f"{seed} {seen}"), np.zeros(3, np.float32)
        for share in (0.25, 0.75) if draws else (1,):
            chances[own.choice(np.flatnonzero(mask) if obeys and mask is not None else range(3))] += share
        return chances

    def batched(seen, mask=None):
        each = (
            [dict(zip(seen, map(int, x), strict=True)) for x in zip(*seen.values(), strict=True)]
            if "task" in order
            else seen
        )
        return np.array(list(map(policy, each, itertools.repeat(None) if mask is None else mask)))

    expected = mean_return(env, policy)
    for agent in (Markov(**env.as_markov(model, policy)), Markov(**env.as_markov(model, batched, batch=True))):
        assert (
            ltlcert.evaluate(model, agent, task if "task" in order else f'reward "reward" over {STEPS}').value
            == expected
        )
    if "shield" in order and "A" not in task:
        assert ltlcert.evaluate(model, agent, safety).value >= shield.guarantee
    return expected


def test_the_exact_value_is_the_mean_return_in_any_stack():
    assert len(set(map(compare, range(12)))) > 6


def lake(goal="Eventually [S = 3]", labels=lambda *_: {}, **options):
    return GoalWrapper(gymnasium.make("FrozenLake-v1", **options), goal, labels)


def value(env, policy, question="Eventually [S = 3] within 9", **options):
    return ltlcert.evaluate(LAKE, Markov(**env.as_markov(LAKE, policy, **options)), question).value


def test_forbidden_chances_are_added_exactly():
    env = ShieldWrapper(lake(), SAFE)
    env.reset(seed=0)
    tenths = [0.1, 0.2, 0.3, 0.4]
    forms = [dict(enumerate(["1/10", "1/5", "3/10", "2/5"])), tenths, np.float32([tenths]), tuple(tenths)]
    assert len({value(env, lambda _, answer=answer: answer) for answer in forms}) == 1
    assert value(env, lambda _: 2, "ltl {G !hole}") == 1
    assert env.unwrapped.s == 0
    assert env.step(3)[0]["observation"] in (0, 1)


@pytest.mark.parametrize(
    ("task", "question", "expected"),
    [
        # It walks right, right, down and down. From 6, the first action would lead into the hole at 5.
        ("Eventually [S = 6]", "Eventually [hole]", 0),
        ("Eventually [S = 6]", "Eventually [S = 10]", 0),
        ("Eventually [S = 6]", "Eventually [A = 0]", 0),
        ("Eventually [S = 6]", "ltl {F G [S = 6]}", 1),
        ("Eventually [S = 6]", "share [S = 6]", 1),
        ("Eventually [S = 6]", "steps to Eventually [terminal]", 3),
        ("Eventually [S = 6]", "Eventually [A not in {1, 2}, not terminal]", 0),
        ("Eventually [S = 6]", "share [A in {0, 1, 2, 3}]", 0),
        ("Eventually [S = 6, A = 1]", "ltl {F G [S = 10]}", 1),
        ("Eventually [S = 14]", 'reward "reward" forever', 0),
        ("Eventually [S = 15]", 'reward "reward" forever', 1),
    ],
)
def test_the_run_rests_where_the_task_ends_the_episode(task, question, expected):
    model, env = ltlcert.load_model("gym:FrozenLake-v1", {"is_slippery": False}), lake(task, is_slippery=False)
    agent = Markov(**env.as_markov(model, lambda seen: 1 if seen["observation"] in (2, 6, 10) else 2))
    assert ltlcert.evaluate(model, agent, question).value == expected


def test_only_check_agent_on_the_table_follows_a_run_that_rests():
    agent = Markov(**lake("Eventually [S = 1]").as_markov(LAKE, lambda _: 2))
    assert ltlcert.evaluate(LAKE, agent, "Eventually [goal] >= 0.5").trace == ("0", "2", "4", "2", "5")
    with pytest.raises(InputError, match="can end while this goal is open"):
        ltlcert.bounded(LAKE, agent, "Eventually [goal]", delta=0)
    with pytest.raises(InputError, match="simulate the wrapped environment"):
        ltlcert.evaluate(gymnasium.make("FrozenLake-v1"), agent, "Eventually [S = 15]")


@pytest.mark.parametrize(
    "label", [lambda env: env.unwrapped.lastaction == 1, lambda env: env.get_wrapper_attr("_elapsed_steps") > 2]
)
def test_labels_may_read_nothing_else_that_changes(label):
    env = lake("Eventually [x]", lambda env, *_: {"x": label(env)})
    env.reset(seed=0)
    with pytest.raises(AgentError, match=r"the table has no `(lastaction|_elapsed_steps)`"):
        value(env, lambda _: 1)
    assert (env.unwrapped.lastaction, env.get_wrapper_attr("_elapsed_steps")) == (None, 0)


def test_a_shield_for_other_probabilities_gets_a_warning(recwarn):
    ShieldWrapper(gymnasium.make("FrozenLake-v1"), SAFE)
    assert not recwarn.list
    with pytest.warns(ltlcert.LtlcertWarning, match="guarantee does not hold here"):
        ShieldWrapper(gymnasium.make("FrozenLake-v1", success_rate=0.9), SAFE)


def test_labels_and_keys_may_read_the_environments_state():
    inner = lake("Eventually [p]", lambda env, *_: {"p": env.unwrapped.s == 3})
    env = ShieldWrapper(inner, SAFE, key=lambda env, _: env.unwrapped.s)

    def policy(seen, *, action_masks=None):
        return 3 if action_masks.any() and seen["monitor"] > 1 else None

    assert value(env, policy) == ltlcert.evaluate(LAKE, Markov(lambda _: 3), "Eventually [S = 3] within 9").value


def test_an_outer_wrapper_cannot_be_left_out():
    ShieldWrapper(gymnasium.wrappers.RecordEpisodeStatistics(task := lake()), SAFE)
    GoalWrapper(shielded := ShieldWrapper(gymnasium.make("FrozenLake-v1"), SAFE), "[S = 1]", lambda *_: {})
    for inner in (task, shielded):
        with pytest.raises(InputError, match="would be left out"):
            value(inner, lambda _: 0)


@pytest.mark.parametrize(
    ("env", "policy", "message"),
    [
        (lake("[p]", lambda env, observation, info: {"p": info.get("p")}), lambda _: 0, "the table has no info"),
        (lake("Eventually [A = 1]"), lambda _: {0: 0.5, 1: 0.5}, "which action is drawn"),
        (lake(map_name="8x8"), lambda _: 0, "not this environment's"),
        (lake(is_slippery=False), lambda _: 0, 'differ in the state "0"'),
        (GoalWrapper(gymnasium.wrappers.FlattenObservation(lake().env), "[p]", print), print, "FlattenObservation may"),
        (lake(), lambda _, mask: 0, "no ShieldWrapper"),
        (lake(), lambda _: (np.array(1), None), "of a pair"),
        (ShieldWrapper(lake(), SAFE), lambda _: 4, "no action and no distribution"),
        (ShieldWrapper(lake(), SAFE), lambda _: [1, -0.5, 0.5, 0], "no action and no distribution"),
        (ShieldWrapper(lake(), SAFE), lambda _: [0.5, 0.5], "2 probabilities for 4"),
    ],
)
def test_what_cannot_be_checked_is_refused(env, policy, message):
    with pytest.raises((InputError, AgentError), match=message):
        value(env, policy)
