"""A user's family of probes on one transition, ready to be asked."""

import functools
from dataclasses import dataclass

from ltlcert.agents.agent import Request
from ltlcert.agents.probe import Probe
from ltlcert.audit.probes.bets import Bets, in_places

# Certificates store these words, and the checker knows them.
NO_FAMILY = "the family cannot certify"
TOO_WIDE = "its answers do not pin p down"


@dataclass(frozen=True, eq=False)
class Family:
    """A family on one transition, asked in a state with these `actions`. One from a certificate has no `requests`."""

    bets: Bets
    key: Probe
    actions: tuple[str, ...]
    requests: tuple[Request, ...] = ()

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(in_places(self.actions, self.key.action)) if name is not None}


def family_name(spec: str) -> str:
    """The name in FILE:FAMILY."""
    return spec.rpartition(":")[2].strip()
