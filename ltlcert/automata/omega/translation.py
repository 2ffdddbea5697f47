"""Spot's deterministic automaton for a formula, on the letters of an alphabet.

Spot cannot be interrupted, and an automaton can be doubly exponential in its formula. So `spot_worker` does the
translation in a process of its own, with a limit on its time and memory.

It gets a list of nodes, in which conditions are numbered propositions, an empty "&" is true and an empty "|" is false.
Each goal is expanded into plain LTL. Its DFA has no cycles but self-loops, so a state is the formula `stay U (guard & X
next | …)`, with one alternative for each edge that leaves it. `<Eventually [a], Next [b]>` becomes `!a U (a & X b)`.
In a formula that has the condition REACHED, steps are counted, so each of the goal's steps asks for it too.
"""

import functools
import json
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, junction
from ltlcert.automata.alphabet import Alphabet, GoalAutomaton, LetterEdges, merged
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import LOST, STAY, WON, MinimalDfa
from ltlcert.automata.counting.spot import import_spot
from ltlcert.automata.omega.spot_worker import NO_SPOT
from ltlcert.automata.protocol import State, Terminal, role_of
from ltlcert.base import progress
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import shorten
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Condition, Goal, Ltl

Nodes = tuple[tuple[Any, ...], ...]

# The share of the limit on states that one goal under a temporal operator may take. Spot could do nothing with more.
_ATOM_SHARE = 25

# The processor time and the memory that Spot gets for one formula. Both grow with a raised limit on states.
SPOT_SECONDS = 15.0
_SPOT_BYTES = 2 * 10**9
_MOST_REMEMBERED = 512

# Formulas that differ only in their conditions share a translation.
_translations: dict[Nodes, dict[str, Any]] = {}


def propositional(formula: Ltl, alphabet: Alphabet, max_states: int) -> tuple[Nodes, list[Condition]]:
    """The nodes, of which the last is the whole formula, and the condition that each proposition stands for."""
    nodes: dict[tuple[Any, ...], int] = {}
    propositions: dict[Condition, int] = {}
    counts_steps = tree.REACHED in formula.conditions

    def node(operator: str, *operands: int, number: int | None = None) -> int:
        return nodes.setdefault((operator, number, *operands), len(nodes))

    def literal(condition: Condition, holds: bool = True) -> int:
        if condition in (tree.TRUE, tree.FALSE):
            return node("&" if (condition is tree.TRUE) == holds else "|")
        proposition = node("proposition", number=propositions.setdefault(condition, len(propositions)))
        return proposition if holds else node("!", proposition)

    @functools.cache
    def guards(partition: tuple[int, ...]) -> list[int]:
        return [
            node("|", *[node("&", *[literal(alphabet.conditions[i], holds) for i, holds in cube]) for cube in cubes])
            for cubes in alphabet.guards(partition)
        ]

    def of_dfa(dfa: MinimalDfa) -> int:
        states = {LOST: node("|"), WON: node("&")}
        for state in range(WON + 1, len(dfa)):
            edges = dict(zip(dfa.successors[state], guards(dfa.partitions[state]), strict=True))
            stay = edges.pop(STAY, None)
            leaves = node("|", *[node("&", guard, node("X", states[to])) for to, guard in edges.items() if to != LOST])
            states[state] = leaves if stay is None else node("U", stay, leaves)
            states[state] = node("&", literal(tree.REACHED), states[state]) if counts_steps else states[state]
        return states[dfa.root_numbers[0]]

    @functools.cache
    def expanded(goal: Goal) -> int:
        if isinstance(goal, Ltl):
            return node(goal.operator, *map(expanded, goal.operands), number=goal.bound)
        if condition := tree.condition_now(goal):
            return literal(condition)
        if isinstance(goal, tree.Within) and isinstance(goal.body, tree.Step) and goal.body.operator == "Eventually":
            return node("F", literal(goal.body.condition), number=goal.steps)
        try:
            counting = CountingAutomaton(alphabet.model, [goal], max_states // _ATOM_SHARE, alphabet)
            return of_dfa(MinimalDfa(counting, counts_steps=counts_steps))
        except LimitError:
            raise too_large(formula, "a goal in it has too many states to be written out for Spot") from None

    expanded(formula)
    return tuple(nodes), list(propositions)


def too_large(formula: Ltl, cause: str) -> LimitError:
    hint = "a goal keeps its counters outside every temporal operator; a higher --max-states allows more"
    return LimitError(f"the automaton of {shorten(goal_text(formula), 120)} explodes: {cause}", hint=hint)


class OmegaAutomaton(GoalAutomaton):
    """Spot's automaton. A state from which every run is accepted is WON, one from which none is accepted is LOST, and
    any other is Spot's number for it.
    """

    def __init__(self, translation: dict[str, Any], conditions: list[Condition], alphabet: Alphabet) -> None:
        self.alphabet, self._translation = alphabet, translation
        self._acceptance = _acceptance(*translation["acceptance"])
        self._scc_of: list[int] = [scc for scc, _ in translation["states"]]
        self._letters = functools.cache(lambda guard: alphabet.satisfying(translation["guards"][guard], conditions))
        self._moves = functools.cache(self._find_moves)
        self.roots = [self._state(translation["initial"])]

    def moves(self, state: int) -> tuple[LetterEdges, Sequence[State]]:
        return self._moves(state)

    def rank(self, state: int) -> int:
        return self._scc_of[state]

    def _state(self, number: int) -> State:
        can_win, can_lose = self._translation["sccs"][self._scc_of[number]][0]
        return number if can_win and can_lose else Terminal.WON if can_win else Terminal.LOST

    def _find_moves(self, state: int) -> tuple[LetterEdges, Sequence[State]]:
        scc, edges = self._translation["states"][state]
        can_win, can_lose = self._translation["sccs"][scc][1]
        acceptance = self._acceptance if can_win and can_lose else ALWAYS if can_win else NEVER
        used, edges = acceptance.marks(), [edge for edge in edges if self._letters(edge[0])]
        partition, outcomes = merged(
            (self._letters(guard) for guard, _, _ in edges),
            ((self._state(to), marks & used if self._scc_of[to] == scc else 0) for _, to, marks in edges),
        )
        successors, marks = zip(*outcomes, strict=True)
        roles = tuple([role_of(state, successor) for successor in successors])
        return LetterEdges(self.alphabet, partition, roles, marks, acceptance), successors


def omega_automata(formulas: Sequence[Ltl], alphabet: Alphabet, max_states: int) -> list[OmegaAutomaton]:
    rewritten = [propositional(formula, alphabet, max_states) for formula in formulas]
    found = {nodes: _translations[nodes] for nodes, _ in rewritten if nodes in _translations}
    if new := {nodes: formula for (nodes, _), formula in zip(rewritten, formulas, strict=True) if nodes not in found}:
        found |= _translated(new, max(1, min(10**4, max_states / DEFAULT_MAX_STATES)))
    if len(_translations) > _MOST_REMEMBERED:
        _translations.clear()
    _translations.update(found)
    return [OmegaAutomaton(found[nodes], conditions, alphabet) for nodes, conditions in rewritten]


def _translated(formulas: dict[Nodes, Ltl], allowance: float) -> dict[Nodes, dict[str, Any]]:
    progress.report("translating the formula with Spot")
    seconds, memory = SPOT_SECONDS * allowance, int(_SPOT_BYTES * allowance)
    request = {"formulas": list(formulas), "seconds": seconds, "bytes": memory, "path": list(map(str, sys.path))}
    # -P keeps the script's folder off the path, so that none of our modules can hide one that it imports.
    command = [sys.executable, "-P", "-S", str(Path(__file__).with_name("spot_worker.py"))]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    if done.returncode == NO_SPOT:
        import_spot()
    *lines, _ = done.stdout.split(b"\n")
    if len(lines) == len(formulas):
        return dict(zip(formulas, map(json.loads, lines), strict=True))
    last_words = done.stderr.decode(errors="replace").strip()
    if done.returncode == -signal.SIGPROF:
        cause = f"Spot was stopped after {seconds:g} s"
    elif done.returncode < 0 or any(word in last_words for word in ("alloc", "Memory", "memory")):
        cause = f"Spot ran out of its {memory / 10**9:g} GB of memory, or of stack"
    elif "acceptance sets" in last_words:
        cause = "Spot ran out of acceptance marks"
    else:
        raise RuntimeError(f"Spot failed: {last_words}")
    raise too_large(list(formulas.values())[len(lines)], cause)


def _acceptance(kind: Any, mark: int, operands: list[Any]) -> Acceptance:
    return junction(kind, (_acceptance(*operand) for operand in operands)) if operands else Acceptance(kind, mark)
