import itertools
import json
import math
import warnings
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.agents.agent import Request
from ltlcert.agents.planner.switch import optimal_switch
from ltlcert.audit.asking.opening import open_agent
from ltlcert.audit.certification import certify
from ltlcert.audit.probes.subject import select
from ltlcert.base.errors import InputError, LtlcertWarning
from ltlcert.base.numbers import exact
from ltlcert.base.options import Options
from ltlcert.formats.logs.log import StepLog
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.model import Transition
from ltlcert.model.sources.table import model_from_table
from ltlcert.policies.belief import believed_probability
from ltlcert.policies.planning import first_actions
from tests.audit.worlds import ENTER, believing, binomial, door

ACTIONS = ("push", "wait")


def answers(world, agent, trials=4, transition=ENTER):
    return certify(world, agent, trials=trials, delta=0, transitions=[transition]).transitions[0].answers


@pytest.mark.parametrize("trials", [1, 2, 5, 12, 31])
def test_switch_points_are_where_the_binomials_cross(trials):
    for q in {F(k, d) for d in (2, 6, 13, 32, 100) for k in range(1, d)}:
        terms = [binomial(hits, trials, q) for hits in range(trials + 1)]
        assert optimal_switch("exact", trials, exact(q)) == terms.index(max(terms))
        assert optimal_switch("tail", trials, exact(q)) == min(
            r for r in range(trials + 1) if 2 * sum(terms[: r + 1]) >= 1
        )


def test_a_sure_belief_keeps_to_the_limit_of_the_rule():
    assert (answers(door(), door(0)), answers(door(), door(1))) == ("aaaa", "bbbb")


@st.composite
def worlds_and_beliefs(draw):
    """A world, and a model or a log of it with dead ends. Small weights make ties common."""
    states = [f"s{index}" for index in range(draw(st.sampled_from([1, 2, 2, 3, 3, 4])))]
    actions = {state: "uvw"[: draw(st.integers(1 + (state == "s0"), 3))] for state in states}
    world = model_from_table({state: {action: {state: 1} for action in actions[state]} for state in states})
    rows = st.dictionaries(st.sampled_from([*states, "pit"]), st.integers(1, 2), min_size=1, max_size=3)
    counts = {(state, action): draw(rows) for state in states for action in actions[state]}
    counts |= {("pit", action): {"pit": 1} for action in world.actions}
    if draw(st.booleans()):
        visited = {key: row for key, row in counts.items() if key[0] == "pit" or draw(st.integers(0, 2))}
        return world, StepLog(visited, (*states, "pit"), tuple(world.actions))
    table = {state: {} for state in (*states, "pit")}
    for (state, action), row in counts.items():
        table[state][action] = {successor: F(count, sum(row.values())) for successor, count in row.items()}
    return world, model_from_table(table)


@settings(max_examples=60)
@given(worlds_and_beliefs(), st.integers(1, 4), st.data())
def test_the_closed_forms_match_general_planning(case, trials, data):
    world, belief = case
    planner = open_agent(belief, world)
    _, recurs = mecs(planner.belief, search.all_rows(planner.belief))
    subject = data.draw(st.sampled_from([one for one in select(world, None, zeros=True) if one.state == "s0"]))
    row, successor = world.locate(Transition(*subject[:3]))
    is_sure = believed_probability(planner.belief, row, successor) in (0, 1)
    # A planner that is sure of the outcome and of coming back keeps to the limit of the rule instead.
    keeps_to_limit = is_sure and recurs[row] and recurs[world.find_row(0, subject.other)]
    for kind in ("tail",) if keeps_to_limit else ("exact", "tail"):
        family = subject.probe(trials)._replace(kind=kind)
        goals = [parse_goal(family.at(r).goal_text(), world) for r in range(trials)]
        asked = [Request.of_probe(family.at(r), subject.actions) for r in range(trials)]
        assert planner.answers(asked) == first_actions(world, planner.belief, goals, 0, Options())


def fearing(**rows):
    """The door with a pit, in which a planner believes these rows of `hall` and of `room`."""
    table = door("3/4").to_json()["transitions"] | {"pit": {"wait": {"pit": 1}}}
    for name, row in rows.items():
        state, action = name.split("_")
        table[state][action] = row
    return model_from_table(table)


def by_recurrence(trials, q, hit, miss, other):
    """The answers to exact and to tail probes, from the chance of each number of hits, one trial at a time."""
    scale = math.lcm(hit.denominator, miss.denominator)
    hit, miss, values = int(hit * scale), int(miss * scale), [q.denominator - q.numerator, q.numerator]
    for _ in range(trials - 1):
        values = [miss * same + hit * fewer for fewer, same in itertools.pairwise([0, *values, 0])]
    total = sum(values)
    sides = itertools.pairwise(values), ((at_most, total - at_most) for at_most in itertools.accumulate(values[:-1]))
    return ["".join("a" if a >= other * b else "b" for a, b in pairs) for pairs in sides]


RISK = {"hall": "2/3", "pit": "1/3"}
# Leaving the room takes several tries, and succeeds with probability 1/3 in all.
SLOW_RISK = {"hall": "1/7", "pit": "2/7", "room": "4/7"}


@pytest.mark.parametrize(
    ("rows", "chances"),
    [
        ({"room_push": {"room": 1}}, "3/4 0 1/4 1"),
        ({"hall_push": {"room": "3/4", "pit": "1/4"}}, "3/4 3/4 0 1"),
        ({"hall_push": {"room": "1/2", "hall": "1/5", "pit": "3/10"}}, "1/2 1/2 1/5 1"),
        ({"hall_push": {"pit": 1}}, "0 0 0 1"),
        ({"hall_wait": RISK}, "3/4 3/4 1/4 2/3"),
        ({"hall_wait": {"pit": 1}}, "3/4 3/4 1/4 0"),
        ({"room_push": SLOW_RISK, "hall_wait": RISK}, "3/4 1/4 1/4 2/3"),
    ],
)
def test_a_planner_that_believes_in_a_dead_end_answers_400_trials(rows, chances):
    on_exact, on_tails = by_recurrence(400, *map(F, chances.split()))
    assert answers(door(), fearing(**rows), 400) == on_exact
    # Where the door always opens, the probes are tails.
    assert answers(door(1), fearing(**rows), 400) == on_tails


@pytest.mark.parametrize(("back", "trials"), [(F(9, 10), 50), (F(1, 2), 400), (F(9, 20), 50)])
def test_a_dead_end_far_down_a_corridor_counts_as_in_the_gamblers_ruin(back, trials):
    cells = ["hall", "room", *(f"cell{index}" for index in range(2, 120)), "pit"]
    table = fearing().to_json()["transitions"]
    for before, cell, after in zip(cells, cells[1:], cells[2:], strict=False):
        table[cell] = {"push": {before: back, after: 1 - back}, "wait": {cell: 1}}
    ruin = 1 / sum((back / (1 - back)) ** power for power in range(120))
    on_exact, on_tails = by_recurrence(trials, F(3, 4), F(3, 4) * (1 - ruin), F(1, 4), 1)
    assert [answers(door(p), model_from_table(table), trials) for p in ("2/5", 1)] == [on_exact, on_tails]


def test_on_a_lake_the_windows_give_the_answers_of_the_exact_chances(monkeypatch):
    monkeypatch.setattr("ltlcert.agents.planner.returning._WINDOWS", ((24, 1e-2), (48, 1e-3)))
    believed = model_from_table(lake(11, seed=3, traps=0.25)["transitions"])
    world = believed.restarting()
    planner = open_agent(believed, world)
    for state in [name for name in list(world.states)[::19] if believed.probability(name, "up", name) < 1]:
        subjects = [subject for subject in select(world, None) if subject.state == state]
        starts = {subject.next: believed.starting_at(subject.next) for subject in subjects}
        back = {t: ltlcert.maximum(start, f"Eventually [S = {state}]").value for t, start in starts.items()}
        for subject in subjects:
            hit = subject.anchor * back[subject.next]
            either, other = (
                sum(believed.probability(state, action, t) * back[t] for t in back)
                for action in (subject.action, subject.other)
            )
            expected, _ = by_recurrence(40, subject.anchor, hit, either - hit, other)
            assert planner.known_answers(subject.probe(40)) == expected


@pytest.mark.parametrize(("excess", "switch"), [(0, 200), (F(1, 10**40), 201)])
def test_a_tie_that_no_enclosure_settles_is_settled_exactly(excess, switch):
    """Both outcomes come back with probability 1/3, so the hits are binomial, and 401 fair trials tie at r = 200."""
    table = fearing(room_push=SLOW_RISK).to_json()["transitions"] | {"yard": {"push": {"hall": "1/3", "pit": "2/3"}}}
    table["hall"]["push"] = {"room": F(1, 2) + excess, "yard": F(1, 2) - excess}
    for world in (door(), door(1)):
        assert answers(world, model_from_table(table), 401) == "b" * switch + "a" * (401 - switch)


@pytest.mark.parametrize("search", ["full", "bisect"])
def test_a_sweep_with_its_controls_is_that_of_general_planning(search):
    believed = model_from_table(lake(3, seed=0, slip=F(1, 4))["transitions"])
    world, terms = believed.restarting(), {"trials": 2, "delta": "0.2", "search": search}
    planner = open_agent(believed, world)

    def in_full(request):
        state = world.states.index(request["history"][0], "state")
        return first_actions(world, planner.belief, [parse_goal(request["goal"], world)], state, Options())[0]

    terms["transitions"] = [("c2_1", "down", "c2_2"), ("c2_1", "left", "c1_1"), ("c2_1", "left", "c0_0")]
    found = certify(world, believed, **terms).transitions
    assert found == certify(world, in_full, **terms).transitions
    assert any(entry.controls for entry in found)


def test_a_planner_that_fears_no_return_discounts_the_other_side():
    # It believes that waiting traps it nine times in ten, so it takes the other side only at odds of ten to one.
    fearful = fearing(hall_wait={"hall": "1/10", "pit": "9/10"})
    sides = [(binomial(r, 8, F(3, 4)), binomial(r + 1, 8, F(3, 4)) / 10) for r in range(8)]
    assert answers(door(), fearful, 8) == "".join("a" if a >= b else "b" for a, b in sides) == "bbaaaaaa"
    assert answers(door(), door("3/4"), 8) == "bbbbbbaa"


def test_the_order_of_a_planners_file_does_not_matter():
    shuffled = {
        "room": {"wait": {"room": 1}, "push": {"hall": 1}},
        "hall": {"wait": {"hall": 1}, "push": {"hall": "0.3", "room": "0.7"}},
    }
    terms = {"trials": 9, "delta": 0, "zeros": True}
    assert certify(door(), model_from_table(shuffled), **terms) == certify(door(), door("0.7"), **terms)


def test_an_unvisited_row_is_uniform_over_all_states_and_stored_once():
    log = StepLog({("hall", "wait"): {"attic": 1, "hall": 3}}, ("hall", "attic"), ("wait",))
    assert answers(door(), log, 11) == answers(door(), believing(F(1, 3)), 11)
    belief = open_agent(log, door()).belief
    assert (list(belief.states)[:3], belief.hub, belief.row_count) == (["hall", "room", "attic"], 3, 7)
    assert len(belief.target) == 2 + 5 + 3


def test_a_model_that_does_not_fit_the_world():
    with pytest.raises(InputError, match='no row for state "hall" and action "knock"'):
        open_agent(door(), door(third=True))
    with pytest.warns(LtlcertWarning, match='"knock" in "hall"'):
        assert answers(door(), door(third=True)) == "baaa"


def test_a_planner_plans_any_goal_in_its_own_model():
    def fork(left):
        ends = {name: {"back": {"start": 1}} for name in ("win", "lose")}
        start = {"left": {"win": left, "lose": 1 - left}, "right": {"win": "1/2", "lose": "1/2"}}
        return model_from_table({"start": start, **ends}, labels={"good": ["win"]})

    world, offers = fork(F(9, 10)), ("left", "right")
    later, history = (
        parse_goal("<Next [true], Next [true], Next [good]>", world),
        ["start", "left", "lose", "back", "start"],
    )
    for belief, action in ((F(1, 10), "right"), (F(6, 10), "left")):
        planner, goal = open_agent(fork(belief), world), parse_goal("Next [good]", world)
        assert planner.answers([Request(("start",), "Next [good]", offers)]) == [action]
        assert planner.policy({"g": later}, Options(), everywhere=True).act(world, later, history) == action
        assert planner.policy({"g": goal}, Options()).act(world, goal, ["start"]) == action


def test_a_table_is_an_agent(tmp_path):
    path = tmp_path / "table.json"
    path.write_text('{"hall": "wait", "room": "push"}')
    with warnings.catch_warnings(action="error"):
        assert answers(door(), f"policy:{path}") == "bbbb"
    path.write_text('{"room": "wait"}')
    with pytest.warns(LtlcertWarning, match='leaves out the state "hall"'):
        assert answers(door(), f"policy:{path}") == "aaaa"
    path.write_text('{"hal": "wait"}')
    with pytest.raises(InputError, match=r'table.json: unknown state "hal"; did you mean "hall"'):
        open_agent(f"policy:{path}", door())


def test_a_saved_policy_answers_each_of_its_goals(tmp_path):
    world = door()
    family = select(world, None)[0].probe(4)
    goals = {str(r): parse_goal(family.at(r).goal_text(), world) for r in range(4)}
    path = tmp_path / "policy.json"
    path.write_text(json.dumps(open_agent(door("0.7"), world).policy(goals, Options()).to_json()))
    assert answers(world, f"policy:{path}") == "bbba"
