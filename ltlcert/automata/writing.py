"""A goal's automaton as HOA or DOT. The atomic propositions are the goal's conditions."""

import functools
from collections.abc import Iterator

from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.automaton import LOST, STAY, WON, Automaton
from ltlcert.formats.dot import quoted_label
from ltlcert.goals.text import condition_text

# A conjunction of conditions, each by its index and whether it holds.
_Cube = tuple[tuple[int, bool], ...]


def hoa(automaton: Automaton, name: str) -> Iterator[str]:
    """A complete deterministic Büchi automaton. State 1 accepts for ever, and state 0 rejects."""
    conditions = [_hoa_string(condition_text(condition)) for condition in automaton.alphabet.conditions]
    yield f"HOA: v1\nname: {_hoa_string(name)}\nStates: {len(automaton)}\nStart: {automaton.roots[0]}\n"
    yield " ".join([f"AP: {len(conditions)}", *conditions])
    yield "\nacc-name: Buchi\nAcceptance: 1 Inf(0)\n"
    yield "properties: trans-labels explicit-labels state-acc deterministic complete\n--BODY--\n"
    for state, edges in _edges(automaton):
        yield f"State: {state}{' {0}' * (state == WON)}\n"
        for cubes, successor in edges:
            guard = " | ".join("&".join(f"{'!' * (not holds)}{i}" for i, holds in cube) or "t" for cube in cubes)
            yield f"[{guard}] {successor}\n"
    yield "--END--\n"


def dot(automaton: Automaton) -> Iterator[str]:
    """Edges on which the goal is lost are left out."""
    conditions = [f"[{condition_text(condition)}]" for condition in automaton.alphabet.conditions]
    yield "digraph goal {\n  rankdir=LR;\n  node [shape=circle];\n"
    yield f'  start [shape=none, label=""];\n  start -> {automaton.roots[0]};\n  {WON} [shape=doublecircle];\n'
    for state, edges in _edges(automaton):
        for cubes, successor in (edge for edge in edges if edge[1] != LOST):
            terms = (" and ".join("not " * (not holds) + conditions[i] for i, holds in cube) for cube in cubes)
            label = "\nor ".join(terms) or "true"
            yield f"  {state} -> {successor} [label={quoted_label(label)}];\n"
    yield "}\n"


def _edges(automaton: Automaton) -> Iterator[tuple[int, list[tuple[list[_Cube], int]]]]:
    guards = functools.cache(lambda kind: _guards(automaton.partitions[kind], automaton.alphabet))
    for state, (kind, successors) in enumerate(zip(automaton.kinds, automaton.successors, strict=True)):
        yield state, [(cubes, state if to == STAY else to) for cubes, to in zip(guards(kind), successors, strict=True)]


def _guards(partition: tuple[int, ...], alphabet: Alphabet) -> list[list[_Cube]]:
    """The leaves of one decision tree, so that the guards also share out the valuations that no row has."""
    holds = [alphabet.letters[condition] for condition in alphabet.conditions]
    guards: list[list[_Cube]] = [[] for _ in partition]
    pending: list[tuple[int, _Cube]] = [(alphabet.everything, ())]
    while pending:
        letters, cube = pending.pop()
        classes = [index for index, own in enumerate(partition) if own & letters]
        if len(classes) == 1:
            guards[classes[0]].append(cube)
            continue
        # Ask first what leaves the fewest classes on its two sides.
        sides = {index: (letters & own, letters & ~own) for index, own in enumerate(holds)}
        useful = (index for index, both in sides.items() if all(both))
        best = min(useful, key=lambda i: sorted(sum(bool(partition[c] & side) for c in classes) for side in sides[i]))
        pending += [(sides[best][1], (*cube, (best, False))), (sides[best][0], (*cube, (best, True)))]
    return guards


def _hoa_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
