"""The deterministic automaton of `ltl` goals: those of a formula's parts, run side by side and on demand.

The parts are what "and", "or" and "not" join outside every temporal operator. A part that is a goal keeps its counters,
and so does one temporal operator on conditions, which is a goal or the negation of one. Spot translates the others.

A state is what is left of the formula, with a state for each part that still matters. In `task & G !lava & GF dock`,
lava loses at once, and once `task` is met, the other two run on without it. A run that never ends is judged by the same
formula, with each part's acceptance condition in the part's place. A goal that waits for ever is false.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ltlcert.automata.acceptance import ALWAYS, MOST_MARKS, NEVER, Acceptance, junction, listed_marks
from ltlcert.automata.alphabet import Alphabet, GoalAutomaton, LetterEdges
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.omega.translation import omega_automata
from ltlcert.automata.protocol import EdgeKind, Role, State, Terminal
from ltlcert.base.errors import LimitError
from ltlcert.base.options import Budget
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Condition, Goal, Ltl
from ltlcert.model.model import Model

_MOST_PARTS = 5_000
# What one part of one edge counts as against the limit on states.
_PART_COST = 2
_CONSTANTS: dict[State, Acceptance] = {Terminal.WON: ALWAYS, Terminal.LOST: NEVER}


@dataclass(frozen=True, eq=False)
class _Residual:
    """What is left of a formula. In it, Inf(i) stands for the part that `automata[i]` follows, and Fin(i) for "not"."""

    formula: Acceptance
    automata: tuple[GoalAutomaton, ...]
    tables: dict[tuple[LetterEdges, ...], "_Table"] = field(default_factory=dict)


class _Table(NamedTuple):
    """For each edge, what is left after it, and the place and the edge of each part that runs on."""

    edges: LetterEdges
    steps: list[tuple[_Residual | Terminal, tuple[tuple[int, int], ...]]]


Joint = tuple[_Residual, tuple[State, ...]]


class LtlAutomaton(GoalAutomaton):
    def __init__(self, model: Model, goals: Sequence[Goal], max_states: int, alphabet: Alphabet | None = None) -> None:
        self.alphabet = alphabet or Alphabet(model, goals)
        self._budget = Budget("the goal's automaton, which counts towards the product,", max_states)
        self._residual: Callable[..., _Residual] = functools.cache(_Residual)
        self._rest = functools.cache(self._find_rest)
        self._edges = functools.cache(functools.partial(LetterEdges, self.alphabet))

        split = [_split(goal, self.alphabet) for goal in goals]
        parts = dict.fromkeys(part for _, own in split for part in own)
        counted, formulas = [p for p in parts if not isinstance(p, Ltl)], [p for p in parts if isinstance(p, Ltl)]
        runs: dict[Goal, tuple[GoalAutomaton, State]] = {}
        if counted:
            counting = CountingAutomaton(model, counted, max_states, self.alphabet)
            runs |= {goal: (counting, root) for goal, root in zip(counted, counting.roots, strict=True)}
        for formula, automaton in zip(formulas, omega_automata(formulas, self.alphabet, max_states), strict=True):
            runs[formula] = automaton, automaton.roots[0]
        self._roots: list[State] = []
        for skeleton, own in split:
            automata, states = zip(*map(runs.__getitem__, own), strict=True)
            rest, kept = self._rest(self._residual(skeleton, automata), tuple(map(_CONSTANTS.get, states)))
            self._roots.append(rest if isinstance(rest, Terminal) else (rest, tuple([states[i] for i in kept])))

    @property
    def roots(self) -> Sequence[State]:
        return self._roots

    def moves(self, state: Joint) -> tuple[LetterEdges, Sequence[State]]:
        residual, states = state
        own = [automaton.moves(part) for automaton, part in zip(residual.automata, states, strict=True)]
        key = tuple([edges for edges, _ in own])
        if (table := residual.tables.get(key)) is None:
            table = residual.tables[key] = self._table(residual, own)
        return table.edges, [
            (rest, tuple([own[place][1][edge] for place, edge in picks])) if picks else rest
            for rest, picks in table.steps
        ]

    def rank(self, state: Joint) -> int:
        residual, states = state
        return sum([1 + automaton.rank(part) for automaton, part in zip(residual.automata, states, strict=True)])

    def _find_rest(
        self, residual: _Residual, verdicts: tuple[Acceptance | None, ...]
    ) -> tuple[_Residual | Terminal, list[int]]:
        """What is left once some parts are decided, and the places of those that it still speaks of."""
        formula = residual.formula.with_meanings(lambda i: verdicts[i] or Acceptance("Inf", i))
        if not (kept := listed_marks(formula.marks())):
            return Terminal.WON if formula == ALWAYS else Terminal.LOST, kept
        place = {old: Acceptance("Inf", new) for new, old in enumerate(kept)}
        return self._residual(
            formula.with_meanings(place.__getitem__), tuple([residual.automata[i] for i in kept])
        ), kept

    def _table(self, residual: _Residual, own: list[tuple[LetterEdges, Sequence[State]]]) -> _Table:
        shifts = [0, *itertools.accumulate(edges.acceptance.marks().bit_length() for edges, _ in own)]
        if shifts[-1] > MOST_MARKS:
            raise LimitError(f"this formula is over the limit of {MOST_MARKS} acceptance marks at a time")
        acceptance = residual.formula.with_meanings(
            lambda i: own[i][0].acceptance.with_meanings(lambda mark: Acceptance("Inf", mark + shifts[i]))
        )
        used = acceptance.marks()
        classes: dict[tuple[_Residual | Terminal, tuple[tuple[int, int], ...], Role, int], int] = {}
        remaining = self.alphabet.everything
        while remaining:
            self._budget.charge(_PART_COST * len(own))
            letter, alike, taken = self.alphabet.first(remaining), remaining, []
            for edges, _ in own:
                taken.append(next(edge for edge, letters in enumerate(edges.partition) if letters & letter))
                alike &= edges.partition[taken[-1]]
            roles = [edges.roles[edge] for (edges, _), edge in zip(own, taken, strict=True)]
            rest, kept = self._rest(residual, tuple(map(_CONSTANTS.get, roles)))
            # Edges that differ only in their marks are one, where those cannot recur: a goal only moves forward.
            picks = tuple([(i, own[i][1].index(own[i][1][taken[i]])) for i in kept])
            moved = [residual.automata[i] for i in kept if roles[i] is EdgeKind.ONWARD]
            marks = 0
            if rest is residual and not any(isinstance(automaton, CountingAutomaton) for automaton in moved):
                marks = sum([own[i][0].marks[taken[i]] << shifts[i] for i in kept if own[i][0].marks]) & used
            stays = rest is residual and not moved
            role = rest if isinstance(rest, Terminal) else EdgeKind.STAY if stays else EdgeKind.ONWARD
            classes[rest, picks, role, marks] = classes.get((rest, picks, role, marks), 0) | alike
            remaining &= ~alike
        rests, all_picks, all_roles, all_marks = zip(*classes, strict=True)
        edges = self._edges(tuple(classes.values()), all_roles, all_marks if any(all_marks) else (), acceptance)
        return _Table(edges, list(zip(rests, all_picks, strict=True)))


def _split(goal: Goal, alphabet: Alphabet) -> tuple[Acceptance, list[Goal]]:
    """The formula outside every temporal operator, and the parts that it joins."""
    parts: dict[Goal, int] = {}
    count = itertools.count()

    def part(own: Goal) -> Acceptance:
        return Acceptance("Inf", parts.setdefault(own, len(parts)))

    def skeleton(own: Goal) -> Acceptance:
        if next(count) > _MOST_PARTS:
            raise LimitError(f"written out, this formula is over the limit of {_MOST_PARTS:,} parts")
        if not isinstance(own, Ltl):
            return part(own)
        match own.operator, own.operands:
            case "&" | "|" as kind, operands:
                return junction(kind, map(skeleton, operands))
            case "!", (operand,):
                return skeleton(operand).negated()
            case "->", (left, right):
                return junction("|", (skeleton(left).negated(), skeleton(right)))
            case "<->" | "xor" as kind, (left, right):
                both = junction("&", map(skeleton, own.operands))
                same = junction("|", (both, junction("|", map(skeleton, own.operands)).negated()))
                return same if kind == "<->" else same.negated()
        if (simple := _as_goal(own, alphabet)) is None:
            return part(own)
        return part(simple).negated() if own.operator == "G" else part(simple)

    return skeleton(goal), list(parts)


def _as_goal(formula: Ltl, alphabet: Alphabet) -> Goal | None:
    """F, G or U on conditions. For G, the goal is that it fails."""
    conditions = [condition for operand in formula.operands if (condition := _as_condition(operand))]
    if formula.operator not in ("F", "G", "U") or len(conditions) < len(formula.operands):
        return None
    target = tree.Not(conditions[-1]) if formula.operator == "G" else conditions[-1]
    goal: Goal = tree.Step("Eventually", alphabet.derived(target))
    if formula.operator == "U":
        goal = tree.Avoiding(goal, alphabet.derived(tree.Not(tree.Or(tuple(conditions)))))
    return goal if formula.bound is None else tree.Within(goal, formula.bound)


def _as_condition(formula: Goal) -> Condition | None:
    if not isinstance(formula, Ltl):
        return formula.condition if isinstance(formula, tree.Step) and formula.operator == "Now" else None
    if formula.operator not in ("!", "&", "|", "->") or formula.written_steps > _MOST_PARTS:
        return None
    operands = tuple([condition for operand in formula.operands if (condition := _as_condition(operand))])
    if len(operands) < len(formula.operands):
        return None
    if formula.operator == "->":
        return tree.Or((tree.Not(operands[0]), operands[1]))
    return (
        tree.Not(operands[0])
        if formula.operator == "!"
        else (tree.And if formula.operator == "&" else tree.Or)(operands)
    )
