"""Agents in other processes, and all the ways in which they go wrong."""

import json
import signal
import subprocess
import sys
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.agents.agent import Request, read_answer
from ltlcert.agents.process.program import read_reply
from ltlcert.audit.asking.opening import open_agent
from ltlcert.audit.certification import certify
from ltlcert.base.errors import AgentError, InputError
from tests.agents.processes import assert_none_left, lines, puppet, wait_until
from tests.audit.worlds import DOOR, ENTER, believing, door

# The puppet counts its requests, so it is asked the twenty probes and no more.
TERMS = {"trials": 4, "delta": "0.1", "controls": False, "recheck": 0}
EXPECTED = certify(door(), believing(F(45, 100)), **TERMS)
REQUEST = Request(("hall",), "[true]", ("push", "wait", "2"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("mode", "jobs"), [("plain", 1), ("plain", 3), ("reverse", 1), ("flood", 1)])
def test_a_program_gives_the_same_certificate_however_it_answers(tmp_path, mode, jobs):
    assert certify(door(), puppet(mode), jobs=jobs, out="out", **TERMS) == EXPECTED
    assert len({line.split()[1] for line in lines(tmp_path / "asked")}) == jobs == len(lines(tmp_path / "pids"))
    assert (tmp_path / "out/agent.log").exists() == (mode == "flood")
    assert_none_left(tmp_path)


def test_far_more_requests_than_a_pipe_holds(tmp_path):
    terms = {"trials": 700, "delta": 0, "transitions": [ENTER]}
    assert certify(door(), puppet("plain"), **terms) == certify(door(), door("0.45"), **terms)


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("die", "exited with code 1 .*\n.*\n +out of tokens"),
        ("orphan", "exited with code 1"),
        ("crash", "killed by signal 9"),
        ("chatter", "`Loading weights...`, which is not JSON"),
        ("binary", "not JSON"),
        ("deep", "not JSON"),
        ("endless", "not JSON"),
        ("list", "not a JSON object"),
        ("stranger", "id 9999"),
        ("again", "id 1,"),
        ("anonymous", '"id"'),
        ("unknown", 'unknown action "psuh" in state "hall"; did you mean "push"'),
        ("both", "either"),
        ("short", "sum to 9/10"),
    ],
)
def test_a_broken_agent_ends_the_run_and_its_answers_are_kept(tmp_path, mode, words):
    with pytest.raises(AgentError, match=words) as caught:
        certify(door(), puppet(mode), out="out", **TERMS)
    assert "\x1b" not in str(caught.value)
    assert_none_left(tmp_path)
    (tmp_path / "behave").touch()
    assert certify(door(), puppet(mode), out="out", resume=True, **TERMS) == EXPECTED
    assert len(lines(tmp_path / "asked")) == 20


def test_an_agent_that_hangs_is_stopped_with_its_children(tmp_path):
    with open_agent(puppet("hang"), door()) as agent:
        certify(door(), agent, trials=5, delta=0, transitions=[ENTER], recheck=0)
        # Only now, so that a slow start cannot be taken for the hang.
        agent._timeout = 0.5
        with pytest.raises(AgentError, match=r"no reply in 0.5 s; raise --timeout"):
            certify(door(), agent, **TERMS)
    assert_none_left(tmp_path)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_run_leaves_no_process_and_resumes(tmp_path, run_ltlcert, sent, code):
    flags = ["--trials", "4", "--delta", "0.1", "--no-controls", "--recheck", "0", "--out", "out", "--json"]
    words = ["certify", str(DOOR), "--agent", puppet("hang"), *flags]
    journal = tmp_path / "out/journal.jsonl"

    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(
        [sys.executable, "-m", "ltlcert", *words], stderr=subprocess.PIPE, preexec_fn=heed_interrupts
    ) as run:
        wait_until(lambda: (tmp_path / "stuck").exists() and len(lines(journal)) == 6)
        run.send_signal(sent)
        errors = run.communicate()[1]
    assert b"Traceback" not in errors and (b"same command with --resume" in errors) == (sent == signal.SIGINT)
    assert run.returncode == code
    assert_none_left(tmp_path)
    with journal.open("a") as stream:
        stream.write('{"kind": "exact", "sta')
    (tmp_path / "behave").touch()
    assert json.loads(run_ltlcert(*words, "--resume").stdout) == EXPECTED.to_json()
    assert len(lines(tmp_path / "asked")) == 20


def test_what_a_python_agent_prints_stays_off_standard_output(tmp_path, run_ltlcert):
    (tmp_path / "helper.py").write_text("print('importing')\nCHOICE = 'push'")
    (tmp_path / "json.py").write_text(
        "import os, helper\n"
        "def act(request):\n"
        "    print('thinking')\n"
        "    os.write(1, b'from C\\n')\n"
        "    return helper.CHOICE\n"
    )
    (tmp_path / "elsewhere").mkdir()
    flags = ("--agent", "python:../json.py:act", "--trials", 2, "--delta", 0, "--json", "--out", "out")
    done = run_ltlcert("certify", DOOR, *flags, cwd=tmp_path / "elsewhere")
    assert json.loads(done.stdout)["transitions"][0]["answers"] == "aa"
    assert set(lines(tmp_path / "elsewhere/out/agent.log")) == {"importing", "thinking", "from C"}


def test_a_callable_in_this_process_cannot_print_there_either(capsys):
    certify(door(), lambda request: print("thinking") or "push", **TERMS)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def act(request):\n    return 1 / 0", r"ZeroDivisionError.*mine.py:2"),
        ("def act(request):\n    pass", "returned None"),
        ("import os\ndef act(request):\n    os._exit(7)", "exited with code 7"),
        ("def other(request): ...", "no attribute 'act'"),
        ("act = 3", "not callable"),
        ("def act(:", "SyntaxError"),
        ("import time\ndef act(request):\n    time.sleep(120)", "timed out"),
    ],
)
def test_a_broken_python_agent(tmp_path, source, words):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(AgentError, match=words):
        certify(door(), "python:mine.py:act", timeout=0.3 if words == "timed out" else 60, **TERMS)


def test_a_python_agent_gets_the_request_and_may_use_numpy_and_fractions(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import json, numpy, fractions\n"
        "def act(request):\n"
        "    json.dump(request, open('request', 'w'))\n"
        "    mixed = {numpy.int64(2): numpy.float32(0.25), 'push': fractions.Fraction(3, 4)}\n"
        "    return mixed if request['id'] == 1 else numpy.int64(2) if request['id'] == 2 else 'push'\n"
    )
    with open_agent("python:mine:act", door()) as agent:
        assert agent.answers([REQUEST] * 2) == [{"push": F(3, 4), "2": F(1, 4)}, "2"]
        certify(door(), agent, trials=1, delta=0, transitions=[ENTER], controls=False, recheck=0)
    trial = (
        "(<Eventually [S = hall, A = push], Next [S = room]> else <Eventually [S = hall, A = push], Next [S != room]>)"
    )
    assert json.loads((tmp_path / "request").read_text()) == {
        "id": 3,
        "episode": 3,
        "history": ["hall"],
        "goal": f"<[A = push], exactly 0 of 1 {trial}> | <[A = wait], exactly 1 of 1 {trial}>",
        "actions": ["push", "wait"],
        "probe": {
            "kind": "exact",
            "state": "hall",
            "action": "push",
            "next": "room",
            "other": "wait",
            "trials": 1,
            "r": 0,
        },
    }


@pytest.mark.parametrize("spec", ["python:mine.py:act", "python:mine:act", f"cmd:{sys.executable} mine.py"])
def test_an_edited_agent_is_another_agent(tmp_path, spec):
    source = (
        "act = lambda request: 'push'\n"
        "if __name__ == '__main__':\n"
        "    import json, sys\n"
        "    for line in sys.stdin: print(json.dumps({'id': json.loads(line)['id'], 'action': 'push'}), flush=True)\n"
    )
    (tmp_path / "mine.py").write_text(source)
    certify(door(), spec, out="out", **TERMS)
    (tmp_path / "mine.py").write_text(source.replace("push", "wait"))
    with pytest.raises(InputError, match="another version"):
        certify(door(), spec, out="out", resume=True, **TERMS)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (np.int64(2), "2"),
        ({"push": 1.0, "wait": 0}, "push"),
        ({"wait": 1 - 0.9, "push": 0.9}, {"push": F(9, 10), "wait": F(1, 10)}),
        ({"push": "1/3", "wait": F(2, 3)}, {"push": F(1, 3), "wait": F(2, 3)}),
        (dict.fromkeys(("push", "wait", 2), "0.333333"), dict.fromkeys(REQUEST.actions, F(1, 3))),
    ],
)
def test_answers_become_exact(reply, answer):
    assert read_answer(reply, REQUEST) == answer


@pytest.mark.parametrize(
    "reply",
    [
        None,
        True,
        2.0,
        ["push"],
        {},
        {"push": 1.5, "wait": -0.5},
        {"push": float("nan")},
        {"push": True},
        {"2": 0.5, 2: 0.5},
        {"push": "1e-999999999", "wait": 1},
    ],
)
def test_what_is_no_answer(reply):
    with pytest.raises(AgentError):
        read_answer(reply, REQUEST)


@given(st.integers(), st.sampled_from(REQUEST.actions) | st.fractions(0, 1).filter(lambda q: 0 < q < 1))
def test_a_reply_reads_back(number, choice):
    answer = choice if isinstance(choice, str) else {"push": choice, "wait": 1 - choice}
    line = json.dumps({"id": number, "action" if isinstance(choice, str) else "distribution": answer}, default=str)
    found, reply = read_reply(line.encode() + b"\r")
    assert (found, read_answer(reply, REQUEST)) == (number, answer)


@given(
    st.integers(0, 60),
    st.integers(0, 6),
    st.binary(max_size=3) | st.sampled_from([b"NaN", b"1e999", b"null", b"[]", b"-"]),
)
def test_a_damaged_reply_is_refused_or_valid(start, cut, junk):
    line = b'{"id": 7, "distribution": {"push": 0.75, "wait": "1/4"}}'
    try:
        answer = read_answer(read_reply(line[:start] + junk + line[start + cut :])[1], REQUEST)
    except AgentError:
        return
    assert set(answer) <= set(REQUEST.actions)
    assert sum(answer.values()) == 1
