"""`check agent` in a simulator: its agents, its messages and its files."""

import collections
import functools
import itertools
import json
import math
import random
import shlex
import sys
import threading
from http.server import ThreadingHTTPServer

import gymnasium
import numpy as np
import pytest

import ltlcert
from ltlcert import Markov, Options
from ltlcert.base.errors import AgentError, InputError, LtlcertWarning
from tests.agents.test_chat import Handler, saying
from tests.episodes.worlds import Line, Walk, labels, simulate, wavering

RIGHT, STAY = Markov(lambda _: 1), Markov(lambda _: 0)
USER = """
from tests.episodes.worlds import Walk, labels, wavering
"""


@pytest.mark.parametrize(
    ("question", "estimate", "cut_off"),
    [
        ("Eventually [S = 3] within 3", 1, 0),
        ("Eventually [S = 3] within 2", 0, 0),
        ("ltl { F G terminal }", 1, 0),
        ("Eventually [S = 3, A = 0]", 0, 25),
        ("steps to Eventually [A = 1]", 0, 0),
        ("steps to <Eventually [S = 3], Next [true], Next [true]>", 5, 0),
        ('reward "reward" to Eventually [S = 2]', 4, 0),
        ('reward "reward" over 2', 4, 0),
        ('reward "reward" discounted 0.5', 3.5, 0),
        ('reward "reward" discounted 0', 2, 0),
        ('reward "reward" per step', 0, 0),
        ("share [S = 3]", 1, 0),
        ("share [A = 1]", 1, 25),
    ],
)
def test_an_episode_rests_where_it_ends(question, estimate, cut_off):
    found = simulate(
        gymnasium.wrappers.TimeLimit(Line(), 3), RIGHT, question, labels=None, reward_range=(-1, 2), runs=25
    )
    assert (found.verdict, found.estimate, found.cut_off) == ("pass", estimate, cut_off)


def test_what_no_run_can_show_is_unknown_with_advice():
    limited = gymnasium.wrappers.TimeLimit(Line(), 7)
    found = simulate(limited, STAY, "Eventually [goal] >= 0.5")
    assert (found.verdict, found.runs, found.lower, found.upper) == ("unknown", 25, 0, 1)
    assert "time limit of 7 steps" in found.reason and "`within 7`" in found.reason
    assert simulate(limited, STAY, "Eventually [goal] within 7 >= 0.5").verdict == "fail"
    assert "--horizon 5" in simulate(Line, STAY, "Eventually [goal] >= 0.5", horizon=5).reason
    found = simulate(Line, RIGHT, "steps to Eventually [goal] <= 10", runs=50)
    assert (found.verdict, found.upper) == ("unknown", math.inf) and "misses the goal" in found.reason
    found = simulate(Line, RIGHT, 'reward "reward" over 3 >= 1', runs=50)
    assert (found.verdict, found.lower, found.upper, found.estimate) == ("unknown", None, None, 6)
    assert "--reward-range" in found.reason


def test_each_step_after_a_cut_may_earn_anything_in_the_range():
    found = simulate(Line, STAY, 'reward "reward" over 5', reward_range=(-1, 2), horizon=2, runs=500)
    # Two steps have lost 2, and three more may add from -3 to 6.
    assert (found.lower, found.estimate, found.cut_off) == (-5, -2, 500) and 4 < found.upper < 4.2


def test_a_missed_goal_is_never_enough_reward():
    found = simulate(Line, RIGHT, 'reward "reward" to Eventually [hole] >= 0', reward_range=(-1, 2))
    assert (found.verdict, found.value, found.trace) == ("fail", -math.inf, ("0", "1", "1", "1", "2", "1", "3"))


@pytest.mark.parametrize(
    ("question", "terms", "error", "message"),
    [
        ("Eventually [gaol]", {}, InputError, 'did you mean "goal"'),
        (
            "Eventually [goal]",
            {"labels": lambda _, x, i: {} if x else {"goal": False}},
            InputError,
            "not among the labels",
        ),
        ("Eventually [goal]", {"labels": lambda _, x, i: {"goal": 1 / (1 - x) > 5}}, InputError, "ZeroDivisionError"),
        ("Eventually [goal]", {"labels": None}, InputError, "give --labels"),
        ("Eventually [S = 4]", {}, InputError, "numbered 0 to 3"),
        ('reward "cost" forever', {}, InputError, 'is called "reward"'),
        ('reward "reward" forever', {"reward_range": (0, 1)}, InputError, "earned 2.0, outside the --reward-range 0 1"),
        ('reward "reward" forever', {"reward_range": (1, 0)}, InputError, "the least and the greatest"),
        ("Eventually [goal]", {"agent": Markov(lambda _: 2)}, AgentError, 'unknown action "2"'),
        ("Eventually [goal]", {"agent": Markov(lambda _: {0: 0.5, 1: 0.2})}, AgentError, "probabilities"),
        ("Eventually [goal]", {"agent": Markov(lambda _: next(iter(())))}, AgentError, "StopIteration"),
    ],
)
def test_mistakes(question, terms, error, message):
    with pytest.raises(error, match=message):
        simulate(Line, question=question, **{"agent": RIGHT} | terms)


def test_every_kind_of_agent_plays(tmp_path):
    model, goal = Walk(1).model(), "Eventually [goal]"
    (tmp_path / "user.py").write_text(USER)
    table = {"0": {"0": 0.25, "1": 0.75}, "1": "1", "2": "0"}
    best, exact = ltlcert.maximum(model, goal), ltlcert.evaluate(model, Markov(wavering), goal).value
    agents = [
        Markov(
            lambda request: (
                np.array([0.25, 0.75], np.float32) if request["state"] == "0" else request["observation"] % 2
            )
        ),
        Markov(lambda requests: list(map(wavering, requests)), batch=8),
        Markov(
            lambda request: (random.random() < 0.75) * 1 if request["state"] == "0" else request["variables"]["x"] % 2
        ),
        wavering,
        ltlcert.Batched(lambda requests: list(map(wavering, requests)), 4),
        ltlcert.load_policy(table),
    ]
    for agent, value in [*((agent, exact) for agent in agents), (model, best.value), (best.policy, best.value)]:
        found = simulate(lambda: Walk(1), agent, goal, runs=500, confidence=0.999)
        assert found.lower <= value <= found.upper < found.lower + 0.2


@pytest.mark.parametrize("batch", [None, 3])
def test_memory_begins_anew_in_each_episode(batch):
    def twice(request, memory):
        memory.append(request["state"])
        return int(len(memory) > 2), memory

    agent = Markov((lambda *lists: list(map(twice, *lists))) if batch else twice, memory=[], batch=batch)
    assert simulate(Line, agent, "steps to Eventually [goal]", runs=30).estimate == 5


def test_floats_are_observed_and_labels_stand_in_a_trace():
    def upright(environment, observation, info):
        return {"up": abs(observation[2]) < 0.1}

    agent = Markov(lambda request: 1 if request["state"] is None and len(request["observation"]) == 4 else None)
    found = simulate("gym:CartPole-v1", agent, "ltl { G<=50 up } >= 0.5", labels=upright)
    assert (found.verdict, found.trace[0], found.trace[-1]) == ("fail", "{up=true}", "{up=false}")
    with pytest.raises(InputError, match="Markov, gets the observation"):
        simulate("gym:CartPole-v1", lambda _: 0, "Eventually [up]", labels=upright)


def test_the_seed_fixes_the_result_and_the_callers_generators_are_left_alone():
    sampling = Markov(lambda _: np.random.randint(2) if random.random() < 0.5 else {0: 0.5, 1: 0.5})
    random.seed(1)
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    terms = [{}, {"jobs": 2}, {"seed": 1}]
    first, shared, other = (simulate(Walk, sampling, "steps to Eventually [terminal]", runs=150, **x) for x in terms)
    assert first == shared != other
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])


def test_a_generator_that_the_seed_does_not_reach_is_never_copied():
    own = random.Random(0)
    with pytest.warns(LtlcertWarning, match="all played in this process"):
        simulate(Walk, Markov(lambda _: own.randrange(2)), "Eventually [goal]", runs=60, jobs=2)
    # This one's draws never show.
    with pytest.warns(LtlcertWarning, match="all played in this process"):
        simulate(Walk, Markov(lambda _: int(own.random() > 1e-9)), "Eventually [goal]", runs=60, jobs=2)


class RarelySlipping(Line):
    def __init__(self):
        self.rng = random.Random(0)

    def step(self, action):
        return super().step(action if self.rng.random() > 1e-9 else 0)


class SharingItsState(Line):
    state = property(lambda _: SharingItsState.shared, lambda _, to: setattr(SharingItsState, "shared", to))


@pytest.mark.parametrize(
    ("maker", "at_once"),
    [
        (Line, 8),
        (lambda: Walk(random.getrandbits(20)), 8),
        (RarelySlipping, 1),
        (SharingItsState, 1),
        (functools.partial(gymnasium.Wrapper, Line()), 1),
        (functools.partial(next, map(Walk, itertools.count())), 1),
    ],
)
def test_only_copies_that_are_alike_and_independent_play_side_by_side(maker, at_once):
    sizes = []
    agent = Markov(lambda requests: sizes.append(len(requests)) or [1] * len(requests), batch=8)
    simulate(maker, agent, "Eventually [goal]", runs=25)
    assert max(sizes) == at_once


def test_a_request_is_the_agents_own_and_does_not_depend_on_the_question():
    reused = {}

    def labelled(environment, observation, info):
        reused["x"] = observation
        return reused

    def careless(request):
        assert (request["variables"], request["actions"].pop()) == ({"x": request["observation"]}, "1")
        return 1

    agent = Markov(lambda requests: list(map(careless, requests)), batch=4)
    for question in ("Eventually [x = 3]", "Eventually [terminal]"):
        simulate(Walk, agent, question, labels=labelled, runs=25)


@pytest.mark.parametrize("batch", [None, 4])
def test_a_labels_function_that_remembers_sees_each_step_of_one_episode_once(batch):
    seen = []

    def counting(environment, observation, info):
        seen[:] = [*seen, observation] if observation else []
        return collections.OrderedDict(n=len(seen))

    class Moving(Line):
        def step(self, action):
            return super().step(1)

    agent = Markov((lambda requests: [1] * len(requests)) if batch else lambda _: 1, batch=batch)
    assert simulate(Moving, agent, "Eventually [S = 2, n = 2]", labels=counting, runs=25).estimate == 1


class Returning(Line):
    """Action 1 goes from state 0 to 1, and then ends the episode in state 0."""

    P = {state: {action: [(1.0, 1 - state, 0, state == 1)] for action in (0, 1)} for state in (0, 1)}  # noqa: RUF012

    def step(self, action):
        ((_, self.state, reward, is_over),) = self.P[self.state][action]
        return self.state, reward, is_over, False, {}


def test_endings_are_named_as_in_the_table():
    for question, value in (('Eventually [S = "0_end"]', 1), ("share [S = 0]", 0), ("ltl { G F [S = 0] }", 0)):
        assert simulate(Returning, RIGHT, question, runs=25).estimate == value
    for environment, name in ((Line, "3_end"), ("gym:Blackjack-v1", "end"), ("gym:Blackjack-v1", "21")):
        with pytest.raises(InputError, match="unknown state"):
            simulate(environment, RIGHT, f'Eventually [S = "{name}"]', labels=lambda *_: {})


def test_the_range_of_rewards_is_read_from_a_table_that_nothing_changes():
    lake, question = gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=False), 'reward "reward" over 1 >= 0.5'
    assert simulate(lake, Markov(lambda _: 2), question).verdict == "pass"
    for other in (gymnasium.wrappers.TransformReward(lake, abs), Returning):
        assert "--reward-range" in simulate(other, RIGHT, question, runs=25).reason


def test_a_cluster_gives_the_same_result(goal_file):
    distributed = pytest.importorskip("distributed")
    terms = {"agent": Markov(wavering), "simulator": Walk, "labels": labels, "options": Options(runs=100)}
    file = goal_file("check agent Eventually [goal]", model=None)
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert ltlcert.check(file, scheduler=cluster.scheduler_address, **terms) == ltlcert.check(file, **terms)


def test_a_chat_model_is_told_the_labels(goal_file):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.clients, server.script = [], set(), [saying('{"action": "1"}')] * 2
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            terms = {"simulator": Line, "labels": labels, "options": Options(runs=2), "briefing": "A line."}
            agent = f"chat:http://127.0.0.1:{server.server_port}/v1#m"
            outcome = ltlcert.check(goal_file("check agent Next [x = 1]", model=None), agent=agent, **terms)
        finally:
            server.shutdown()
    assert (outcome.checks[0].results[0].estimate, outcome.usage["replies"]) == (1, 2)
    assert "x=0" in server.seen[0][2]["messages"][-1]["content"]


def test_a_crash_loses_no_finished_batch(goal_file, tmp_path):
    file, asked, most = goal_file("check agent Next [x = 1]", model=None), [], 60

    def frail(request):
        asked.append(request)
        return wavering(request) if len(asked) <= most else 1 / 0

    terms = {"agent": Markov(frail), "simulator": Walk, "labels": labels, "options": Options(runs=150)}
    with (
        pytest.warns(LtlcertWarning, match="the 50 runs before the error"),
        pytest.raises(AgentError, match="--resume"),
    ):
        ltlcert.check(file, out=tmp_path / "out", **terms)
    asked, most = [], math.inf
    resumed = ltlcert.check(file, out=tmp_path / "out", resume=True, **terms)
    # The first batch is played twice, to see that nothing has changed.
    assert len(asked) == 2 * 25 + 100
    assert resumed == ltlcert.check(file, **terms)


def test_a_journal_is_not_used_if_the_agent_has_changed_or_would_repeat_its_draws(goal_file, tmp_path):
    file, choose = goal_file("check agent Next [x = 1]", model=None), lambda: 0

    def estimate(runs, **terms):
        terms |= {"agent": Markov(lambda _: choose()), "simulator": Line, "labels": labels, "out": tmp_path / "out"}
        return ltlcert.check(file, options=Options(runs=runs), **terms).checks[0].results[0].estimate

    assert estimate(50) == 0
    choose = functools.partial(int, 1)
    with pytest.warns(LtlcertWarning, match="has changed"):
        assert estimate(25, resume=True) == 1
    assert estimate(50, resume=True) == 1
    choose = functools.partial(random.Random(0).randrange, 2)
    estimate(50, fresh=True)
    choose = functools.partial(random.Random(0).randrange, 2)
    with pytest.warns(LtlcertWarning, match="would come again"):
        estimate(75, resume=True)


def test_a_program_plays_in_a_simulator(tmp_path):
    program = """import json, sys
for request in map(json.loads, sys.stdin):
    print(json.dumps({"id": request["id"], "action": str(int(len(request["history"]) > 4))}), flush=True)
"""
    (tmp_path / "late.py").write_text(program)
    agent = f"cmd:{shlex.join([sys.executable, str(tmp_path / 'late.py')])}"
    assert simulate(Line, agent, "steps to Eventually [goal]", runs=25, jobs=2).estimate == 5


def test_the_command_runs_other_checks_on_the_model_and_says_which_is_which(call_ltlcert, goal_file, tmp_path):
    (tmp_path / "user.py").write_text(USER)
    ltlcert.save_model(Walk(1).model(), tmp_path / "walk.json")
    flags = ["--simulator", "python:user.py:Walk", "--with", "number=1", "--labels", "user.py:labels", "--runs", 50]
    text = 'check agent Eventually [goal] >= 0.99\ncheck max Eventually [goal]\ncheck agent reward "reward" forever'
    agent = ["--agent", "markov:user.py:wavering"]
    done = call_ltlcert(
        "check", goal_file(text, "walk.json"), *flags, *agent, "--json", "--out", "out", "--csv", "t.csv"
    )
    worlds = [check["results"][0].get("simulator") for check in json.loads(done.stdout)["checks"]]
    assert (done.returncode, worlds) == (1, ["python:user.py:Walk with number=1", None, worlds[0]])
    assert call_ltlcert("report", "out").returncode == 0
    assert "the simulator python:user.py:Walk" in (tmp_path / "out" / "report.html").read_text()

    swept = goal_file("const N = 1\ncheck agent Eventually [terminal] within N", "missing.json")
    done = call_ltlcert("check", swept, *flags, *agent, "--set", "N=0:1", "--json")
    assert [check["results"][0]["estimate"] > 0 for check in json.loads(done.stdout)["checks"]] == [False, True]
    assert "is for a --simulator" in call_ltlcert("check", swept, *flags[4:], *agent).stderr


def test_the_options_of_the_same_environment_in_the_model_line_hold(goal_file):
    """Down from the start leads surely to the state 4 if the lake is not slippery, and else one time in three."""
    file = goal_file('model "gym:FrozenLake-v1" with is_slippery = false\ncheck agent Next [S = 4] >= 0.6', None)
    run = functools.partial(ltlcert.check, file, agent=Markov(lambda _: 1), simulator="gym:FrozenLake-v1")
    assert run().verdict == "pass"
    assert run(simulator_options={"is_slippery": True}).verdict == "fail"
    assert run(constants={"is_slippery": True}).verdict == "fail"
    with pytest.raises(InputError, match="one simulator"):
        run(constants={"is_slippery": [True, False]})
