"""Reading rewards."""

import io
import json
import tarfile
from fractions import Fraction as F

import numpy as np
import pytest

from ltlcert.base.errors import LtlcertWarning
from ltlcert.formats.models import load_model, save_model
from ltlcert.model.sources.table import model_from_table
from tests.formats.explicit.test_explicit import DRN, PRISM_LAB, PRISM_TRA, STORM_LAB, STORM_TRA, TABLE
from tests.formats.support import rewards_of, saved, table_of

PROGRAM = """mdp
module m
  s : [0..2] init 0;
  [a] s=0 -> 1/4 : (s'=1) + 3/4 : (s'=2);
  [b] s=0 -> (s'=0);
  [a] s>0 -> true;
endmodule
"""
STRUCTURES = {
    "fuel": 'rewards "fuel" s=0 : 1; [a] s<2 : 2/3; endrewards\n',
    "": "rewards s=1 : -1234567.891; endrewards\n",
    "idle": 'rewards "idle" [b] true : 0.1; endrewards\n',
    "none": 'rewards "none" false : 1; endrewards\n',
}
EARNED = {
    "fuel": {("0", "a"): F(5, 3), ("0", "b"): 1, ("1", "a"): F(2, 3)},
    "": {("1", "a"): F(-1234567891, 1000)},
    "idle": {("0", "b"): F(1, 10)},
    "none": {},
}


def drn_with(names, state="", action=""):
    text = DRN.replace("@nr_s", f"@placeholders\n$0 : 1/2\n@reward_models\n{names}\n@nr_s")
    return text.replace("0 init", f"0 {state} init").replace("action b", f"action b {action}")


def json_with(rewards):
    return json.dumps({"transitions": TABLE, "rewards": rewards}, default=str, indent=1)


@pytest.mark.parametrize("suffix", ["drn", "umb"])
@pytest.mark.parametrize("names", [[], [""], ["fuel"], ["", "fuel"], ["fuel", ""], list(STRUCTURES)], ids=str)
def test_what_storm_exports(tmp_path, suffix, names):
    stormpy = pytest.importorskip("stormpy")
    source = saved(tmp_path, "m.prism", PROGRAM + "".join(STRUCTURES[name] for name in names))
    program, options = stormpy.parse_prism_program(str(source)), stormpy.BuilderOptions(build_full=True)
    options.set_build_choice_labels(True)
    built = stormpy.build_model[stormpy.Rational if suffix == "drn" else float](program, options=options)
    getattr(stormpy.io, f"export_to_{suffix}")(built, str(tmp_path / f"m.{suffix}"))
    assert rewards_of(load_model(tmp_path / f"m.{suffix}")) == {name: EARNED[name] for name in names}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("listing", "names"),
    [("r t", "rt"), ("  r\tt ", "rt"), ("r\nt", "rt"), ("r ", ["r", ""]), (" r ", ["", "r"]), ("// r\nt r", "tr")],
)
def test_drn_adds_a_states_reward_to_its_actions(load, listing, names, end):
    model = load("m.drn", drn_with(listing, "[1, 0]", "[ -3,$0 ]").replace("\n", end))
    assert rewards_of(model) == {names[0]: {("0", "a"): 1, ("0", "b"): -2}, names[1]: {("0", "b"): F(1, 2)}}


@pytest.mark.parametrize(
    ("listing", "state", "action", "words"),
    [
        ("r t", "[1]", "", "m.drn:4: .*names 2, but the brackets hold 1"),
        ("r", "[1, 2]", "", "names 1, but the brackets hold 2"),
        ("r r", "[1, 2]", "", "a name of its own"),
        ("r t", "[1, 2]", "[1]", "m.drn:15: .*expected 2"),
        ("r", "[x]", "", 'm.drn:11: .*"x" is not a number'),
    ],
)
def test_drn_with_unreadable_rewards_keeps_its_transitions(load, listing, state, action, words):
    with pytest.warns(LtlcertWarning, match=words):
        model = load("m.drn", drn_with(listing, state, action))
    assert table_of(model) == TABLE and not model.rewards


def umb_with(folder, arrays, **entry):
    save_model(model_from_table(TABLE), folder / "plain.umb")
    with tarfile.open(folder / "plain.umb") as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    entry = {"applies-to": list(arrays), "type": {"type": "double", "size": 64}} | entry
    index = json.loads(members["index.json"]) | {"annotations": {"rewards": {"r": entry}}}
    members["index.json"] = json.dumps(index).encode()
    members |= {f"annotations/rewards/r/{k}/values.bin": np.array(v, "<f8").tobytes() for k, v in arrays.items() if v}
    with tarfile.open(folder / "m.umb", "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return folder / "m.umb"


def test_umb_adds_up_states_choices_and_branches(tmp_path):
    arrays = {"states": [100, 0, 1e15 + 1], "choices": [10, 20, 1 / 3, 0], "branches": [4, -8, 2, 0, 0]}
    earned = {("0", "a"): 100 + 10 + 1 - 6, ("0", "b"): 122, ("1", "a"): F(1, 3), ("2", "a"): 10**15 + 1}
    assert rewards_of(load_model(umb_with(tmp_path, arrays, alias="my fuel"))) == {"my fuel": earned}
    assert rewards_of(load_model(umb_with(tmp_path, {"states": None}))) == {"r": {}}


@pytest.mark.parametrize(
    ("arrays", "words"),
    [({"states": [1, 2]}, "declares 24 bytes"), ({"states": [1, np.inf, 2]}, "finite"), ({"players": [1]}, "apply to")],
)
def test_umb_with_unreadable_rewards_keeps_its_transitions(tmp_path, arrays, words):
    with pytest.warns(LtlcertWarning, match=f"rewards are ignored: .*{words}"):
        model = load_model(umb_with(tmp_path, arrays))
    assert table_of(model) == TABLE and not model.rewards


def test_json(load):
    model = load("m.json", json_with({"fuel": {"0": {"b": "-2/3"}, "2": 0.1}, "": {"0": 3}, "none": {}}))
    fuel = {("0", "b"): F(-2, 3), ("2", "a"): F(1, 10)}
    assert rewards_of(model) == {"fuel": fuel, "": {("0", "a"): 3, ("0", "b"): 3}, "none": {}}


def test_a_table_may_hold_floats_and_numbered_names():
    model = model_from_table(TABLE, rewards={"r": {0: {"a": 1 / 3, "b": 1234567.891}, 1: np.float64(1e15 + 1)}})
    assert rewards_of(model)["r"] == {("0", "a"): F(1, 3), ("0", "b"): F("1234567.891"), ("1", "a"): 10**15 + 1}


@pytest.mark.parametrize(
    ("earnings", "words"),
    [
        ({"3": 1}, 'm.json:25: unknown state "3" in the reward "r"'),
        ({"1": {"b": 1}}, 'm.json:26: state "1" has no action "b"'),
        ({"1": {"a": "x"}}, 'm.json:26: the reward "r": "x" is not a number'),
        ({"1": "1,000"}, "could be 1000 or 1.000"),
        ({"1": True}, "expected a number"),
        ({"1": {"a": {"1": 2}}}, "expected a number"),
    ],
)
def test_json_mistakes_are_named(refusal, earnings, words):
    assert words in refusal("m.json", json_with({"r": earnings}))


@pytest.mark.parametrize("foreign", [[1, 2, 3], {"0": 1}, {"0": {"a": 1}}, "none"])
def test_another_tools_rewards_in_json_are_passed_over(load, foreign):
    with pytest.warns(LtlcertWarning, match='"rewards" is ignored'):
        assert not load("m.json", json_with(foreign)).rewards


def tra_with(folder, dialect, files):
    saved(folder, "m.lab", PRISM_LAB if dialect == "prism" else STORM_LAB)
    for name, text in files.items():
        saved(folder, name, text)
    return load_model(saved(folder, "m.tra", PRISM_TRA if dialect == "prism" else STORM_TRA))


def test_prisms_reward_files_go_together_by_name_or_number(tmp_path):
    files = {
        "m1.srew": '# Reward structure "fuel"\n# State rewards\n3 1\n0 10\n',
        "m1.trew": "3 4 3\n1 0 1 1/3\n0 0 2 -8\n0 0 1 4\n",
        "m2.srew": "# Reward structure\n# State rewards\n3 0\n",
        "m2.trew": "# Reward structure\n# Transition rewards\n3 4 1\n0 0 2 2\n",
        "m3.trew": '# Reward structure: "idle"\n3 4 1\n0 1 0 0.1\n',
    }
    assert rewards_of(tra_with(tmp_path, "prism", files)) == {
        "fuel": {("0", "a"): 10 + 1 - 6, ("0", "b"): 10, ("1", "a"): F(1, 3)},
        "": {("0", "a"): F(3, 2)},
        "idle": {("0", "b"): F(1, 10)},
    }


def test_several_unnamed_rewards_are_numbered_and_a_neighbours_file_is_left_alone(tmp_path):
    files = {f"m{n}.srew": f"3 1\n2 {n}\n" for n in (1, 2, 3)} | {"m3.tra": PRISM_TRA}
    assert rewards_of(tra_with(tmp_path, "prism", files)) == {"1": {("2", "a"): 1}, "2": {("2", "a"): 2}}


@pytest.mark.parametrize(("states", "transitions"), [("m.srew", "m.trew"), ("m.state.rew", "m.trans.rew")])
def test_storms_reward_files_have_no_counts(tmp_path, states, transitions):
    model = tra_with(tmp_path, "storm", {states: "0 1\n2 5\n", transitions: "0 0 1 4\n"})
    assert rewards_of(model) == {"": {("0", "0"): 2, ("0", "1"): 1, ("2", "0"): 5}}


@pytest.mark.filterwarnings("ignore::ltlcert.base.errors.LtlcertWarning")
def test_a_chains_rewards_stay_in_line_with_deadlocks_repeats_and_rescaled_rows(load, tmp_path):
    saved(tmp_path, "m.trew", "3 3\n1 0 6\n1 2 100\n2 2 7\n")
    model = load("m.tra", "3 5\n1 0 0.333333\n1 1 0.333333\n1 2 0\n1 0 0.333333\n2 2 1\n")
    assert rewards_of(model) == {"": {("1", "0"): 4, ("2", "0"): 7}}


def chain_with(folder, transitions, rewards):
    """PRISM's files of a chain, from the lines of state 0. State 1 stays put, and state 2 is a deadlock."""
    saved(folder, "m.trew", f"3 {len(rewards)}\n" + "".join(f"0 {line}\n" for line in rewards))
    lines = "".join(f"0 {line}\n" for line in transitions)
    return load_model(saved(folder, "m.tra", f"3 {len(transitions) + 1}\n{lines}1 1 1\n"))


@pytest.mark.parametrize(
    ("transitions", "rewards", "earned"),
    [
        (["1 0.5 a", "1 0.5 b"], ["1 4"], 2),
        (["1 0.5", "1 1/2 b"], ["1 4"], 2),
        (["1 0.25 a", "1 0.75 b"], ["1 8", "1 4"], 2 + 3),
        (["1 0.25 a", "1 0.75 b"], ["1 4", "1 0"], 1),
        (["1 0.25 a", "1 0.25 b", "1 0.25 c", "2 0.25 c"], ["1 4", "2 40", "1 8"], 1 + 10 + 2),
        (["1 0.25 a", "1 0.25 a", "1 0.5 b"], ["1 4"], 2),
    ],
)
def test_a_line_of_a_chains_rewards_is_earned_by_one_action(tmp_path, transitions, rewards, earned):
    assert rewards_of(chain_with(tmp_path, transitions, rewards)) == {"": {("0", "0"): earned}}


def test_a_chains_reward_is_not_guessed(tmp_path):
    """The line could be a's, for 1, or b's, for 3."""
    with pytest.warns(LtlcertWarning, match=r"m\.trew:2: .*does not say which"):
        assert not chain_with(tmp_path, ["1 0.25 a", "1 0.75 b"], ["1 4"]).rewards
    with pytest.warns(LtlcertWarning, match=r"m\.trew:4: .*given twice"):
        assert not chain_with(tmp_path, ["1 0.25 a", "1 0.75 b"], ["1 4"] * 3).rewards


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("m.srew", "4 1\n0 1\n", "m.srew:1: .*for 4 states"),
        ("m.srew", "3 2\n0 1\n", "declares 2 rewards, but holds 1"),
        ("m.srew", "3 1\n3 1\n", "m.srew:2: .*unknown state 3"),
        ("m.srew", "3 2\n1 1\n1 2\n", "m.srew:3: .*given twice"),
        ("m.trew", "0 0 1 4\n", "numbers of states, choices and rewards"),
        ("m.trew", "3 4 1\n0 0 0 1\n", "m.trew:2: .*no such transition"),
        ("m.trew", "3 4 1\n0 2 1 1\n", "no such transition"),
        ("m.trew", "3 4 1\n0 0 1 x\n", "not a number"),
    ],
)
def test_tra_with_unreadable_rewards_keeps_its_transitions(tmp_path, name, text, words):
    with pytest.warns(LtlcertWarning, match=words):
        model = tra_with(tmp_path, "prism", {name: text})
    assert table_of(model) == TABLE and not model.rewards


def csv_with(headings, *cells):
    steps = ["s,go,s,1/4", "s,go,t,3/4", "s,go,u,0", "t,stay,t,1"]
    lines = (f"{step},{cell}\n" for step, cell in zip(steps, cells, strict=True))
    return f"state,action,next,probability,{headings}\n{''.join(lines)}"


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("reward", "reward"),
        (" Rewards ", "reward"),
        ("Cost (EUR)", "cost"),
        ("Reward: My fuel", "My fuel"),
        ("reward:", ""),
    ],
)
def test_a_column_is_weighted_by_the_probabilities(load, heading, name):
    assert rewards_of(load("m.csv", csv_with(heading, "4", "−8", "", '"0,5"'))) == {
        name: {("s", "go"): 1 - 6, ("t", "stay"): F(1, 2)}
    }


@pytest.mark.filterwarnings("error")
def test_a_pair_that_is_all_blank_earns_nothing_and_other_columns_are_no_rewards(load):
    model = load("m.csv", csv_with("reward:a b,rewarding,reward:ab", ",x,0", ",x,", ",x,", "2,x,3"))
    assert rewards_of(model) == {"a b": {("t", "stay"): 2}, "ab": {("t", "stay"): 3}}


@pytest.mark.parametrize(
    ("headings", "cells", "words"),
    [
        ("cost", ["3", "", "", "1"], "m.csv:3: .*blank here"),
        ("cost", ["1", "1", "", "high"], 'm.csv:5: .*"high" is not a number'),
        ("cost", ["1", "1", "", '"1,500"'], "1500 or 1.500"),
        ("cost", ['"0,5"', "1", "", "1.500"], "1500 or 1,5000"),
        ("cost,Costs", ["1,1"] * 4, "another column"),
    ],
)
def test_a_table_with_an_unreadable_column_keeps_its_transitions(load, headings, cells, words):
    with pytest.warns(LtlcertWarning, match=words):
        model = load("m.csv", csv_with(headings, *cells))
    assert table_of(model)["s"] == {"go": {"s": F(1, 4), "t": F(3, 4)}} and not model.rewards


def test_a_later_column_never_passes_for_an_unreadable_first_one(load):
    """`Rmin=?` asks for the cost, so the fuel's 3 would be a wrong answer."""
    with pytest.warns(LtlcertWarning, match='"fuel" is ignored too'):
        assert not load("m.csv", csv_with("cost,reward:fuel", *["high,3"] * 4)).rewards
    assert list(load("m.csv", csv_with("reward:fuel,cost", *["3,high"] * 4)).rewards) == ["fuel"]


def test_an_array_of_rewards_counts_only_with_names(tmp_path):
    arrays = {"P": np.ones((1, 2, 1)), "rewards": np.array([[[3, -1]]])}
    np.savez(tmp_path / "bare.npz", **arrays)
    np.savez(tmp_path / "m.npz", **arrays, reward_names=["fuel"])
    assert not load_model(tmp_path / "bare.npz").rewards
    assert rewards_of(load_model(tmp_path / "m.npz")) == {"fuel": {("0", "0"): 3, ("0", "1"): -1}}
