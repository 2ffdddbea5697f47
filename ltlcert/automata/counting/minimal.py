"""The minimal DFA of a counting automaton, for jobs that need all of it, or must not depend on how it was built.

The only cycles are self-loops, so a depth-first search can number each state after all its successors. That minimizes
in one pass, because a new state can equal an earlier one in only two ways:

- It has the same edges.
- It has the same edges as its highest successor, once its edge to that successor is read as a self-loop.

The first state of `<[true], Eventually [a]>` goes on a to WON, and otherwise to the state that waits for a. Read that
second edge as a self-loop, and it has the edges of the waiting state. So the two are merged.
"""

from collections.abc import Sequence
from typing import Any

from ltlcert.automata.alphabet import GoalAutomaton, LetterEdges, merged
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.protocol import STATE_COST, State, Terminal
from ltlcert.base import progress
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model

# The numbers of the terminals, and what stands for a self-loop.
LOST, WON = 0, 1
STAY = -1


class MinimalDfa(GoalAutomaton):
    """State q sends the letters `partitions[q][i]` to `successors[q][i]`, which is STAY or a smaller number.

    A goal that can no longer fail, such as `Next [true]`, is merged with WON before it ends. `counts_steps` prevents
    that, for callers that count the steps.
    """

    def __init__(self, source: CountingAutomaton, *, counts_steps: bool = False) -> None:
        self.alphabet = source.alphabet
        everything = (self.alphabet.everything,)
        self.partitions: list[tuple[int, ...]] = [everything, everything]
        self.successors: list[tuple[int, ...]] = [(STAY,), (STAY,)]
        self._existing: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {
            (everything, (to,)): number for to, number in ((STAY, LOST), (LOST, LOST), (WON, WON))
        }
        if counts_steps:
            del self._existing[everything, (WON,)]
        self._moves: dict[int, tuple[LetterEdges, Sequence[State]]] = {}
        numbers: dict[State, int] = {Terminal.LOST: LOST, Terminal.WON: WON}
        self.root_numbers = [self._explore(source, root, numbers) for root in source.roots]
        self.roots = list(map(state_of, self.root_numbers))
        self._existing.clear()

    def __len__(self) -> int:
        return len(self.successors)

    def moves(self, state: int) -> tuple[LetterEdges, Sequence[State]]:
        if state not in self._moves:
            successors = [state if to == STAY else state_of(to) for to in self.successors[state]]
            self._moves[state] = self.alphabet.moves(state, self.partitions[state], successors)
        return self._moves[state]

    def rank(self, state: int) -> int:
        return state

    def steps_left(self) -> list[int]:
        """For each state but LOST, the fewest letters after which the goal can be met."""
        steps = [len(self), 0]
        for successors in self.successors[WON + 1 :]:
            steps.append(1 + min(steps[successor] for successor in successors if successor != STAY))
        return steps

    def _explore(self, source: CountingAutomaton, root: Any, numbers: dict[State, int]) -> int:
        stack: list[Any] = [] if root in numbers else [(root, *source.moves(root))]
        while stack:
            state, edges, following = stack[-1]
            for successor in following:
                if successor is not state and successor not in numbers and successor != state:
                    source.budget.charge(STATE_COST)
                    stack.append((successor, *source.moves(successor)))
                    break
            else:
                numbers[state] = self._add(edges.partition, tuple([numbers.get(to, STAY) for to in following]))
                stack.pop()
                if len(numbers) % 20_000 == 0:
                    progress.report("building the automaton", len(numbers))
        return numbers[root]

    def _add(self, partition: tuple[int, ...], successors: tuple[int, ...]) -> int:
        """The number of the state with these edges, which is added unless an equivalent one exists."""
        if len(set(successors)) < len(successors):
            partition, successors = merged(partition, successors)
        highest = max(successors)
        if highest <= LOST:
            return LOST
        if highest > WON and STAY in self.successors[highest] and self._same_as(highest, partition, successors):
            return highest
        number = self._existing.setdefault((partition, successors), len(self))
        if number == len(self):
            self.partitions.append(partition)
            self.successors.append(successors)
        return number

    def _same_as(self, looping: int, partition: tuple[int, ...], successors: tuple[int, ...]) -> bool:
        """Whether these are the edges of the state `looping`, once an edge to that state is read as a self-loop."""
        edges = self.partitions[looping], self.successors[looping]
        looped = partition[successors.index(looping)] | (partition[successors.index(STAY)] if STAY in successors else 0)
        if looped != edges[0][edges[1].index(STAY)]:
            return False
        return merged(partition, (STAY if to == looping else to for to in successors)) == edges


def minimal_dfa(model: Model, goals: Sequence[Goal], max_states: int, *, counts_steps: bool = False) -> MinimalDfa:
    return MinimalDfa(CountingAutomaton(model, goals, max_states), counts_steps=counts_steps)


def state_of(number: int) -> State:
    """The state that a number stands for: a terminal, or else the number itself."""
    return number if number > WON else Terminal.WON if number == WON else Terminal.LOST
