"""The arithmetic of curves, against FLINT's in powers of p, and against derivations at a thousand trials."""

import itertools
import math
import pickle
from fractions import Fraction

import pytest
from flint import fmpq, fmpz_poly
from hypothesis import example, given
from hypothesis import strategies as st

import ltlcert
from ltlcert.audit.parametric.curves.bernstein import Bernstein, Binomial, combination
from ltlcert.audit.parametric.curves.formula import curves_of, formula_of
from ltlcert.audit.parametric.curves.piecewise import ALWAYS, NEVER, Piecewise, at_least, highest, mix
from ltlcert.audit.parametric.curves.roots import Root, roots_in_unit
from ltlcert.audit.parametric.families.scale import outward
from ltlcert.base.numbers import exact, fraction
from tests.known import binomial

P, Q = fmpz_poly([0, 1]), fmpz_poly([1, -1])


def piece(powers):
    return Bernstein.from_powers(powers.coeffs())


def chance(trials, counts):
    return Piecewise((Binomial(trials, sum(1 << count for count in counts)),))


def coefficients(function):
    (polynomial,) = formula_of(function).polynomials
    return polynomial.coefficients


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), max_size=14))
@example([(1, 2), (3, 2), (1, 2), (4, 1)])
def test_mixing_is_that_of_polynomials_and_equal_values_are_equal(steps):
    functions, expected = [NEVER, ALWAYS], [fmpz_poly(0), fmpz_poly(1)]
    for hit, miss in steps:
        hit, miss = -hit % len(functions), -miss % len(functions)
        functions.append(mix(functions[hit], functions[miss]))
        expected.append(P * expected[hit] + Q * expected[miss])
    for function, powers in zip(functions, expected, strict=True):
        assert fmpz_poly(list(coefficients(function))) == powers
        assert all(function.pieces[0](p) == powers(p) for p in (fmpq(0), fmpq(2, 7), fmpq(1), fmpq(-3, 2)))
        assert [function == other for other in functions] == [powers == other for other in expected]
        assert function == Piecewise((piece(powers),))


@given(st.integers(1, 7).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n), min_size=1, max_size=n))))
def test_a_count_of_hits_never_needs_its_coefficients(case):
    trials, counts = case
    row = [ALWAYS if hits in counts else NEVER for hits in range(trials + 1)]
    while len(row) > 1:
        row = [mix(hit, miss) for miss, hit in itertools.pairwise(row)]
    assert isinstance(row[0].pieces[0], Binomial)
    assert fraction(row[0](fmpq(2, 7))) == sum(binomial(trials, hits, Fraction(2, 7)) for hits in counts)


@given(
    st.lists(st.fractions(-1, 2, max_denominator=16), max_size=6),
    st.sets(st.sampled_from([2, 3, 5]), max_size=2),
    st.sampled_from([1, 20]),
    st.integers(0, 2),
)
@example([Fraction(1, 16), Fraction(1, 2), Fraction(15, 16)], set(), 1, 0)
def test_roots_are_isolated_and_compared_exactly(rational, radicands, padding, elevation):
    def roots_of(powers):
        return roots_in_unit(piece(powers).weights * fmpz_poly([1, 1]) ** elevation)

    factors = [fmpz_poly([-r.numerator, r.denominator]) for r in rational] + [fmpz_poly([-1, 0, k]) for k in radicands]
    roots = roots_of(math.prod(factors, start=100 + P ** (2 * padding)))
    expected = {float(r): Root(exact(r)) for r in rational if 0 < r < 1}
    expected |= {k**-0.5: roots_of(fmpz_poly([-1, 0, k]))[0] for k in radicands}
    assert roots == [expected[value] for value in sorted(expected)]
    assert [float(root.bounds()[0]) for root in roots] == pytest.approx(sorted(expected), abs=1e-15)
    assert all(left < right and not right < left for left, right in itertools.pairwise(roots))


def test_roots_closer_than_their_enclosures_are_told_apart():
    near, nearer = (roots_in_unit(piece(2**200 * (2 * P**30 - 1) + shift).weights)[0] for shift in (1, 0))
    assert near < nearer == roots_in_unit(piece((2 * P**30 - 1) * (P + 3)).weights)[0]


def test_a_curve_that_only_touches_is_admissible_at_one_point():
    ((start, end),) = at_least(NEVER, Piecewise((piece((1 - 3 * P) ** 2),)))
    assert start == end == Root(fmpq(1, 3))


@pytest.mark.parametrize("counts", [range(1), range(300), range(400, 500), [*range(100), *range(800, 1001)]])
def test_thresholds_at_a_thousand_trials_lie_where_the_exact_sums_cross(counts):
    """A bet is within 1/20 of its opposite just where its chance is at least 19/39."""
    bet, opposite = chance(1000, counts), chance(1000, set(range(1001)) - set(counts))

    def is_admissible(p):
        return 39 * sum(math.comb(1000, k) * p.p**k * (p.q - p.p) ** (1000 - k) for k in counts) >= 19 * p.q**1000

    spans = [outward(span) for span in at_least(bet, highest([bet, opposite]), fmpq(19, 20))]
    assert len(spans) == 1 + (len(counts) == 301)
    for low, high in spans:
        assert is_admissible(low + fmpq(1, 10**12)) and is_admissible(high - fmpq(1, 10**12))
        assert not any(is_admissible(end) for end in (low, high) if 0 < end < 1)


def test_opposite_tails_of_an_odd_number_of_trials_cross_at_one_half_exactly():
    (cut,) = highest([chance(1001, range(501)), chance(1001, range(501, 1002))]).cuts
    assert cut.bounds() == (fmpq(1, 2), fmpq(1, 2))


@pytest.mark.parametrize("copies", [1, 20])
def test_sampled_values_are_the_nearest_floats_down_to_underflow(copies):
    events, points = [[0], [139], range(120, 141), [1, 2, 70]], [Fraction(k, 200) for k in (0, 1, 77, 100, 199, 200)]
    functions = [chance(140, counts) for counts in events]
    expected = [[float(sum(binomial(140, k, p) for k in counts)) for p in points] for counts in events]
    functions.append(highest(functions[:2]))
    expected.append(list(map(max, *expected[:2])))
    assert curves_of([*map(formula_of, functions)] * copies, [*map(exact, points)]) == expected * copies


def test_a_computed_polynomial_is_the_one_with_its_coefficients():
    (computed,), written = formula_of(chance(3, [2, 3])).polynomials, ltlcert.Polynomial((0, 0, 3, -2))
    assert {computed, written, pickle.loads(pickle.dumps(computed))} == {written}
    assert str(computed) == str(written) == "p^2*(3 - 2*p)"
    assert computed("1/3") == written("1/3") == Fraction(7, 27)
    assert str(formula_of(chance(1000, [1]))) == "1000*p*(1 - p)^999"
    assert str(ltlcert.Polynomial((0,))) == str(formula_of(Piecewise((combination([(0, piece(P))]),)))) == "0"
