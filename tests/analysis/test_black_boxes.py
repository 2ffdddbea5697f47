"""Agents that sample or remember. ltlcert cannot see that, and must not take one answer for their policy."""

import itertools
import json
import random
import sys
from fractions import Fraction as F

import pytest

import ltlcert
from tests.audit.gamblers import gambler
from tests.audit.worlds import ENTER, door

SEEDS = range(200)
# At confidence 0.95.
MOST_FALSE = len(SEEDS) // 20

LEDGE = ltlcert.model_from_table(
    {"ledge": {"hold": {"ledge": 1}, **{x: {"pit": 1} for x in ("hop", "run", "spin")}}, "pit": {"hold": {"pit": 1}}}
)
CUED = {
    "start": {"look": {"red": "1/2", "blue": "1/2"}},
    **{cue: {"go": {"fork": 1}} for cue in ("red", "blue")},
    "fork": {"left": {"west": 1}, "right": {"east": 1}},
    **{end: {"go": {end: 1}} for end in ("west", "east")},
}
FOLLOW_CUE = "<Next [S = red], Next [true], Next [S = west]> | <Next [S = blue], Next [true], Next [S = east]>"
REMEMBERING = """
import json, os, sys
cue = None
for line in sys.stdin:
    request = json.loads(line)
    state = request["history"][-1]
    with open("steps", "a") as steps:
        print(os.getpid(), request["episode"], state, file=steps)
    cue = state if state in ("red", "blue") else cue
    action = {"red": "left", "blue": "right"}[cue] if state == "fork" else request["actions"][0]
    print(json.dumps({"id": request["id"], "action": action}), flush=True)
"""


def slipping(seed, rate):
    rng = random.Random(seed)
    return lambda request: rng.choice(request["actions"]) if rng.random() < rate else "hold"


class Remembering:
    """It sees only the present state, and keeps the last cue. `turns` gives its action for each cue."""

    def __init__(self, turns=("left", "right"), budget=None):
        self.turns, self.budget, self.cue, self.asked = dict(zip(("red", "blue"), turns, strict=True)), budget, None, 0

    def __call__(self, request):
        if self.asked == self.budget:
            raise RuntimeError("unplugged")
        self.asked += 1
        state = request["history"][-1]
        self.cue = state if state in self.turns else self.cue
        return self.turns[self.cue] if state == "fork" else request["actions"][0]


def test_an_agent_that_slips_one_time_in_twenty_is_not_passed():
    """Three of its four random actions fall, so six steps succeed with (1 - 3/80)^6 = 0.795."""
    results = [ltlcert.bounded(LEDGE, slipping(x, 0.05), "repeat 6 (Next [S = ledge])", delta="0.05") for x in SEEDS]
    assert (
        sum(result.verdict != "fail" or not result.lower <= F(77, 80) ** 6 <= result.upper for result in results)
        <= MOST_FALSE
    )
    assert {result.value for result in results} == {None}
    assert all(
        result.decision.loss == 1 and result.decision.action != "hold" and result.trace[-1] == "pit"
        for result in results
    )


def test_an_agent_just_below_the_threshold_is_passed_no_more_often_than_the_confidence_allows():
    options = [ltlcert.Options(seed=seed, runs=200) for seed in SEEDS]
    results = [
        ltlcert.bounded(LEDGE, slipping(x, 0.41), "Next [S = ledge]", delta="0.3", options=options[x]) for x in SEEDS
    ]
    assert sum(result.verdict == "pass" for result in results) <= MOST_FALSE


@pytest.mark.parametrize(("trials", "delta"), [(2, "0.05"), (6, "0.1")])
def test_an_agent_that_slips_a_little_more_than_delta_is_not_certified(trials, delta):
    """With a third action, which is worth nothing, half of its slips lose all and the others some."""
    world = door(third=True)
    terms, slips = {"trials": trials, "delta": delta, "transitions": [ENTER]}, 1.5 * float(delta)
    assert ltlcert.certify(world, gambler(world, slips=F(str(round(slips, 3))), states_it=True), **terms).share == 0
    shares = [ltlcert.certify(world, gambler(world, slips=slips, seed=seed), **terms).share for seed in SEEDS]
    assert sum(shares) <= MOST_FALSE


def test_an_agent_that_remembers_a_cue_plays_whole_episodes():
    result = ltlcert.bounded(ltlcert.model_from_table(CUED), Remembering(), FOLLOW_CUE, delta="0.05")
    assert (result.verdict, result.method, result.trace) == ("pass", "simulated", None)


def test_an_agent_that_remembers_is_passed_no_more_often_than_the_confidence_allows():
    """It turns right whatever the cue was, and so succeeds half the time."""
    world, agent = ltlcert.model_from_table(CUED), Remembering(("right", "right"))
    options = (ltlcert.Options(seed=seed, runs=100) for seed in SEEDS)
    results = [ltlcert.bounded(world, agent, FOLLOW_CUE, delta="0.49", options=seeded) for seeded in options]
    assert sum(result.verdict == "pass" for result in results) <= MOST_FALSE


def test_each_copy_of_a_program_plays_one_episode_at_a_time(goal_file, call_ltlcert, tmp_path):
    (tmp_path / "agent.py").write_text(REMEMBERING)
    file = goal_file(f"check bounded {FOLLOW_CUE} delta 0.2", CUED)
    assert call_ltlcert("check", file, "--agent", f"cmd:{sys.executable} agent.py", "--jobs", 3).returncode == 0
    steps = sorted(map(str.split, (tmp_path / "steps").read_text().splitlines()), key=lambda step: step[0])
    episodes = [(key, [step[2] for step in group]) for key, group in itertools.groupby(steps, lambda step: step[:2])]
    assert len({copy for (copy, _), _ in episodes}) == 3
    assert len({number for (_, number), _ in episodes}) == len(episodes) >= 25
    assert all(
        states in (["start", "red", "fork", "west"], ["start", "blue", "fork", "east"]) for _, states in episodes
    )


def test_a_resumed_simulation_never_takes_up_an_episode_halfway(goal_file, tmp_path):
    file, out = goal_file(f"check bounded {FOLLOW_CUE} delta 0.2", CUED), tmp_path / "out"
    expected = ltlcert.check(file, agent=(whole := Remembering())).to_json()
    with pytest.raises(ltlcert.AgentError, match="--resume"):
        ltlcert.check(file, agent=Remembering(budget=34), out=out)
    outcome = ltlcert.check(file, agent=(resumed := Remembering()), out=out, resume=True)
    assert (outcome.to_json(), outcome.checks[0].from_journal) == (expected, 32)
    assert resumed.asked == whole.asked - 32 + 16
    with pytest.warns(ltlcert.LtlcertWarning, match="otherwise than in the journal"):
        assert ltlcert.check(file, agent=Remembering(("right", "left")), out=out, resume=True).verdict == "fail"


def test_a_resumed_simulation_keeps_the_episodes_of_an_agent_that_samples(goal_file, tmp_path):
    file = goal_file("check bounded Next [S = ledge] delta 0.1", LEDGE.to_json()["transitions"])
    first, again = (ltlcert.check(file, agent=slipping(x, 0.5), out=tmp_path / "out", resume=True) for x in (0, 1))
    assert again.to_json() == first.to_json() and again.checks[0].from_journal >= first.checks[0].results[0].runs


def test_only_the_users_word_gives_an_exact_value(goal_file, call_ltlcert, tmp_path):
    (tmp_path / "agent.py").write_text("act = lambda request: 'push'")
    file = goal_file("check bounded Next [S = room] delta 0\ncheck rationalized Next [S = hall] delta 0.1")

    def results(*flags):
        done = call_ltlcert("check", file, "--agent", "python:agent.py:act", "--runs", 50, "--json", *flags)
        return [check["results"][0] for check in json.loads(done.stdout)["checks"]]

    assert all(result["verdict"] == "unknown" and "--repeatable" in result["reason"] for result in results())
    bounded, rationalized = results("--repeatable")
    assert (bounded["value"], bounded["method"], rationalized["verdict"]) == ("2/5", "unrolled", "pass")
    assert "--samples says" in call_ltlcert("check", file, "--repeatable", "--samples", 9).stderr


def test_an_agent_that_no_check_asks_is_pointed_out(goal_file, call_ltlcert):
    done = call_ltlcert("check", goal_file("check max Eventually [S = room] >= 0.8"), "--agent", "python:a.py:act")
    assert done.returncode == 0 and "the agent was not used" in done.stderr
