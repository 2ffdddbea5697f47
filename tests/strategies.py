"""Hypothesis strategies for small models and goals, in the oracle's forms."""

from fractions import Fraction

from hypothesis import strategies as st

STATES = ("s0", "s1", "s2", "s3")


def rows(states, most):
    return st.dictionaries(st.sampled_from(states), st.integers(1, 3), min_size=1, max_size=most).map(
        lambda weights: {state: Fraction(weight, sum(weights.values())) for state, weight in weights.items()}
    )


def tables(states=STATES, most_successors=2):
    """The first state has both actions, so that conditions may name them."""
    row = rows(states, most_successors)
    return st.tuples(
        st.fixed_dictionaries({"a": row, "b": row}),
        *[st.fixed_dictionaries({"a": row}, optional={"b": row}) for _ in states[1:]],
    ).map(lambda each: dict(zip(states, each, strict=True)))


_TESTS = st.sampled_from([("S", "s0"), ("S", "s1"), ("S", "s2"), ("S", "s0", "s3"), ("S", "s1", "s2"), ("A", "a")])
conditions = _TESTS | st.tuples(st.just("not"), _TESTS) | st.just(("true",))
_AVOIDED = st.sampled_from([("S", "s3"), ("S", "s2"), ("A", "b")])


def _compound(parts):
    return st.one_of(
        st.tuples(st.sampled_from(["seq", "or", "all", "all"]), parts, parts),
        st.tuples(st.just("within"), st.integers(0, 3), parts),
        st.tuples(st.just("avoiding"), _AVOIDED, parts),
        st.tuples(st.just("repeat"), st.integers(0, 3), parts),
        st.tuples(
            st.sampled_from(["exactly", "at most", "at least"]), st.integers(0, 2), st.integers(2, 3), parts, parts
        ),
    )


_steps = st.tuples(st.sampled_from(["Eventually", "Next", "Now"]), conditions)
goals = _compound(st.recursive(_steps, _compound, max_leaves=4))


def _flat(parts):
    return st.one_of(
        st.tuples(st.sampled_from(["seq", "seq", "or"]), parts, parts),
        st.tuples(st.just("repeat"), st.integers(1, 2), parts),
        st.tuples(st.just("at least"), st.just(1), st.just(2), parts, parts),
    )


# Those that the oracle can expand into flat sequences. Most steps wait, or few goals could be met surely.
_waits = st.tuples(st.just("Eventually"), _TESTS | st.just(("S", "s3")))
flat_goals = st.recursive(_waits | _waits | st.just(("Next", ("true",))) | _steps, _flat, max_leaves=3)
