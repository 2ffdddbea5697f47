"""A build for a property file stops where nothing further matters. These models have no end."""

from fractions import Fraction as F

import pytest

import ltlcert
from tests.properties.support import asked, values

COUNTER = """dtmc module m x : int; [] true -> 0.5 : (x'=x+1) + 0.5 : true; endmodule
rewards true : x + 1; endrewards"""
SMALL = ltlcert.Options(max_states=10_000)


@pytest.fixture
def counter(tmp_path):
    (tmp_path / "m.prism").write_text(COUNTER)
    return tmp_path / "m.prism"


@pytest.mark.parametrize(
    "expected",
    [
        {"P=? [F<=5 x<0]": 0},
        {"P=? [F<=5 x=5]": F(1, 32)},
        {"P=? [G<=3 x!=3]": F(7, 8)},
        {"P=? [X X x=1]": F(1, 2)},
        {"P=? [F[4,4] x=2]": F(3, 8)},
        {"P=? [F<=2 (x=1 & X x=2)]": F(1, 2)},
        {'P=? [F<=3 "deadlock"]': 0},
        {"P=? [x<3 U x=7]": 0},
        {"R=? [F x=3]": 12},
        {"P=? [F<=2 x=2]": F(1, 4), "T=? [F x>=4]": 8, "P=? [G x<2]": 0, "P=? [F<=6 x=6]": F(1, 64)},
    ],
    ids=" ".join,
)
def test_an_endless_counter_is_built_only_as_far_as_needed(tmp_path, counter, expected):
    assert values(asked(tmp_path, list(expected), counter, options=SMALL)) == list(expected.values())


@pytest.mark.parametrize("query", ["P=? [F x<0]", "P=? [G F x=1]", "P=? [F>=2 x=1]"])
def test_a_property_that_nothing_decides_meets_the_limit(tmp_path, counter, query):
    with pytest.raises(ltlcert.LimitError, match="--max-states"):
        asked(tmp_path, query, counter, options=SMALL)


def test_a_deadline_on_the_left_of_release(tmp_path, counter):
    # As x starts at 0, the right side must hold at steps 0 and 1. So at most one of the first three steps counts up.
    assert values(asked(tmp_path, "P=? [x=1 R<=1 (G[1,2] x<2)]", counter, options=SMALL)) == [F(1, 2)]


def test_a_fault_in_a_condition_is_put_down_to_the_property_file(tmp_path, counter):
    with pytest.raises(ltlcert.InputError, match=r"p.props: .*mod\(5, 3 - x\) needs a positive divisor.*x=3"):
        asked(tmp_path, "P=? [F mod(5, 3 - x)=4]", counter)
