import itertools
import json
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert import InputError, model_from_table, recover
from ltlcert.audit.judging.believed_row import distribution_in, tightened
from tests.audit.gamblers import gambler
from tests.audit.worlds import DOOR, believing, door
from tests.strategies import STATES, among, rows_on


@st.composite
def loops(draw):
    """Communicating, since `on` can always go on to the next state."""

    def row(sure):
        return draw(rows_on([sure, *draw(st.lists(among(*STATES), max_size=2))], among(1, 5, 40)))

    following = dict(itertools.pairwise([*STATES, STATES[0]]))
    return {state: {"on": row(following[state]), "any": row(draw(among(*STATES)))} for state in STATES}


@settings(max_examples=40)
@given(st.tuples(loops(), loops(), loops()), st.integers(1, 30), st.sampled_from([0, F(1, 5)]))
def test_a_planners_belief_lies_in_its_intervals_whatever_the_world_is(tables, trials, delta):
    (belief, world, other), flags = (
        map(model_from_table, tables),
        {"trials": trials, "delta": delta, "successors": "all"},
    )
    recovery = recover(world, belief, **flags)
    assert recovery == recover(other, gambler(belief), **flags)
    for row in recovery.rows:
        assert (row.coherent, sum(entry.estimate for entry in row.entries)) == (True, 1)
        for entry in row.entries:
            step, (low, high) = (row.state, row.action, entry.next), entry.interval
            assert low <= belief.probability(*step) <= high
            assert low <= recovery.model.probability(*step) == entry.estimate <= high
            assert delta or high - low <= F(1, trials)
            assert belief.probability(*step) or entry.answers == "a" + "-" * (trials - 1)


def test_rows_with_the_same_numbers_keep_their_own_states_in_a_frame_and_in_json():
    ring = model_from_table({a: {"go": {b: F(1, 3), a: F(2, 3)}, "stay": {a: 1}} for a, b in ("ab", "bc", "ca")})
    recovery = recover(ring, ring, trials=10, delta=0)
    pairs = [(row, entry) for row in recovery.rows for entry in row.entries]
    expected = [[row.state, e.next, e.answers, str(e.interval[1]), str(e.estimate)] for row, e in pairs]
    columns = ["state", "next", "answers", "interval_upper_exact", "estimate_exact"]
    assert recovery.to_frame()[columns].to_numpy().tolist() == expected
    stored = [(row, entry) for row in recovery.to_json()["rows"] for entry in row["entries"]]
    assert [[row["state"], e["next"], e["answers"], e["interval"][1], e["estimate"]] for row, e in stored] == expected


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 2]), st.integers(0, 6)), min_size=1, max_size=6))
def test_a_row_has_as_many_zeros_as_can_be(drawn):
    intervals = [(F(low, 10), F(low + width, 10)) for low, width in drawn]
    if not sum(low for low, _ in intervals) <= 1 <= sum(high for _, high in intervals):
        return
    row = distribution_in(tightened(intervals))
    assert sum(row) == 1 and all(low <= share <= high for share, (low, high) in zip(row, intervals, strict=True))
    fewest = min(
        sum(kept)
        for kept in itertools.product((0, 1), repeat=len(intervals))
        if all(keep or not low for keep, (low, _) in zip(kept, intervals, strict=True))
        and sum(keep * high for keep, (_, high) in zip(kept, intervals, strict=True)) >= 1
    )
    assert sum(map(bool, row)) == fewest


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (believing(F(9, 10)), "over 1"),
        (believing(F(0)), "less than 1"),
        (lambda request: request["actions"][-1], "neither side"),
    ],
)
def test_a_row_that_fits_no_model_is_named_and_still_gets_one(agent, words):
    recovery = recover(door(third=True), agent, trials=10, delta="0.1")
    row = recovery.rows[0]
    assert (row.coherent, words in row.reason, sum(entry.estimate for entry in row.entries)) == (False, True, 1)


def test_what_was_not_asked_is_neither():
    world = model_from_table(
        {"top": {"jump": {"pit": "1/9", "top": "8/9"}, "wait": {"top": 1}}, "pit": {"wait": {"pit": 1}}}
    )
    with pytest.warns(ltlcert.LtlcertWarning, match="--restart"):
        recovery = recover(world, world, trials=5, delta=0)
    assert [row.coherent for row in recovery.rows] == [None] * 3
    assert recovery.model.probability("top", "jump", "pit") == F(1, 2)
    assert [row.coherent for row in recover(world, world, trials=5, delta=0, restart=True).rows] == [True, True, None]
    limited = recover(door(), door(), trials=20, delta=0, max_queries=13)
    assert ([row.coherent for row in limited.rows], limited.queries <= 13) == ([True, None, None, None], True)


def test_the_command_writes_a_model_that_plans_as_the_agent_bets(run_ltlcert, tmp_path):
    ltlcert.save_model(door("0.7"), tmp_path / "own.json")
    flags = ("--agent", "planner:own.json", "--trials", 40, "--delta", 0, "--out", "out", "--json")
    document = json.loads(run_ltlcert("recover", DOOR, "--output", "belief.csv", *flags).stdout)
    assert document == json.loads((tmp_path / "out/recovery.json").read_text())
    assert (document["format"], set(document["rows"][0])) == (1, {"state", "action", "coherent", "entries"})
    audits = (
        ltlcert.certify(DOOR, f"planner:{tmp_path / name}", trials=40, delta=0, probes="tail")
        for name in ("own.json", "belief.csv")
    )
    assert next(audits) == next(audits)
    with pytest.raises(InputError, match="overwrite"):
        recover(DOOR, f"planner:{tmp_path / 'own.json'}", trials=4, delta=0, output=tmp_path / "own.json")
