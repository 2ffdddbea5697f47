"""The readers of .drn, .tra and .lab."""

import gzip
import io
import lzma
import tarfile
from fractions import Fraction as F

import pytest

import ltlcert
from ltlcert.base.errors import LtlcertWarning
from ltlcert.formats.explicit import scanner
from tests.formats.support import assert_sound, labels_of, saved, table_of

DRN = """\
@type: MDP
@nr_states
3
@nr_choices
4
@model
state 0 init
\taction a
\t\t1 : 1/4
\t\t2 : 3/4
\taction b
\t\t0 : 1
state 1 goal
\taction a
\t\t1 : 1
state 2
\taction a
\t\t2 : 1
"""
TABLE = {"0": {"a": {"1": F(1, 4), "2": F(3, 4)}, "b": {"0": 1}}, "1": {"a": {"1": 1}}, "2": {"a": {"2": 1}}}
PRISM_TRA = "3 4 5\n0 0 1 0.25 a\n0 0 2 0.75 a\n0 1 0 1 b\n1 0 1 1 a\n2 0 2 1 a\n"
PRISM_LAB = '0="init" 1="deadlock" 2="goal"\n1: 2\n2: 0\n'
STORM_TRA = "mdp\n0 0 1 0.25\n0 0 2 0.75\n0 1 0 1\n1 0 1 1\n2 0 2 1\n"
STORM_LAB = "#DECLARATION\ninit goal\n#END\n1 goal\n2 init\n"


@pytest.mark.parametrize(
    "content",
    [
        DRN,
        DRN.replace("\t", "  ").replace("\n", " \r\n"),
        DRN.replace("\t", "\u00a0").encode("utf-16"),
        "// made by hand\n" + DRN.replace("\taction b", "//[s=0]\n\n\taction b"),
        DRN.replace("@nr_s", "@value_type: double\n@parameters\n\n@reward_models\nr t\n@nr_s")
        .replace("0 init", "0 [1, 2] init")
        .replace("action b", "action b [0, 1/2]"),
        DRN.replace("@nr_s", "@placeholders\n$0 : 1/4\n@nr_s").replace("1 : 1/4", "1 : $0"),
        DRN.replace("1/4", "2.5e-1").replace("2 : 3/4", "2:0.75"),
        DRN.replace("2 : 3/4", "2 : 1/2\n0 : 0\n1 : 0\n2 : 1/4"),
        gzip.compress(DRN.encode()),
        lzma.compress(DRN.encode()),
    ],
    ids=["plain", "spaces", "utf-16", "comments", "rewards", "placeholders", "decimals", "repeats", "gz", "xz"],
)
def test_drn(load, content):
    model = load("m.drn", content)
    assert_sound(model)
    assert table_of(model) == TABLE and labels_of(model) == {"init": {"0"}, "goal": {"1"}}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("3/4", "2/3", 'm.drn:8: state "0", action "a": the probabilities sum to 11/12'),
        ("1/4\n\t\t2 : 3/4", "-1/4\n2 : 5/4", "negative"),
        ("3/4", "x", 'm.drn:10: "x" is not a number'),
        ("3/4", "1e-999999999", 'm.drn:10: "1e-999999999" is over the limit'),
        ("2 : 3/4", "2 3/4", "m.drn:10: expected a colon"),
        ("2 : 3/4", "3 : 3/4", "m.drn:10: the successor 3"),
        ("2 : 3/4", "4294967298 : 3/4", "m.drn:10: expected"),
        ("2 : 3/4", "-2 : 3/4", "m.drn:10: expected"),
        ("state 1", "state 2", "m.drn:13: expected state 1, but found state 2"),
        ("state 1", "stat 1", "m.drn:13: expected"),
        ("state 0 init\n", "", 'm.drn:7: this line needs a "state"'),
        ("\t\t0 : 1\nstate 1 goal\n", "state 1 goal\n0 : 1\n", 'm.drn:13: this line needs an "action"'),
        ("\t\t0 : 1\n", "", 'm.drn:11: state "0", action "b": the probabilities sum to 0'),
        ("state 2\n\taction a\n\t\t2 : 1\n", "", "m.drn:2: the file declares 3 states, but holds 2"),
        ("\taction b\n\t\t0 : 1\n", "", "m.drn:4: the file declares 4 choices, but holds 3"),
        ("\n3\n", "\n1000000000000\n", "m.drn:2: a model of 1,000,000,000,000 states is over the limit of 50 million"),
        (" init", "", "no state is initial"),
        ("MDP", "CTMC", "MDP or DTMC"),
        ("MDP", "DTMC", "m.drn:7: state 0 has several actions"),
        ("@nr_s", "@parameters\np\n@nr_s", "has parameters"),
        ("@nr_choices", "@nr_choice", 'did you mean "nr_choices"'),
        ("@model\n", "", '"@model" is missing'),
    ],
)
def test_drn_mistakes_are_named(refusal, old, new, words):
    assert words in refusal("m.drn", DRN.replace(old, new))


def test_drn_warnings(load):
    model = load("m.drn", DRN.replace(" init", "").replace("goal", 'init "a b"').replace("state 2", "state 2 init"))
    assert model.initial_states == (1, 2) and labels_of(model)["a b"] == {"1"}
    with pytest.warns(LtlcertWarning, match='offers the action "a" more than once'):
        assert list(table_of(load("m.drn", DRN.replace("action b", "action a")))["0"]) == ["a_1", "a_2"]
    with pytest.warns(LtlcertWarning, match="cut short"):
        load("m.drn", DRN.rstrip())


def test_unnamed_actions_are_numbered_within_their_state(load):
    table = table_of(load("m.drn", DRN.replace("action a", "action __NOLABEL__").replace("action b", "action [1]")))
    assert [list(offers) for offers in table.values()] == [["0", "1"], ["0"], ["0"]]


def test_many_blocks_on_two_threads(load, refusal, monkeypatch):
    monkeypatch.setattr(scanner, "_BLOCK_BYTES", 100)
    count = 300
    rows = (
        f"state {n} l{n % 3}\naction a{n % 7}\n{(n + 1) % count} : 1/{n + 2}\n{n} : {n + 1}/{n + 2}\n"
        for n in range(count)
    )
    text = f"@type: DTMC\n@nr_states\n{count}\n@model\n{''.join(rows)}".replace("l0", "init l0", 1)
    model = load("m.drn", text)
    assert table_of(model) == {
        str(n): {f"a{n % 7}": {str((n + 1) % count): F(1, n + 2), str(n): F(n + 1, n + 2)}} for n in range(count)
    }
    assert labels_of(model)["l1"] == set(map(str, range(1, count, 3)))
    assert f'm.drn:{6 + 4 * 250}: state "250"' in refusal("m.drn", text.replace(": 1/252", ": 2/252"))
    assert f"m.drn:{5 + 4 * 250}: expected" in refusal("m.drn", text.replace("state 250", "state x"))


def test_prisms_dialect(load, tmp_path):
    saved(tmp_path, "m.lab", "# Labels\n" + PRISM_LAB)
    model = load("m.tra", "# Transitions (MDP)\n" + PRISM_TRA)
    assert_sound(model)
    assert table_of(model) == TABLE and model.initial == 2
    assert labels_of(model) == {"init": {"2"}, "deadlock": set(), "goal": {"1"}}


def test_storms_dialect(load, tmp_path):
    saved(tmp_path, "m.lab.xz", lzma.compress(STORM_LAB.encode()))
    model = load("m.tra.gz", gzip.compress(STORM_TRA.encode()))
    assert table_of(model)["0"] == {"0": TABLE["0"]["a"], "1": TABLE["0"]["b"]}
    assert labels_of(model) == {"init": {"2"}, "goal": {"1"}} and model.initial == 2


@pytest.mark.parametrize("header", ["dtmc", "2 3"])
def test_a_chain_has_one_action(load, header):
    with pytest.warns(LtlcertWarning, match="no m.lab"):
        model = load("m.tra", f"{header}\n0 0 0.1\n0 1 0.9\n1 1 1\n")
    assert table_of(model) == {"0": {"0": {"0": F(1, 10), "1": F(9, 10)}}, "1": {"0": {"1": 1}}}


@pytest.mark.parametrize(
    ("transitions", "labels", "words"),
    [
        (STORM_TRA.replace("0 1 0 1", "0 2 0 1"), STORM_LAB, "m.tra:4: state 0, choice 2 is out of order"),
        (STORM_TRA.replace("1 0 1 1", "1 1 1 1"), STORM_LAB, "m.tra:5: state 1, choice 1 is out of order"),
        (STORM_TRA + "1 0 1 1\n", STORM_LAB, "m.tra:7: state 1, choice 0 is out of order"),
        (PRISM_TRA.replace("0 0 2", "0 0 3"), PRISM_LAB, "m.tra:3: the successor 3"),
        (STORM_TRA.replace("0.75", "0.5"), STORM_LAB, "m.tra:2: state"),
        (STORM_TRA.replace("0 0 2", "0 2"), STORM_LAB, "m.tra:3: expected"),
        (STORM_TRA.replace("mdp", "ctmc"), STORM_LAB, "first line"),
        ("mdp\n", STORM_LAB, "no transitions"),
        (PRISM_TRA.replace("3 4 5", "3 4 6"), PRISM_LAB, "m.tra:1: the file declares 6 transitions"),
        (PRISM_TRA.replace("3 4 5", "3 5 5"), PRISM_LAB, "declares 5 choices"),
        (PRISM_TRA.replace("3 4 5", "2 4 5"), PRISM_LAB, "declares 2 states"),
        (PRISM_TRA.replace("0.75 a", "0.75 b"), PRISM_LAB, "m.tra:3: the transitions of one choice"),
        ("# Transitions (CTMC)\n1 1\n0 0 1\n", PRISM_LAB, "not CTMC"),
        (PRISM_TRA, PRISM_LAB + "3: 2\n", "m.lab:4: unknown state 3"),
        (PRISM_TRA, PRISM_LAB + "0: 7\n", 'm.lab:4: the label "7" is not declared'),
        (PRISM_TRA, PRISM_LAB + "1: 1\n", "listed more than once"),
        (STORM_TRA, STORM_LAB.replace("2 init\n", ""), "m.lab: no state is initial"),
        (STORM_TRA, "1 goal\n", "m.lab:1: a .lab file starts with"),
    ],
    ids=range(18),
)
def test_tra_mistakes_are_named(refusal, tmp_path, transitions, labels, words):
    saved(tmp_path, "m.lab", labels)
    assert words in refusal("m.tra", transitions)


@pytest.mark.parametrize(
    ("transitions", "labels"),
    [("4 2 3\n0 0 1 0.25\n0 0 3 0.75\n2 0 0 1\n", PRISM_LAB), ("mdp\n0 0 1 0.25\n0 0 3 0.75\n2 0 0 1\n", STORM_LAB)],
)
def test_a_state_without_a_line_stays_put(load, tmp_path, transitions, labels):
    saved(tmp_path, "m.lab", labels)
    with pytest.warns(LtlcertWarning, match="state 1 and 1 more have no transitions"):
        model = load("m.tra", transitions)
    assert_sound(model)
    rows = {"0": {"1": F(1, 4), "3": F(3, 4)}, "1": {"1": 1}, "2": {"0": 1}, "3": {"3": 1}}
    assert table_of(model) == {state: {"0": row} for state, row in rows.items()}


def archived(*texts):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for number, text in enumerate(texts):
            member = tarfile.TarInfo(f"model{number}.drn")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.mark.parametrize(("name", "compress"), [("m.drn.gz", gzip.compress), ("m.drn.xz", lzma.compress)])
def test_a_drn_file_in_a_tar_archive(load, refusal, name, compress):
    assert table_of(load(name, compress(archived(DRN)))) == TABLE
    assert "more than one file" in refusal(name, compress(archived(DRN, DRN)))
    assert "cut short" in refusal(name, compress(archived(DRN)[:600]))


@pytest.mark.parametrize("head", ["@value_type: double-interval\n", ""])
def test_a_drn_file_of_intervals_is_called_that(refusal, head):
    assert "interval model" in refusal("m.drn", head + DRN.replace("1/4", "[0.2, 0.3]"))


def test_texts_with_one_digest_stay_apart(load):
    """A Thue-Morse word of this length and its complement collide in every polynomial hash modulo 2^64."""
    one, other = ("".join(letters[n.bit_count() % 2] for n in range(2048)) for letters in ("ab", "ba"))
    text = f"@type: MDP\n@nr_states\n1\n@model\nstate 0 init\naction {one}\n0 : 1\naction {other}\n0 : 1\n"
    assert load("m.drn", text).actions_at(0) == (one, other)


def test_an_action_that_a_state_offers_twice_is_still_that_action(tmp_path):
    lines = "3 4 4\n0 0 1 1 send\n0 1 2 1 send\n1 0 1 1 wait\n2 0 2 1 send\n"
    (tmp_path / "m.tra").write_text(lines)
    model = ltlcert.load_model(tmp_path / "m.tra")
    assert [ltlcert.minimum(model, goal).value for goal in ("[A = send]", "[A != send]", "[A = send_1]")] == [1, 0, 0]
