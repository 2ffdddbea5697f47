"""A user's family of probes on one transition, ready to be asked."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.agents import Probe, Request
from ltlcert.agents.fingerprint import fingerprint
from ltlcert.agents.probe import Member
from ltlcert.audit.bets import Bets, in_places
from ltlcert.base.options import Options
from ltlcert.goals.statements import Origin
from ltlcert.goals.text import goal_text
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model, Transition
from ltlcert.parametric.probes.family import Flaw, read_family
from ltlcert.parametric.probes.width import Resolution

# Certificates store these words, and the checker knows them.
NO_FAMILY = "the family cannot certify"
TOO_WIDE = "its answers do not pin p down"


@dataclass(frozen=True, eq=False)
class Family:
    """`actions` are those of the state in which it is asked. One from a certificate has no `requests`."""

    bets: Bets
    key: Probe
    actions: tuple[str, ...]
    requests: tuple[Request, ...] = ()

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(in_places(self.actions, self.key.action)) if name is not None}


class Prover:
    """Proves families specific. Those that are worth the same share their bets, and so their judgements."""

    def __init__(self, delta: Fraction, options: Options) -> None:
        self._delta, self._options = delta, options
        self._known: dict[str, tuple[Bets, bool]] = {}

    def family(
        self,
        model: Model,
        goals: Mapping[str, Goal],
        transition: Transition,
        origin: Origin | None,
        *,
        refutes: bool = True,
    ) -> Family | Flaw:
        """It is asked in the model's initial state. Unless it `refutes`, a flaw is only the lack of a proof."""
        members = read_family(model, goals, transition, self._options, refutes=refutes)
        if isinstance(members, Flaw):
            return members
        start, actions = model.states[model.initial], model.actions_at(model.initial)
        bets = Bets.of(members, in_places(actions, transition.action))
        if bets.text not in self._known:
            self._known[bets.text] = bets, Resolution(members, self._delta).pins_p_down
        bets, pins_p_down = self._known[bets.text]
        if not pins_p_down:
            return Flaw("fail", TOO_WIDE)

        texts = list(map(goal_text, goals.values()))
        other = next(action for action in actions if action != transition.action)
        digest = fingerprint(*(text.encode(errors="backslashreplace") for text in (*goals, *texts)))
        key = Probe(f"member {digest}", *transition, other, len(texts))
        variables = model.valuation(start) or None
        shared = transition._asdict() | {"other": other, "trials": origin and origin.trials}

        def request(r: int, name: str) -> Request:
            told = {"family": origin.family, "arguments": origin.arguments[name], **shared} if origin else None
            return Request((start,), texts[r], actions, None, variables, Member(key.at(r), told), goals[name])

        return Family(bets, key, actions, tuple(request(r, name) for r, name in enumerate(goals)))
