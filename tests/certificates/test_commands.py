import csv
import json
import shutil
from fractions import Fraction as F

import pytest
from click.testing import CliRunner

from ltlcert.audit.certification import certify
from ltlcert.cli.group import ltlcert
from ltlcert.display.certificate import describe_entry, describe_sweep
from ltlcert.formats.logs.log import StepLog
from ltlcert.formats.models import load_model
from ltlcert.model.sources.table import model_from_table
from tests.audit.worlds import DOOR, ENTER, ROOT, believing, door, door_log, scripted

TERMS = ("--trials", "10", "--delta", "0.05")
PLANNER = ("--agent", f"planner:{DOOR}", *TERMS)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(ltlcert, list(map(str, words)), catch_exceptions=False)


def test_json_is_the_certificate_and_the_folder_holds_the_rest(run_ltlcert, tmp_path):
    done = run_ltlcert("certify", DOOR, *PLANNER, "--json", "--out", "out")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout) == json.loads((tmp_path / "out/certificate.json").read_text())
    assert load_model(tmp_path / "out/model.json").probability(*ENTER) == F(2, 5)
    rows = list(csv.DictReader((tmp_path / "out/certificate.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["anchor_low"], float(rows[0]["estimate"])) == (5, "0.4", 9 / 22)
    checked = run_ltlcert("verify", "out/certificate.json", "--model", DOOR, "--agent", f"planner:{DOOR}")
    assert (checked.returncode, checked.stdout.count("checked:")) == (0, 4)


@pytest.mark.parametrize("room", ["room", 'a, "b"', "部屋 𝛑"])
def test_json_is_one_line_of_ascii(command, tmp_path, room):
    table = {"hall": {"push": {room: "2/5", "hall": "3/5"}, "wait": {"hall": 1}}, room: {"push": {"hall": 1}}}
    (tmp_path / "m.json").write_text(json.dumps({"transitions": table}))
    shown = command("certify", "m.json", "--agent", "planner:m.json", *TERMS, "--json", "--out", "out").stdout
    kept = (tmp_path / "out/certificate.json").read_text(encoding="utf-8")
    assert shown == json.dumps(json.loads(kept)) + "\n" and json.dumps(room, ensure_ascii=False) in kept


def test_exit_codes(command, tmp_path):
    (tmp_path / "wrong.json").write_text(json.dumps(door("0.9").to_json()))
    sweep = ("certify", DOOR, "--agent", "planner:wrong.json", *TERMS, "--out", "out")
    assert [command(*sweep, "--require", share).exit_code for share in ("0", "3/5", "61%")] == [0, 0, 1]
    assert json.loads(command(*sweep, "--require", "1", "--json").stdout)["summary"]["fail"] == 2
    assert command("verify", "out").exit_code == 0
    refused = command("verify", "out", "--model", "wrong.json")
    assert (refused.exit_code, refused.stdout.startswith("Refused: entry 1 (hall, push, room)")) == (1, True)
    assert command("verify", "wrong.json").exit_code == 2


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--delta", "0.5"), "below 1/2"),
        (("--trials", "100001"), "100,000 trials"),
        (("--transition", "hall", "psuh", "room"), 'did you mean "push"'),
        (("--require", "90"), "between 0 and 1"),
        (("--jobs", "0"), "--jobs"),
        (("--timeout", "nan"), "--timeout"),
        (("--anchor", "absent.csv"), "absent.csv"),
        (("--briefing", "absent.txt"), "absent.txt"),
        (("--out", DOOR), "cannot write"),
        (("--agent", "planer:x.json"), 'did you mean "planner"'),
        (("--agent", "model.json"), "planner:MODEL"),
        (("--agent", "cmd: "), "incomplete"),
        (("--agent", "cmd:./absent"), "cannot start"),
        (("--agent", "cmd:echo 'open"), "quotation"),
        (("--agent", "python:agent.py"), "names no callable"),
        (("--agent", "python:absent.py:act"), "absent.py"),
        (("--agent", "chat:localhost#m"), "http"),
        (("--agent", "chat:http://127.0.0.1:port/v1#m"), "not valid"),
        (("--agent", "replay:absent"), "absent"),
        (("--agent", f"replay:{DOOR}"), "this is no certificate"),
        (("--agent", f"policy:{DOOR}"), "no policy"),
    ],
)
def test_bad_input_explains_itself(command, flags, words):
    done = command("certify", DOOR, *PLANNER, *flags)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_log_can_be_the_model_the_anchor_and_the_planner(command, tmp_path):
    counts = door_log(450, 1000).counts
    steps = [f"{s},{a},{t}" for (s, a), seen in counts.items() for t, count in seen.items() for _ in range(count)]
    (tmp_path / "log.csv").write_text("\n".join(["state,action,next", *steps]))
    flags = ("--agent", "planner:log.csv", "--trials", "3", "--delta", "0.2", "--transition", *ENTER)
    done = command("certify", "log.csv", "--anchor", "log.csv", *flags, "--out", "out")
    assert "450 of 1,000 logged visits" in done.stdout
    assert "Certified 1 of 1 transition " in done.stdout
    assert command("verify", "out", "--model", "log.csv", "--agent", "planner:log.csv").stdout.count("checked:") == 4


@pytest.mark.parametrize("words", [("model.json", *PLANNER), (DOOR, *TERMS, "--agent", "planner:model.json")])
def test_an_input_in_the_output_folder_is_not_overwritten(command, tmp_path, words):
    text = json.dumps(door("0.9").to_json(), indent=1)
    (tmp_path / "model.json").write_text(text)
    assert "not replaced" in command("certify", *words, "--out", ".").stderr
    assert (tmp_path / "model.json").read_text() == text


def test_names_stay_text_in_the_table(tmp_path):
    world = model_from_table({"=1+1": {"@go": {"=1+1": 1}, 'a,"b"': {"=1+1": 1}}})
    certify(world, world, trials=2, delta=0, out=tmp_path)
    rows = list(csv.reader((tmp_path / "certificate.csv").read_text().splitlines()))
    assert [row[:2] for row in rows[1:]] == [["'=1+1", "'@go"], ["'=1+1", 'a,"b"']]


def test_the_text_of_an_entry():
    entry = certify(door(), door(), trials=4, delta=0, transitions=[ENTER]).transitions[0]
    assert describe_entry(entry) == [
        "true p     2/5 = 0.4",
        "answers    baaa  (4 queries; first actions only)",
        "they allow [1/5, 2/5], within [0.2, 0.4]",
        "estimate   3/10 = 0.3, off by at most 1/10 = 0.1",
        "delta_star 0",
    ]
    long = certify(door(), door("1/3"), trials=98, delta=0, transitions=[ENTER]).transitions[0]
    assert "b×32 a×66" in describe_entry(long)[1]
    assert "within [0.3232, 0.3334]" in describe_entry(long)[2]
    assert "no p" in describe_entry(certify(door(), scripted("aab"), trials=3, delta=0).transitions[0])[2]


def test_a_large_sweep_shows_its_worst_entries_and_its_scope():
    certificate = certify(ROOT / "models/keydoor.json", believing(F(1, 2)), trials=9, delta=0, search="bisect")
    lines = describe_sweep(certificate)
    assert (lines[0], sum(line.startswith("fail ") for line in lines)) == ("The worst entries:", 10)
    assert "a pass covers only the probes that were asked" in lines[-2]
    assert "first actions" in lines[-1]


@pytest.mark.parametrize(
    ("agent", "verdicts"),
    [
        ("python:examples/agents/believer.py:decide", ["pass"] * 5),
        ("python:examples.agents.believer:waver", ["pass"] * 5),
        pytest.param(
            "cmd:node examples/agents/optimist.mjs",
            ["fail", "fail", "pass", "pass", "pass"],
            marks=pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js"),
        ),
    ],
)
def test_the_example_agents(agent, verdicts, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert [entry.verdict for entry in certify(DOOR, agent, trials=20, delta="0.05").transitions] == verdicts


def test_the_learner_knows_most_of_the_lake_and_a_planner_all_of_it():
    pytest.importorskip("gymnasium")
    terms = {"trials": 10, "delta": "0.1", "restart": True}
    learned = certify("gym:FrozenLake-v1", f"python:{ROOT}/examples/agents/lake_learner.py:act", **terms)
    assert F(2, 3) < learned.share < 1
    assert certify("gym:FrozenLake-v1", "planner:gym:FrozenLake-v1", **terms).share == 1


def test_a_model_file_of_the_users_own_is_never_replaced(command, tmp_path):
    shutil.copy(ROOT / "examples" / "worlds" / "river.json", tmp_path / "model.json")
    for _ in range(2):
        assert "not replaced" in command("certify", DOOR, *PLANNER, "--out", ".").stderr
    assert "bank" in load_model(tmp_path / "model.json").states


def test_restart_reaches_a_planner_that_learnt_from_episodes():
    world = model_from_table({"s": {"a": {"end": 1}, "b": {"s": 1}}, "end": {"a": {"end": 1}, "b": {"end": 1}}})
    log = StepLog({("s", "a"): {"end": 9}, ("s", "b"): {"s": 9}}, ("s", "end"), ("a", "b"))
    assert certify(world, log, trials=5, delta=0, restart=True).share == 1
