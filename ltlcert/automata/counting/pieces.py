"""A *piece* is a small part of a goal, made only of steps, sequences and choices. Its automaton is deterministic, and
each edge also says whether the piece can end on that letter.

`<Eventually [door], Next [room]>` has two states. The first loops until `door`, and then goes to the second. The second
ends on `room`, and has no successor.

Spot translates a piece that has choices. A piece without any is built here, because loading Spot takes a sixth of a
small check.
"""

from ltlcert.automata.alphabet import Alphabet
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal

MOST_PIECE_STEPS = 6
_PIECE_FORMS = frozenset({tree.Step, tree.Sequence, tree.Choice})

# A set of letters, whether the piece can end on them, and the next state, if it can also end later.
PieceEdge = tuple[int, bool, "PieceState | None"]


class PieceState:
    def __init__(self, edges: list[PieceEdge]) -> None:
        self.edges = edges


def is_piece(goal: Goal) -> bool:
    return goal.forms <= _PIECE_FORMS and goal.written_steps <= MOST_PIECE_STEPS


def sequence_automaton(piece: Goal, alphabet: Alphabet) -> PieceState:
    """The initial state of a piece that has no choices. The states are built from the last step backwards."""
    everything = alphabet.everything

    def before(goal: Goal, rest: PieceState) -> PieceState:
        if not isinstance(goal, tree.Step):
            for part in reversed(goal.children):
                rest = before(part, rest)
            return rest
        holds, test = alphabet.letters[goal.condition], PieceState([])
        edges: list[PieceEdge] = [(letters & holds, ends, to) for letters, ends, to in rest.edges]
        edges.append((everything & ~holds, False, test if goal.operator == "Eventually" else None))
        test.edges = [edge for edge in edges if edge[0]]
        return PieceState([(everything, False, test)]) if goal.operator == "Next" else test

    return before(piece, PieceState([(everything, True, None)]))
