"""Proving that a user's family of probes is specific to a transition."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.agent import Request
from ltlcert.agents.probe import MemberTag, Probe
from ltlcert.audit.parametric.families.family import Flaw, read_family
from ltlcert.audit.parametric.families.symmetry import is_symmetric, shape_of
from ltlcert.audit.parametric.families.width import Resolution
from ltlcert.audit.probes.bets import Bets, in_places
from ltlcert.audit.probes.family import TOO_WIDE, Family
from ltlcert.base.options import Options
from ltlcert.logic.goals.statements import FamilyOrigin
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.fingerprint import fingerprint
from ltlcert.model.model import Model, Transition


class Prover:
    """Proves families specific in one model. Those worth the same share their bets, and so their judgements."""

    def __init__(self, model: Model, delta: Fraction, options: Options, *, is_sweep: bool = False) -> None:
        self._delta, self._options = delta, options
        self._shares_proofs = is_sweep and is_symmetric(model)
        self._by_worths: dict[str, Bets | Flaw] = {}
        self._by_shape: dict[Hashable, Bets | Flaw] = {}

    def family(
        self,
        model: Model,
        goals: Mapping[str, Goal],
        transition: Transition,
        origin: FamilyOrigin | None,
        *,
        refutes: bool = True,
    ) -> Family | Flaw:
        """The family for the model's initial state, or its flaw. Unless it `refutes`, that may be a lack of proof."""
        start, actions = model.states[model.initial], model.actions_at(model.initial)
        other = next((action for action in actions if action != transition.action), transition.action)
        prove = functools.partial(self._proved, model, goals, transition)
        bets = None
        if self._shares_proofs and (shape := shape_of(goals.values(), transition, other)) is not None:
            shape = shape, tuple(goals)
            bets = self._by_shape[shape] = self._by_shape.get(shape) or prove(refutes=False, everywhere=True)
        bets = bets if isinstance(bets, Bets) else prove(refutes=refutes)
        if isinstance(bets, Flaw):
            return bets

        texts = list(map(goal_text, goals.values()))
        digest = fingerprint(*(text.encode(errors="backslashreplace") for text in (*goals, *texts)))
        key = Probe(f"member {digest}", *transition, other, len(texts))
        places = in_places(actions, transition.action)
        variables = model.valuation(start) or None
        shared = transition._asdict() | {"other": other, "trials": origin and origin.trials}

        def request(r: int, name: str) -> Request:
            told = {"family": origin.family, "arguments": origin.arguments[name], **shared} if origin else None
            tag = MemberTag(key.at(r), told, functools.partial(_best_actions, bets, r, places))
            return Request((start,), texts[r], actions, variables=variables, member=tag, tree=goals[name])

        return Family(bets, key, actions, tuple(request(r, name) for r, name in enumerate(goals)))

    def _proved(self, model: Model, goals: Mapping[str, Goal], transition: Transition, **how: bool) -> Bets | Flaw:
        members = read_family(model, goals, transition, self._options, **how)
        if isinstance(members, Flaw):
            return members
        bets = Bets.of(members, in_places(model.actions_at(model.initial), transition.action))
        if bets.text not in self._by_worths:
            is_sharp = Resolution(members, self._delta).pins_p_down
            self._by_worths[bets.text] = bets if is_sharp else Flaw("fail", TOO_WIDE)
        return self._by_worths[bets.text]


def _best_actions(bets: Bets, r: int, places: Sequence[str | None], p: fmpq) -> list[str | None]:
    worths = bets.worths(r, p)
    best = (bet for bet, worth in zip(bets.members[r], worths, strict=True) if worth == max(worths))
    return [places[place] for bet in best for place in bet.places]
