"""A goal's automaton as HOA or DOT. The atomic propositions are the goal's conditions.

The alphabet of all valuations of a goal's conditions, whether or not a row of the model has them. HOA needs this.

There are too many valuations for a bit each, so a set of them is a BDD. `_Valuations` gives BDDs the operators of an
int, so the automata are built on them by the same code.
"""

import functools
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from ltlcert.automata.acceptance import marks_text
from ltlcert.automata.alphabet import Alphabet, Cube, conditions_of
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import LOST, STAY, WON, MinimalDfa, minimal_dfa
from ltlcert.automata.counting.spot import import_spot
from ltlcert.automata.export.listing import AutomatonListing, dfa_listing, omega_listing
from ltlcert.automata.omega.ltl import LtlAutomaton
from ltlcert.automata.omega.spot_worker import cubes_of
from ltlcert.formats.export.dot import quoted_label
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import condition_text
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model


class _Valuations:
    __slots__ = ("_buddy", "diagram")

    def __init__(self, diagram: Any, buddy: Any) -> None:
        self.diagram, self._buddy = diagram, buddy

    def __and__(self, other: "_Valuations") -> "_Valuations":
        return _Valuations(self.diagram & other.diagram, self._buddy)

    def __or__(self, other: "_Valuations | int") -> "_Valuations":
        """The integer is 0, the empty set."""
        return self if isinstance(other, int) else _Valuations(self.diagram | other.diagram, self._buddy)

    __ror__ = __or__

    def __invert__(self) -> "_Valuations":
        return _Valuations(self._buddy.bdd_not(self.diagram), self._buddy)

    def __bool__(self) -> bool:
        return bool(self.diagram != self._buddy.bddfalse)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Valuations) and bool(self.diagram == other.diagram)

    def __hash__(self) -> int:
        return int(self.diagram.id())


def hoa(model: Model, goal: Goal, name: str, max_states: int) -> tuple[int, Iterator[str]]:
    """The number of states and the HOA text of a complete deterministic automaton for the goal, over all valuations.

    State 1 is the accepting sink, and state 0 the rejecting one. If a run must reach state 1, the acceptance is Büchi.
    """
    alphabet = EveryValuation(model, [goal])
    if isinstance(goal, Ltl):
        listing = omega_listing(LtlAutomaton(model, [goal], max_states, alphabet), max_states)
        numbers = {state: state for state in range(len(listing.edges))}
    else:
        on_model = minimal_dfa(model, [goal], max_states)
        automaton = MinimalDfa(CountingAutomaton(model, [goal], max_states, alphabet))
        listing, numbers = dfa_listing(automaton), _numbered_like(automaton, on_model)
    return len(listing.edges), _hoa_lines(listing, alphabet, numbers, name)


class EveryValuation(Alphabet):
    """Each condition but `true` and `false` is an independent proposition. There is no `letter_of_row`."""

    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        spot = import_spot()
        self.model, self.conditions = model, conditions_of(goals)
        self._buddy = buddy = spot.buddy
        # The variables are ours for as long as this automaton lives.
        self._owner = spot.make_twa_graph(spot.make_bdd_dict())
        self._variables = [self._owner.register_ap(f"c{index}") for index in range(len(self.conditions))]
        self._index = {variable: index for index, variable in enumerate(self._variables)}
        self._support = functools.reduce(operator.and_, map(buddy.bdd_ithvar, self._variables), buddy.bddtrue)
        self.everything, self.nothing = self._set(buddy.bddtrue), self._set(buddy.bddfalse)
        self.letters = {
            c: self._set(buddy.bdd_ithvar(v)) for c, v in zip(self.conditions, self._variables, strict=True)
        }
        self.letters |= {tree.TRUE: self.everything, tree.FALSE: self.nothing}

    def first(self, letters: int) -> int:
        diagram = cast(_Valuations, letters).diagram
        return self._set(self._buddy.bdd_satoneset(diagram, self._support, self._buddy.bddfalse))

    def letter_like(self, letter: int, other: Alphabet) -> int:
        """The valuation that a letter of a model's alphabet stands for."""
        return self.satisfying(enumerate([bool(other.letters[condition] & letter) for condition in self.conditions]))

    def cubes(self, letters: int) -> Iterator[Cube]:
        """An irredundant sum of products for the set."""
        for literals in cubes_of(import_spot(), cast(_Valuations, letters).diagram, self._index):
            yield tuple(sorted(literals))

    def _set(self, diagram: Any) -> int:
        return cast(int, _Valuations(diagram, self._buddy))


def _hoa_lines(
    listing: AutomatonListing, alphabet: EveryValuation, numbers: Mapping[int, int], name: str
) -> Iterator[str]:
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


def _numbered_like(automaton: MinimalDfa, on_model: MinimalDfa) -> dict[int, int]:
    """New numbers for the states of `automaton`, which reads all valuations, that agree with those of `on_model`.

    Each state of `on_model` gives its number to a state that accepts the same runs of the model. So the numbers in an
    exported product's table of states mean the same in the HOA file.
    """
    alphabet = cast(EveryValuation, automaton.alphabet)
    letter_like = functools.cache(lambda letter: alphabet.letter_like(letter, on_model.alphabet))
    counterparts = {on_model.root_numbers[0]: automaton.root_numbers[0], LOST: LOST, WON: WON}
    for state in range(on_model.root_numbers[0], WON, -1):
        for letters, to in zip(on_model.partitions[state], on_model.successors[state], strict=True):
            if to != STAY and to not in counterparts:
                letter, counterpart = letter_like(on_model.alphabet.first(letters)), counterparts[state]
                edges = zip(automaton.partitions[counterpart], automaton.successors[counterpart], strict=True)
                onward = (target for guard, target in edges if guard & letter and target != STAY)
                counterparts[to] = next(onward, counterpart)
    numbers = {counterpart: state for state, counterpart in counterparts.items()}
    others = (state for state in range(len(automaton)) if state not in numbers)
    return numbers | {state: number for number, state in enumerate(others, len(numbers))}


def dot(listing: AutomatonListing, alphabet: Alphabet) -> Iterator[str]:
    """The DOT text of the automaton on this model's letters. Edges into LOST are left out."""
    conditions = [f"[{condition_text(condition)}]" for condition in alphabet.conditions]
    guards = functools.cache(alphabet.guards)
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
