"""The minimal DFA of a counting automaton, for jobs that need all of it, or must not depend on how it was built.

There are no cycles but self-loops, so states are numbered such that every other edge leads to a smaller number. That
makes minimizing one pass: a state is either a copy of an earlier one, or it differs from its latest successor only by
looping where that one is entered. In `<[true], Eventually [a]>`, the first state goes on a to WON and otherwise to the
state that waits for a. Read that second edge as a self-loop, and the two are the same.
"""

from collections.abc import Sequence

from ltlcert.automata.alphabet import GoalAutomaton, LetterEdges, merged
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.protocol import STATE_COST, State, Terminal
from ltlcert.base import progress
from ltlcert.base.options import Budget
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model

# The numbers of the terminals, and what stands for a self-loop.
LOST, WON = 0, 1
STAY = -1


class MinimalDfa(GoalAutomaton):
    """Number q sends the letters `partitions[q][i]` to `successors[q][i]`. A state is its number, or a terminal.

    `Next [true]` cannot fail, and so is WON before it ends, unless the DFA `is_timed`.
    """

    def __init__(self, source: CountingAutomaton, *, is_timed: bool = False) -> None:
        self.alphabet = source.alphabet
        everything = (self.alphabet.everything,)
        self.partitions: list[tuple[int, ...]] = [everything, everything]
        self.successors: list[tuple[int, ...]] = [(STAY,), (STAY,)]
        self._existing: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {
            (everything, (to,)): number for to, number in ((STAY, LOST), (LOST, LOST), (WON, WON))
        }
        if is_timed:
            del self._existing[everything, (WON,)]
        self._moves: dict[int, tuple[LetterEdges, Sequence[State]]] = {}
        numbers: dict[State, int] = {Terminal.LOST: LOST, Terminal.WON: WON}
        self.root_numbers = [self._explore(source, root, numbers, source.budget) for root in source.roots]
        self._existing.clear()

    def __len__(self) -> int:
        return len(self.successors)

    @property
    def roots(self) -> list[State]:
        return list(map(_state, self.root_numbers))

    def moves(self, state: int) -> tuple[LetterEdges, Sequence[State]]:
        if state not in self._moves:
            successors = [state if to == STAY else _state(to) for to in self.successors[state]]
            self._moves[state] = self.alphabet.moves(state, self.partitions[state], successors)
        return self._moves[state]

    def rank(self, state: int) -> int:
        return state

    def steps_left(self) -> list[int]:
        """For each number but LOST, the fewest letters after which the goal can be met."""
        steps = [len(self), 0]
        for successors in self.successors[WON + 1 :]:
            steps.append(1 + min(steps[successor] for successor in successors if successor != STAY))
        return steps

    def _explore(self, source: GoalAutomaton, root: State, numbers: dict[State, int], budget: Budget) -> int:
        stack = [] if root in numbers else [(root, *source.moves(root))]
        while stack:
            state, edges, following = stack[-1]
            for successor in following:
                if successor is not state and successor not in numbers and successor != state:
                    budget.charge(STATE_COST)
                    stack.append((successor, *source.moves(successor)))
                    break
            else:
                numbers[state] = self._add(edges.partition, tuple([numbers.get(to, STAY) for to in following]))
                stack.pop()
                if len(numbers) % 20_000 == 0:
                    progress.report("building the automaton", len(numbers))
        return numbers[root]

    def _add(self, partition: tuple[int, ...], successors: tuple[int, ...]) -> int:
        if len(set(successors)) < len(successors):
            partition, successors = merged(partition, successors)
        latest = max(successors)
        if latest <= LOST:
            return LOST
        if latest > WON and STAY in self.successors[latest] and self._same_as(latest, partition, successors):
            return latest
        number = self._existing.setdefault((partition, successors), len(self))
        if number == len(self):
            self.partitions.append(partition)
            self.successors.append(successors)
        return number

    def _same_as(self, looping: int, partition: tuple[int, ...], successors: tuple[int, ...]) -> bool:
        own_partition, own_successors = self.partitions[looping], self.successors[looping]
        looped = partition[successors.index(looping)] | (partition[successors.index(STAY)] if STAY in successors else 0)
        if looped != own_partition[own_successors.index(STAY)]:
            return False
        return merged(partition, (STAY if s == looping else s for s in successors)) == (own_partition, own_successors)


def minimal_dfa(model: Model, goals: Sequence[Goal], max_states: int, *, is_timed: bool = False) -> MinimalDfa:
    return MinimalDfa(CountingAutomaton(model, goals, max_states), is_timed=is_timed)


def _state(number: int) -> State:
    return number if number > WON else Terminal.WON if number == WON else Terminal.LOST
