"""Configurations, which are the states of the nondeterministic automaton in `nfa`, and the moves of a set of them."""

from collections.abc import Callable

from ltlcert.automata.alphabet import Alphabet

# The number of a piece's state, the number of the continuation after that piece, and the counters.
Configuration = tuple[int, int, tuple[int, ...]]
Configurations = frozenset[Configuration]
# For each set of letters, the configurations that follow, or None if the whole goal is met.
Moves = list[tuple[int, Configurations | None]]

# A marker among the successors, which says that a part of `all of` can end on the letter.
ENDED: Configuration = (0, 1, ())


def union_moves(
    each: list[Moves], alphabet: Alphabet, charge: Callable[[int], None]
) -> dict[Configurations | None, int]:
    """One step of the subset construction, from the moves of each configuration: each successor set, with its letters.

    `charge` is told the work done for each class of letters.
    """
    classes: dict[Configurations | None, int] = {}
    for letters, successors in alphabet.side_by_side(each):
        union = frozenset().union(*successors) if len(successors) == len(each) else None
        charge(max(len(union or ()), len(each), sum(map(len, successors)) // 100))
        classes[union] = classes.get(union, 0) | letters
    return classes
