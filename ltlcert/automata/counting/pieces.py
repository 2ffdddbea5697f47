"""A piece is a few steps in sequences and choices. Its automaton says on which letters it can end, and how it goes on.

Spot translates a piece that has alternatives. One without them is written out here, because loading Spot takes a sixth
of a small check. `<Eventually [door], Next [room]>` has two states: the first waits until `door`, and then hands over
to the second, which ends on `room` and has no successor.
"""

from ltlcert.automata.alphabet import Alphabet
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal

MOST_PIECE_STEPS = 6
_PIECE_FORMS = frozenset({tree.Step, tree.Sequence, tree.Choice})

# A set of letters, whether the piece can end on them, and the state that runs on, if any.
PieceEdge = tuple[int, bool, "PieceState | None"]


class PieceState:
    def __init__(self, edges: list[PieceEdge]) -> None:
        self.edges = edges


def is_piece(goal: Goal) -> bool:
    return goal.forms <= _PIECE_FORMS and goal.written_steps <= MOST_PIECE_STEPS


def has_alternatives(piece: Goal) -> bool:
    return isinstance(piece, tree.Choice) or any(map(has_alternatives, piece.children))


def written_out(piece: Goal, alphabet: Alphabet) -> PieceState:
    """The piece must have no alternatives."""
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
