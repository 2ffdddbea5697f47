"""A policy's two files: the table that any program can play, and JSON of either format."""

import csv
import itertools
import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.agents.policy_file import PolicyAgent
from ltlcert.formats.json_model import model_from_json
from tests import oracle
from tests.known import HIT, door
from tests.policies.test_quickest import kept
from tests.strategies import examples, problems

DOOR = ltlcert.model_from_table(door())
RELEASED = Path(__file__).with_name("format_1")


def table_player(rows, table):
    """`step` and the first memory, by the manual's words alone."""
    lines = {(row["memory"], row["state"]): (row["action"], row["next_memory"]) for row in rows}
    return lambda memory, state: lines.get((memory, state), (next(iter(table[state])), memory)), rows[0]["memory"]


@examples(60)
@given(problems(), st.sampled_from(["max", "min"]))
def test_the_table_alone_achieves_the_optimum_and_has_it_in_its_first_row(tmp_path, problem, direction):
    table, goal = problem
    model, best = ltlcert.model_from_table(table), oracle.optimum(table, "s0", goal, direction == "max")
    _, _, rows = kept(tmp_path, model, oracle.text(goal), check=direction)
    assert (rows[0]["state"], float(rows[0]["value"])) == ("s0", pytest.approx(float(best), rel=1e-9))
    assert oracle.success(table, "s0", goal, *table_player(rows, table)) == best
    agent = f"policy:{tmp_path / 'out' / f'1-{direction}.policy.csv'}"
    assert ltlcert.bounded(model, agent, oracle.text(goal), delta=1).value == best


@pytest.mark.parametrize(("engine", "tolerance"), [("exact", 1e-9), ("sound", 2e-5)])
def test_every_value_in_the_table_of_a_deadline_is_the_optimum_from_there(tmp_path, engine, tolerance):
    world = lake(7, 1)
    table, model = world["transitions"], model_from_json(world).starting_at("c1_2")
    _, _, rows = kept(tmp_path, model, "Eventually [goal] within 14", ltlcert.Options(engine=engine))
    assert rows[0]["state"] == "c1_2"
    by_time_left = [{state: Fraction(state == "c6_6") for state in table}]
    for _ in range(14):
        worth = {s: [sum(p * by_time_left[-1][t] for t, p in row.items()) for row in table[s].values()] for s in table}
        by_time_left.append({state: max(options) for state, options in worth.items()})
    memory, left = rows[0]["memory"], 14
    while lines := [row for row in rows if row["memory"] == memory]:
        expected = {row["state"]: float(by_time_left[left][row["state"]]) for row in lines}
        assert {row["state"]: float(row["value"]) for row in lines} == pytest.approx(expected, rel=tolerance)
        memory, left = lines[0]["next_memory"] if lines[0]["state"] != "c6_6" else "", left - 1
    assert left == -1


def test_awkward_names_come_back_from_the_table(tmp_path):
    names = ["=SUM(A1)", "50%d", 'a "b", c', " lead", "-1", "line\nbreak", "end"]
    table = {state: {"-stay": {state: 1}, "+%s": {to: 1}} for state, to in itertools.pairwise([*names, "end"])}
    model = ltlcert.model_from_table(table)
    kept(tmp_path, model, "Eventually [S = end]")
    with open(tmp_path / "out" / "1-max.policy.csv", newline="", encoding="utf-8") as file:
        assert not any(cell.startswith(("=", "+", "-")) for row in csv.reader(file) for cell in row)
    policy = ltlcert.load_policy(tmp_path / "out" / "1-max.policy.csv")
    assert ltlcert.bounded(model, policy, "Eventually [S = end]", delta=0).value == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("memory,state,action,value\n2,hall,push,1\n", '"next_memory"'),
        ("memory,state,action,next_memory\na,hall,push,b\n", r'p.csv:2: .*next memory "b" has no rows'),
        ("state,action\nhall,push\nhall,wait\n", r"p.csv:3: .*listed twice"),
        ("state,action,probability\nhall,push,0.5\nhall,wait,0.4\n", "sum to 9/10"),
        ("state,move\nhall,push\n", 'no column "action"'),
        ("state,action\n", "no rows"),
        ("state,action,x\n0,push,1\n1,push,WAHR\n", 'the variable "x" is "WAHR"'),
        ("state,action\nhal,push\n", 'p.csv: unknown state "hal"'),
    ],
)
def test_a_table_that_cannot_be_played_says_why(tmp_path, text, words):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(ltlcert.InputError, match=words):
        ltlcert.load_policy(tmp_path / "p.csv").controller(DOOR)


@pytest.fixture
def packing(monkeypatch):
    monkeypatch.setattr("ltlcert.policies.files.json_policy._MOST_LISTED_LINES", 0)


def test_a_packed_policy_reads_back_the_same(monkeypatch):
    model = model_from_json(lake(20, 1, places=1))
    policy = ltlcert.optimal_policy(model, "<Eventually [p0, A = up], Eventually [goal]> within 70")
    listed = policy.to_json()
    with monkeypatch.context() as patch:
        patch.setattr("ltlcert.policies.files.json_policy._MOST_LISTED_LINES", 0)
        packed = json.dumps(policy.to_json())
    assert (listed["format"], json.loads(packed)["format"]) == (1, 2) and len(packed) < len(json.dumps(listed)) / 10
    assert ltlcert.load_policy(json.loads(packed)).to_json() == listed


@examples(200)
@given(st.data())
def test_a_damaged_packed_policy_gives_our_own_error(packing, data):
    document = holder = ltlcert.optimal_policy(DOOR, f"repeat 2 ({HIT})").to_json()
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or not holder[key] or data.draw(st.integers(0, 5)) == 0:
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 0, 2, 4, 10**30, "x", "eJwDAAAAAAE=", [], {}, [[]], ["a"]]))
    try:
        controller = ltlcert.load_policy(document).controller(DOOR)
        assert {controller.act(state, played="wait") for state in ("hall", "room")} == {"wait"}
    except ltlcert.InputError:
        pass


@pytest.mark.parametrize("name", ["solved", "planned", "formula", "two_hits", "table", "random"])
def test_a_released_policy_keeps_the_identity_that_its_journals_have(name):
    identities = json.loads((RELEASED / "identities.json").read_text())
    assert PolicyAgent(RELEASED / f"{name}.json", DOOR).identity() == identities[name]


@pytest.mark.parametrize("name", ["solved", "planned"])
@pytest.mark.parametrize("actions", list(itertools.product(["push", "wait"], repeat=4)), ids="-".join)
def test_a_released_policy_follows_its_goal_through_overrides(name, actions):
    """Its goal is met by the fourth position if the second and third actions are push and wait."""
    controller = ltlcert.load_policy(RELEASED / f"{name}.json").controller(DOOR)
    for action in actions:
        controller.act("hall", played=action)
    assert controller.status == {("push", "wait"): "met", ("push", "push"): "lost"}.get(actions[1:3], "open")


def test_a_released_policy_for_a_formula_follows_an_override_to_where_it_never_goes():
    controller = ltlcert.load_policy(RELEASED / "formula.json").controller(DOOR)
    controller.act("hall", played="wait")
    assert [controller.act("hall"), controller.act("hall")] == ["push", "wait"]
    controller.override("push")
    assert controller.status == "lost"


def test_a_sorted_table_is_a_warning(tmp_path):
    kept(tmp_path, DOOR, f"repeat 2 ({HIT})")
    header, *lines = (tmp_path / "out" / "1-max.policy.csv").read_text().splitlines()
    (tmp_path / "p.csv").write_text("\n".join([header, *sorted(lines)]))
    with pytest.warns(ltlcert.LtlcertWarning, match="if the table was sorted"):
        ltlcert.load_policy(tmp_path / "p.csv")
