"""A check that reads only the telling initial states, against one that reads them all."""

import math
import operator
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.base.arrays import objects
from ltlcert.product.start_values import StartValues, numbered_by_first_use

THIRD = Fraction(1, 3)
FLOATS = st.sampled_from([0.0, 0.25, 1 / 3, math.nextafter(1 / 3, 1), 0.5, 0.75, 1.0])
FRACTIONS = st.sampled_from([Fraction(0), THIRD, THIRD + Fraction(1, 10**40), Fraction(1, 2), Fraction(1), math.inf])
ENCLOSURES = st.tuples(FLOATS, FLOATS).map(sorted) | st.just([math.inf, math.inf])
LINES = st.lists(ENCLOSURES, min_size=1, max_size=30) | st.lists(st.tuples(FRACTIONS), min_size=1, max_size=30)


@given(LINES, st.sampled_from([Fraction(0), THIRD, Fraction(1, 2), Fraction(1)]), st.data())
def test_the_telling_values_have_the_first_extremes_of_every_verdict(lines, threshold, data):
    keys = np.array(data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=40)))
    line, first_place = numbered_by_first_use(keys)
    table = np.array(lines) if len(lines[0]) == 2 else objects(end for (end,) in lines)[:, None]
    values = StartValues(table[keys[first_place]], line, first_place)
    every = [(lines[key][0], lines[key][-1]) for key in keys]
    assert [value.ends for value in values] == every

    def kind(ends):
        return ends[0] == ends[1], *((end < threshold, end > threshold) for end in ends)

    telling = values.telling(threshold)
    assert list(telling) == sorted({0, *telling})
    assert all(value.ends == every[place] for place, value in telling.items())
    for wanted in set(map(kind, every)):
        alike = [(*ends, place) for place, ends in enumerate(every) if kind(ends) == wanted]
        assert {pick(alike, key=operator.itemgetter(side))[2] for pick in (min, max) for side in (0, 1)} <= {*telling}
