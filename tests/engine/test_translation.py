"""Our ways round Spot's translator, against its plain tableau for the same formula with the bounds in Spot's syntax."""

import pytest
import spot
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.automata.omega.spot_worker import Translator
from tests.strategies import examples

FORMULAS = st.recursive(
    st.sampled_from([("proposition", 0), ("proposition", 1)]),
    lambda parts: st.one_of(
        st.tuples(st.sampled_from("FG"), st.integers(0, 3), parts),
        st.tuples(st.just("U"), st.integers(0, 3), parts, parts),
        st.tuples(st.sampled_from("!XFG"), st.none(), parts),
        st.tuples(st.sampled_from(["&", "|", "->", "<->", "xor", "U", "W", "R"]), st.none(), parts, parts),
    ),
    max_leaves=3,
)


def spelt(formula):
    operator, number, *operands = formula
    texts = [f"({spelt(operand)})" for operand in operands]
    if operator == "proposition":
        return f"c{number}"
    if number is None:
        return f" {operator} ".join(texts) if texts[1:] else operator + texts[0]
    return f"({texts[0]} U {texts[1]}) & F[0:{number}]{texts[1]}" if texts[1:] else f"{operator}[0:{number}]{texts[0]}"


def automaton_of(formula, has_diagrams):
    nodes = []

    def add(operator, number, *operands):
        nodes.append([operator, number, *[add(*operand) for operand in operands]])
        return len(nodes) - 1

    add(*formula)
    translator = Translator(spot, has_diagrams=has_diagrams)
    return translator.automaton(translator.formula(nodes))


@examples(300)
@given(FORMULAS, st.sampled_from(["", "G", "F", "GF", "FG"]), st.booleans())
def test_the_automaton_has_the_formulas_language(formula, operators, has_diagrams):
    for operator in reversed(operators):
        formula = operator, None, formula
    automaton, plain = automaton_of(formula, has_diagrams), spot.formula(spelt(formula))
    assert spot.is_deterministic(automaton) and spot.is_complete(automaton)
    assert not automaton.intersects(spot.ltl_to_tgba_fm(spot.formula.Not(plain), automaton.get_dict()))
    assert not spot.dualize(automaton).intersects(spot.ltl_to_tgba_fm(plain, automaton.get_dict()))


@pytest.mark.parametrize(("outer", "joint"), [("G", "->"), ("F", "&")])
@pytest.mark.parametrize("inner", "FG")
def test_a_response_with_a_deadline_has_a_state_for_each_step_in_an_older_spot_too(outer, joint, inner):
    formula = outer, None, (joint, None, ("proposition", 0), (inner, 60, ("proposition", 1)))
    assert automaton_of(formula, False).num_states() == 62
