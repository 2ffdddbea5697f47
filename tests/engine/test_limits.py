"""`within`, `avoiding` and `all of`, against their definitions, and deadlines against a plain dynamic program."""

import itertools
import random
from fractions import Fraction

import pytest
from hypothesis import example, given

import ltlcert
from benchmarks.worlds import lake
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import minimal_dfa
from ltlcert.automata.protocol import is_met
from ltlcert.formats.json_model import model_from_json
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import goal_text
from ltlcert.product.domain.sweep import Sweep
from tests import oracle
from tests.known import HIT, MISS, PUSH, binomial, door
from tests.strategies import STATES, examples, goals, tables

pytestmark = pytest.mark.filterwarnings("ignore::ltlcert.LtlcertWarning")

SOUND = ltlcert.Options(engine="sound")
ANY_WORD = ltlcert.model_from_table({s: {a: dict.fromkeys(STATES, "1/4") for a in "ab"} for s in STATES})
AT_1, AT_2 = ("S", "s1"), ("S", "s2")
TWO_ENDS = ("all", ("or", ("Now", ("true",)), ("Eventually", AT_1)), ("Next", ("true",)))


@examples(160)
@given(goals)
@example(("seq", TWO_ENDS, ("Next", AT_2)))
@example(("avoiding", AT_2, ("repeat", 0, ("Now", AT_1))))
@example(("repeat", 3, ("within", 2, ("or", ("Next", ("true",)), ("seq", ("Next", AT_1), ("Eventually", AT_2))))))
def test_the_automaton_is_won_at_the_first_position_at_which_the_goal_can_end(goal):
    # The words follow from nothing but a constant, so they stay as they are while the goal shrinks.
    parsed, rng = parse_goal(oracle.text(goal), ANY_WORD), random.Random(0)
    assert parse_goal(goal_text(parsed), ANY_WORD) is parsed
    automaton = CountingAutomaton(ANY_WORD, [parsed], 10**7)
    for _ in range(40):
        rows = rng.choices(range(ANY_WORD.row_count), k=9)
        word = [(STATES[row // 2], "ab"[row % 2]) for row in rows]
        states = list(itertools.accumulate(rows, automaton.after, initial=automaton.roots[0]))[1:]
        won = [place for place, state in enumerate(states) if is_met(state)]
        assert won[:1] == sorted(oracle.ends(goal, word, 0))[:1]


@examples(80)
@given(tables(), goals)
def test_optima_agree_with_the_tree_of_histories(table, goal):
    model, text = ltlcert.model_from_table(table), f"{oracle.text(goal)} within 4"
    for solve, maximize in ((ltlcert.maximum, True), (ltlcert.minimum, False)):
        expected = oracle.optimum_within(table, "s0", goal, 4, maximize)
        assert solve(model, text).value == expected
        enclosed = solve(model, text, options=SOUND)
        assert enclosed.lower <= expected <= enclosed.upper
        policy = ltlcert.optimal_policy(model, text, minimize=not maximize).to_json()
        chain, pairs = oracle.chain_of(table, "s0", *oracle.stored_policy(policy, table))
        assert achieved_within(chain, pairs, goal, 4) == expected


def achieved_within(chain, pairs, goal, steps, path=(0,)):
    if oracle.ends(goal, [pairs[node] for node in path], 0):
        return 1
    (row,) = chain[path[-1]].values()
    return len(path) <= steps and sum(
        p * achieved_within(chain, pairs, goal, steps, (*path, to)) for to, p in row.items()
    )


def test_places_in_any_order_need_one_state_for_each_set_of_them():
    model = model_from_json(lake(6, 1, places=7))
    goal = parse_goal(f"all of ({', '.join(f'Eventually [p{i}] | Eventually [goal]' for i in range(7))})", model)
    # The lost state is always there.
    assert len(minimal_dfa(model, [goal], 10**6)) == 2**7 + 1


def test_a_count_of_trials_that_each_have_a_deadline():
    """Two pushes open the door with chance 1 - (3/5)². Leaving the room takes a step."""
    trial = "<Eventually [S = room] within 2, Next [S = hall]>"
    assert ltlcert.maximum(ltlcert.model_from_table(door()), f"repeat 50 ({trial})").value == Fraction(16, 25) ** 50


def test_a_hundred_trials_beside_an_errand():
    goal = f"all of (exactly 40 of 100 ({HIT} else {MISS}), Eventually [S = room, A = wait])"
    assert ltlcert.maximum(ltlcert.model_from_table(door()), goal).value == binomial(100, 40, Fraction(2, 5))


def by_deadline(table, targets, steps, best, last=None):
    reached = last or dict.fromkeys(targets, 1)
    values = {state: reached[state] if state in targets else 0 for state in table}
    for _ in range(steps):
        after = {s: best(sum(p * values[t] for t, p in row.items()) for row in table[s].values()) for s in table}
        values = after | {state: reached[state] for state in targets}
    return values


@pytest.fixture
def sweeps(monkeypatch):
    built, build = [], Sweep.__init__
    monkeypatch.setattr(Sweep, "__init__", lambda *arguments: built.append(build(*arguments)))
    return built


@pytest.mark.parametrize("slip", [Fraction(1, 10), Fraction(1, 7), Fraction(10**9, 10**10 + 19)], ids=str)
@pytest.mark.parametrize(("solve", "best"), [(ltlcert.maximum, max), (ltlcert.minimum, min)], ids=["max", "min"])
def test_a_deadline_on_a_lake(sweeps, slip, solve, best):
    world = lake(8, 2, slip=slip, back=True, places=9)
    table, model = world["transitions"], model_from_json(world)
    targets = {world["labels"][f"p{i}"][0] for i in range(9)}
    goal = f"Eventually [{' or '.join(f'p{i}' for i in range(9))}] within 30"
    expected = by_deadline(table, targets, 30, best)["c0_0"]
    assert solve(model, goal).value == expected and 0 < expected < 1 and sweeps
    enclosed = solve(model, goal, options=SOUND)
    assert enclosed.lower <= expected <= enclosed.upper <= enclosed.lower * (1 + 1e-9)


@pytest.mark.parametrize(("goal", "has_layers"), [("{}", False), ("<{}, [true]>", True)])
def test_values_that_underflow_in_a_sweep_leave_the_others_tight(sweeps, goal, has_layers):
    """Each rung is climbed with a chance of 1e-10, so the lowest are worth less than any float."""
    step, names = Fraction(1, 10**10), [f"r{rung}" for rung in range(61)]
    table = {low: {"climb": {high: step, low: 1 - step}} for low, high in itertools.pairwise(names)}
    table = {"top": {"drop": dict.fromkeys(names[:-1], Fraction(1, 60))}, **table, "r60": {"stay": {"r60": 1}}}
    model = ltlcert.model_from_table(table)
    enclosed = ltlcert.maximum(model, goal.format("Eventually [S = r60] within 70"), options=SOUND)
    expected = by_deadline(table, {"r60"}, 70, max)["top"]
    assert bool(sweeps) == has_layers and enclosed.value is None and enclosed.lower <= expected <= enclosed.upper


@pytest.mark.parametrize("engine", ["exact", "sound"])
@pytest.mark.parametrize("direction", ["max", "min"])
def test_the_policy_of_a_sweep_achieves_its_value(sweeps, goal_file, tmp_path, engine, direction):
    world = lake(8, 2, back=True, places=2)
    goal = "all of (Eventually [p0], Eventually [p1 or goal]) within 24"
    model, path = model_from_json(world), goal_file(f"check {direction} {goal}", None)
    (found,) = ltlcert.check(path, model=model, options=ltlcert.Options(engine=engine), out=tmp_path).checks[0].results
    achieved = ltlcert.bounded(model, f"policy:{tmp_path}/1-{direction}.policy.json", goal, delta=1).value
    assert sweeps and found.lower <= achieved <= found.upper and found.value in (None, achieved)


def test_a_deadline_before_a_wait_starts_from_its_values(sweeps):
    """The second leg's values have no short denominator in common, and the first leg may end in many places."""
    world = lake(10, 4, traps=0.2)
    table, model = world["transitions"], model_from_json(world)
    targets = [state for state in table if int(state[1]) >= 6]
    later = {state: ltlcert.maximum(model.starting_at(state), "Eventually [goal]").value for state in targets}
    goal = f"<Eventually [S in {{{', '.join(targets)}}}] within 18, Eventually [goal]>"
    assert ltlcert.maximum(model, goal).value == by_deadline(table, targets, 18, max, later)["c0_0"] and sweeps


NEW = "<[A = push], all of (Eventually [S = room] within 1, Next [A = wait]) avoiding [S = room, A = push]>"
OLD = "<[A = push], Next [S = room, A = wait]>"


def test_every_check_answers_as_for_the_same_goal_in_steps():
    model, belief = (ltlcert.model_from_table(door(p)) for p in (Fraction(2, 5), Fraction(1, 5)))
    lazy = lambda request: "wait"  # noqa: E731

    def answers(goal):
        family = {"bet": f"{goal} | <[A = wait], {MISS}>"}
        return (
            str(ltlcert.specific(model, goal, PUSH).formula),
            ltlcert.specific(model, goal, PUSH, everywhere=True).verdict,
            ltlcert.probes(model, family, PUSH, delta=0).width,
            ltlcert.certified(model, belief, family, PUSH, delta=0).interval,
            ltlcert.bounded(model, belief, goal, delta=0).value,
            ltlcert.bounded(model, lazy, goal, delta=0).method,
            ltlcert.rationalized(model, lazy, f"{goal} | <[A = wait], Next [S = room]>", delta=0).verdict,
            ltlcert.assured(model, model, goal, trials=20, delta=0).value,
            ltlcert.amplified(model, lazy, goal, delta="1/2").repetitions,
        )

    assert answers(NEW) == answers(OLD)
    assert answers(NEW)[:3] == ("p", "pass", 0.5)


def test_a_black_box_is_unrolled_on_a_short_deadline_and_simulated_on_a_long_one():
    model, asked = ltlcert.model_from_table(door()), []

    def pusher(request):
        asked.append(request)
        return "push"

    short = ltlcert.bounded(model, pusher, "Eventually [S = room] within 3", delta=0, repeatable=True)
    assert (short.method, short.value) == ("unrolled", 1 - Fraction(3, 5) ** 3)
    long = ltlcert.bounded(model, pusher, "Eventually [S = room] within 500", delta=0.5, repeatable=True)
    assert long.method == "simulated"
    assert len(asked) < 500
