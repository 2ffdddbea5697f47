import dataclasses
import itertools
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from benchmarks.worlds import lake
from ltlcert.audit.behaviour.assured import game, guarantee, large_game
from tests import oracle
from tests.known import HIT, ROOT, door
from tests.strategies import flat_goals, is_open, one_in, rows_on, steps, varied_tables


def corners(row, intervals):
    """Every extreme distribution of a row: fill the intervals in each order. An uncertified sure row loses."""
    if len(row) == 1:
        return [dict(row) if intervals[next(iter(row))] else {}]
    bounds = {t: intervals[t] or (0, 1) for t in row}
    found = []
    for order in itertools.permutations(row):
        corner = {t: Fraction(low) for t, (low, _) in bounds.items()}
        for t in order:
            corner[t] += min(bounds[t][1] - bounds[t][0], 1 - sum(corner.values()))
        found.append({t: p for t, p in corner.items() if p})
    return found


def game_value(table, goal, choices):
    """Value iteration from below on the game, in floats."""
    root = (oracle.sequences(goal), "s0")
    after = {}

    def rows(node):
        after[node] = {action: oracle.advance(*node, action) for action in table[node[1]]}
        return [{(left, t): 1 for t in table[node[1]][a]} for a, left in after[node].items() if left != oracle.WON]

    values = dict.fromkeys(oracle.explore(root, rows), 0.0)
    choices = {key: [{t: float(p) for t, p in c.items()} for c in vertices] for key, vertices in choices.items()}
    before = None
    for _ in range(400):
        if before == (before := list(values.values())):
            break
        for node in values:
            values[node] = max(
                1
                if left == oracle.WON
                else min(sum(p * values[left, t] for t, p in c.items()) for c in choices[node[1], a])
                for a, left in after[node].items()
            )
    return values[root]


@st.composite
def tables_goals_and_beliefs(draw):
    table = draw(varied_tables(4, traps=0))
    # Each goal ends on a condition, so that no row is left to lose after it is met.
    goals = flat_goals(steps(table, ("Next", "Eventually")), 1).map(lambda goal: ("seq", goal, ("Next", ("S", "s1"))))
    goal = draw(goals.filter(lambda goal: is_open(table, goal)))
    belief = {s: {a: draw(rows_on(table)) if draw(one_in(7)) else r for a, r in table[s].items()} for s in table}
    return table, goal, belief


def assured_in_arrays(*arguments, float_rounds=None, **keywords):
    """As if every layer were large. After so many `float_rounds`, all that is left is done in exact ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(game, "MANY_STATES", 1)
        patch.setattr(guarantee, "_MANY_EXITS", 1)
        if float_rounds:
            patch.setattr(large_game, "_MOST_GUESSES", float_rounds)
            patch.setattr(large_game, "_ACCURACIES", ())
        return ltlcert.assured(*arguments, **keywords)


@settings(max_examples=40)
@given(tables_goals_and_beliefs(), st.data())
def test_the_guarantee_is_the_games_value_and_its_plan_keeps_it(case, data):
    table, goal, belief = case
    model, agent = ltlcert.model_from_table(table), ltlcert.model_from_table(belief)
    assured = data.draw(st.sampled_from([ltlcert.assured, assured_in_arrays]))
    result = assured(model, agent, oracle.text(goal), trials=12, delta="1/10")
    entries = ltlcert.certify(model, agent, trials=12, delta="1/10").transitions
    certified = {entry.transition: entry.interval for entry in entries if entry.verdict == "pass"}
    choices = {
        (s, a): corners(row, {t: certified.get((s, a, t)) for t in row})
        for s, rows in table.items()
        for a, row in rows.items()
    }
    assert result.lower <= result.value <= result.upper and result.value <= result.optimum
    assert abs(game_value(table, goal, choices) - result.upper) < 1e-6
    for _ in range(5):
        sampled = {s: {a: data.draw(st.sampled_from(choices[s, a])) for a in rows} for s, rows in table.items()}
        assert oracle.success(sampled, "s0", goal, *oracle.stored_policy(result.plan.to_json(), table)) >= result.value


@pytest.mark.parametrize(("is_logged", "float_rounds"), [(False, 100), (True, 1)])
@pytest.mark.parametrize(
    "goal",
    [
        "<Eventually [goal or trap], [goal]>",
        "Eventually [goal] within 9",
        "<Next [true], Next [not trap], Eventually [S = c0_2 or S = c2_0], Eventually [goal or trap], [goal]>",
    ],
)
def test_arrays_give_the_same_exact_guarantee_however_poor_the_guess(goal, is_logged, float_rounds):
    """A logged row may also lose at once."""
    world = ltlcert.model_from_table(**lake(4, seed=2, traps=0.3, slip=Fraction(1, 8), back=True)).restarting()
    belief = world.with_rows({row: dict(world.entries(row - 1)) for row in (6, 22, 37)})
    world = dataclasses.replace(world, logged_visits=(100_000,) * world.row_count if is_logged else None)
    plain = ltlcert.assured(world, belief, goal, trials=8, delta="1/10")
    assert 0 < plain.value < 1
    assert (
        assured_in_arrays(world, belief, goal, trials=8, delta="1/10", float_rounds=float_rounds).value == plain.value
    )


def test_one_certified_entry_bounds_its_row():
    """At 10 trials, p = 2/5 earns [4/11, 5/11]."""
    model = ltlcert.model_from_table(door())
    result = ltlcert.assured(model, model, f"repeat 3 ({HIT})", trials=10, delta=0)
    assert (result.value, result.optimum, result.bottlenecks) == (Fraction(4, 11) ** 3, Fraction(2, 5) ** 3, ())


def corridor(*chances):
    table = {f"c{i}": {"on": {f"c{i + 1}": p, f"c{i}": 1 - p}, "back": {"c0": 1}} for i, p in enumerate(chances)}
    return ltlcert.model_from_table(table | {f"c{len(chances)}": {"on": {"c0": 1}, "back": {"c0": 1}}})


def test_bottlenecks_are_what_would_raise_the_guarantee():
    half, wrong = Fraction(1, 2), Fraction(9, 10)
    world = corridor(half, half, half, half)
    alone = ltlcert.assured(world, corridor(half, wrong, half, half), "Eventually [S = c4]", trials=10, delta=0)
    assert (alone.value, {entry[:2] for entry in alone.bottlenecks}) == (0, {("c1", "on")})
    together = ltlcert.assured(world, corridor(wrong, half, wrong, half), "Eventually [S = c4]", trials=10, delta=0)
    assert together.bottlenecks == (("c0", "on", "c1"), ("c2", "on", "c3"))
    assert ltlcert.assured(world, world, "Eventually [S = c4]", trials=10, delta=0).value == 1


def test_only_the_rows_that_the_goal_can_use_are_audited():
    asked = set()

    def agent(ask):
        asked.add((ask["probe"]["state"], ask["probe"]["action"]))
        return "push"

    ltlcert.assured(ltlcert.model_from_table(door()), agent, "<[A = push], Next [S = room]>", trials=2, delta=0)
    assert asked == {("hall", "push")}


def test_the_guarantee_is_the_plans_and_the_agents_own_value_stands_beside_it(goal_file, call_ltlcert, tmp_path):
    """This agent bets perfectly, and on any other goal it waits."""
    (tmp_path / "idler.py").write_text(
        "from tests.audit.gamblers import gambler\nfrom tests.audit.worlds import door\nbet = gambler(door())\n"
        "act = lambda request: bet(request) if 'probe' in request else 'wait'\n"
    )
    file = goal_file("check assured Next [S = room] trials 6 delta 0")
    flags = ("check", file, "--agent", "python:idler.py:act")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        unknown, exact = call_ltlcert(*flags).stdout, call_ltlcert(*flags, "--repeatable").stdout
    assert "of ltlcert's plan, not of the agent" in unknown and "itself achieves" not in unknown
    assert "guarantee 2/7" in exact and "the agent itself achieves 0\n" in exact


def test_what_cannot_be_probed_is_no_bottleneck(goal_file, call_ltlcert, tmp_path):
    table = {"bank": {"cross": {"far": "9/10", "wet": "1/10"}, "stay": {"bank": 1}}}
    table |= {end: {"cross": {end: 1}, "stay": {end: 1}} for end in ("far", "wet")}
    check = "check assured Next [S = far] trials 6 delta 0"
    shown = call_ltlcert("check", goal_file(check, table), "--agent", "planner:m.json").stdout
    # The two outcomes of crossing, and staying, whose other action is to cross.
    assert "2 cannot be probed" in shown and "1 cannot be probed" in shown
    assert "cannot be reached again" in shown and "`restart`" in shown and "bottlenecks: none" in shown
    (tmp_path / "g.goals").write_text(f'model "m.json" restart\n{check}')
    shown = call_ltlcert("check", "g.goals", "--agent", "planner:m.json").stdout
    assert "guarantee 6/7" in shown and "cannot be probed" not in shown
