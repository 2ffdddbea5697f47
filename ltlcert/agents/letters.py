"""The answers to a family of probes, as journals and certificates write them: one letter for each r."""

from collections.abc import Mapping
from fractions import Fraction

AUDITED = "a"  # the action of the transition under audit
OTHER = "b"  # the action of the probe's other bet
THIRD = "x"  # any other action
UNASKED = "-"
MIXED = "~"  # a distribution
SAMPLED = "#"
UNUSABLE = "?"

Distribution = Mapping[str, Fraction]
# How often each action was answered.
Tally = Mapping[str, int]


class Answers:
    """What is known of an agent's answers to one family of probes. The dicts are by r.

    `thirds` names the third actions, which only a user's family tells apart. `draws` has the samples of each probe in
    their order, with None for an unusable one. They are kept beside the letters, which stand for single answers.
    `offered` are the actions that were on offer, if a journal says so.
    """

    __slots__ = ("_letters", "distributions", "draws", "offered", "old_draws", "old_letters", "size", "thirds")

    def __init__(self, size: int, offered: list[str] | None = None) -> None:
        self._letters, self.size, self.offered = bytearray(UNASKED.encode() * size), size, offered
        self.distributions: dict[int, Distribution] = {}
        self.thirds: dict[int, str] = {}
        self.draws: dict[int, list[str | None]] = {}
        # What came from earlier runs: the letters, unless none was asked, and how many samples each probe had.
        self.old_letters = ""
        self.old_draws: dict[int, int] = {}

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

    def mark_as_old(self) -> None:
        """Note that all that is known so far came from earlier runs."""
        self.old_letters = str(self) if str(self).strip(UNASKED) else ""
        self.old_draws = {r: len(draws) for r, draws in self.draws.items()}


def letter_of(answer: str | Distribution, audited: str, other: str | None) -> str:
    if not isinstance(answer, str):
        return MIXED if answer else UNUSABLE
    return AUDITED if answer == audited else OTHER if answer == other else THIRD
