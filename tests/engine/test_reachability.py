"""The solver's values and choices on every path, against the brute-force oracle."""

import itertools
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpz
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.base.arrays import ints, offsets
from ltlcert.base.numbers import enclose, exact, fraction
from ltlcert.model.mdp import Mdp, pack_rows
from ltlcert.native import WHY_INTERPRETED
from ltlcert.solve import bisimulation
from ltlcert.solve.exact import large_scc
from ltlcert.solve.linear import digits, dixon, elimination
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP
from ltlcert.solve.sound import interval_iteration
from tests import oracle
from tests.strategies import examples

TOLERANCE = 1e-6


@dataclass
class Table:
    """Each state's rows, as {successor: chance}, and the terminal at which it may stop."""

    rows: list[list[dict[int, Fraction]]]
    stop: list[int]

    def prepared(self, maximize, *, is_exact=True):
        packed = pack_rows({t: exact(p) for t, p in row.items()} for offers in self.rows for row in offers)
        mdp = Mdp(offsets([len(offers) for offers in self.rows]), *packed)
        return Problem(mdp, ints(self.stop), 4, maximize, exact=is_exact)

    def optimum(self, terminals, maximize, choices=None):
        """Each state's value, if only the given choices may be made."""
        rows, stops = map(iter, choices or ([True] * sum(map(len, self.rows)), [True] * len(self.rows)))
        graph = {}
        for state, (offers, stop) in enumerate(zip(self.rows, self.stop, strict=True)):
            graph[state] = [row for row in offers if next(rows)]
            if next(stops) and stop != CANNOT_STOP:
                graph[state].append({oracle.WON: Fraction(terminals[stop])} if terminals[stop] else {})
            assert graph[state], f"state {state} is left without a choice"
        values = oracle.graph_values(graph, maximize)
        return [values[state] for state in graph]


# Few weights make ties, and a huge one makes slow chains and near ties.
WEIGHTS = st.sampled_from([1, 1, 1, 2, 3, 10**9, 10**30 + 1])
INNER = st.sampled_from([Fraction(1, 2), Fraction(1, 3), Fraction(1, 2) + Fraction(1, 3**200), Fraction(1, 10**40)])
TERMINALS = st.tuples(st.just(Fraction(0)), st.just(Fraction(1)), INNER, INNER)


@st.composite
def problems(draw):
    """Every row can lead to an earlier state, so there is no end component. Copies of the states are bisimilar."""
    size, copies = draw(st.integers(4, 9)), draw(st.integers(1, 2))
    shapes, stop = [[], [], []], [BOTTOM, TOP, 2]
    for state in range(3, size):
        offers = []
        for _ in range(draw(st.integers(1, 3))):
            successors = {draw(st.integers(0, state - 1)), *draw(st.lists(st.integers(0, size - 1), max_size=3))}
            weights = {successor: draw(WEIGHTS) for successor in sorted(successors)}
            offers.append({successor: Fraction(w, sum(weights.values())) for successor, w in weights.items()})
        shapes.append(offers)
        stop.append(draw(st.sampled_from([CANNOT_STOP] * 8 + [BOTTOM, TOP, 2, 3, 3])))
    rows = [
        [
            {t + size * draw(st.integers(0, copies - 1)): p for t, p in draw(st.permutations(list(row.items())))}
            for row in draw(st.permutations(offers))
        ]
        for offers in shapes * copies
    ]
    return Table(rows, stop * copies)


@pytest.fixture(params=["plain", "bisimulation", "direct"])
def path(request, monkeypatch):
    """Send small problems the way of large or slow ones."""
    if request.param == "bisimulation":
        monkeypatch.setattr("ltlcert.solve.problem.WORTH_BISIMULATION", 0)
    if request.param == "direct":
        monkeypatch.setattr(interval_iteration, "_LEAST_SWEEPS", 0)
        monkeypatch.setattr(interval_iteration, "_LEAST_ENTRIES", 0)
        monkeypatch.setattr(elimination, "_FEW_ENTRIES", 0)


@examples(60)
@given(problems(), st.booleans(), st.lists(TERMINALS, min_size=2, max_size=3))
def test_exact_choices_are_just_those_that_attain_the_value(path, problem, maximize, cases):
    prepared = problem.prepared(maximize)
    solutions = [prepared.exact([exact(value) for value in terminals]) for terminals in cases]
    for terminals, solution in zip(cases, solutions, strict=True):
        values = problem.optimum(terminals, maximize)
        assert list(map(fraction, solution.values(prepared.node))) == values
        assert solution.fractions(prepared.node).tolist() == values
        assert solution.approximate(prepared.node) == pytest.approx(list(map(float, values)), rel=1e-13, abs=0)
        rows, stops = solution.optimal_choices()
        assert rows.tolist() == [
            sum(p * values[t] for t, p in row.items()) == value
            for offers, value in zip(problem.rows, values, strict=True)
            for row in offers
        ]
        pairs = zip(problem.stop, values, strict=True)
        assert stops.tolist() == [stop != CANNOT_STOP and terminals[stop] == value for stop, value in pairs]


@examples(60)
@given(problems(), st.booleans(), st.lists(TERMINALS, min_size=2, max_size=2), st.sampled_from([0, 0.01]))
def test_the_worst_policy_of_sound_choices_reaches_the_bound(path, problem, maximize, cases, width):
    prepared = problem.prepared(maximize)
    spread = np.array([[1, 1], [1, 1], [1 - width, 1], [1 - width, 1]])
    cases = [np.array([enclose(value) for value in terminals]) * spread for terminals in cases]
    solutions = [prepared.enclose(terminals, TOLERANCE) for terminals in cases]
    for terminals, solution in zip(cases, solutions, strict=True):
        low, high = (list(map(Fraction, side)) for side in terminals.T.tolist())
        least = problem.optimum(low, False, solution.optimal_choices()) if maximize else problem.optimum(low, False)
        most = problem.optimum(high, True) if maximize else problem.optimum(high, True, solution.optimal_choices())
        for (lower, upper), below, above in zip(solution.values(prepared.node).tolist(), least, most, strict=True):
            assert lower <= below <= above <= upper <= lower + (width + 1.01 * TOLERANCE) * upper + 1e-249
        assert solution.approximate(prepared.node) == pytest.approx(solution.values(prepared.node).sum(axis=1) / 2)


def ring(size):
    """Each state of the ring moves on, or ends the game at odds of 1 to 2. One more state only leads into it."""
    end = {BOTTOM: Fraction(2, 6), TOP: Fraction(1, 6)}
    rows = [[end | {2 + (state + 1) % size: Fraction(1, 2)}] for state in range(size)]
    return Table([[], [], *rows, [{2: Fraction(1)}]], [BOTTOM, TOP] + [CANNOT_STOP] * (size + 1))


def test_a_large_ring_of_like_states_becomes_one_state():
    prepared = ring(7_000).prepared(True)
    assert prepared.size == 4 + 1
    solution = prepared.exact([fmpq(0), fmpq(1), fmpq(1, 2), fmpq(1, 2)])
    assert set(solution.values(prepared.node[2:])) == {fmpq(1, 3)}
    assert solution.optimal_choices()[0].all()


def leaky_cycle(first, leaks):
    """States from `first` on, in a cycle. Each moves on with chance 1/2, and else to its item of `leaks`."""
    half = Fraction(1, 2)
    return [[{first + (place + 1) % len(leaks): half, leak: half}] for place, leak in enumerate(leaks)]


def test_cycles_that_look_alike_nearby_do_not_spoil_the_merging(monkeypatch):
    monkeypatch.setattr("ltlcert.solve.problem.WORTH_BISIMULATION", 0)
    patterns = [leaks for size in range(2, 7) for leaks in itertools.product((BOTTOM, TOP), repeat=size)]
    rows = [[], []]
    for leaks in patterns:
        rows += leaky_cycle(len(rows), leaks)
    problem = Table(rows, [BOTTOM, TOP] + [CANNOT_STOP] * (len(rows) - 2))
    prepared, terminals = problem.prepared(True), [0, 1, Fraction(1, 3), Fraction(1, 3)]
    # A state's value is the binary fraction of the leaks ahead, so equal values mean bisimilar states.
    values = [0, 1]
    for leaks in patterns:
        turns = ("".join(map(str, leaks[place:] + leaks[:place])) for place in range(len(leaks)))
        values += [Fraction(int(digits, 2), 2 ** len(leaks) - 1) for digits in turns]
    assert list(map(fraction, prepared.exact(list(map(exact, terminals))).values(prepared.node))) == values
    assert prepared.size == 2 + len(set(values))


def test_two_long_corridors_become_one():
    size, half = 1_500, Fraction(1, 2)
    rows = [[], []]
    for first in (2, 2 + size):
        cells = [BOTTOM, *range(first, first + size), TOP]
        rows += [[{left: half, right: half}] for left, right in zip(cells, cells[2:], strict=False)]
    prepared = Table(rows, [BOTTOM, TOP] + [CANNOT_STOP] * 2 * size).prepared(True)
    assert prepared.size == 4 + size
    values = prepared.exact([fmpq(0), fmpq(1), fmpq(1, 2), fmpq(1, 2)]).values(prepared.node[2:])
    assert values.tolist() == [fmpq(cell + 1, size + 1) for cell in range(size)] * 2


def test_the_sound_engine_merges_bisimilar_states_where_it_iterates_slowly():
    size, leak = 7_000, Fraction(1, 10**9)
    rows = [[{BOTTOM: 2 * leak, TOP: leak, 2 + (state + 1) % size: 1 - 3 * leak}] for state in range(size)]
    prepared = Table([[], [], *rows], [BOTTOM, TOP] + [CANNOT_STOP] * size).prepared(True, is_exact=False)
    assert prepared.size == 4 + 1


@pytest.mark.parametrize("odd_rows", [[{BOTTOM: 1}], [{BOTTOM: "1/2", TOP: "1/2"}, {BOTTOM: "1/4", TOP: "3/4"}]])
@pytest.mark.parametrize("odd_state", [2, 3])
def test_colliding_hashes_are_caught(monkeypatch, odd_rows, odd_state):
    """The hashes say that two states are alike, of which one has another row or one more."""

    def collide(first_row, *_):
        states = np.arange(len(first_row) - 1, dtype=np.int32)
        return states.clip(max=4).astype(np.uint64), states.clip(max=4)

    rows = [[], [], [{BOTTOM: "1/2", TOP: "1/2"}], [{BOTTOM: "1/2", TOP: "1/2"}]]
    rows[odd_state] = odd_rows
    rows = [[{t: Fraction(p) for t, p in row.items()} for row in offers] for offers in rows]
    problem = Table(rows, [BOTTOM, TOP, 2, 2])
    monkeypatch.setattr("ltlcert.solve.problem.WORTH_BISIMULATION", 0)
    monkeypatch.setattr(bisimulation, "classes", collide)
    prepared, terminals = problem.prepared(True), [0, 1, Fraction(1, 3), Fraction(1, 3)]
    values = prepared.exact(list(map(exact, terminals))).values(prepared.node)
    assert list(map(fraction, values)) == problem.optimum(terminals, True)


def walk(size, bias, ends):
    """A corridor between two states with the given rows. Each cell may lean left or right by `bias`."""
    cells = [
        [{cell - 1: bias, cell + 1: 1 - bias}, {cell - 1: 1 - bias, cell + 1: bias}] for cell in range(5, size + 3)
    ]
    first, last = ({inward: Fraction(1, 2)} | end for inward, end in zip((5, size + 2), ends, strict=True))
    return Table([[], [], [], [], [first], *cells, [last]], [BOTTOM, TOP, 2, 3] + [CANNOT_STOP] * size)


ODDS = ({BOTTOM: Fraction(1, 6), 2: Fraction(1, 3)}, {TOP: Fraction(1, 8), 3: Fraction(3, 8)})
THIRDS = [Fraction(0), Fraction(1), Fraction(1, 3), Fraction(2, 3)]


@pytest.fixture
def lifted(monkeypatch):
    """The policies that were solved exactly."""
    chains, solve = [], dixon.solve
    monkeypatch.setattr(dixon, "solve", lambda chain, columns: chains.append(chain) or solve(chain, columns))
    return chains


def exact_values(prepared, terminals):
    return list(map(fraction, prepared.exact(list(map(exact, terminals))).values(prepared.node)))


@pytest.mark.parametrize("maximize", [True, False])
def test_a_corridor_where_a_policy_can_linger_for_ages_needs_no_exact_solve(monkeypatch, lifted, maximize):
    """Leaning inward from both ends takes 10^72 steps to leave, and neighbours' values differ by 10^-138."""
    monkeypatch.setattr(interval_iteration, "_LEAST_ENTRIES", 0)
    problem = walk(26, Fraction(1, 10**6), ODDS)
    prepared, values = problem.prepared(maximize, is_exact=False), problem.optimum(THIRDS, maximize)
    solution = prepared.enclose(np.array([enclose(value) for value in THIRDS]), TOLERANCE)
    played = problem.optimum(THIRDS, not maximize, solution.optimal_choices())
    for (lower, upper), value, worth in zip(solution.values(prepared.node).tolist(), values, played, strict=True):
        assert lower <= min(value, worth) <= max(value, worth) <= upper <= lower + TOLERANCE * upper
    assert not lifted


def test_a_direct_solution_hands_out_quick_rows_as_well_as_those_that_linger(monkeypatch):
    """Both ends have the same odds, so every row is optimal. The bounds come from leaning inward."""
    monkeypatch.setattr(interval_iteration, "_LEAST_ENTRIES", 0)
    problem = walk(26, Fraction(1, 10), (ODDS[0], ODDS[0]))
    solution = problem.prepared(True, is_exact=False).enclose(np.array(list(map(enclose, THIRDS))), TOLERANCE)
    assert solution.optimal_choices().rows.all()


@pytest.mark.parametrize("maximize", [True, False])
def test_near_ties_are_settled_before_the_one_exact_solve(lifted, maximize):
    problem = walk(26, Fraction(1, 10**6), ODDS)
    assert exact_values(problem.prepared(maximize), THIRDS) == problem.optimum(THIRDS, maximize)
    assert len(lifted) == 1


def test_a_policy_that_stays_optimal_is_not_solved_again(lifted):
    problem, long = walk(26, Fraction(1, 10), ODDS), Fraction(1, 3**3000)
    prepared = problem.prepared(True)
    for step in range(1, 4):
        terminals = [0, 1, Fraction(1, 3) + step * long, Fraction(2, 3) - step * long]
        assert exact_values(prepared, terminals)[4] == problem.optimum(terminals, True)[4]
    assert len(lifted) == 1


def test_long_values_of_very_different_sizes_become_fractions_and_floats():
    """The gambler's ruin, in which each cell is worth about a millionth of the next."""
    size, odds = 45, 999_999
    cells = [0, *range(2, size + 1), 1]
    rows = [
        [{low: Fraction(odds, odds + 1), high: Fraction(1, odds + 1)}]
        for low, high in zip(cells, cells[2:], strict=False)
    ]
    prepared = Table([[], [], *rows], [BOTTOM, TOP] + [CANNOT_STOP] * (size - 1)).prepared(True)
    solution, nodes = prepared.exact(list(map(exact, THIRDS))), prepared.node[cells]
    expected = [Fraction(odds**cell - 1, odds**size - 1) for cell in range(size + 1)]
    assert solution.fractions(nodes).tolist() == expected
    assert solution.approximate(nodes) == pytest.approx(list(map(float, expected)), rel=1e-13, abs=0)
    assert solution.fractions(nodes[:0]).size == solution.approximate(nodes[:0]).size == 0


@examples(40)
@given(problems(), st.booleans(), TERMINALS)
def test_poor_guesses_of_the_policy_and_the_denominator_cost_only_time(monkeypatch, problem, maximize, terminals):
    found = dixon.reconstructed_denominator
    calls = itertools.count()
    with monkeypatch.context() as patch:
        patch.setattr(elimination, "_FEW_ENTRIES", 0)
        patch.setattr(large_scc, "_ACCURACIES", ())
        patch.setattr(dixon, "_SMALL_FACTORS", 1)
        patch.setattr(dixon, "reconstructed_denominator", lambda *known: found(*known) if next(calls) else fmpz(7))
        assert exact_values(problem.prepared(maximize), terminals) == problem.optimum(terminals, maximize)


def test_a_prime_that_divides_the_determinant_is_passed_over(monkeypatch):
    """Two states that swap, with a·b − 1 equal to the prime."""
    monkeypatch.setattr(elimination, "_FEW_ENTRIES", 0)
    prime = next(digits.radices()).base
    a, b = 2, (prime + 1) // 2
    rows = [[], [], [{3: Fraction(1, a), TOP: 1 - Fraction(1, a)}], [{2: Fraction(1, b), BOTTOM: 1 - Fraction(1, b)}]]
    values = exact_values(Table(rows, [BOTTOM, TOP, CANNOT_STOP, CANNOT_STOP]).prepared(True), THIRDS)
    assert values[2:] == [Fraction(b, prime), Fraction(1, prime)]


@pytest.mark.parametrize(
    ("size", "width", "weights"), [(300, 20, 9), (40, 40, 2**27), (8, 8, 10**200)], ids=["large", "wide", "long"]
)
def test_dense_equations_are_solved_exactly(size, width, weights):
    """Long lines and long coefficients, whose sums of products would overflow. The solution is the only fixed point."""
    if size > 100 and WHY_INTERPRETED:
        pytest.skip("needs the compiled loops")
    rng, rows = random.Random(size), [[], []]
    for _ in range(size):
        offers = [{t: rng.randint(1, weights) for t in {0, 1, *rng.sample(range(size + 2), width)}} for _ in range(2)]
        rows.append([{t: Fraction(w, sum(row.values())) for t, w in row.items()} for row in offers])
    values = list(map(exact, exact_values(Table(rows, [BOTTOM, TOP] + [CANNOT_STOP] * size).prepared(True), THIRDS)))
    assert values == [0, 1] + [
        max(sum(exact(p) * values[t] for t, p in row.items()) for row in offers) for offers in rows[2:]
    ]


@given(st.integers(0, 375).flatmap(lambda size: st.binary(min_size=size, max_size=size)), st.integers(1, 3000))
def test_a_fraction_is_recovered_from_enough_digits_and_not_from_fewer(above, below_bits):
    value = Fraction(int.from_bytes(above), 2 * 3**below_bits + 1)
    size = max(0, value.numerator.bit_length() - value.denominator.bit_length() + 1)
    enough = 2 * value.denominator.bit_length() + size + 80
    for bits in (enough, enough + 5_000):
        residue = value.numerator * pow(value.denominator, -1, 2**bits)
        assert dixon.reconstructed_denominator(fmpz(residue), fmpz(2**bits), size) == value.denominator
    assert dixon.reconstructed_denominator(fmpz(residue), fmpz(2**60), size) is None


@pytest.mark.parametrize("size", [5, 200])
@pytest.mark.parametrize("kind", [float, fmpq])
def test_a_chain_is_solved_in_either_kind_of_number(size, kind):
    """The gambler's ruin, at odds of 2 to 1 for a prize of 1/2. The rows need not sum to 1."""
    edges = [{t: kind(1 + (t > s)) for t in (s - 1, s + 1) if 0 <= t < size} for s in range(size)]
    leak, gain = [kind(1), *[kind(0)] * (size - 2), kind(2)], [*[kind(0)] * (size - 1), kind(1)]
    expected = [(1 - fmpq(1, 2) ** (s + 1)) / (1 - fmpq(1, 2) ** (size + 1)) / 2 for s in range(size)]
    values = elimination.solve_chain(edges, leak, gain)
    assert values == (expected if kind is fmpq else pytest.approx([float(fraction(value)) for value in expected]))
