"""What a prompt, a notebook and pandas are given."""

import math
import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from xml.etree import ElementTree

import pytest

import ltlcert
from ltlcert.base.results import Result
from tests.known import EVERY_STATEMENT, HIT, PUSH, door

DOOR = ltlcert.model_from_table(door())
TINY = Fraction(2, 5) ** 7000


@dataclass(frozen=True, kw_only=True)
class Cost(Result):
    goal: str
    value: Fraction | float | None
    lower: float | None
    upper: float | None
    route: tuple[str, ...] = ()


def cost(value, **more):
    return Cost(verdict="pass", goal="home", value=value, lower=None, upper=None, **more)


def assert_small(thing):
    assert len(repr(thing)) < 500 and "\n" not in repr(thing) and " at 0x" not in repr(thing)
    page = ElementTree.fromstring(thing._repr_html_())
    assert len(page.findall(".//tr")) <= 20 and not re.search(r"\d{40}", " ".join(page.itertext()))
    assert {element.tag for element in page.iter()} <= {"div", "b", "table", "tr", "td", "th"}


def test_every_kind_shows_briefly(goal_file):
    deep = "check max repeat 7000 (hit) family many(k in 1..300) = repeat k (hit) check max many > 0.1"
    path = goal_file(
        f"{EVERY_STATEMENT} {deep} check specific exactly 200 of 400 (hit else miss) to (hall, push, room)"
    )
    outcome = ltlcert.check(path, agent=ltlcert.model_from_table(door(0)))
    for thing in (outcome, *outcome.checks, *(check.results[0] for check in outcome.checks)):
        assert_small(thing)
    assert outcome.checks[10].results[0].value == TINY and "e-2786" in repr(outcome.checks[10])
    assert repr(outcome) == "<Outcome fail: 13 checks, 8 pass, 5 fail>"
    assert len(repr(outcome.checks[-1].results[0].formula)) < 200
    frame = outcome.to_frame()
    assert len(frame) == sum(len(check.results) for check in outcome.checks) and repr(frame)
    assert frame[frame.check == 11].value.tolist() == [float(Fraction(2, 5) ** k) for k in range(1, 301)]
    assert frame[frame.check == 11].verdict.tolist() == ["pass"] * 2 + ["fail"] * 298


def test_names_stay_text_and_long_lists_are_cut():
    names = [f"<script>{index}&" + "x" * 500 for index in range(100)]
    model = ltlcert.model_from_table({s: {"<i>": {s: 1}, "<u>": {names[0]: 1}} for s in names}, labels={"<a>": names})
    table = ltlcert.load_policy({name: {"<i>": 0.5, "<u>": 0.5} for name in names})
    goal = f'Eventually [S = "{names[0]}", A = "<i>"] within 0'
    certificate = ltlcert.certify(model, table, trials=2, delta=0)
    policy, result = ltlcert.optimal_policy(model, goal), ltlcert.bounded(model, table, goal, delta=0)
    for thing in (model, table, policy, result, certificate, certificate.transitions[0]):
        assert_small(thing)
        assert "&lt;script&gt;" in thing._repr_html_() and len(thing._repr_html_()) < 12_000
    assert "and 88 more" in table._repr_html_()


def test_a_new_kind_of_result_needs_no_code():
    assert repr(cost(Fraction(7, 2), route=("a",) * 999)) == "<Cost pass; goal: home; value: 7/2 = 3.5>"
    assert repr(cost(math.inf)) == "<Cost pass; goal: home; value: inf>"
    results = cost(math.inf), cost(Fraction(7, 2)), cost(None), cost(1 / TINY)
    assert_small(results[-1])
    frame = ltlcert.CheckResult(file="f", line=1, kind="steps", text="min", results=results).to_frame()
    assert frame.value.fillna(-1).tolist() == [math.inf, 3.5, -1, math.inf]
    assert frame.value_exact.fillna("").tolist()[:3] == ["inf", "7/2", ""]
    assert frame.lower.dtype == float and "route" not in frame


def test_a_certificates_frame_has_its_entries():
    """A planner that believes 2/5 answers a from probe 4 on, so at delta 0 its belief lies from 4/11 to 5/11."""
    frame = ltlcert.certify(DOOR, DOOR, trials=10, delta=0).to_frame().set_index(["state", "action", "next"])
    row = frame.loc[PUSH]
    assert (len(frame), row.verdict, row.anchor, row.anchor_exact) == (5, "pass", 0.4, "2/5")
    assert (row.interval_lower, row.interval_upper_exact) == (4 / 11, "5/11")
    assert "verdict" in ltlcert.Outcome(()).to_frame()


def test_without_pandas_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ltlcert.InputError, match="frames"):
        ltlcert.maximum(DOOR, HIT).to_frame()
