"""A goal's automaton as HOA or DOT. The atomic propositions are the goal's conditions.

HOA needs an automaton on all their valuations, whether or not a row of the model has them. Those are too many for a bit
each, so a set of them is a BDD.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from ltlcert.automata.acceptance import marks_text
from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.diagrams import DiagramAlphabet
from ltlcert.automata.export.listing import AutomatonListing, listing_of
from ltlcert.formats.export.dot import quoted_label
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import condition_text
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model


def hoa(model: Model, goal: Goal, name: str, max_states: int) -> tuple[int, Iterator[str]]:
    """The number of states and the HOA text of a complete deterministic automaton for the goal, over all valuations.

    State 1 is the accepting sink, and state 0 the rejecting one. If a run must reach state 1, the acceptance is Büchi.
    """
    on_model = None if isinstance(goal, Ltl) else listing_of(model, goal, max_states)
    listing = listing_of(model, goal, max_states, EveryValuation(model, [goal]))
    numbers = _numbered_like(listing, on_model) if on_model else {}
    others = [state for state in range(len(listing.edges)) if state not in numbers]
    numbers |= {state: number for number, state in enumerate(others, len(numbers))}
    return len(listing.edges), _hoa_lines(listing, numbers, name)


class EveryValuation(DiagramAlphabet):
    """Each condition but `true` and `false` is an independent proposition."""

    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        super().__init__(model, goals)
        self.letters = dict(zip(self.conditions, self.new_bits(len(self.conditions)), strict=True))
        self.letters |= {tree.TRUE: self.everything, tree.FALSE: self.nothing}


def _hoa_lines(listing: AutomatonListing, numbers: Mapping[int, int], name: str) -> Iterator[str]:
    alphabet = cast(EveryValuation, listing.alphabet)
    conditions, acceptance = [_hoa_string(condition_text(c)) for c in alphabet.conditions], listing.acceptance
    yield f"HOA: v1\nname: {_hoa_string(name)}\nStates: {len(listing.edges)}\nStart: {numbers[listing.root]}\n"
    yield " ".join([f"AP: {len(conditions)}", *conditions])
    if acceptance is None:
        yield "\nacc-name: Buchi\nAcceptance: 1 Inf(0)\n"
    else:
        yield f"\nAcceptance: {acceptance.marks().bit_length()} {acceptance.text()}\n"
    yield f"properties: trans-labels explicit-labels {'trans' if acceptance else 'state'}-acc deterministic complete\n"
    yield "--BODY--\n"

    @functools.cache
    def guard(letters: int) -> str:
        return " | ".join(
            "&".join(f"{'!' * (not holds)}{i}" for i, holds in cube) or "t" for cube in alphabet.cubes(letters)
        )

    for state in sorted(numbers, key=numbers.__getitem__):
        yield f"State: {numbers[state]}{' {0}' * (state == WON and acceptance is None)}\n"
        for letters, to, marks in listing.edges[state]:
            yield f"[{guard(letters)}] {numbers[to]}{marks_text(marks)}\n"
    yield "--END--\n"


def _numbered_like(listing: AutomatonListing, on_model: AutomatonListing) -> dict[int, int]:
    """New numbers for some states of a DFA that reads all valuations, which agree with those of the DFA `on_model`.

    Each state of `on_model` gives its number to a state that accepts the same runs of the model. So the numbers in an
    exported product's table of states mean the same in the HOA file.
    """

    @functools.cache
    def valuation(letter: int) -> int:
        return listing.alphabet.satisfying([enumerate(bool(on_model.alphabet.letters[c] & letter) for c in conditions)])

    conditions, counterparts = listing.alphabet.conditions, {on_model.root: listing.root, LOST: LOST, WON: WON}
    for state in range(on_model.root, WON, -1):
        for letters, to, _ in on_model.edges[state]:
            if to not in counterparts:
                letter = valuation(on_model.alphabet.first(letters))
                counterparts[to] = next(edge.to for edge in listing.edges[counterparts[state]] if edge.letters & letter)
    return {counterpart: state for state, counterpart in counterparts.items()}


def dot(listing: AutomatonListing) -> Iterator[str]:
    """The DOT text of the automaton on this model's letters. Edges into LOST are left out."""
    conditions = [f"[{condition_text(condition)}]" for condition in listing.alphabet.conditions]
    guards = functools.cache(listing.alphabet.guards)
    yield "digraph goal {\n  rankdir=LR;\n  node [shape=circle];\n"
    if listing.acceptance is not None:
        yield f"  label={quoted_label(listing.acceptance.text())};\n"
    yield f'  start [shape=none, label=""];\n  start -> {listing.root};\n  {WON} [shape=doublecircle];\n'
    for state, edges in enumerate(listing.edges):
        for cubes, (_, to, marks) in zip(guards(tuple([edge.letters for edge in edges])), edges, strict=True):
            if to != LOST:
                terms = (" and ".join("not " * (not holds) + conditions[i] for i, holds in cube) for cube in cubes)
                label = ("\nor ".join(terms) or "true") + marks_text(marks)
                yield f"  {state} -> {to} [label={quoted_label(label)}];\n"
    yield "}\n"


def _hoa_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
