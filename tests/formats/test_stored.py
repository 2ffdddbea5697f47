"""Files that ltlcert stored: as the first release wrote them, as editors save them, and with wrong values."""

import json
import math
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import ltlcert
from ltlcert.audit.certificate.entry import Entry
from ltlcert.checking.optimum import Expectation
from ltlcert.checks.kinds import class_of
from ltlcert.formats.logs.log import log_of_counts
from ltlcert.storage.damage import Damaged
from ltlcert.storage.decoding import decode
from ltlcert.storage.text import read_json
from tests.audit.worlds import door

TESTS = Path(__file__).parents[1]
AUDITS, RESULTS = TESTS / "audit" / "format_1", TESTS / "report" / "format_1"
TERMS = {"trials": 4, "delta": "0.1", "controls": False}
ENTRY = {"verdict": "fail", "state": "s", "action": "a", "next": "t", "anchor": "1/2"}
STEPS = {"verdict": "pass", "goal": "g", "direction": "min", "value": "inf", "lower": None, "upper": None}

LOGGED = {
    ("hall", "wait", "hall"): 142,
    ("hall", "push", "hall"): 81,
    ("room", "wait", "room"): 61,
    ("hall", "push", "room"): 58,
    ("room", "push", "hall"): 58,
}

# What the release was given for each folder: the agent's model, if it is not the audited one, and the flags.
RELEASED = {
    "logged": (None, {"anchor": log_of_counts(LOGGED)}),
    "bisected": ("7/10", {"search": "bisect", "trials": 8}),
    "restart": (None, {"restart": True}),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_audit_loads_replays_and_resumes(name, tmp_path):
    folder, (belief, flags) = AUDITS / name, RELEASED[name]
    model, stored = ltlcert.load_model(folder / "model.json"), ltlcert.load_certificate(folder)
    assert (json.loads((folder / "certificate.json").read_text()) | {"format": 2}).items() <= stored.to_json().items()
    assert ltlcert.verify_certificate(folder, model=model, anchor=flags.get("anchor")).verdict == "pass"
    for file in ("journal.jsonl", "certificate.json"):
        assert ltlcert.certify(model, f"replay:{folder / file}", **TERMS | flags) == stored
    shutil.copy(folder / "journal.jsonl", tmp_path)
    resumed = ltlcert.certify(model, door(belief) if belief else model, out=tmp_path, **TERMS | flags)
    assert (resumed, resumed.from_journal) == (stored, stored.queries)


@pytest.mark.parametrize("folder", [RESULTS, RESULTS / "sound"])
def test_released_results_lose_no_key(folder):
    path = folder / "results.json"
    for check, plain in zip(read_json(path)["checks"], json.loads(path.read_text())["checks"], strict=True):
        kind = class_of(check["kind"])
        for listed, expected in zip(check["results"], plain["results"], strict=True):
            kind.check_stored(result := decode(kind.result_type, listed))
            del expected["files"]
            assert expected.items() <= result.to_json().items()


def test_each_kind_of_number_keeps_its_kind():
    entry = decode(Entry, ENTRY | {"anchor": ["0", "0.1"], "thirds": {"3": "x"}, "family": "f", "new": 1})
    assert (entry.anchor, entry.thirds, entry.family) == ((0, Fraction(1, 10)), {3: "x"}, None)
    steps = decode(Expectation, STEPS | {"range": ["1e400", "inf"], "mean": Fraction(1, 2)})
    assert (steps.value, steps.range, type(steps.mean)) == (math.inf, (10**400, math.inf), float)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"anchor": 1}, 'in "anchor", expected a number as text, such as "2/5"'),
        ({"anchor": ["0", "x"]}, 'in "anchor", in item 2, "x" is not a number'),
        ({"estimate": "-1/2"}, 'in "estimate", a number is out of range'),
        ({"interval": ["0"]}, 'in "interval", the list is too short'),
        ({"interval": ["0", "1", "1"]}, 'in "interval", the list is too long'),
        ({"queries": True}, 'in "queries", expected a whole number'),
        ({"queries": "3"}, 'in "queries", expected a whole number'),
        ({"repeatable": 0}, 'in "repeatable", expected true or false'),
        ({"actions": "ab"}, 'in "actions", expected a list'),
        ({"thirds": {"01": "x"}}, 'in "thirds", in "01", expected a whole number as the key'),
        ({"controls": [[]]}, 'in "controls", in item 1, expected a JSON object'),
        ({"controls": [{}]}, 'in "controls", in item 1, the key "against" is missing'),
    ],
)
def test_no_value_is_taken_for_another_type(change, words):
    with pytest.raises(Damaged) as caught:
        decode(Entry, ENTRY | change)
    assert str(caught.value) == words


def test_a_journal_that_lost_its_last_line_end_loses_no_answer(tmp_path):
    journal, whole = tmp_path / "journal.jsonl", (AUDITS / "bisected" / "journal.jsonl").read_bytes()
    journal.write_bytes(whole.rstrip())
    flags = TERMS | RELEASED["bisected"][1]
    assert ltlcert.certify(door(), f"replay:{journal}", **flags) == ltlcert.load_certificate(AUDITS / "bisected")
    ltlcert.certify(door(), door("7/10"), out=tmp_path, **flags)
    assert journal.read_bytes().startswith(whole)


def test_a_journal_with_other_line_ends_is_not_emptied(tmp_path):
    journal, saved = tmp_path / "journal.jsonl", (AUDITS / "journal.jsonl").read_bytes().replace(b"\n", b"\r")
    journal.write_bytes(saved)
    with pytest.raises(ltlcert.InputError, match=r"journal\.jsonl:1: "):
        ltlcert.certify(door(), door(), out=tmp_path, **TERMS)
    assert journal.read_bytes() == saved


def test_a_policy_cannot_list_a_state_in_two_unicode_forms():
    table = {"caf\u00e9": ["go", 0], "cafe\u0301": ["wait", 0]}
    goals, memory = [{"name": "g", "goal": "g", "memory": 0}], [{"table": 0, "next": [0]}]
    with pytest.raises(ltlcert.InputError, match="listed twice"):
        ltlcert.load_policy({"format": 1, "goals": goals, "memory": memory, "tables": [table]})


def test_a_run_that_reads_nothing_back_does_not_import_the_validator(tmp_path):
    script = (
        "import sys, ltlcert; m = ltlcert.load_model(sys.argv[1]); ltlcert.certify(m, m, trials=2, delta=0, out='o');"
        "assert 'pydantic_core' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, AUDITS / "logged" / "model.json"], cwd=tmp_path, check=True)


def test_a_model_inside_a_record_is_read_whatever_was_imported(tmp_path):
    script = (
        "from ltlcert.model.model import Model; from ltlcert.storage.decoding import decode;"
        "(model,) = decode(tuple[Model, ...], [{'transitions': {'a': {'go': {'a': 1}}}}]);"
        "assert model.probability('a', 'go', 'a') == 1"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
