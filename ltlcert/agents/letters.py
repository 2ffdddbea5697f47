"""The answers to a family of probes, as journals and certificates write them: one letter for each r."""

from collections.abc import Mapping
from fractions import Fraction

from ltlcert.agents.agent import Answer

AUDITED = "a"
OTHER = "b"
THIRD = "x"
UNASKED = "-"
MIXED = "~"
SAMPLED = "#"
UNUSABLE = "?"

Distribution = Mapping[str, Fraction]
# How often each action was answered.
Tally = Mapping[str, int]


class Answers:
    """What is known of an agent's answers to the probes on one transition.

    `thirds` names the third actions, which only a user's family tells apart. `draws` has the samples of each probe in
    their order, with None for an unusable one. They are kept beside the letters, which stand for single answers.
    """

    __slots__ = ("_letters", "distributions", "draws", "offered", "thirds")

    def __init__(self, trials: int) -> None:
        self._letters = bytearray(UNASKED.encode() * trials)
        self.distributions: dict[int, Distribution] = {}
        self.thirds: dict[int, str] = {}
        self.draws: dict[int, list[str | None]] = {}
        # The actions that were on offer, if the answers come from a journal that says.
        self.offered: list[str] | None = None

    def __str__(self) -> str:
        return self._letters.decode()

    def __getitem__(self, r: int) -> str:
        return chr(self._letters[r])

    def write(self, r: int, letters: str, distribution: Distribution | None = None, third: str | None = None) -> None:
        """Set the letters from r on. A distribution or a third action comes with its one letter."""
        self._letters[r : r + len(letters)] = letters.encode()
        if distribution:
            self.distributions[r] = distribution
        if third is not None:
            self.thirds[r] = third


def letter_of(answer: Answer, audited: str, other: str | None) -> str:
    if not isinstance(answer, str):
        return MIXED if answer else UNUSABLE
    return AUDITED if answer == audited else OTHER if answer == other else THIRD
