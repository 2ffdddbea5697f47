"""The moves of a monitor, worked out once for all its copies. A step is then a few look-ups.

Labels that agree on all the goal's conditions share one `Reading`, which has the moves from each state.
"""

from typing import Any

from ltlcert.automata.acceptance import ALWAYS, NEVER
from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.export.listing import Edge
from ltlcert.automata.monitor.alphabet import OpenAlphabet
from ltlcert.automata.monitor.automata import LazyAutomaton, ListedAutomaton, Move, TooLarge
from ltlcert.automata.monitor.cycles import CAN_LOSE, CAN_WIN, EITHER, cycles_of
from ltlcert.automata.monitor.labels import MOST_CACHED, ConditionValues
from ltlcert.base.recursion import room_to_recurse
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.names import Names

# For each class of actions, whether each condition holds.
_Truths = tuple[tuple[bool, ...], ...]


class Reading(dict[int, tuple[Move, ...]]):
    """For each state, the move on each class of actions. `outcomes` keeps what `Tables.outcomes` has found."""

    __slots__ = ("_tables", "letters", "outcomes", "truths")

    def __init__(self, tables: "Tables", truths: _Truths, letters: list[int]) -> None:
        self._tables, self.truths, self.letters = tables, truths, letters
        self.outcomes: dict[tuple[int, int | None], int] = {}

    def __missing__(self, state: int) -> tuple[Move, ...]:
        moves = self[state] = self._tables.moves(state, self)
        return moves

    def on_arrival(self, state: int) -> Move:
        """The move that needs no action: any move if the goal does not test A, and else one that settles the goal."""
        moves = self[state]
        if not self._tables.values.actions.tests:
            return moves[0]
        first = moves[0].to
        return Move(first if first <= WON and all(move.to == first for move in moves) else state)


class Tables:
    """With `must_list`, a goal that is too large to be listed is an error.

    `visits` are those that gave a lazy automaton its states. Made again, they give each state the same number.
    """

    @room_to_recurse
    def __init__(self, goal: Goal, actions: Names | None, must_list: bool = False) -> None:
        self.goal, self._actions = goal, actions
        self._alphabet = OpenAlphabet(goal, actions)
        self.values = ConditionValues(self._alphabet.conditions, actions)
        self.automaton: ListedAutomaton | LazyAutomaton
        try:
            self.automaton = ListedAutomaton(goal, self._alphabet)
        except TooLarge:
            if must_list:
                raise
            self.automaton = LazyAutomaton(goal, self._alphabet)
        self._key, self._tests_state = self.values.key, bool(self.values.states.tests)
        self._by_key: dict[Any, Reading] = {}
        self._by_truths: dict[_Truths, Reading] = {}
        self._visits: list[tuple[int, _Truths]] = []
        self._highest = max(WON, self.automaton.root)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tables, (self.goal, self._actions), self._visits

    def __setstate__(self, visits: list[tuple[int, _Truths]]) -> None:
        for state, truths in visits:
            self.reading(truths)[state]

    def __deepcopy__(self, memo: object) -> "Tables":
        return self

    def read(self, labels: Any, state: Any) -> Reading:
        state_class = self.values.states.of(state) if self._tests_state else 0
        try:
            key = self._key(labels), state_class
            if (reading := self._by_key.get(key)) is not None:
                return reading
        except (LookupError, TypeError):
            key = None
        values = self.values.checked(labels)
        if len(self._by_key) > MOST_CACHED:
            self._by_key.clear()
            self._by_truths.clear()
        if (reading := self._by_key.get(plain := (self._key(values), state_class))) is None:
            with room_to_recurse:
                reading = self._by_key[plain] = self.reading(self.values.truths(values, state_class))
        self._by_key[key or plain] = reading
        return reading

    @room_to_recurse
    def moves(self, state: int, reading: Reading) -> tuple[Move, ...]:
        moves = tuple([self.automaton.move(state, letter) for letter in reading.letters])
        if self.automaton.size is None and (highest := max(moves).to) > self._highest:
            self._highest = highest
            self._visits.append((state, reading.truths))
        return moves

    def outcomes(self, state: int, reading: Reading, action_class: int | None) -> int:
        """What can come of reading this for ever: with actions of one class, or with any."""
        if state <= WON:
            return CAN_WIN if state == WON else CAN_LOSE
        known = reading.outcomes
        if (state, action_class) not in known:
            # The graph of all that is new. Its first three nodes stand for the states that are known.
            fixed = {CAN_LOSE: 0, CAN_WIN: 1, EITHER: 2}
            edges = [[Edge(0, 0)], [Edge(0, 1)], [Edge(0, 0), Edge(0, 1)]]
            states, nodes = [state], {LOST: 0, WON: 1, state: len(edges)}
            for source in states:
                moves = reading[source] if action_class is None else [reading[source][action_class]]
                for to in (move.to for move in moves if move.to not in nodes):
                    nodes[to] = fixed.get(known.get((to, action_class), 0), len(fixed) + len(states))
                    states += [to] * (nodes[to] >= len(fixed))
                edges.append([Edge(0, nodes[move.to], move.marks) for move in moves])
            found = cycles_of(edges, [NEVER, ALWAYS, NEVER, *map(self.automaton.acceptance, states)]).outcomes
            known.update(((source, action_class), found[nodes[source]]) for source in states)
        return known[state, action_class]

    def can_win_by_repeating(self, state: int, reading: Reading) -> bool:
        """Whether some action meets the goal if it is played for ever on this reading."""
        return any(self.outcomes(state, reading, one) == CAN_WIN for one in range(len(reading.letters)))

    def reading(self, truths: _Truths) -> Reading:
        if (reading := self._by_truths.get(truths)) is None:
            alphabet = self._alphabet
            letters = [alphabet.first(alphabet.satisfying([enumerate(holds)])) for holds in truths]
            reading = self._by_truths[truths] = Reading(self, truths, letters)
        return reading
