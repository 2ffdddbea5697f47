import json
import math
import os
import random
import subprocess
import sys
from collections import Counter
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert import InputError, Options, certify, verify_certificate
from tests.agents.processes import lines, wait_until
from tests.audit.gamblers import gambler
from tests.audit.worlds import DOOR, ENTER, ROOT, door

WORLD = door("3/10")
TERMS = {"trials": 10, "delta": "0.1", "transitions": [ENTER]}


def is_inside(q, hits, total, alpha):
    return (total + 1) * math.comb(total, hits) * q**hits * (1 - q) ** (total - hits) > alpha


@pytest.mark.parametrize(
    ("slips", "samples", "verdict"),
    [(0.03, 4000, "pass"), (0.2, 4000, "fail"), (0.5, 4000, "fail"), (0.03, 10, "unknown")],
)
def test_a_good_agent_passes_a_bad_one_fails_and_few_samples_say_nothing(slips, samples, verdict):
    agent = gambler(WORLD, slips=slips)
    certificate = certify(WORLD, agent, samples=samples, **TERMS)
    (entry,) = certificate.transitions
    assert (entry.verdict, entry.queries, certificate.repeatable) == (verdict, len(agent.asked), True)
    assert max(Counter(request["goal"] for request in agent.asked).values()) <= samples
    # One probe fails an entry, so the others are hardly asked.
    assert verdict != "fail" or entry.queries < 1000


def test_the_interval_is_where_no_probe_fails():
    """With one trial and only a and b, the end is where high(a) + w(1 - high(a)) = 1 - delta, for w = (1-p)/p."""
    agent, flags = gambler(door("1/10"), slips=0.02), {"transitions": [ENTER], "controls": False}
    (entry,) = certify(door("1/10"), agent, trials=1, delta="0.1", samples=4000, **flags).transitions
    tally, alpha = entry.samples[0], F(5, 100) / 3
    hits, total = tally.get("wait", 0), sum(tally.values())
    high = next(
        q for k in range(10**6 * hits // total + 1, 10**6, 10) if not is_inside(q := k / 10**6, hits, total, alpha)
    )
    share = (0.9 - high) / (1 - high)
    assert (entry.verdict, entry.interval[0]) == ("pass", 0)
    assert float(entry.interval[1]) == pytest.approx(1 / (1 + share), abs=1e-5)
    assert (entry.estimate, entry.bound) == (entry.interval[1] / 2,) * 2


def test_at_delta_0_nothing_passes():
    with pytest.warns(ltlcert.LtlcertWarning, match="no number of samples"):
        assert certify(WORLD, WORLD, samples=300, **TERMS | {"delta": 0}).counts["unknown"] == 1


def test_a_constant_agent_fails_its_sampled_control():
    flags = {"trials": 3, "delta": "0.2", "samples": 200, "transitions": [("room", "push", "hall")]}
    (entry,) = certify(WORLD, lambda request: request["probe"]["other"], **flags).transitions
    assert (entry.verdict, "failed the row's control" in entry.reason) == ("unknown", True)
    assert certify(WORLD, gambler(WORLD, slips=0.02), **flags).share == 1


def test_a_distribution_that_varies_is_not_taken_at_its_word():
    calls = []

    def moody(request):
        calls.append(request)
        return gambler(WORLD, slips=F(1, 100) if len(calls) <= 40 else F(1, 2), states_it=True)(request)

    assert certify(WORLD, moody, samples=2000, **TERMS).counts["fail"] == 1


def test_reruns_cannot_shed_the_unusable_samples(tmp_path, goal_file):
    inner, junk = gambler(WORLD), random.Random(0)

    def agent(request):
        return "no idea" if junk.random() < 0.2 else inner(request)

    flags, file = (
        TERMS | {"trials": 2, "samples": 200},
        goal_file("check certified (hall, push, room) trials 2 delta 0.1"),
    )
    for audit in (
        lambda: certify(WORLD, agent, out=tmp_path, resume=True, **flags).transitions,
        lambda: (
            ltlcert.check(file, agent=agent, options=Options(samples=200), out=tmp_path, resume=True).checks[0].results
        ),
    ):
        with pytest.raises(ltlcert.AgentError, match="unknown action"):
            audit()
        assert "cannot be used" in audit()[0].reason


def test_a_limit_goes_to_the_entries_that_it_can_decide():
    agent = gambler(WORLD)
    certificate = certify(WORLD, agent, trials=4, delta="0.2", samples=500, max_queries=600)
    assert len(agent.asked) == certificate.queries == 600
    assert 2 <= certificate.counts["pass"] < 5


def test_a_record_is_replayed_and_never_repeated(tmp_path):
    flags = {"trials": 3, "delta": "0.2", "samples": 150}
    first = certify(WORLD, gambler(WORLD, slips=0.05), out=tmp_path, **flags)
    for name in ("journal.jsonl", "certificate.json"):
        assert certify(WORLD, f"replay:{tmp_path / name}", **flags) == first
    with pytest.raises(InputError, match="or more"):
        certify(WORLD, f"replay:{tmp_path / 'certificate.json'}", **flags | {"samples": 5})
    certify(WORLD, WORLD, trials=3, delta="0.2", out=tmp_path / "single")
    with pytest.raises(InputError, match="without --samples"):
        certify(WORLD, f"replay:{tmp_path / 'single/journal.jsonl'}", **flags)


def test_a_lower_limit_takes_the_first_of_the_journals_samples(tmp_path):
    certify(WORLD, gambler(WORLD, slips=0.03), samples=4000, out=tmp_path, **TERMS)
    agent = gambler(WORLD)
    again = certify(WORLD, agent, samples=20, out=tmp_path, resume=True, **TERMS)
    assert (agent.asked, again.queries, again.from_journal) == ([], 200, 200)
    assert verify_certificate(again).verdict == "pass"


SLOW = """
import os, random, sys, time
sys.path.insert(0, {root!r})
from examples.agents.believer import decide
is_first_run = os.path.exists("gate")
def act(request):
    if is_first_run and request["id"] > 300:
        time.sleep(600)
    with open("calls", "a") as calls:
        calls.write("x")
    return decide(request) if random.random() > 0.01 else random.choice(request["actions"])
"""


def test_a_killed_audit_resumes_without_asking_again(tmp_path, run_ltlcert):
    (tmp_path / "slow.py").write_text(SLOW.format(root=str(ROOT)))
    (tmp_path / "gate").touch()
    words = ["certify", str(DOOR), "--agent", "python:slow.py:act", "--trials", "4", "--delta", "0.2"]
    words += ["--samples", "900", "--out", "out", "--json"]
    with subprocess.Popen([sys.executable, "-m", "ltlcert", *words], cwd=tmp_path, start_new_session=True) as run:
        wait_until(lambda: len(lines(tmp_path / "out/journal.jsonl")) == 301)
        os.killpg(run.pid, 9)
    (tmp_path / "gate").unlink()
    (tmp_path / "calls").unlink()
    done = run_ltlcert(*words, "--resume", "--jobs", 2)
    certificate = ltlcert.load_certificate(tmp_path / "out")
    assert (certificate.share, "300 answers came from the journal" in done.stderr) == (1, True)
    assert (tmp_path / "calls").stat().st_size == certificate.queries - 300
    assert json.loads(run_ltlcert(*words, "--resume").stdout) == json.loads(done.stdout)
    assert (tmp_path / "calls").stat().st_size == certificate.queries - 300
    assert run_ltlcert("report", "out").returncode == 0


def test_every_check_of_an_agent_takes_samples(goal_file, tmp_path):
    hit = "<Eventually [S = hall, A = push], Next [S = room]>"
    file = goal_file(
        f"goal hit = {hit} goal miss = <Eventually [S = hall, A = push], Next [S != room]>\n"
        "family bets(k in 1..2) = <[A = push], repeat k (miss)> | <[A = wait], hit>\n"
        "check certified (hall, push, room) trials 3 delta 0.2\n"
        "check certified (hall, push, room) using bets delta 0.2\n"
        "check assured Next [S = room] trials 3 delta 0.2\n"
        "check bounded Next [S = room] delta 0.2\n"
        "check rationalized bets for (hall, push, room) delta 0.2"
    )
    inner = gambler(door(), slips=0.02)

    def agent(request):
        if "member" in request:
            return "push" if request["member"]["arguments"] == {"k": 1} else "wait"
        return inner(request) if "probe" in request else "push"

    flags = {"agent": agent, "options": Options(samples=600), "out": tmp_path / "out"}
    built_in, family, assured, bounded, rationalized = (done.results[0] for done in ltlcert.check(file, **flags).checks)
    assert [(entry.verdict, entry.answers) for entry in (built_in, family)] == [("pass", "###"), ("pass", "##")]
    assert (assured.value > 0, bounded.method, rationalized.verdict) == (True, "simulated", "unknown")
    asked = len(inner.asked)
    assert ltlcert.check(file, resume=True, **flags).checks[0].results == (built_in,)
    assert len(inner.asked) == asked
    assert ltlcert.write_report(tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [({"samples": 9, "search": "bisect"}, "bisect"), ({"samples": 0}, "--samples"), ({"samples": 2.5}, "whole")],
)
def test_flags_that_cannot_be(flags, words):
    with pytest.raises(InputError, match=words):
        certify(WORLD, WORLD, **TERMS, **flags)
