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
    each = [(part.has_ended, moves_of(part.open)) for part in parts]
    classes: dict[tuple[bool, Conjunction], int] = {}
    remaining = alphabet.everything
    while remaining:
        letter, alike = alphabet.first(remaining), remaining
        following: list[Part] = []
        one_ends, all_have_ended = False, True
        for had_ended, moves in each:
            for letters, after in moves:  # noqa: B007
                if letters & letter:
                    break
            alike &= letters
            ends = after is None or ENDED in after
            one_ends, all_have_ended = one_ends or ends, all_have_ended and (ends or had_ended)
            if still_open := after and (after - {ENDED} if ends else after):
                following.append(Part(still_open, ends or had_ended))
            elif not (ends or had_ended):
                # This part has failed, and so has the whole, whatever the other parts do.
                following, alike = [], letters & remaining
                break
        outcome = one_ends and all_have_ended, frozenset(following)
        classes[outcome] = classes.get(outcome, 0) | alike
        remaining &= ~alike
    return [(letters, *outcome) for outcome, letters in classes.items()]
