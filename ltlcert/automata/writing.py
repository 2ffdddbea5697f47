"""A goal's automaton as HOA or DOT. The atomic propositions are the goal's conditions."""

import functools
from collections.abc import Iterator
from typing import cast

from ltlcert.automata.alphabet import Cube
from ltlcert.automata.counting import CountingAutomaton
from ltlcert.automata.minimal import LOST, STAY, WON, MinimalDfa
from ltlcert.automata.valuations import EveryValuation
from ltlcert.formats.dot import quoted_label
from ltlcert.goals.text import condition_text
from ltlcert.goals.tree import Goal


def hoa(on_model: MinimalDfa, goal: Goal, name: str, max_states: int) -> tuple[int, Iterator[str]]:
    """The size and the text of a complete deterministic Büchi automaton for the goal, on every word.

    State 1 accepts for ever, and state 0 rejects.
    """
    model = on_model.alphabet.model
    automaton = MinimalDfa(CountingAutomaton(model, [goal], max_states, EveryValuation(model, [goal])))
    return len(automaton), _hoa_lines(automaton, _numbered_like(automaton, on_model), name)


def _hoa_lines(automaton: MinimalDfa, numbers: dict[int, int], name: str) -> Iterator[str]:
    alphabet = cast(EveryValuation, automaton.alphabet)
    conditions = [_hoa_string(condition_text(condition)) for condition in alphabet.conditions]
    yield f"HOA: v1\nname: {_hoa_string(name)}\nStates: {len(automaton)}\nStart: {numbers[automaton.root_numbers[0]]}\n"
    yield " ".join([f"AP: {len(conditions)}", *conditions])
    yield "\nacc-name: Buchi\nAcceptance: 1 Inf(0)\n"
    yield "properties: trans-labels explicit-labels state-acc deterministic complete\n--BODY--\n"

    @functools.cache
    def guard(letters: int) -> str:
        return " | ".join(
            "&".join(f"{'!' * (not holds)}{i}" for i, holds in cube) or "t" for cube in alphabet.cubes(letters)
        )

    for state in sorted(numbers, key=numbers.__getitem__):
        yield f"State: {numbers[state]}{' {0}' * (state == WON)}\n"
        for letters, to in zip(automaton.partitions[state], automaton.successors[state], strict=True):
            yield f"[{guard(letters)}] {numbers[state if to == STAY else to]}\n"
    yield "--END--\n"


def _numbered_like(automaton: MinimalDfa, on_model: MinimalDfa) -> dict[int, int]:
    """Each state of `on_model` lends its number to a state that accepts the same runs of the model.

    So the numbers in a product's table of states mean the same in the HOA file.
    """
    alphabet = cast(EveryValuation, automaton.alphabet)
    letter_like = functools.cache(lambda letter: alphabet.letter_like(letter, on_model.alphabet))
    twins = {on_model.root_numbers[0]: automaton.root_numbers[0], LOST: LOST, WON: WON}
    for state in range(on_model.root_numbers[0], WON, -1):
        for letters, to in zip(on_model.partitions[state], on_model.successors[state], strict=True):
            if to != STAY and to not in twins:
                letter, twin = letter_like(on_model.alphabet.first(letters)), twins[state]
                edges = zip(automaton.partitions[twin], automaton.successors[twin], strict=True)
                twins[to] = next((own for guard, own in edges if guard & letter and own != STAY), twin)
    numbers = {twin: state for state, twin in twins.items()}
    others = (state for state in range(len(automaton)) if state not in numbers)
    return numbers | {state: number for number, state in enumerate(others, len(numbers))}


def dot(automaton: MinimalDfa) -> Iterator[str]:
    """The automaton on this model. Edges on which the goal is lost are left out."""
    conditions = [f"[{condition_text(condition)}]" for condition in automaton.alphabet.conditions]
    yield "digraph goal {\n  rankdir=LR;\n  node [shape=circle];\n"
    yield f'  start [shape=none, label=""];\n  start -> {automaton.root_numbers[0]};\n  {WON} [shape=doublecircle];\n'
    for state, edges in _edges(automaton):
        for cubes, successor in (edge for edge in edges if edge[1] != LOST):
            terms = (" and ".join("not " * (not holds) + conditions[i] for i, holds in cube) for cube in cubes)
            label = "\nor ".join(terms) or "true"
            yield f"  {state} -> {successor} [label={quoted_label(label)}];\n"
    yield "}\n"


def _edges(automaton: MinimalDfa) -> Iterator[tuple[int, list[tuple[list[Cube], int]]]]:
    guards = functools.cache(automaton.alphabet.guards)
    for state, successors in enumerate(automaton.successors):
        edges = zip(guards(automaton.partitions[state]), successors, strict=True)
        yield state, [(cubes, state if to == STAY else to) for cubes, to in edges]


def _hoa_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
