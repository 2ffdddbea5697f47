"""The deterministic automaton of an `ltl` goal: the product of the automata of its parts, built on demand.

The *parts* are what "and", "or" and "not" join outside every temporal operator. A part that is a goal goes to the
counting automaton. So does one F, G or U on conditions, which is a goal or the negation of one. Spot translates the
rest.

A state is a *residual*, the Boolean formula that is left once the decided parts are replaced by true or false, together
with a state for each part that is still in it. In `task & G !lava & GF dock`, lava leaves false, which is LOST. Once
`task` is met, the residual is `G !lava & GF dock`, and the automaton of `task` is dropped.

The acceptance condition of a state is its residual, with each part replaced by that part's acceptance condition. For a
goal that is false, since a goal that waits for ever is not met.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ltlcert.automata.acceptance import ALWAYS, MOST_MARKS, NEVER, Acceptance, junction, listed_marks
from ltlcert.automata.alphabet import Alphabet, GoalAutomaton, LetterEdges
from ltlcert.automata.counting.automaton import CountingAutomaton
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
    """A Boolean formula over parts. It borrows the type `Acceptance`: Inf(i) is the part of `automata[i]`, and Fin(i)
    is its negation.

    `tables` has the moves for each combination of the parts' edges.
    """

    formula: Acceptance
    automata: tuple[GoalAutomaton, ...]
    tables: dict[tuple[tuple[LetterEdges, tuple[int, ...]], ...], "_JointMoves"] = field(default_factory=dict)


class _JointMoves(NamedTuple):
    """For each edge, `steps` has the next residual, and the index and the edge of each part that stays in it."""

    edges: LetterEdges
    steps: list[tuple[_Residual | Terminal, tuple[tuple[int, int], ...]]]


JointState = tuple[_Residual, tuple[State, ...]]


class LtlAutomaton(GoalAutomaton):
    def __init__(self, model: Model, goals: Sequence[Goal], max_states: int, alphabet: Alphabet | None = None) -> None:
        self.alphabet = alphabet or Alphabet(model, goals)
        self._budget = Budget("the goal's automaton, which counts towards the product,", max_states)
        self._residual: Callable[..., _Residual] = functools.cache(_Residual)
        self._simplified = functools.cache(self._simplify)
        self._decides = functools.cache(self._is_decisive)

        split = [split_formula(goal, self.alphabet.derived) for goal in goals]
        parts = dict.fromkeys(part for _, parts_of_goal in split for part in parts_of_goal)
        counted, formulas = [p for p in parts if not isinstance(p, Ltl)], [p for p in parts if isinstance(p, Ltl)]
        runs: dict[Goal, tuple[GoalAutomaton, State]] = {}
        if counted:
            counting = CountingAutomaton(model, counted, max_states, self.alphabet)
            runs |= {goal: (counting, root) for goal, root in zip(counted, counting.roots, strict=True)}
        if formulas:
            from ltlcert.automata.omega.translation import omega_automata

            for formula, automaton in zip(formulas, omega_automata(formulas, self.alphabet, max_states), strict=True):
                runs[formula] = automaton, automaton.roots[0]
        self.roots: list[State] = []
        for skeleton, parts_of_goal in split:
            automata, states = zip(*map(runs.__getitem__, parts_of_goal), strict=True)
            rest, kept = self._simplified(self._residual(skeleton, automata), tuple(map(_CONSTANTS.get, states)))
            self.roots.append(rest if isinstance(rest, Terminal) else (rest, tuple([states[i] for i in kept])))

    def moves(self, state: JointState, among: int | None = None) -> tuple[LetterEdges, Sequence[State]]:
        """With `among`, only the edges of those letters are made: k parts can have 2^k edges between them."""
        residual, states = state
        part_moves = [automaton.moves(part) for automaton, part in zip(residual.automata, states, strict=True)]
        # States that share their edges may still differ in which of them lead to one successor.
        key = tuple([(edges, _first_alike(successors)) for edges, successors in part_moves])
        if among is not None:
            table = self._joint_moves(residual, part_moves, among)
        elif (known := residual.tables.get(key)) is not None:
            table = known
        else:
            table = residual.tables[key] = self._joint_moves(residual, part_moves)
        return table.edges, [
            (rest, tuple([part_moves[place][1][edge] for place, edge in picks])) if picks else rest
            for rest, picks in table.steps
        ]

    def rank(self, state: JointState) -> int:
        residual, states = state
        return sum([1 + automaton.rank(part) for automaton, part in zip(residual.automata, states, strict=True)])

    def _simplify(
        self, residual: _Residual, verdicts: tuple[Acceptance | None, ...]
    ) -> tuple[_Residual | Terminal, list[int]]:
        """The residual after some parts are decided, and the indices of the parts that are still in it.

        `verdicts` has ALWAYS, NEVER or None for each part.
        """
        formula = residual.formula.with_meanings(lambda i: verdicts[i] or Acceptance("Inf", i))
        if not (kept := listed_marks(formula.marks())):
            return Terminal.WON if formula == ALWAYS else Terminal.LOST, kept
        place = {old: Acceptance("Inf", new) for new, old in enumerate(kept)}
        automata = tuple([residual.automata[i] for i in kept])
        return self._residual(formula.with_meanings(place.__getitem__), automata), kept

    def _is_decisive(self, residual: _Residual, part: int, end: Terminal) -> bool:
        """Whether the formula is decided once this one part comes to that end."""
        formula = residual.formula.with_meanings(lambda i: _CONSTANTS[end] if i == part else Acceptance("Inf", i))
        return not formula.marks()

    def _joint_moves(
        self, residual: _Residual, part_moves: list[tuple[LetterEdges, Sequence[State]]], among: int | None = None
    ) -> _JointMoves:
        # The marks of part i are moved up by shifts[i], so that no two parts share a mark.
        shifts = [0, *itertools.accumulate(edges.acceptance.marks().bit_length() for edges, _ in part_moves)]
        if shifts[-1] > MOST_MARKS:
            raise LimitError(f"this formula is over the limit of {MOST_MARKS} acceptance marks at a time")
        acceptance = residual.formula.with_meanings(
            lambda i: part_moves[i][0].acceptance.with_meanings(lambda mark: Acceptance("Inf", mark + shifts[i]))
        )
        used = acceptance.marks()
        classes: dict[tuple[_Residual | Terminal, tuple[tuple[int, int], ...], Role, int], int] = {}
        # An edge that decides the whole formula is not split by the other parts, so `G a & G b & …` has two edges.
        numbered = [
            [
                (letters, None if role in _CONSTANTS and self._decides(residual, part, role) else edge)
                for edge, (letters, role) in enumerate(zip(edges.partition, edges.roles, strict=True))
            ]
            for part, (edges, _) in enumerate(part_moves)
        ]
        first_alike = [_first_alike(successors) for _, successors in part_moves]
        for alike, taken in self.alphabet.side_by_side(numbered, among):
            self._budget.charge(_PART_COST * len(part_moves))
            if not taken:
                letter = self.alphabet.first(alike)
                taken = [edges.taken_on(letter) for edges, _ in part_moves]
            roles = [edges.roles[edge] for (edges, _), edge in zip(part_moves, taken, strict=True)]
            rest, kept = self._simplified(residual, tuple(map(_CONSTANTS.get, roles)))
            # A part's first edge to a successor stands for all of them, so that they merge if marks are dropped.
            picks = tuple([(i, first_alike[i][taken[i]]) for i in kept])
            moved = [residual.automata[i] for i in kept if roles[i] is EdgeKind.ONWARD]
            # Marks count only on an edge that can recur. It cannot if the residual changes or a goal moves forward.
            marks = 0
            if rest is residual and not any(isinstance(automaton, CountingAutomaton) for automaton in moved):
                marked = [i for i in kept if part_moves[i][0].marks]
                marks = sum([part_moves[i][0].marks[taken[i]] << shifts[i] for i in marked]) & used
            stays = rest is residual and not moved
            role = rest if isinstance(rest, Terminal) else EdgeKind.STAY if stays else EdgeKind.ONWARD
            classes[rest, picks, role, marks] = classes.get((rest, picks, role, marks), 0) | alike
        rests, all_picks, all_roles, all_marks = zip(*classes, strict=True)
        edges = self.alphabet.edges(tuple(classes.values()), all_roles, all_marks if any(all_marks) else (), acceptance)
        return _JointMoves(edges, list(zip(rests, all_picks, strict=True)))


def _first_alike(successors: Sequence[State]) -> tuple[int, ...]:
    """For each edge, the first one that leads to the same successor."""
    first: dict[State, int] = {}
    return tuple([first.setdefault(successor, edge) for edge, successor in enumerate(successors)])


def split_formula(goal: Goal, derived: Callable[[Condition], Condition]) -> tuple[Acceptance, list[Goal]]:
    """The Boolean formula outside every temporal operator, over the indices of the parts, and the parts.

    Each condition that a part has and the goal had not is passed through `derived`.
    """
    parts: dict[Goal, int] = {}
    count = itertools.count()

    def part(formula: Goal) -> Acceptance:
        return Acceptance("Inf", parts.setdefault(formula, len(parts)))

    def skeleton(formula: Goal) -> Acceptance:
        if next(count) > _MOST_PARTS:
            raise LimitError(f"written out, this formula is over the limit of {_MOST_PARTS:,} parts")
        if not isinstance(formula, Ltl):
            return part(formula)
        match formula.operator, formula.operands:
            case "&" | "|" as kind, operands:
                return junction(kind, map(skeleton, operands))
            case "!", (operand,):
                return skeleton(operand).negated()
            case "->", (left, right):
                return junction("|", (skeleton(left).negated(), skeleton(right)))
            case "<->" | "xor" as kind, _:
                both = junction("&", map(skeleton, formula.operands))
                same = junction("|", (both, junction("|", map(skeleton, formula.operands)).negated()))
                return same if kind == "<->" else same.negated()
        if (simple := _as_goal(formula, derived)) is None:
            return part(formula)
        return part(simple).negated() if formula.operator == "G" else part(simple)

    return skeleton(goal), list(parts)


def _as_goal(formula: Ltl, derived: Callable[[Condition], Condition]) -> Goal | None:
    """The goal that means the same as one F or U on conditions, or as the negation of one G. None for any other
    formula.
    """
    conditions = [condition for operand in formula.operands if (condition := as_condition(operand))]
    if formula.operator not in ("F", "G", "U") or len(conditions) < len(formula.operands):
        return None
    target = tree.Not(conditions[-1]) if formula.operator == "G" else conditions[-1]
    goal: Goal = tree.Step("Eventually", derived(target))
    if formula.operator == "U":
        goal = tree.Avoiding(goal, derived(tree.Not(tree.Or(tuple(conditions)))))
    return goal if formula.bound is None else tree.Within(goal, formula.bound)


def as_condition(formula: Goal) -> Condition | None:
    """The formula as a condition on one position, or None if it has a temporal operator."""
    if not isinstance(formula, Ltl):
        return tree.condition_now(formula)
    if formula.operator not in ("!", "&", "|", "->") or formula.written_steps > _MOST_PARTS:
        return None
    operands = tuple([condition for operand in formula.operands if (condition := as_condition(operand))])
    if len(operands) < len(formula.operands):
        return None
    if formula.operator in ("&", "|"):
        return tree.And(operands) if formula.operator == "&" else tree.Or(operands)
    return tree.Not(operands[0]) if formula.operator == "!" else tree.Or((tree.Not(operands[0]), operands[1]))
