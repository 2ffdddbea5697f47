"""Configurations of the nondeterministic automaton, which `nfa` explains, and the moves of a set of them."""

from collections.abc import Callable

from ltlcert.automata.alphabet import Alphabet

Configuration = tuple[int, int, tuple[int, ...]]
Configurations = frozenset[Configuration]
# For each set of letters, the configurations that follow, or None if the whole goal is met.
Moves = list[tuple[int, Configurations | None]]

# Among the configurations that follow, it says that a part of `all of` can end on the letter.
ENDED: Configuration = (0, 1, ())


def union_moves(
    each: list[Moves], alphabet: Alphabet, charge: Callable[[int], None]
) -> dict[Configurations | None, int]:
    """One step of the subset construction: each set that can follow, with its letters. `charge` gets its size."""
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
