"""The automaton behind a monitor, whose states are numbers. LOST is 0, WON is 1, and the others follow.

A small one is listed whole, so its states can be counted, and it is met or lost as soon as every continuation agrees.
A large one makes its states as they are visited.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance, junction
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import LOST, WON, MinimalDfa
from ltlcert.automata.export.listing import Edge, listed_states
from ltlcert.automata.monitor.alphabet import OpenAlphabet
from ltlcert.automata.monitor.cycles import CAN_LOSE, CAN_WIN, EITHER, cycles_of
from ltlcert.automata.omega.ltl import LtlAutomaton
from ltlcert.automata.protocol import STATE_COST, Terminal
from ltlcert.base.errors import LimitError
from ltlcert.base.options import DEFAULT_MAX_STATES, Budget
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal, Ltl

MOST_LISTED_STATES = 20_000
_MOST_EDGES = 100_000
# A few seconds of splitting letters, in the unit of `OpenAlphabet.budget`.
_MOST_WORK = 3_500_000
_MOST_SUBSET_WORK = 5_000_000
_MOST_SPREAD_STEPS = 1_000


class Move(NamedTuple):
    """`is_accepting` says that the edge is in the one Büchi set that stands for the formula's acceptance."""

    to: int
    marks: int = 0
    is_accepting: bool = False


class TooLarge(LimitError):
    """The automaton is too large to be listed."""


class _Limit(Budget):
    def __init__(self, amount: int, error: LimitError) -> None:
        self.left, self._error = amount, error

    def charge(self, states: int) -> None:
        self.left -= states
        if self.left < 0:
            raise self._error


class ListedAutomaton:
    """A formula `recurs` if marks decide some of its runs, and it `has_fin` if too many of some mark can lose one.

    If it recurs without Fin, it is degeneralized: a state also says which marks are still awaited, and the edge that
    brings the last of them is accepting. For `GF a & GF b`, one state awaits a, and the next b.
    """

    def __init__(self, goal: Goal, alphabet: OpenAlphabet) -> None:
        message = f"the goal's automaton is over the limit of {MOST_LISTED_STATES:,} states, or has too many edges"
        self._too_large = TooLarge(message, hint="use smaller counts and deadlines, or fewer parts side by side")
        alphabet.budget = _Limit(_MOST_WORK, self._too_large)
        root, edges, conditions = self._listed(goal, alphabet)
        if isinstance(goal, Ltl):
            root, edges, conditions = _settled(root, edges, conditions, counts_steps=tree.REACHED in goal.conditions)
        self.recurs = any(condition.marks() for condition in conditions)
        self.has_fin = any(condition.marks("Fin") for condition in conditions)
        self._edges: list[list[tuple[int, Move]]] = []
        self._conditions: list[Acceptance] = []
        self.root = self._degeneralize(root, edges, conditions)
        self.size = len(self._edges)
        self.can_be_met = self.root == WON or any(move.to == WON for own in self._edges[2:] for _, move in own)

    def move(self, state: int, letter: int) -> Move:
        return next(move for letters, move in self._edges[state] if letters & letter)

    def acceptance(self, state: int) -> Acceptance:
        return self._conditions[state]

    def _listed(self, goal: Goal, alphabet: OpenAlphabet) -> tuple[int, list[list[Edge]], list[Acceptance]]:
        budget = _Limit(_MOST_EDGES * STATE_COST, self._too_large)
        if isinstance(goal, Ltl):
            return listed_states(LtlAutomaton(alphabet.model, [goal], DEFAULT_MAX_STATES, alphabet), budget)
        try:
            counting = CountingAutomaton(alphabet.model, [goal], _MOST_SUBSET_WORK, alphabet)
            # The states get a budget apart from the work on each. Some of them will be merged.
            counting.budget = _Limit(2 * MOST_LISTED_STATES * STATE_COST, self._too_large)
            return listed_states(MinimalDfa(counting, counts_steps=True), budget)
        except LimitError:
            raise self._too_large from None

    def _degeneralize(self, root: int, edges: Sequence[Sequence[Edge]], conditions: Sequence[Acceptance]) -> int:
        """Number the pairs of a state and what it awaits, and return the number of the first."""
        goals = conditions if self.recurs and not self.has_fin else [NEVER] * len(edges)
        pairs = list(dict.fromkeys((state, goals[state]) for state in (LOST, WON, root)))
        numbers = {pair: number for number, pair in enumerate(pairs)}
        for state, awaited in pairs:
            moves = []
            for letters, to, marks in edges[state]:
                left = _still_awaited(awaited, marks) if goals[to] == goals[state] and to > WON else None
                pair = to, goals[to] if left is None or left == ALWAYS else left
                if numbers.setdefault(pair, len(pairs)) == len(pairs):
                    pairs.append(pair)
                moves.append((letters, Move(numbers[pair], marks, left == ALWAYS)))
            self._edges.append(moves)
            self._conditions.append(conditions[state])
            if len(pairs) > MOST_LISTED_STATES:
                raise self._too_large
        return numbers[root, goals[root]]


def _settled(
    root: int, edges: list[list[Edge]], conditions: list[Acceptance], *, counts_steps: bool
) -> tuple[int, list[list[Edge]], list[Acceptance]]:
    """The automaton with each state replaced by a terminal if all its runs agree, and only the marks that matter.

    The parts of `F a & G !a` can each be met, so only this shows that it is lost.
    """
    scc, staying, outcomes = cycles_of(edges, conditions)
    terminals = {CAN_LOSE: LOST} if counts_steps else {CAN_LOSE: LOST, CAN_WIN: WON}
    stand_in = [terminals.get(outcome, state) for state, outcome in enumerate(outcomes)]
    inner: dict[int, set[int]] = {}
    for state, own in enumerate(edges):
        inner.setdefault(scc[state], set()).update(edge.marks for edge in own if scc[edge.to] == scc[state])
    simplest: dict[int, Acceptance] = {}
    for state, number in enumerate(scc):
        if number not in simplest:
            fixed = ALWAYS if staying[state] == CAN_WIN else NEVER
            simplest[number] = conditions[state].on_edges(inner[number]) if staying[state] == EITHER else fixed
    used = {number: condition.marks() for number, condition in simplest.items()}
    edges = [
        [Edge(letters, stand_in[to], marks & used[number] if scc[to] == number else 0) for letters, to, marks in own]
        for number, own in zip(scc, edges, strict=True)
    ]
    return stand_in[root], edges, [simplest[number] for number in scc]


def _still_awaited(awaited: Acceptance, marks: int) -> Acceptance:
    """What is left of a condition without Fin after these marks. The operands of an "and" are awaited in turn."""
    if awaited.is_atom:
        return ALWAYS if awaited.holds(marks) else awaited
    if awaited.kind == "|":
        return junction("|", (_still_awaited(operand, marks) for operand in awaited.operands))
    for index, operand in enumerate(awaited.operands):
        if (left := _still_awaited(operand, marks)) != ALWAYS:
            return junction("&", (left, *awaited.operands[index + 1 :]))
    return ALWAYS


class LazyAutomaton:
    """Its states are numbered in the order of their first visits.

    The parts of the goal run side by side, and only the edge that is taken is made.
    """

    size = None

    def __init__(self, goal: Goal, alphabet: OpenAlphabet) -> None:
        self._alphabet, self._is_formula = alphabet, isinstance(goal, Ltl)
        self._limit_work()
        spread = _spread(goal) if goal.written_steps <= _MOST_SPREAD_STEPS else goal
        self._automaton = LtlAutomaton(alphabet.model, [spread], DEFAULT_MAX_STATES, alphabet)
        self._states: list[Any] = list(dict.fromkeys([Terminal.LOST, Terminal.WON, self._automaton.roots[0]]))
        self._numbers = {state: number for number, state in enumerate(self._states)}
        self.root = self._numbers[self._automaton.roots[0]]

    def move(self, state: int, letter: int) -> Move:
        if state <= WON:
            return Move(state)
        self._limit_work()
        edges, (successor,) = self._automaton.moves(self._states[state], letter)
        if self._numbers.setdefault(successor, len(self._states)) == len(self._states):
            self._states.append(successor)
        return Move(self._numbers[successor], edges.marks[0] if edges.marks else 0)

    def acceptance(self, state: int) -> Acceptance:
        if state <= WON or not self._is_formula:
            return ALWAYS if state == WON else NEVER
        self._limit_work()
        return self._automaton.moves(self._states[state], self._alphabet.first(self._alphabet.everything))[0].acceptance

    def _limit_work(self) -> None:
        hint = 'many labels can hold at once, so keep a wide "all of" or choice outside any sequence or count'
        self._alphabet.budget = _Limit(_MOST_WORK, LimitError("a state of the goal has too many edges", hint=hint))


def _spread(goal: Goal) -> Goal:
    """An equivalent goal in which the outermost `all of` and choices are the "and" and "or" of a formula.

    Nothing follows them, so it does not matter where their parts end.
    """
    match goal:
        case Ltl("&" | "|" | "!" as operator, operands):
            return Ltl(operator, tuple(map(_spread, operands)), None)
        case tree.AllOf() | tree.Choice():
            return Ltl("&" if isinstance(goal, tree.AllOf) else "|", tuple(map(_spread, goal.children)), None)
        case tree.Within(body, limit) | tree.Avoiding(body, limit):
            return _limited(_spread(body), type(goal), limit)
    return goal


def _limited(goal: Goal, kind: type, limit: object) -> Goal:
    if isinstance(goal, Ltl):
        return Ltl(goal.operator, tuple([_limited(operand, kind, limit) for operand in goal.operands]), None)
    limited: Goal = kind(goal, limit)
    return limited
