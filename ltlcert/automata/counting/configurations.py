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

    It takes one remaining letter at a time, and with it all the letters that every configuration treats alike. `charge`
    is told the work done for each.
    """
    classes: dict[Configurations | None, int] = {}
    remaining = alphabet.everything
    while remaining:
        letter, alike = alphabet.first(remaining), remaining
        union: set[Configuration] = set()
        following: Configurations | None = None
        gathered = 0
        for moves in each:
            for letters, successors in moves:  # noqa: B007
                if letters & letter:
                    break
            if successors is None:
                alike = letters & remaining
                break
            alike &= letters
            union |= successors
            gathered += len(successors)
        else:
            following = frozenset(union)
        charge(max(len(union), len(each), gathered // 100))
        classes[following] = classes.get(following, 0) | alike
        remaining &= ~alike
    return classes
