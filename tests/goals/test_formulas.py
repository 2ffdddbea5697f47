"""How formulas and the limits of a goal are read, against Spot's parser and the manual's table of patterns."""

import re

import pytest
import spot
from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.mistakes import our_spelling
from tests.known import ROOT
from tests.ltl_cases import labelled_tables, storms_value

MODEL = ltlcert.model_from_table({"s": {"go": {"s": 1}}}, labels={name: ["s"] for name in ("p", "q", "r", "Goal", "F")})
UNBRACKETED = st.recursive(
    st.sampled_from(["p", "q", "r", "Fp", "GFq", "true"]),
    lambda parts: st.one_of(
        st.builds("{} {}".format, st.sampled_from(["!", "X", "F", "G", "GF", "XX"]), parts),
        st.builds(
            "{} {} {}".format,
            parts,
            st.sampled_from(["&", "|", "&&", "||", "->", "<->", "=>", "xor", "U", "R", "W", "M"]),
            parts,
        ),
        parts.map("({})".format),
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(UNBRACKETED)
def test_a_formula_is_grouped_as_spot_groups_it(text):
    goal = parse_goal(f"ltl {{ {text} }}", MODEL)
    printed = goal_text(goal)
    assert parse_goal(printed, MODEL) is goal
    assert spot.formula(re.sub(r"^ltl|[][{}]", "", printed)) == spot.formula(text)


@settings(max_examples=40)
@given(UNBRACKETED)
def test_the_text_of_a_check_shows_the_grouping(goal_file, text):
    (check,) = ltlcert.check(goal_file(f"check min ltl {{ {text} }}", None), model=MODEL).checks
    assert spot.formula(check.text.removeprefix("min ltl")[2:-1]) == spot.formula(text)
    assert not re.search(r"\b[FGX]+ \w+ [&|U]", check.text)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("[p] | Next [q] within 2 avoiding [r]", "[p] | ((Next [q] within 2) avoiding [r])"),
        ("ALL # of them\n OF ([p], [q]) WITHIN 1 + 1", "(all of ([p], [q])) within 2"),
        ("LTL{□(p → ◇q) ∧ ¬○r}", "ltl { (G (p -> F q)) & !X r }"),
        ('ltl { Goal & G "F" }', "ltl { [Goal] & G [F] }"),
        ("ltl { GF<=2 p U<=(1 + 2) q }", "ltl { (G (F<=2 p)) U<=3 q }"),
    ],
)
def test_spellings(written, meant):
    assert parse_goal(written, MODEL) is parse_goal(meant, MODEL)


def test_the_new_words_are_still_names(goal_file):
    """The first release read this file, and gave 2/5 for each check."""
    path = goal_file(
        """const within = 1 const avoiding = 1 const all = 1 set ltl = {room}
        goal within = Next [S in ltl] goal all = within goal ltl(all) = repeat all (all) goal avoiding = ltl(within)
        goal F = avoiding goal G(U) = exactly all of U (F else [false])
        check max within check max all check max ltl(avoiding) check max <avoiding> check max G(1) | F"""
    )
    assert [str(check.results[0].value) for check in ltlcert.check(path).checks] == ["2/5"] * 5


def test_a_keyword_after_a_bound_is_a_label(goal_file):
    model = ltlcert.model_from_table({"s": {"go": {"s": 1}}}, labels={"goal": ["s"], "start": ["s"]})
    path = goal_file("const k = 2 check max ltl { start U<=k goal & F<=1 goal }", None)
    assert ltlcert.check(path, model=model).checks[0].results[0].value == 1


@pytest.mark.parametrize(
    ("pasted", "ours"),
    [
        ('Pmax=? [ F "goal" ]', "check max Eventually [goal]"),
        ('"safe": Pmin = ? [G<=5 !"hole" & x != 2];', "check min ltl { G<=5 [not hole and x != 2] }"),
        ('check P>=0.9 [ F<=T "s" | "my label" ]', 'check min Eventually ["s" or "my label"] within T >= 0.9'),
        ('P<0.1 [ !"a" U "b" ]', 'check max ltl { [not "a"] U [b] } < 0.1'),
    ],
)
def test_a_property_of_prisms_is_spelt_our_way(goal_file, pasted, ours):
    with pytest.raises(ltlcert.InputError, match="PRISM") as raised:
        ltlcert.check(goal_file(pasted))
    assert f"write: {ours}; or keep" in str(raised.value)


@pytest.mark.parametrize("path", ['G F "a"', '(F "a") & (G "b")', 'F>=3 "a"', 'F "a" => "b"', 'F[2,3] "a"'])
def test_a_property_that_is_more_than_one_operator_on_conditions_is_not_guessed_at(path):
    assert "FORMULA" in our_spelling(f"Pmax=? [ {path} ]")


_SECTION = (
    (ROOT / "docs" / "prism.md").read_text(encoding="utf-8").partition("## The same in a goal")[2].partition("\n## ")[0]
)
PATTERNS = [(a.replace("\\|", "|"), b) for a, b in re.findall(r"^\| [\w ,]+ \| `(.*)` \| `(.*)` \|$", _SECTION, re.M)]


@pytest.mark.parametrize(("in_prism", "ours"), PATTERNS)
@settings(max_examples=9)
@given(labelled_tables())
def test_the_manuals_patterns_mean_in_storm_what_ours_do(tmp_path, in_prism, ours, labelled):
    table, held = labelled
    labels = dict(zip(("key", "door", "lava"), held.values(), strict=True))
    model = ltlcert.model_from_table(table, labels=labels)
    for direction, solve in (("max", ltlcert.maximum), ("min", ltlcert.minimum)):
        assert solve(model, ours).value == storms_value(tmp_path, table, labels, in_prism, direction, as_written=True)


def test_the_manual_has_its_patterns():
    assert len(PATTERNS) == _SECTION.count("\n| ") - 1 > 10
