"""PRISM's `E [ φ ]` and `A [ φ ]`: whether some path, or every path, meets a goal, and a path that shows it.

A path may have probability 0. On a coin that is tossed until it shows tails, `E [ G "heads" ]` holds.
"""

from ltlcert.automata.alphabet import Alphabet
from ltlcert.base.arrays import Bools
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.graph.paths import graph_of
from ltlcert.model.model import Model
from ltlcert.model.run import Run
from ltlcert.product.paths.search import find_path, has_path


def holds_on_paths(model: Model, goal: Goal, options: Options, *, is_universal: bool) -> Bools:
    """For each initial state, whether some path from it meets the goal, or if that `is_universal`, every path."""
    found = has_path(graph_of(model), _negated(goal) if is_universal else goal, options.max_states)
    return found != is_universal


def witness(model: Model, goal: Goal, options: Options, *, meets: bool) -> Run:
    """A short path from the first initial state that meets the goal, or that breaks it. There must be one.

    Raises LimitError if the goal's whole product is needed, and is too large.
    """
    graph = graph_of(model)
    stem, loop = find_path(graph, goal if meets else _negated(goal), options.max_states)
    if not loop:
        # The last step is shown only if the goal can tell its action from the others of its state.
        letters, rows = Alphabet(model, [goal]).compact_letters, model.rows(graph.row_state[stem[-1]])
        stem = stem if len(set(letters[rows].tolist())) > 1 else stem[:-1]
        return Run(meets, _history(graph, model.initial, stem), None, len(stem), False)
    # The stem may have gone round the loop already, while the automaton had yet to settle.
    shared = 0
    while shared < len(stem) and stem[-1 - shared] == loop[(-1 - shared) % len(loop)]:
        shared += 1
    turn = -shared % len(loop)
    stem, loop = stem[: len(stem) - shared], loop[turn:] + loop[:turn]
    first = int(graph.row_state[loop[0]])
    return Run(meets, _history(graph, model.initial, stem), _history(graph, first, loop), None, False)


def _negated(goal: Goal) -> Goal:
    return Ltl("!", (goal,), None)


def _history(graph: Model, start: int, rows: list[int]) -> tuple[str, ...]:
    names = [graph.states[start]]
    for action, state in zip(graph.row_action[rows].tolist(), graph.target[rows].tolist(), strict=True):
        names += (graph.actions[action], graph.states[state])
    return tuple(names)
