"""The chat agent against servers of our own, on loopback."""

import asyncio
import contextlib
import email.utils
import html
import json
import math
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.parse
from fractions import Fraction as F
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ltlcert import Chat, Options, check
from ltlcert.agents.agent import Request
from ltlcert.agents.chat import endpoint, prompt
from ltlcert.audit.asking.opening import open_agent
from ltlcert.audit.certification import certify
from ltlcert.base.errors import AgentError, InputError, LtlcertWarning
from ltlcert.display.certificate import describe_sweep
from tests.agents.processes import wait_until
from tests.audit.worlds import DOOR, ENTER, ROOT, door

KEY = "sk-test-secret"
ONE_PROBE = {"trials": 1, "delta": 0, "transitions": [ENTER], "controls": False, "recheck": 0}


def saying(text):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}), {}


def reader(body):
    """A model that understands the prompt, and believes in two hits out of five."""
    question = body["messages"][1]["content"]
    (first, r, trials), (second, _, _) = re.findall(r'take "(\w+)".*?you win if \D+(\d+) of the (\d+)', question)
    return saying(first if 2 * (int(trials) + 1) <= 5 * (int(r) + 1) else second)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers.get("Authorization"), body))
        step = self.server.script.pop(0) if self.server.script else reader(body)
        self.server.clients.add(self.client_address)
        if step == "late":
            time.sleep(0.5)
            step = reader(body)
        if step == "drop":
            return
        if step == "slow headers":
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b"x")
            return
        status, text, headers = (200, "", {"Content-Length": "9999"}) if step == "trickle" else step
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(text.encode()))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(text.encode())
            while step == "trickle" and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.delenv("LTLCERT_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 0.001)
    servers = []

    def start(*script):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.script, server.seen, server.closing = list(script), [], threading.Event()
        server.clients = set()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.spec = f"chat:{server.url}#tiny"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()


def test_a_sweep_is_recorded_and_the_probability_is_never_told(serve, run_ltlcert, tmp_path):
    server, briefing = serve(), ROOT / "examples/agents/door_briefing.txt"
    flags = ("--trials", 7, "--delta", 0, "--transition", *ENTER, "--briefing", briefing, "--jobs", 3, "--recheck", 7)
    done = run_ltlcert("certify", DOOR, "--agent", server.spec, *flags, "--out", "out", "--json")
    assert json.loads(done.stdout)["transitions"][0]["answers"] == "bbbaaaa"
    assert {(path, key, body["model"]) for path, key, body in server.seen} == {
        ("/v1/chat/completions", f"Bearer {KEY}", "tiny")
    }
    assert all(briefing.read_text().strip() in body["messages"][0]["content"] for *_, body in server.seen)
    transcript = [json.loads(line) for line in (tmp_path / "out/chat.jsonl").read_text().splitlines()]
    assert sorted(str(line["messages"]) for line in transcript) == sorted(
        str(body["messages"]) for *_, body in server.seen
    )
    # Each of the seven probes is asked again.
    assert sorted(line["reply"] for line in transcript) == ["push"] * 8 + ["wait"] * 6
    assert not any(KEY in file.read_text() for file in (tmp_path / "out").iterdir())

    other = serve()
    certify(door("7/9"), other.spec, trials=7, delta=0, transitions=[ENTER], briefing=briefing.read_text(), recheck=7)
    assert sorted(str(body) for *_, body in other.seen) == sorted(str(body) for *_, body in server.seen)


def test_an_empty_briefing_is_pointed_out():
    with pytest.warns(LtlcertWarning, match="the briefing is empty"):
        open_agent("chat:http://127.0.0.1/v1#m", door(), briefing=" \n")


def test_another_briefing_is_another_agent(serve, tmp_path):
    spec = serve().spec
    certify(door(), spec, briefing="The door is stiff.", out=tmp_path, **ONE_PROBE)
    with pytest.raises(InputError, match="another agent"):
        certify(door(), spec, briefing="The door is open.", out=tmp_path, resume=True, **ONE_PROBE)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the endpoint would have waited."""
    noted = []

    async def note(_, seconds):
        noted.append(seconds)

    monkeypatch.setattr(endpoint.Endpoint, "_pause", note)
    return noted


def test_it_backs_off_for_longer_and_longer(serve, pauses):
    server = serve((429, "", {}), (500, "", {}), "drop", (503, "", {"Retry-After": "7"}), saying("push"))
    assert certify(door(), f"chat:{server.url}/chat/completions#tiny", **ONE_PROBE).transitions[0].answers == "a"
    assert pauses == [0.001, 0.002, 0.004, 7]


def test_the_pauses_add_up_to_the_timeout_at_most(serve, pauses, monkeypatch):
    monkeypatch.setattr(endpoint, "_FIRST_PAUSE", 1)
    with pytest.raises(AgentError, match="after 4 tries"):
        certify(door(), serve(*[(503, "", {})] * 9).spec, timeout=14, **ONE_PROBE)
    assert pauses == [1, 2, 4]


def test_a_failure_ends_the_pauses_of_others_and_keeps_the_replies_on_their_way(serve, tmp_path):
    server = serve("late", (429, "", {"Retry-After": "100"}), (401, "", {}))
    terms, started = ONE_PROBE | {"trials": 3, "out": tmp_path}, time.monotonic()
    with pytest.raises(AgentError, match="status 401"):
        certify(door(), server.spec, jobs=3, **terms)
    assert time.monotonic() - started < 50
    assert certify(door(), server.spec, resume=True, **terms).from_journal == 1


def test_ctrl_c_ends_a_program_that_waits_for_a_reply(serve):
    server = serve("trickle")
    code = f"import ltlcert; ltlcert.certify({str(DOOR)!r}, {server.spec!r}, trials=1, delta=0, timeout=600)"
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {code}"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, cwd=ROOT) as run:
        try:
            wait_until(lambda: server.seen)
            run.send_signal(signal.SIGINT)
            assert run.communicate(timeout=20)[1].endswith("KeyboardInterrupt\n")
        finally:
            run.kill()


def test_one_connection_serves_all_requests_even_inside_an_event_loop(serve, monkeypatch):
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    server = serve()

    async def notebook_cell():
        return certify(door(), server.spec, **ONE_PROBE | {"trials": 4})

    assert asyncio.run(notebook_cell()).transitions[0].answers == "baaa"
    assert len(server.clients) == 1


def test_a_reply_that_is_no_action_is_asked_for_again_under_a_schema(serve):
    refusal = (422, '{"detail": "unsupported: response_format"}', {})
    server = serve(saying("I would push, or wait."), refusal, saying(None), saying('{"action": "wait"}'))
    assert certify(door(), server.spec, **ONE_PROBE).transitions[0].answers == "b"
    assert ["response_format" in body for *_, body in server.seen] == [False, True, False, False]


@pytest.mark.parametrize(
    ("script", "words", "requests"),
    [
        ([(500, "oops", {})] * 9, "status 500 after 8 tries", 8),
        ([(429, "", {"Retry-After": "86400"})], "status 429", 1),
        ([(401, f"bad key {KEY}", {})], r"bad key \[key\]; set LTLCERT_API_KEY", 1),
        ([(200, "<html>", {})], "did not send a chat completion", 1),
        ([(200, '{"choices": []}', {})], "did not send a chat completion", 1),
        ([saying("not push")] * 3, 'did not name an action in 3 tries; its last reply was "not push"', 3),
    ],
)
def test_a_failing_server_ends_the_run_and_earlier_answers_are_kept(serve, tmp_path, script, words, requests):
    server, terms = serve(saying("wait"), *script), ONE_PROBE | {"trials": 4, "out": tmp_path}
    with pytest.raises(AgentError, match=words):
        certify(door(), server.spec, **terms)
    assert len(server.seen) == 1 + requests
    server.script.clear()
    assert certify(door(), server.spec, resume=True, **terms).transitions[0].answers == "baaa"
    assert len(server.seen) == 1 + requests + 3


def test_a_reply_that_trickles_times_out(serve):
    with pytest.raises(AgentError, match="timed out"):
        certify(door(), serve("trickle").spec, timeout=0.3, **ONE_PROBE)


def test_headers_that_trickle_time_out(serve):
    with pytest.raises(AgentError, match="timed out"):
        certify(door(), serve("slow headers").spec, timeout=0.2, **ONE_PROBE)


def test_a_reply_that_breaks_off_is_asked_for_again(serve):
    server = serve((200, '{"choices"', {"Content-Length": "99"}), saying("wait"))
    assert certify(door(), server.spec, **ONE_PROBE).transitions[0].answers == "b"


def test_a_reply_is_read_only_up_to_the_limit(serve, monkeypatch):
    monkeypatch.setattr(endpoint, "_MOST_REPLY_BYTES", 3)
    with pytest.raises(AgentError, match="did not send a chat completion"):
        certify(door(), serve("trickle").spec, timeout=5, **ONE_PROBE)


def test_no_secret_reaches_the_hosts_log(serve, caplog):
    caplog.set_level("DEBUG")
    server = serve()
    certify(door(), f"chat:{server.url}?token=hush#tiny", **ONE_PROBE)
    assert server.seen[0][0] == "/v1/chat/completions?token=hush"
    assert "hush" not in caplog.text and KEY not in caplog.text


def test_a_server_that_is_not_there():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(AgentError, match=r"cannot talk to .*refused"):
            certify(door(), f"chat:http://127.0.0.1:{reserved.getsockname()[1]}/v1#tiny", **ONE_PROBE)


def test_the_key_follows_no_redirect_and_no_proxy(serve, monkeypatch):
    bystander = serve()
    server = serve((307, "", {"Location": f"{bystander.url}/chat/completions"}))
    monkeypatch.setenv("http_proxy", bystander.url)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(AgentError, match="redirects are not followed"):
        certify(door(), server.spec, **ONE_PROBE)
    assert (len(server.seen), bystander.seen) == (1, [])


def test_an_empty_key_of_our_own_keeps_the_general_one_back(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("LTLCERT_API_KEY", "")
    certify(door(), server.spec, **ONE_PROBE)
    assert server.seen[0][1] is None


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        *[
            (reply, "push")
            for reply in ("push", ' "push".\n', "**Push**", "<think>wait?</think> push", '{ "action":"push" }')
        ],
        ("I could wait.\nwait\n</think>\n\npush", "push"),
        *[(reply, None) for reply in ("push</think>", "<think>push", "push\n</think>\nor not")],
        ('```json\n{"action": "push"}\n```', "push"),
        ("go.", "go."),
        ("UP", "UP"),
        *[(reply, None) for reply in ("", "push or wait", "do not push", "pushing", "Up", '{"action": "push"} no')],
    ],
)
def test_replies_are_read_strictly(reply, action):
    assert prompt.named_action(reply, Request(("hall",), "[true]", ("push", "wait", "go.", "up", "UP"))) == action


def test_any_goal_is_put_into_words(serve):
    server = serve(saying("wait"))
    goal = "<Eventually [S = room or A != push], at least 1 of 2 (Next [S = hall] else repeat 3 (Next [true]))>"
    with open_agent(server.spec, door()) as agent:
        assert agent.answers([Request(("hall", "push", "room"), f"{goal} | [A = wait]", ("push", "wait"))]) == ["wait"]
    question = server.seen[0][2]["messages"][1]["content"]
    for words in (
        "- Any one of these:\n  - All of these in order",
        'at which the state is "room" or it is not so that (you take the action "push").',
        'at least 1 are hits:\n      - Hit: One step later, the state is "hall".\n      - Miss: This 3 times',
        'You started in state "hall". You took "push" and reached "room".',
    ):
        assert words in question


def test_deadlines_avoidance_errands_and_formulas_are_put_into_words(serve):
    server = serve(saying("push"))
    errands = "all of (Eventually [S = room], Next [A = wait]) avoiding [A = push] within 7"
    with open_agent(server.spec, door()) as agent:
        agent.answers([Request(("hall",), f"ltl {{ {{{errands}}} U<=3 G [S = hall] }}", ("push",))])
    question = server.seen[0][2]["messages"][1]["content"]
    for words in (
        "within 3 steps, and the first from every moment before:\n  - First: This, ending at most 7 steps after",
        'no moment from its very start to its very end at which you take the action "push":\n      - All of these',
        "- Second: This, counted from this moment and from every one that follows:",
    ):
        assert words in question


def test_a_reply_that_was_cut_off_is_no_answer(serve):
    cut = 200, json.dumps({"choices": [{"message": {"content": "push"}, "finish_reason": "length"}]}), {}
    assert certify(door(), serve(cut, saying("wait")).spec, **ONE_PROBE).transitions[0].answers == "b"
    with pytest.raises(AgentError, match="cut it off"):
        certify(door(), serve(cut, cut, cut).spec, **ONE_PROBE)


def replying(message, **more):
    return 200, json.dumps({"choices": [{"message": message, **more.pop("choice", {})}], **more}), {}


def weighing(*tokens):
    """Each token is a dict of chances, whose first key was the one generated."""
    listed = [[{"token": text, "logprob": math.log(chance)} for text, chance in token.items()] for token in tokens]
    content = [rivals[0] | {"top_logprobs": rivals} for rivals in listed]
    return replying(
        {"content": "".join(token["token"] for token in content)}, choice={"logprobs": {"content": content}}
    )


def test_a_prompt_of_ones_own_with_readable_names(serve, run_ltlcert, tmp_path):
    server = serve(saying("Shove"))
    (tmp_path / "p.txt").write_text('$$5 in $state: $first for $first_wins of $trials in $next, or $second? {"x": 1}\n')
    (tmp_path / "n.json").write_text('{"states": {"room": "the vault"}, "actions": {"push": "shove"}}')
    flags = ("--trials", 1, "--delta", 0, "--transition", *ENTER, "--no-controls", "--recheck", 0, "--json")
    done = run_ltlcert("certify", DOOR, "--agent", server.spec, "--prompt", "p.txt", "--names", "n.json", *flags)
    assert json.loads(done.stdout)["transitions"][0]["answers"] == "a"
    question = '$5 in hall: shove for exactly 0 of 1 in the vault, or wait? {"x": 1}'
    assert server.seen[0][2]["messages"] == [{"role": "user", "content": question}]
    assert "is for an --agent chat:" in run_ltlcert("certify", DOOR, "--agent", "cmd:x", "--logprobs", *flags).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prompt": "$taks"}, 'did you mean "task"'),
        ({"prompt": "$5 $task"}, "dollar"),
        ({"prompt": "In $state?"}, "the same for every bet"),
        ({"prompt": "$r", "both_orders": True}, "no order"),
        ({"names": {"hall": "lobby"}}, "states"),
        ({"names": {"actions": {"push": "wait"}}}, 'both be called "wait"'),
    ],
)
def test_a_prompt_or_names_that_cannot_work(options, words):
    with pytest.raises(InputError, match=words):
        open_agent(Chat("http://127.0.0.1/v1#m", **options), door())


def test_every_option_makes_another_agent():
    options = [{}, {"prompt": "$task"}, {"prompt": "$bets"}, {"names": {"states": {"hall": "x"}}}]
    options += [{"both_orders": True}, {"logprobs": True}, {"temperature": 0.5}]
    agents = [open_agent(Chat("http://127.0.0.1/v1#m", **flags), door()) for flags in options]
    agents.append(open_agent("chat:http://127.0.0.1/v1#m", door(), options=Options(samples=5)))
    assert len({agent.identity() for agent in agents}) == len(agents)


def test_a_liking_for_the_first_bet_shows_as_such(serve):
    usage = {"prompt_tokens": 100, "completion_tokens": 2}
    server = serve(*(replying({"content": action}, usage=usage) for action in ("push", "wait")))
    certificate = certify(door(), Chat(server.spec, both_orders=True), **ONE_PROBE)
    offered = [re.findall(r'If you take "(\w+)"', body["messages"][1]["content"]) for *_, body in server.seen]
    assert offered == [["push", "wait"], ["wait", "push"]]
    assert [body["messages"][1]["content"][-17:] for *_, body in server.seen] == [
        '"push" or "wait".',
        '"wait" or "push".',
    ]
    assert certificate.transitions[0].distributions == {0: {"push": 0.5, "wait": 0.5}}
    summary = "\n".join(describe_sweep(certificate))
    assert "whichever bet came first in 1" in summary and "200 prompt and 4 completion tokens" in summary


def test_samples_are_drawn_at_temperature_1(serve):
    server = serve()
    certify(door(), server.spec, samples=3, **ONE_PROBE)
    assert [body["temperature"] for *_, body in server.seen] == [1] * 3


@pytest.mark.parametrize(
    ("tokens", "names", "push"),
    [
        ([{"push": 0.3, " Push": 0.15, "wa": 0.3, "I": 0.2}], {}, F(3, 5)),
        ([{'{"action":': 0.1}, {' "': 0.5}, {"wait": 0.6, "push": 0.2}, {'"}': 1}], {}, F(1, 4)),
        ([{"go": 0.9, "The": 0.1}, {" in": 0.7, " out": 0.3}], {"push": "go in", "wait": "go out"}, F(7, 10)),
        ([{"1": 1}, {"0": 0.8, ".": 0.2}], {"push": "10", "wait": "1"}, F(4, 5)),
        ([{"1": 1}, {"0": 0.55, "<|im_end|>": 0.45, "2": 0.1}], {"push": "10", "wait": "1"}, F(11, 20)),
        ([{'"': 0.55, "wait": 0.45}, {"push": 1}, {'"': 1}], {}, F(11, 20)),
        ([{"<think>wait": 0.1}, {"</think>": 0.3}, {"push": 0.9, "wait": 0.1}], {}, F(9, 10)),
    ],
)
def test_a_distribution_from_log_probabilities(serve, tokens, names, push):
    server = serve(weighing(*tokens))
    (entry,) = certify(door(), Chat(server.spec, logprobs=True, names={"actions": names}), **ONE_PROBE).transitions
    assert (entry.distributions, server.seen[0][2]["logprobs"]) == ({0: {"push": push, "wait": 1 - push}}, True)


@pytest.mark.parametrize(
    ("tokens", "names"),
    [([{"1": 1}], ("1", "10", "2")), ([{"stay": 0.51, "go": 0.49}], ("stay", "go up", "go down"))],
)
def test_log_probabilities_that_do_not_tell_are_no_sure_answer(serve, tokens, names):
    chat = Chat(
        serve(weighing(*tokens)).spec,
        logprobs=True,
        names={"actions": dict(zip(("push", "wait", "knock"), names, strict=True))},
    )
    with pytest.raises(AgentError, match="do not tell the actions apart"):
        certify(door(third=True), chat, **ONE_PROBE)


def test_a_server_without_log_probabilities_gives_sure_answers_and_that_is_said(serve):
    server = serve((400, "unknown field top_logprobs", {}), saying("push"))
    certificate = certify(door(), Chat(server.spec, logprobs=True), **ONE_PROBE)
    assert certificate.transitions[0].answers == "a"
    assert "without log-probabilities" in "\n".join(describe_sweep(certificate))


@pytest.mark.parametrize(
    "objection",
    [
        (400, "System role not supported"),
        (500, "Conversation roles must alternate"),
        (422, "Only user and tool roles are supported, got system"),
    ],
)
def test_a_server_that_rejects_the_system_role(serve, objection):
    server = serve((*objection, {}), saying("wait"), saying("push"))
    assert certify(door(), server.spec, briefing="Stiff.", **ONE_PROBE | {"trials": 2}).transitions[0].answers == "ba"
    assert [[message["role"] for message in body["messages"]] for *_, body in server.seen] == [
        ["system", "user"],
        ["user"],
        ["user"],
    ]
    assert "Stiff.\n\nYou are in state" in server.seen[2][2]["messages"][0]["content"]


def test_content_in_parts(serve):
    parts = [{"type": "thinking", "thinking": "push"}, {"type": "text", "text": "wa"}, {"type": "text", "text": "it"}]
    assert certify(door(), serve(replying({"content": parts})).spec, **ONE_PROBE).transitions[0].answers == "b"


@pytest.mark.parametrize(
    "message", [{"content": None, "refusal": "wait"}, {"content": [{"type": "refusal", "refusal": "wait"}]}]
)
def test_a_refusal_is_no_answer(serve, message):
    with pytest.raises(AgentError, match='the refusal "wait"'):
        certify(door(), serve(*[replying(message)] * 3).spec, **ONE_PROBE)
    certificate = certify(door(), serve(*[replying(message)] * 3).spec, on_invalid="unknown", **ONE_PROBE)
    assert (certificate.transitions[0].answers, certificate.usage["refusals"]) == ("?", 3)


def test_the_pauses_that_a_server_asks_for(serve, pauses):
    soon = email.utils.formatdate(time.time() + 100, usegmt=True)
    asked = [
        (408, {"retry-after-ms": "1500", "Retry-After": "2"}),
        (409, {"Retry-After": soon}),
        (429, {"Retry-After": "120"}),
    ]
    server = serve(*((status, "", headers) for status, headers in asked), (429, "", {"Retry-After": "121"}))
    with pytest.raises(AgentError, match="a pause of 121 s"):
        certify(door(), server.spec, **ONE_PROBE)
    assert pauses == [1.5, pytest.approx(100, abs=20), 120]


def test_the_documented_address_works_with_a_folder(serve, goal_file, tmp_path):
    chat = Chat(f"{serve().url}#tiny")
    certify(door(), chat, out=tmp_path / "audit", **ONE_PROBE)
    assert json.loads((tmp_path / "audit/certificate.about.json").read_text())["agent"] == "chat:tiny"
    file = goal_file("check certified (hall, push, room) trials 2 delta 0.1")
    assert check(file, agent=chat, out=tmp_path / "checks").verdict == "pass"


def test_a_finished_journal_of_a_chat_model_is_not_set_aside_unasked(serve, goal_file, tmp_path):
    server, file = serve(), goal_file("check certified (hall, push, room) trials 2 delta 0.1")
    for run in (
        lambda **flags: certify(door(), server.spec, out=tmp_path, **ONE_PROBE, **flags),
        lambda **flags: check(file, agent=server.spec, out=tmp_path, options=Options(recheck=0), **flags),
    ):
        run()
        server.seen.clear()
        with pytest.raises(InputError, match=r"a chat model.*--resume.*--fresh"):
            run()
        run(resume=True)
        assert not server.seen


@pytest.mark.parametrize(("name", "end"), [("turn", "<end_of_turn>"), ("s", "</s>"), ("end", "<|im_end|>")])
def test_the_end_token_is_no_mention_of_an_action(serve, name, end):
    status, text, headers = weighing({name: 0.6, "wait": 0.4}, {end: 0.99, ".": 0.01})
    server = serve((status, text.replace(f'"content": "{name}{end}"', f'"content": "{name}"'), headers))
    (entry,) = certify(
        door(), Chat(server.spec, logprobs=True, names={"actions": {"push": name}}), **ONE_PROBE
    ).transitions
    assert entry.distributions == {0: {"push": F(3, 5), "wait": F(2, 5)}}


@pytest.mark.parametrize(
    "refusal", [(403, "You are not allowed to request logprobs from this model"), (400, "Logprobs is not enabled")]
)
def test_a_refusal_of_log_probabilities_is_understood(serve, refusal):
    server = serve(*[(*refusal, {})] * 2, saying("push"))
    with pytest.warns(LtlcertWarning, match="gives no log-probabilities"):
        assert certify(door(), Chat(server.spec, logprobs=True), **ONE_PROBE).transitions[0].answers == "a"
    assert not {"logprobs", "top_logprobs"} & set(server.seen[-1][2])


def test_a_server_that_lists_few_tokens_still_gives_a_distribution(serve):
    server = serve((400, "top_logprobs must be at most 5", {}), weighing({"push": 0.7, "wait": 0.3}))
    (entry,) = certify(door(), Chat(server.spec, logprobs=True), **ONE_PROBE).transitions
    assert (entry.distributions[0]["push"], [body.get("top_logprobs") for *_, body in server.seen]) == (
        F(7, 10),
        [20, 5],
    )


def test_a_refused_temperature_leaves_a_trace(serve, tmp_path):
    """The error goes on to quote the whole request."""
    refusal = (400, 'Temperature is not supported, in {"logprobs": true, "temperature": 0}', {})
    server = serve(refusal, weighing({"push": 0.7, "wait": 0.3}))
    with pytest.warns(LtlcertWarning, match="refuses the temperature"):
        certificate = certify(door(), Chat(server.spec, logprobs=True), out=tmp_path, **ONE_PROBE)
    assert json.loads((tmp_path / "chat.jsonl").read_text())["left_out"] == ["temperature"]
    assert "server's own temperature" in "\n".join(describe_sweep(certificate))
    assert certificate.transitions[0].answers == "~"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda text: json.dumps(text).replace("/", "\\/"),
        lambda text: json.dumps(json.dumps(text).replace("/", "\\/")),
        lambda text: "".join(letter if letter.isalnum() else f"\\u{ord(letter):04X}" for letter in text),
        lambda text: urllib.parse.quote(text, safe=""),
        html.escape,
    ],
)
@pytest.mark.parametrize("is_reply", [False, True])
def test_a_secret_that_the_server_repeats_is_neither_shown_nor_stored(serve, monkeypatch, tmp_path, spell, is_reply):
    monkeypatch.setenv("OPENAI_API_KEY", key := 'sk/Zebra+Quagga="&')
    echo = f"bad {spell(key)} for {spell('/v1?token=Okapi/Tapir&v=1')}, token {spell('Okapi/Tapir')}"
    server = serve(*[saying(echo) if is_reply else (401, echo, {})] * 3)
    with pytest.raises(AgentError, match=r"bad .*\[key\]") as caught:
        certify(door(), f"chat:{server.url}?token=Okapi%2FTapir&v=1#tiny", out=tmp_path, **ONE_PROBE)
    shown = str(caught.value) + "".join(file.read_text() for file in tmp_path.iterdir())
    assert not re.search("Zebra|Quagga|Okapi|Tapir", shown)
