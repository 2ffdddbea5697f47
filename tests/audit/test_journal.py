import json
import tempfile
from fractions import Fraction as F
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.agents.letters import Answers
from ltlcert.agents.probe import Probe
from ltlcert.agents.records import AuditHeader, read_journal
from ltlcert.audit.asking.journal import Journal
from ltlcert.audit.asking.opening import open_agent
from ltlcert.audit.certificate.verification import verify_certificate
from ltlcert.audit.certification import certify
from ltlcert.base.errors import AgentError, InputError, LtlcertError
from ltlcert.base.options import Reuse
from ltlcert.formats.logs.log import StepLog
from ltlcert.model.fingerprint import model_fingerprint
from ltlcert.storage.journal import open_journal
from tests.audit.worlds import ENTER, believing, door, door_log, scripted

SCRIPT = ["b", (F(1, 3), F(2, 3)), "a", "a"]
RESUME = Reuse(resume=True, fresh=False)
STORED = Path(__file__).with_name("format_1")


class Counting:
    """Answers by the script, until it has been asked `patience` times."""

    def __init__(self, patience=None, error=RuntimeError):
        self.asked, self.patience, self.error = 0, patience, error

    def __call__(self, request):
        if self.asked == self.patience:
            raise self.error("enough")
        self.asked += 1
        return scripted(SCRIPT)(request)


def run(out, agent, model=None, **flags):
    terms = {"trials": 4, "delta": "0.1", "controls": False, "recheck": 0, "resume": out is not None}
    return certify(model or door(), agent, out=out, **terms | flags)


@pytest.mark.parametrize(("error", "raised"), [(RuntimeError, AgentError), (KeyboardInterrupt, KeyboardInterrupt)])
@pytest.mark.parametrize(("search", "total"), [("full", 20), ("bisect", 10)])
def test_a_rerun_asks_only_what_is_missing(tmp_path, error, raised, search, total):
    with pytest.raises(raised):
        run(tmp_path, Counting(7, error), search=search)
    agent = Counting()
    assert run(tmp_path, agent, search=search) == run(None, Counting(), search=search)
    assert agent.asked == total - 7


def test_a_journal_cut_at_any_byte_resumes_to_the_same_files(tmp_path):
    run(tmp_path, Counting(), transitions=[ENTER])
    journal, certificate = tmp_path / "journal.jsonl", tmp_path / "certificate.json"
    whole, expected = journal.read_bytes(), certificate.read_bytes()
    for size in [*range(0, len(whole), 11), len(whole) - 1]:
        journal.write_bytes(whole[:size])
        agent = Counting()
        run(tmp_path, agent, transitions=[ENTER])
        # A line that lacks only its end is whole.
        assert agent.asked == 4 - min(4, max(0, whole[: size + 1].count(b"\n") - 1))
        assert (journal.read_bytes(), certificate.read_bytes()) == (whole, expected)


def test_another_delta_search_or_selection_reuses_the_answers(tmp_path):
    run(tmp_path, Counting())
    for flags in ({"delta": "0.3"}, {"search": "bisect"}, {"transitions": [ENTER]}):
        assert run(tmp_path, Counting(0), **flags) == run(None, Counting(), **flags)


def test_answers_stay_good_while_a_log_grows(tmp_path):
    run(tmp_path, Counting(), door_log(4, 10))
    assert run(tmp_path, Counting(0), door_log(45, 100)) == run(None, Counting(), door_log(45, 100))


def test_answers_to_tail_probes_are_not_taken_for_exact_ones(tmp_path):
    run(tmp_path, Counting())
    agent = Counting()
    run(tmp_path, agent, anchor=door_log(4, 10))
    assert agent.asked == 3 * 4


@pytest.mark.parametrize(
    ("change", "words"),
    [({"model": door("1/2")}, "another model"), ({"agent": door("1/2")}, "another agent"), ({"trials": 5}, "4 trials")],
)
def test_a_journal_of_another_run_is_refused_and_kept(tmp_path, change, words):
    run(tmp_path, door())
    before = (tmp_path / "journal.jsonl").read_bytes()
    with pytest.raises(InputError, match=words):
        run(tmp_path, **{"agent": door(), **change})
    assert (tmp_path / "journal.jsonl").read_bytes() == before


def test_a_journal_without_answers_stands_in_no_ones_way(tmp_path):
    with pytest.raises(AgentError):
        run(tmp_path, Counting(0))
    assert run(tmp_path, door()).share == 1


def test_two_runs_cannot_share_a_journal(tmp_path):
    with (
        open_journal(tmp_path / "journal.jsonl", {"kind": "journal"}, RESUME),
        pytest.raises(InputError, match="another run"),
    ):
        run(tmp_path, door())


def test_a_damaged_line_is_named(tmp_path):
    run(tmp_path, Counting())
    journal = tmp_path / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"r": 2', '"r": 4', 1))
    with pytest.raises(InputError, match=r"journal.jsonl:4: .*damaged"):
        run(tmp_path, Counting())


@pytest.mark.parametrize("file", ["journal.jsonl", "certificate.json"])
@pytest.mark.parametrize("search", ["full", "bisect"])
@pytest.mark.parametrize("agent", [door("0.45", third=True), scripted(SCRIPT), scripted("xbaa")])
def test_a_replay_gives_the_same_certificate(tmp_path, file, search, agent):
    flags = {"search": search, "transitions": [ENTER, ("hall", "wait", "hall")]}
    original = run(tmp_path, agent, door(third=True), **flags)
    assert run(None, f"replay:{tmp_path / file}", door(third=True), **flags) == original


def test_a_replay_never_makes_an_answer_up(tmp_path):
    run(tmp_path, believing(F(2, 5)), search="bisect")
    agent = f"replay:{tmp_path / 'certificate.json'}"
    with pytest.raises(AgentError, match=r"no answer to the exact probe r = 3 on \(hall, push, room\)"):
        run(None, agent)
    with pytest.raises(AgentError, match="for 4 trials"):
        run(None, agent, trials=5)


def test_files_in_format_1_stay_readable():
    expected = json.loads((STORED / "certificate.json").read_text())
    for file in ("journal.jsonl", "certificate.json"):
        assert run(None, f"replay:{STORED / file}").to_json()["transitions"] == expected["transitions"]
    assert verify_certificate(STORED, model=door()).verdict == "pass"
    assert read_journal(STORED / "journal.jsonl").header.model == model_fingerprint(door())


NAMES = st.text(st.characters(), max_size=4)
PROBES = st.builds(Probe, st.sampled_from(["exact", "tail"]), NAMES, NAMES, NAMES, NAMES, st.just(3), st.just(0))
ANSWERS = st.sampled_from("abx") | st.fractions(0, 1).filter(lambda q: 0 < q < 1).map(lambda q: {"é": q, "\n": 1 - q})


@given(st.dictionaries(st.tuples(PROBES, st.integers(0, 2)), ANSWERS, min_size=1, max_size=5), NAMES)
def test_what_is_journalled_reads_back(answers, agent):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "journal")
        with open_journal(path, {"kind": "journal", "model": "model", "agent": agent, "trials": 3}, RESUME) as file:
            for (probe, r), answer in answers.items():
                known = Answers(3)
                known.write(r, *((answer,) if isinstance(answer, str) else ("~", answer)))
                Journal(file).record(probe, ("push", "wait"), known, r)
        contents = read_journal(path)
    found = {(p, r): known.distributions.get(r, known[r]) for p, known in contents.recorded.items() for r in range(3)}
    assert contents.header == AuditHeader("model", agent, 3)
    assert {key: answer for key, answer in found.items() if answer != "-"} == answers


@given(
    st.sampled_from(["journal.jsonl", "certificate.json"]),
    st.floats(0, 1),
    st.integers(0, 12),
    st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"-1", b"1e999", b'"', b"\n", b"~", b"x", b"{}"]),
)
def test_a_damaged_file_gives_our_own_error(file, where, cut, junk):
    data = (STORED / file).read_bytes()
    start = int(where * len(data))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file)
        path.write_bytes(data[:start] + junk + data[start + cut :])
        try:
            certificate = run(None, open_agent(f"replay:{path}", door()))
        except LtlcertError:
            return
    assert verify_certificate(certificate, model=door()).verdict == "pass"


def test_answers_given_when_fewer_actions_were_on_offer_are_asked_again(tmp_path):
    def verdict(actions):
        log = StepLog({("h", action): {"h": 50} for action in actions}, ("h",), tuple(actions))
        certificate = certify(
            log, last_action, trials=2, delta=0, transitions=[("h", "a", "h")], out=tmp_path, resume=True
        )
        return certificate.transitions[0].answers

    assert (verdict("ab"), verdict("abc"), verdict("abc")) == ("bb", "xx", "xx")


def last_action(request):
    return request["actions"][-1]


def test_an_edited_package_is_another_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    identities = set()
    for action in ("push", "wait"):
        (tmp_path / "mine" / "__init__.py").write_text(f"def act(request): return {action!r}")
        identities.add(open_agent("python:mine:act", door()).identity())
    assert len(identities) == 2


def test_the_query_of_a_url_tells_agents_apart_and_is_not_stored():
    one, other = (open_agent(f"chat:http://127.0.0.1/v1?key={key}#m", door()).identity() for key in ("secret", "x"))
    assert one != other and "secret" not in one
