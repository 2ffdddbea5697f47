"""The answers to a family of probes, as journals and certificates write them: one letter for each r."""

from collections.abc import Mapping
from fractions import Fraction

from ltlcert.agents.agent import Answer

AUDITED = "a"
OTHER = "b"
THIRD = "x"
UNASKED = "-"
MIXED = "~"

Distribution = Mapping[str, Fraction]


class Answers:
    """What is known of an agent's answers to the probes on one transition."""

    __slots__ = ("_letters", "distributions", "offered")

    def __init__(self, trials: int) -> None:
        self._letters = bytearray(UNASKED.encode() * trials)
        self.distributions: dict[int, Distribution] = {}
        # The actions that were on offer, if the answers come from a journal that says.
        self.offered: list[str] | None = None

    def __str__(self) -> str:
        return self._letters.decode()

    def __getitem__(self, r: int) -> str:
        return chr(self._letters[r])

    def write(self, r: int, letters: str, distribution: Distribution | None = None) -> None:
        """Set the letters from r on. A distribution comes with its one letter."""
        self._letters[r : r + len(letters)] = letters.encode()
        if distribution is not None:
            self.distributions[r] = distribution


def letter_of(answer: Answer, audited: str, other: str | None) -> str:
    if not isinstance(answer, str):
        return MIXED
    return AUDITED if answer == audited else OTHER if answer == other else THIRD
