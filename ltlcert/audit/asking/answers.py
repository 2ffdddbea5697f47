"""The answers on which one entry rests."""

from collections.abc import Mapping
from typing import NamedTuple

from ltlcert.agents.letters import SAMPLED, UNASKED, Distribution, Tally


class EntryAnswers(NamedTuple):
    """A letter for each probe. The mappings give, by r, what a ~, a # or (in a user's family) an x stands for."""

    letters: str
    distributions: Mapping[int, Distribution] | None = None
    samples: Mapping[int, Tally] | None = None
    thirds: Mapping[int, str] | None = None

    @property
    def queries(self) -> int:
        single = len(self.letters) - self.letters.count(UNASKED)
        if not self.samples:
            return single
        return single - self.letters.count(SAMPLED) + sum(sum(tally.values()) for tally in self.samples.values())
