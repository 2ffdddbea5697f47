"""The moves of `all of`, which runs its parts side by side. A state has, for each part, the configurations that are
still open, and whether the part has ended before.

The whole can end on a letter if some part ends on it, and every other part ends on it too or has ended before. A part
that has ended and cannot end again is dropped, so visiting k places in any order needs 2^k states.

A part can end more than once. In `all of (Eventually [a], Next [b] | [c])`, a first letter with a and c ends the whole.
The second part is then still open, as "b now", so a second letter with b ends the whole again.
"""

from collections.abc import Callable
from typing import NamedTuple

from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.counting.configurations import ENDED, Configurations, Moves


class Part(NamedTuple):
    open: Configurations
    has_ended: bool


Conjunction = frozenset[Part]


def conjunction_moves(
    parts: Conjunction, moves_of: Callable[[Configurations], Moves], alphabet: Alphabet
) -> list[tuple[int, bool, Conjunction]]:
    """For each class of letters: the letters, whether the whole can end on them, and the parts that are still open."""
    each = [[(letters, _step(part, after)) for letters, after in moves_of(part.open)] for part in parts]
    classes: dict[tuple[bool, Conjunction], int] = {}
    for letters, steps in alphabet.side_by_side(each):
        can_end = all(part.has_ended for _, part in steps) and any(ends for ends, _ in steps)
        outcome = can_end, frozenset([part for _, part in steps if part.open])
        classes[outcome] = classes.get(outcome, 0) | letters
    return [(letters, *outcome) for outcome, letters in classes.items()]


def _step(part: Part, successors: Configurations | None) -> tuple[bool, Part] | None:
    """Whether the part ends on a letter, and what is left of it. None if it has failed, and with it the whole."""
    if successors is None or ENDED in successors:
        return True, Part((successors or frozenset()) - {ENDED}, True)
    return (False, Part(successors, part.has_ended)) if successors or part.has_ended else None
