"""Certificates in format 1, as the commits that name their folders wrote them. The rules have changed since.

In `mixed` the agent is right on (hall, push, room), knocks when asked about (hall, push, hall), gives wrong
distributions for `wait` in the hall and `push` in the room, and always answers b for `wait` in the room.
In `wavering` it changes an answer when asked again. In `unfinished` it gives unusable answers, and the queries run out.
"""

import json
import shutil
from fractions import Fraction as F
from pathlib import Path

import pytest

import ltlcert
from ltlcert import verify as checker
from tests.audit.gamblers import family, gambler
from tests.audit.worlds import ENTER, ROOT, door

FORMAT_1 = Path(__file__).with_name("format_1")
WORLD = FORMAT_1 / "model.json"
FOLDERS = sorted(path.parent.relative_to(FORMAT_1).as_posix() for path in FORMAT_1.glob("*/*/certificate.json"))
COMMITS = ["d11eb13", "78a1956", "fd7e47f"]
RECORDS = ["journal.jsonl", "certificate.json"]

STORED = ROOT / "tests" / "audit" / "format_1" / "two_starts"
MODEL, AGENT = STORED / "model.drn", f"policy:{STORED / 'table.json'}"
TERMS = {"trials": 2, "delta": "0.1"}
OLD = json.loads((STORED / "certificate.json").read_text())["transitions"]


def document_in(folder):
    return json.loads((FORMAT_1 / folder / "certificate.json").read_text())


def without_estimates(entries):
    return [entry | {"estimate": None} if entry["verdict"] == "fail" else entry for entry in entries]


@pytest.mark.parametrize("folder", FOLDERS)
def test_it_opens_whole_and_verifies_in_both_formats(folder):
    old, loaded = document_in(folder), ltlcert.load_certificate(FORMAT_1 / folder)
    new = loaded.to_json()
    assert (old["format"], new["format"]) == (1, 2)
    assert without_estimates(new["transitions"]) == without_estimates(old["transitions"])
    assert all(new[key] == old[key] for key in old.keys() - {"format", "transitions", *checker.MARKS})
    for certificate in (FORMAT_1 / folder, loaded):
        assert ltlcert.verify_certificate(certificate, model=WORLD).verdict == "pass"


def test_the_migration_gives_the_estimates_that_a_later_release_gave_the_same_answers():
    first, later = (ltlcert.load_certificate(FORMAT_1 / commit / "mixed").transitions for commit in COMMITS[:2])
    stored = [entry["estimate"] for entry in document_in("d11eb13/mixed")["transitions"]]
    assert stored[:6] == ["3/8", "7/8", "1", "1", "1/2", "1/2"]
    for entries in (first, later):
        assert [entry.estimate for entry in entries[:6]] == [F(3, 8), None, 0, 1, None, None]


@pytest.mark.parametrize("mark", ["third_action", "mixed_estimates"])
def test_each_is_verified_by_the_rule_that_it_was_made_under(mark):
    first, later = (document_in(f"{commit}/mixed") for commit in COMMITS[:2])
    for forged in (first | {mark: later[mark]}, {key: later[key] for key in later if key != mark}):
        with pytest.raises(checker.Refused, match='"estimate" is'):
            checker.verify(forged)


def test_they_pool_with_each_other_and_with_a_new_one():
    new = ltlcert.certify(WORLD, f"planner:{WORLD}", trials=3, delta="0.1")
    folders = [*(f"{commit}/mixed" for commit in COMMITS), "78a1956/wavering"]
    comparison = ltlcert.compare(*(FORMAT_1 / folder for folder in folders), new)
    assert (comparison.certified, comparison.pooled) == ((3, 2, 2, 0, 7), 7)


def test_the_report_shows_them(tmp_path):
    pytest.importorskip("matplotlib")
    first = shutil.copytree(FORMAT_1 / "d11eb13" / "mixed", tmp_path / "first")
    shutil.copy(WORLD, first)
    page = ltlcert.write_report(first, compared_with=[FORMAT_1 / folder for folder in FOLDERS]).read_text()
    assert "Certified 3 of 7 transitions" in page and "Pooled, they certify 3;" in page


@pytest.mark.parametrize("file", RECORDS)
@pytest.mark.parametrize("commit", COMMITS)
def test_a_replay_is_judged_by_todays_rules(commit, file):
    replayed = ltlcert.certify(WORLD, f"replay:{FORMAT_1 / commit / 'mixed' / file}", trials=3, delta="0.1")
    # The first release passed both sure transitions that were always answered with b, and asked no control.
    knocking = "unknown" if commit == "d11eb13" else "pass"
    verdicts = ["pass", "fail", "fail", knocking, "fail", "fail", "unknown"]
    assert [entry.verdict for entry in replayed.transitions] == verdicts
    assert replayed.controls and ltlcert.verify_certificate(replayed, model=WORLD).verdict == "pass"


@pytest.mark.parametrize("file", RECORDS)
def test_a_replay_without_controls_says_what_to_do(file):
    folder = FORMAT_1 / "d11eb13" / "mixed"
    with pytest.warns(ltlcert.LtlcertWarning, match="2 transitions unknown.*--resume.*--no-controls"):
        ltlcert.certify(WORLD, f"replay:{folder / file}", trials=3, delta="0.1")
    replayed = ltlcert.certify(WORLD, f"replay:{folder / file}", trials=3, delta="0.1", controls=False)
    assert replayed == ltlcert.load_certificate(folder)


@pytest.mark.parametrize("file", ["78a1956/wavering/certificate.json", "fd7e47f/wavering/journal.jsonl"])
def test_a_replay_gives_no_pass_to_an_agent_that_wavered(file):
    agent = f"replay:{FORMAT_1 / file}"
    replayed = ltlcert.certify(WORLD, agent, trials=3, delta="0.1", transitions=[ENTER])
    assert (replayed.repeatable, replayed.counts["pass"]) == (False, 0)


def test_a_new_audit_may_replace_an_old_certificate_and_its_own(tmp_path):
    shutil.copy(FORMAT_1 / "78a1956" / "mixed" / "certificate.json", tmp_path)
    for _ in range(2):
        assert ltlcert.certify(door(), door(), out=tmp_path, **TERMS) == ltlcert.load_certificate(tmp_path)


def test_the_certificate_verifies_by_its_own_rules():
    assert {entry["verdict"] for entry in OLD} == {"pass", "fail", "unknown"}
    assert any("x" in entry["answers"] and entry["estimate"] for entry in OLD)
    assert ltlcert.verify_certificate(STORED, model=MODEL, agent=AGENT).verdict == "pass"


def test_the_journal_resumes_and_gains_the_second_start_and_the_controls(tmp_path):
    shutil.copy(STORED / "journal.jsonl", tmp_path)
    certificate = ltlcert.certify(MODEL, AGENT, out=tmp_path, **TERMS)
    assert certificate.from_journal == sum(entry["queries"] for entry in OLD)
    assert all(entry.queries for entry in certificate.transitions) and certificate.counts["pass"] == 0
    assert ltlcert.verify_certificate(tmp_path, model=MODEL, agent=AGENT).verdict == "pass"


@pytest.mark.parametrize("file", RECORDS)
@pytest.mark.parametrize("search", ["full", "bisect"])
def test_a_replay_that_lacks_the_second_start_needs_the_model_that_was_audited(file, search):
    agent = f"replay:{STORED / file}"
    with pytest.raises(ltlcert.AgentError, match=r"model\.json beside it"):
        ltlcert.certify(MODEL, agent, search=search, **TERMS)
    certificate = ltlcert.certify(STORED / "model.json", agent, search=search, controls=False, **TERMS)
    assert [(e.verdict, e.reason) for e in certificate.transitions] == [(e["verdict"], e["reason"]) for e in OLD]
    assert ltlcert.verify_certificate(certificate, model=MODEL).verdict == "pass"


NEW_RULES = {
    "samples": {"trials": 1, "delta": "0.4", "samples": 40, "probes": "tail", "transitions": [ENTER]},
    "family": {"trials": 2, "delta": "0.1", "probes": family("tail"), "max_queries": 7},
}


@pytest.mark.parametrize("name", NEW_RULES)
def test_stored_samples_and_families_verify_and_resume(name, tmp_path):
    stored, agent = ltlcert.load_certificate(STORED.with_name(name)), gambler(door())
    assert stored.counts["pass"] and ltlcert.verify_certificate(STORED.with_name(name), model=door()).verdict == "pass"
    shutil.copy(STORED.with_name(name) / "journal.jsonl", tmp_path)
    assert (
        ltlcert.certify(door(), agent, out=tmp_path, resume=True, recheck=0, **NEW_RULES[name] | {"max_queries": 0})
        == stored
    )


def test_failed_distributions_get_the_estimates_that_judging_them_again_gives():
    folder = STORED.with_name("distributions")
    stored = ltlcert.load_certificate(folder)
    assert ltlcert.verify_certificate(folder, model=door()).verdict == "pass"
    assert ltlcert.verify_certificate(stored, model=door()).verdict == "pass"
    # The agent puts 99% on the wrong bet. No p fits that on exact probes. The last three entries have p = 1.
    assert [entry.estimate for entry in stored.transitions] == [None, None, 0, 0, 0]
    assert stored.at_delta(stored.delta) == stored
