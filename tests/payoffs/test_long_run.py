"""Long-run averages against brute force over memoryless policies, against derivations, and against Storm."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

import ltlcert
from benchmarks.worlds import lake
from ltlcert.base import progress
from ltlcert.base.options import Options
from ltlcert.checking.payoffs import long_run
from ltlcert.product.objective import Objective
from ltlcert.solve.mean_payoff import enclosure, gains
from ltlcert.solve.mean_payoff.gains import Gains
from ltlcert.solve.sound.direct import DirectSolver
from tests.random_cases import random_row

SEEDS = 32


def solved(matrix, right):
    """Gauss-Jordan elimination in fractions."""
    lines = [[*line, value] for line, value in zip(matrix, right, strict=True)]
    for column in range(len(lines)):
        pivot = next(at for at in range(column, len(lines)) if lines[at][column])
        lines[column], lines[pivot] = lines[pivot], lines[column]
        top = lines[column] = [Fraction(item) / lines[column][column] for item in lines[column]]
        for at, line in enumerate(lines):
            if at != column and line[column]:
                lines[at] = [item - line[column] * above for item, above in zip(line, top, strict=True)]
    return [line[-1] for line in lines]


def averages(table, earned, policy):
    """Each state's long-run average, from the stationary distribution of each bottom component."""
    chain = {state: table[state][action] for state, action in policy.items()}
    ahead = {state: {state, *row} for state, row in chain.items()}
    for middle, state in itertools.product(chain, chain):
        if middle in ahead[state]:
            ahead[state] |= ahead[middle]
    found = {}
    for state in chain:
        if state not in found and all(state in ahead[other] for other in ahead[state]):
            bottom = sorted(ahead[state])
            balance = [[chain[s].get(t, 0) - (s == t) for s in bottom] for t in bottom[1:]]
            shares = solved([[1] * len(bottom), *balance], [1] + [0] * len(balance))
            found |= dict.fromkeys(bottom, sum(p * earned[s][policy[s]] for p, s in zip(shares, bottom, strict=True)))
    rest = [state for state in chain if state not in found]
    matrix = [[(s == t) - chain[s].get(t, 0) for t in rest] for s in rest]
    right = [sum(p * found.get(t, 0) for t, p in chain[s].items()) for s in rest]
    return found | dict(zip(rest, solved(matrix, right), strict=True))


def brute_force(table, earned):
    """For the minimum and the maximum, the value of each state."""
    policies = (dict(zip(table, actions, strict=True)) for actions in itertools.product(*table.values()))
    each = [averages(table, earned, policy) for policy in policies]
    return [{state: best(values[state] for values in each) for state in table} for best in (min, max)]


def random_case(seed):
    """Blocks of states whose rows mostly stay in their block, many of them surely moving, so that cycles are common."""
    rng = random.Random(seed)
    blocks = [[f"s{block}_{at}" for at in range(rng.randint(1, 3))] for block in range(rng.randint(1, 3))]
    states, table = [state for block in blocks for state in block], {}
    amounts = rng.choice([[0, 1], [1, 2, 3], [-1, 0, 1], [-3, -1, 0], [Fraction(-7, 3), 0, Fraction(1, 10), 50]])
    choosing = rng.sample(states, min(len(states), rng.randint(0, 4)))
    for block in blocks:
        for at, state in enumerate(block):
            table[state] = {"a": random_row(rng, [block[at - 1], *rng.sample(block, rng.randint(0, 1))])}
            if state in choosing:
                among = rng.choice([block, states])
                table[state]["b"] = random_row(rng, rng.sample(among, rng.randint(1, min(3, len(among)))))
    table = {"start": {"a": random_row(rng, [block[0] for block in blocks])}} | table
    return table, {state: {action: Fraction(rng.choice(amounts)) for action in table[state]} for state in table}


def model_of(table, earned, initial=None):
    return ltlcert.model_from_table(table, initial=initial or list(table), rewards={"r": earned})


def optimum(model, maximize, engine, is_enough=lambda _: True, **options):
    objective = Objective(maximize, model.find_reward("r"))
    return long_run.long_run_values(model, objective, Options(engine=engine, **options), is_enough)


def check(table, earned, expected, maximize, engine, initial=None):
    """The values are right, and the policy attains them, or their near bounds. Returns them."""
    model = model_of(table, earned, initial)
    values, find_policy = optimum(model, maximize, engine)
    policy = find_policy()
    attained = averages(table, earned, {state: policy.act(model, "any", [state]) for state in table})
    for start, value in zip(model.initial_states, values, strict=True):
        state, (lower, upper) = model.states[start], value.ends
        assert lower <= expected[state] <= upper
        assert upper - lower <= (0 if engine == "exact" else abs(expected[state]) * Fraction(101, 10**8))
        assert attained[state] >= lower if maximize else attained[state] <= upper
    return values


@pytest.fixture
def without_rationals(monkeypatch):
    monkeypatch.delattr(long_run._Collapsed, "exact")


def value_of(table, earned, maximize=True, engine="sound", **options):
    return optimum(model_of(table, earned, next(iter(table))), maximize, engine, **options).values[0]


def assert_encloses(value, expected):
    assert value.lower <= expected <= value.upper
    assert value.upper - value.lower <= 1e-6 * abs(expected)


def hurry(monkeypatch):
    """Value iteration gives up at once, and every guess is refined."""
    monkeypatch.setattr(enclosure, "_LEAST_SWEEPS", 1)
    monkeypatch.setattr(enclosure, "_LEAST_ENTRIES", 0)
    monkeypatch.setattr(gains, "_WORTH_REFINING", 0)
    monkeypatch.setattr(long_run, "_WORTH_RULING_OUT", 0)


def guess_badly(monkeypatch):
    """Policy iteration in rationals starts from each state's first row."""

    def first_rows(components, *_):
        return enclosure.EnclosedGains(None, components.mdp.first_row[:-1])

    monkeypatch.setattr(gains, "enclose_gains", first_rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_models_agree_with_brute_force(seed, monkeypatch):
    table, earned = random_case(seed)
    expected = brute_force(table, earned)
    initial = random.Random(seed).sample(list(table), 1) if seed % 4 == 0 else None
    for change, engines in ((None, ("exact", "sound")), (hurry, ("exact", "sound")), (guess_badly, ("exact",))):
        with monkeypatch.context() as patch:
            if change:
                change(patch)
            for maximize, engine in itertools.product((False, True), engines):
                check(table, earned, expected[maximize], maximize, engine, initial)


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_signs_and_biases_of_end_components(seed):
    table, earned = random_case(seed)
    model, maximize = model_of(table, earned), seed % 2 == 0
    reward = model.find_reward("r")
    found = Gains(model, reward, maximize)
    gain, bias, keeps = found.bias(np.ones(found.count, np.bool_))
    bias = bias()
    assert found.signs().tolist() == [(value > 0) - (value < 0) for value in gain]
    # A solution of Bh - h = g proves that g is the gain.
    for state in np.flatnonzero(found.component >= 0).tolist():
        rows = [row for row in model.rows(state) if found.inside[row]]
        steps = [reward[row] + sum(p * bias[t] for t, p in model.entries(row)) - bias[state] for row in rows]
        assert (max if maximize else min)(steps) == gain[found.component[state]]
        assert keeps[rows].tolist() == [step == gain[found.component[state]] for step in steps]


@pytest.mark.parametrize("engine", ["exact", "sound"])
def test_the_policy_heads_for_the_way_out_and_then_for_the_best_cycle(engine):
    """In a line of states, there is no way back from d. Waiting pays at a and d, and best at f."""
    moves = {"a": "ab", "b": "bac", "c": "cbd", "d": "de", "e": "edf", "f": "fe"}
    table = {state: {to: {to: Fraction(1)} for to in targets} for state, targets in moves.items()}
    earned = {state: dict.fromkeys(rows, 0) for state, rows in table.items()}
    earned["a"]["a"], earned["d"]["d"], earned["f"]["f"] = 2, 1, 3
    check(table, earned, dict.fromkeys(table, 3), True, engine)


def queue(size, *ups):
    """A walk that action i moves up with chance `ups[i]`, and otherwise down. The ends stay put instead."""
    return {
        f"s{at}": {f"a{i}": {f"s{min(at + 1, size - 1)}": up, f"s{max(at - 1, 0)}": 1 - up} for i, up in enumerate(ups)}
        for at in range(size)
    }


def share_of_the_top(size, up):
    """By detailed balance, each state is up/(1 − up) times as frequent as the one below."""
    weights = [(up / (1 - up)) ** at for at in range(size)]
    return weights[-1] / sum(weights)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("maximize", "up"), [(False, Fraction(1, 1000)), (True, Fraction(1, 100))])
def test_a_tiny_gain_is_enclosed_to_its_own_precision(without_rationals, maximize, up, sign):
    table, expected = queue(16, Fraction(1, 1000), Fraction(1, 100)), share_of_the_top(16, up)
    assert expected < 1e-29
    assert_encloses(value_of(table, {"s15": sign}, maximize == (sign > 0)), sign * expected)


def test_a_gain_below_the_floats_is_found_in_rationals():
    up = Fraction(1, 10**40)
    assert value_of(queue(12, up, 2 * up), {"s11": 1}, maximize=False).value == share_of_the_top(12, up)


@pytest.mark.parametrize("engine", ["exact", "sound"])
@pytest.mark.parametrize("maximize", [False, True])
def test_a_stiff_model_with_two_wells(engine, maximize):
    rare, half = Fraction(1, 10**25), Fraction(1, 2)
    table = {
        "a": {"go": {"b": 1 - rare, "c": rare}, "hurry": {"b": 1 - 2 * rare, "c": 2 * rare}},
        "b": {"go": {"a": half, "b": half}},
        "c": {"go": {"d": 1 - rare, "a": rare}, "hurry": {"d": 1 - 3 * rare, "a": 3 * rare}},
        "d": {"go": {"c": Fraction(1)}},
    }
    earned = {"a": {"go": 1, "hurry": 1}, "b": {"go": 2}, "c": {"go": 7, "hurry": 6}, "d": {"go": 3}}
    check(table, earned, brute_force(table, earned)[maximize], maximize, engine)


@pytest.mark.parametrize("size", [2, 301])
def test_a_cycle_has_the_mean_of_its_rewards(size, without_rationals):
    table = {f"s{at}": {"go": {f"s{(at + 1) % size}": 1}} for at in range(size)}
    assert_encloses(value_of(table, {"s0": 5, "s1": -1}), Fraction(4, size))


@pytest.mark.parametrize(("maximize", "expected"), [(False, 0), (True, 1)])
def test_the_graph_finds_a_share_of_0_or_1(without_rationals, maximize, expected):
    """The start may stay in a cycle of share 1/2, or try again and again for either end."""
    third = Fraction(1, 3)
    table = {
        "start": {
            "stay": {"red": 1},
            "up": {"red": 2 * third, "always": third},
            "down": {"red": 2 * third, "never": third},
        },
        "red": {"go": {"start": 1}},
        "always": {"go": {"also": 1}, "leave": {"start": third, "never": 2 * third}},
        "also": {"go": {"always": third, "also": 2 * third}},
        "never": {"go": {"never": 1}},
    }
    assert value_of(table, {"red": 1, "always": 1, "also": 1}, maximize).value == expected


@pytest.mark.parametrize("rest", [0, Fraction(1, 10**4), Fraction(-1, 10**30)])
def test_gains_that_cancel(rest):
    half = Fraction(1, 2)
    table = {"a": {"go": {"b": half, "d": half}}, "b": {"go": {"c": 1}}, "c": {"go": {"b": 1}}, "d": {"go": {"d": 1}}}
    earned = {"b": 1, "c": 3, "d": 2 * rest - 2}
    assert_encloses(value_of(table, earned), rest)


@pytest.mark.parametrize("scale", [Fraction(10**400), Fraction(1, 10**400), Fraction(-1, 10**322)])
def test_rewards_beyond_the_floats(scale):
    table = {"a": {"go": {"b": 1}}, "b": {"go": {"a": 1}}}
    assert value_of(table, {"a": scale, "b": 2 * scale}).value == 3 * scale / 2


def test_the_sound_engine_turns_to_rationals_if_the_caller_needs_more():
    table, earned = queue(3, Fraction(1, 3)), {"s2": 1}
    assert value_of(table, earned).value is None
    assert value_of(table, earned, is_enough=lambda _: False).value == Fraction(1, 7)
    assert value_of(table, earned, precision=1e-15).lower == pytest.approx(1 / 7, rel=1e-15)


@pytest.mark.parametrize("maximize", [False, True])
def test_copies_of_an_end_component_share_their_solution(maximize):
    """All are equally large, and each differs from the first in at most one thing."""
    table, earned = {}, {}
    variants = [{}, {"p": Fraction(1, 4)}, {}, {"pay": 9}, {"to": 0}, {"pay": 9}]
    for copy, variant in enumerate(variants):
        names, p = [f"x{copy}", f"y{copy}"], variant.get("p", Fraction(1, 3))
        table[names[0]] = {"a": {names[0]: p, names[1]: 1 - p}, "b": {names[variant.get("to", 1)]: Fraction(1)}}
        table[names[1]] = {"a": {names[0]: Fraction(1)}}
        earned |= {names[0]: {"a": 1, "b": Fraction(1, 2)}, names[1]: {"a": variant.get("pay", 0)}}
    expected = {}
    for copy in range(len(variants)):
        expected |= brute_force({name: table[name] for name in (f"x{copy}", f"y{copy}")}, earned)[maximize]
    check(table, earned, expected, maximize, "exact")


@pytest.mark.parametrize(("outside", "solved_exactly"), [(3, 0), (Fraction(5, 2), 1), (2, 1)])
def test_a_gain_that_leaving_beats_is_not_solved_exactly(monkeypatch, outside, solved_exactly):
    hurry(monkeypatch)
    solves, solve = [], gains.exact_gains
    monkeypatch.setattr(gains, "exact_gains", lambda *given: solves.append(given) or solve(*given))
    table = {"a": {"go": {"b": 1}, "leave": {"c": 1}}, "b": {"go": {"a": 1}}, "c": {"go": {"c": 1}}}
    assert value_of(table, {"a": 1, "b": 4, "c": outside}, engine="exact").value == max(outside, Fraction(5, 2))
    assert len(solves) == solved_exactly


def test_iteration_goes_on_while_factoring_would_cost_more(monkeypatch, without_rationals):
    hurry(monkeypatch)
    monkeypatch.setattr(DirectSolver, "start_from", lambda *_: False)
    monkeypatch.delattr(DirectSolver, "enclose")
    assert_encloses(value_of(queue(4, Fraction(1, 3)), {"s3": 1}), Fraction(1, 15))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("maximize", [False, True])
def test_a_slightly_better_patch_far_away_needs_no_factoring(monkeypatch, without_rationals, maximize, sign):
    """The last two states of a line take turns, for a mean of 4. Resting in the first is worse by only 10⁻⁴."""
    monkeypatch.delattr(enclosure, "_solve_directly")
    better, last = 1 if maximize else -1, 19
    table = {f"s{at}": {f"to{to}": {f"s{to}": Fraction(1)} for to in (max(at - 1, 0), at + 1)} for at in range(last)}
    table[f"s{last}"] = {"back": {f"s{last - 1}": Fraction(1)}}
    earned = {state: dict.fromkeys(rows, 4 * sign - 2 * better) for state, rows in table.items()}
    earned["s0"]["to0"] = 4 * sign - Fraction(better, 10**4)
    earned[f"s{last - 1}"][f"to{last}"], earned[f"s{last}"]["back"] = 4 * sign + 1, 4 * sign - 1
    check(table, earned, dict.fromkeys(table, 4 * sign), maximize, "sound")


def test_a_slow_exact_solve_shows_the_enclosure(monkeypatch):
    monkeypatch.setattr(long_run, "SLOW_SECONDS", -1)
    notes = []
    with progress.listening(lambda *_: None, notes.append):
        value_of(queue(3, Fraction(1, 3), Fraction(1, 4)), {"s2": 1}, engine="exact")
    assert "is proved to lie in [0.142857" in notes[0]


@pytest.mark.parametrize("seed", range(6))
def test_larger_models_agree_with_storm(tmp_path, monkeypatch, seed):
    stormpy = pytest.importorskip("stormpy")
    rng, maximize = random.Random(seed), seed % 2 == 0
    if seed < 4:
        hurry(monkeypatch)
        # Slipping backward too makes it mix quickly enough for Storm.
        table = lake(6, seed, traps=0.1 * (seed // 2), slip=Fraction(1, 6), back=True)["transitions"]
        table["c5_5"] = {"again": {"c0_0": 1}}
    else:
        names = [f"s{at}" for at in range(40)]
        table = {name: {action: random_row(rng, rng.sample(names, 3)) for action in "ab"} for name in names}
    earned = {state: {action: rng.randint(-10, 30) for action in rows} for state, rows in table.items()}
    # Storm converges far sooner if no reward is near 0, and takes seconds in rationals.
    raised = {state: {action: 50 + amount for action, amount in rows.items()} for state, rows in earned.items()}
    with pytest.warns(match="does not keep"):
        ltlcert.save_model(model_of(table, raised, next(iter(table))), tmp_path / "m.drn")
    theirs = stormpy.build_model_from_drn(str(tmp_path / "m.drn"))
    (query,) = stormpy.parse_properties(f'R{{"r"}}{"max" if maximize else "min"}=? [LRA]')
    expected = stormpy.model_checking(theirs, query).get_value(0)
    exact = value_of(table, earned, maximize, "exact").value
    assert float(50 + exact) == pytest.approx(expected, rel=1e-5)
    assert_encloses(value_of(table, earned, maximize), exact)
