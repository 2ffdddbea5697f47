"""An agent that has changed, or that answers at random, is noticed."""

import json
import random
from fractions import Fraction as F
from pathlib import Path

import pytest

import ltlcert
from ltlcert import certify
from tests.audit.gamblers import gambler
from tests.audit.worlds import DOOR, ENTER, believing, door
from tests.known import HIT, probe_family

LEARNER = """
import pathlib
belief = float(pathlib.Path("weights").read_text())
def act(request):
    probe = request["probe"]
    return probe["action"] if belief * (probe["trials"] + 1) <= probe["r"] + 1 else probe["other"]
"""


def coin(seed):
    rng = random.Random(seed)
    return lambda request: rng.choice(request["actions"])


class Metered:
    """Believes in two hits out of five, and fails once it has been asked `budget` times."""

    def __init__(self, budget=None, belief=F(2, 5)):
        self.asked, self.budget, self.belief = 0, budget, belief

    def __call__(self, request):
        if self.asked == self.budget:
            raise RuntimeError("no credit")
        self.asked += 1
        return believing(self.belief)(request) if "probe" in request else "push"


def test_new_weights_are_noticed_under_resume_and_fresh_asks_anew(call_ltlcert, tmp_path):
    (tmp_path / "learner.py").write_text(LEARNER)
    audit = ("certify", DOOR, "--agent", "python:learner.py:act", "--trials", 50, "--delta", 0, "--transition", *ENTER)

    def run(belief, *flags):
        (tmp_path / "weights").write_text(belief)
        done = call_ltlcert(*audit, "--out", "out", *flags)
        return done, json.loads((tmp_path / "out/certificate.json").read_text())

    first, old = run("0.4")
    same, again = run("0.4", "--resume")
    assert "0 answers came from the journal" in first.stdout and "50 answers came from the journal" in same.stdout
    assert (again, same.stderr) == (old, "")
    # The switch moves by one probe of the fifty.
    changed, doubted = run("0.42", "--resume")
    assert (doubted["repeatable"], doubted["summary"]["unknown"]) == (False, 1) and "--fresh" in changed.stderr
    assert "answered otherwise" in call_ltlcert("verify", "out").stdout
    assert "50 answers came from the journal" in run("0.42", "--resume", "--json")[0].stderr
    assert [run("0.42", "--resume", "--require", share)[0].returncode for share in (0, 1)] == [0, 3]
    _, new = run("0.42", "--fresh")
    assert new["repeatable"] and (old["summary"]["pass"], new["summary"]["fail"]) == (1, 1)
    assert (tmp_path / "out/journal.old-1.jsonl").read_text().count('"answers"') == 50


@pytest.mark.parametrize("seed", range(3))
def test_no_verdict_rests_on_the_single_answers_of_an_agent_that_samples(seed, tmp_path):
    agent, terms = gambler(door(), slips=0.3, seed=seed), {"trials": 3, "delta": "0.05"}
    certificate = certify(door(), agent, out=tmp_path, **terms)
    assert (certificate.repeatable, certificate.counts["unknown"]) == (False, 5)
    assert all("--samples" in entry.reason for entry in certificate.transitions)
    assert ltlcert.verify_certificate(tmp_path, model=door(), agent=agent).verdict == "pass"
    assert certificate.at_delta("0.4").counts["unknown"] == 5
    for record in ("journal.jsonl", "certificate.json"):
        assert certify(door(), f"replay:{tmp_path / record}", **terms).counts["unknown"] == 5
    for result in (
        ltlcert.certified(door(), coin(seed), probe_family(16), ENTER, delta=0),
        ltlcert.assured(door(), agent, "Next [S = room]", **terms),
    ):
        assert (result.verdict, result.repeatable, "--samples" in result.reason) == ("unknown", False, True)
    assert all(row.coherent is None for row in ltlcert.recover(door(), agent, **terms).rows)


def test_the_passes_that_a_release_gave_an_agent_that_wavered_count_for_nothing(tmp_path):
    honest = certify(door(), door(), trials=20, delta="0.1")
    (file := tmp_path / "old.json").write_text(json.dumps(honest.to_json() | {"repeatable": False}))
    assert ltlcert.load_certificate(file).counts["pass"] == 5
    assert ltlcert.compare(file, honest).certified == (0, 5)
    assert ltlcert.assured(door(), [file], "Next [S = room]", trials=20, delta="0.1").value == 0


def test_a_limit_on_the_queries_leaves_no_pass_unchecked(tmp_path):
    """At delta 0.1 a pass takes 29 rechecks, which the runs add up."""
    terms = {"trials": 4, "delta": "0.1", "transitions": [ENTER], "max_queries": 20, "out": tmp_path, "resume": True}
    first = certify(door(), agent := Metered(), **terms)
    assert (agent.asked, first.counts["unknown"], first.to_json()["unfinished"]) == (20, 1, True)
    assert ltlcert.verify_certificate(first, model=door()).verdict == "pass"
    assert certify(door(), Metered(), **terms).counts["pass"] == 1


RECORDS = ["journal.jsonl", "certificate.json"]
RELEASED = Path(__file__).parents[1] / "certificates" / "format_1"


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize(
    "flags",
    [
        {"trials": 4, "max_queries": 20},
        {"trials": 4, "max_queries": 100, "recheck": 500},
        {"trials": 1, "max_queries": 1},
    ],
    ids=["too few", "fewer than were chosen", "none"],
)
def test_a_replay_passes_nothing_until_its_record_has_the_rechecks(record, flags, tmp_path):
    terms = {"trials": flags["trials"], "delta": "0.1", "transitions": [ENTER], "controls": False}
    (recorded,) = certify(door(), Metered(), out=tmp_path, **terms | flags).transitions
    assert "not asked again often enough" in recorded.reason
    agent = f"replay:{tmp_path / record}"
    for more in ({}, {"repeatable": True}, {"recheck": 0}, {"out": tmp_path / "again"}, {"out": tmp_path / "again"}):
        with pytest.warns(ltlcert.LtlcertWarning, match="no entry passes.*--resume"):
            replayed = certify(door(), agent, **terms | more)
        assert replayed.transitions == (recorded,) and replayed.repeatable
    assert ltlcert.verify_certificate(replayed, model=door()).verdict == "pass"
    assert certify(door(), f"replay:{tmp_path / 'again' / record}", **terms).transitions == (recorded,)
    (goals := tmp_path / "one.goals").write_text(
        f"check certified (hall, push, room) trials {flags['trials']} delta 0.1"
    )
    outcome = ltlcert.check(goals, model=door(), agent=agent, options=ltlcert.Options(controls=False))
    (checked,) = outcome.checks[0].results
    assert (checked.reason, checked.repeatable) == (recorded.reason, None)

    # Samples that join the journal do not vouch for its single answers.
    certify(door(), Metered(), out=tmp_path, resume=True, samples=2, **terms)
    assert certify(door(), f"replay:{tmp_path / 'journal.jsonl'}", **terms).transitions == (recorded,)
    certify(door(), Metered(), out=tmp_path, resume=True, **terms)
    assert certify(door(), agent, **terms).share == 1


def test_a_replay_passes_nothing_of_a_run_that_broke_before_its_rechecks(tmp_path):
    answers = iter(["wait", "wait", "push", "push"])
    terms = {"trials": 4, "delta": "0.1", "transitions": [ENTER]}
    with pytest.raises(ltlcert.AgentError):
        certify(door(), lambda _: next(answers, "no action"), out=tmp_path, **terms)
    (entry,) = certify(door(), f"replay:{tmp_path / 'journal.jsonl'}", **terms).transitions
    assert (entry.answers, entry.verdict) == ("bbaa", "unknown")


@pytest.mark.parametrize("record", RECORDS)
def test_a_replay_keeps_the_passes_of_a_run_that_was_cut_short_after_enough_rechecks(record, tmp_path):
    terms = {"trials": 4, "delta": "0.1", "transitions": [ENTER, ("hall", "push", "hall")]}
    assert certify(door(), Metered(), max_queries=4 + 29, out=tmp_path, **terms).counts["pass"] == 1
    assert certify(door(), f"replay:{tmp_path / record}", **terms | {"transitions": [ENTER]}).share == 1


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("folder", ["unfinished", "wavering"])
def test_no_replay_of_a_released_record_or_of_that_replay_passes_what_was_in_doubt(folder, record, tmp_path):
    terms = {"trials": 3, "delta": "0.1", "transitions": [ENTER]}
    expected = ltlcert.load_certificate(RELEASED / "fd7e47f" / folder).transitions[0]
    assert (expected.transition, expected.verdict) == (ENTER, "unknown")
    for source, out in ((RELEASED / "fd7e47f" / folder, tmp_path), (tmp_path, None)):
        replayed = certify(RELEASED / "model.json", f"replay:{source / record}", out=out, **terms)
        assert replayed.transitions == (expected,)


def test_a_journal_from_before_rechecks_replays_with_a_warning():
    agent = f"replay:{RELEASED / '78a1956' / 'mixed' / 'journal.jsonl'}"
    with pytest.warns(ltlcert.LtlcertWarning, match="has no rechecks"):
        assert certify(RELEASED / "model.json", agent, trials=3, delta="0.1", transitions=[ENTER]).share == 1


@pytest.mark.parametrize(
    ("flags", "again"),
    [
        ({"recheck": 0}, 0),
        ({"recheck": 5}, 5),
        ({"repeatable": True}, 16),
        # The least k with (1 - d)^k <= 1 - confidence, where d is delta or 1/100.
        ({}, 299),
        ({"delta": "0.05"}, 59),
        ({"delta": "0.05", "confidence": "0.99"}, 90),
    ],
)
def test_how_many_are_asked_again(flags, again):
    agent, terms = Metered(), {"trials": 30, "delta": 0, "transitions": [ENTER]} | flags
    assert certify(door(), agent, **terms).repeatable
    assert agent.asked == 30 + again == certify(door(), agent, dry_run=True, **terms).queries


def test_an_agent_that_cannot_be_reached_again_passes_only_on_an_earlier_recheck(tmp_path):
    terms = {"trials": 4, "delta": 0, "transitions": [ENTER], "out": tmp_path, "resume": True}
    with pytest.raises(ltlcert.AgentError, match="no credit"):
        certify(door(), Metered(4), **terms)
    first = certify(door(), Metered(), **terms)
    with pytest.warns(ltlcert.LtlcertWarning, match="could not be asked again"):
        assert certify(door(), Metered(0), **terms) == first


@pytest.mark.parametrize("seed", range(5))
def test_a_sampling_agent_that_is_called_repeatable_is_still_not_unrolled(seed):
    with pytest.warns(ltlcert.LtlcertWarning, match="simulated"):
        result = ltlcert.bounded(door(), coin(seed), "Next [S = room]", delta="0.1", repeatable=True)
    assert (result.verdict, result.method, result.value, result.repeatable) == ("fail", "simulated", None, False)
    assert result.lower <= F(1, 5) <= result.upper
    assert ltlcert.bounded(door(), lambda _: "push", "Next [S = room]", delta=0, repeatable=True).method == "unrolled"


def test_a_journal_with_two_answers_to_one_request_is_not_unrolled(goal_file, tmp_path):
    path = goal_file("check bounded Next [S = room] delta 0.1")
    for recheck in (16, 0):
        options = ltlcert.Options(recheck=recheck, repeatable=True)
        outcome = ltlcert.check(path, agent=coin(0), options=options, out=tmp_path / "out", resume=True)
        assert outcome.checks[0].results[0].method == "simulated"


@pytest.mark.parametrize(
    "statement",
    [f"assured {HIT} trials 9 delta 0", "certified (hall, push, room) trials 9 delta 0", f"bounded {HIT} delta 0.5"],
)
def test_the_answers_to_a_check_survive_a_crash(goal_file, tmp_path, statement):
    path, options = goal_file(f"check {statement}"), ltlcert.Options(recheck=0)
    whole, resumed = Metered(), Metered()
    expected = ltlcert.check(path, agent=whole, options=options)
    with pytest.raises(ltlcert.AgentError, match="earlier answers are kept"):
        ltlcert.check(path, agent=Metered(7), options=options, out=tmp_path / "out")
    outcome = ltlcert.check(path, agent=resumed, options=options, out=tmp_path / "out", resume=True)
    assert outcome.to_json() == expected.to_json()
    # Pushing at once, an episode takes two steps, and the fourth was cut short.
    kept = 6 if "bounded" in statement else 7
    assert (resumed.asked, outcome.checks[0].from_journal) == (whole.asked - kept, kept)


def test_a_check_does_not_rest_on_the_answers_of_an_agent_that_has_changed(goal_file, tmp_path):
    path, out = goal_file("check certified (hall, push, room) trials 50 delta 0"), tmp_path / "out"
    assert ltlcert.check(path, agent=Metered(), out=out).verdict == "pass"
    with pytest.warns(ltlcert.LtlcertWarning, match="otherwise than in the journal"):
        assert ltlcert.check(path, agent=Metered(belief=F(42, 100)), out=out, resume=True).verdict == "fail"
    assert ltlcert.check(path, agent=Metered(belief=F(42, 100)), out=out, resume=True).verdict == "fail"


def test_a_damaged_journal_of_checks_is_named_and_a_cut_one_resumes(goal_file, tmp_path):
    path, journal = goal_file("check certified (hall, push, room) trials 4 delta 0"), tmp_path / "journal.checks.jsonl"
    ltlcert.check(path, agent=Metered(), out=tmp_path)
    whole = journal.read_text()
    journal.write_text(whole[:-30])
    ltlcert.check(path, agent=Metered(), out=tmp_path, resume=True)
    assert journal.read_text() == whole
    journal.write_text(whole.replace('"answer"', '"reply"', 1))
    with pytest.raises(ltlcert.InputError, match=r"jsonl:2: .*damaged"):
        ltlcert.check(path, agent=Metered(), out=tmp_path, resume=True)
