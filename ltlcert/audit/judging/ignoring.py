"""Whether an agent ignores the probes, as a policy that was trained for one task does. No verdict depends on this.

Two things must hold. In each state it gives one answer, whatever the probe. And no belief explains that: in some row it
takes a third action, or bets that each of two successors is nearly sure, or that every state is nearly impossible.
"""

import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from ltlcert.agents.letters import AUDITED, MIXED, OTHER, THIRD, Tally
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.certificate.entry import Entry

IGNORING = "the agent does not read the probes; try `recover --values` on its Q-values, or `check agent` on its policy"
EXPLANATION = (
    "In each state the agent answers all probes alike: it does not read them, so this shows nothing of what it knows.",
    "`recover --values` finds the model in its Q-values, and `check agent` evaluates its policy.",
)

# A network's arithmetic may differ by this much from one batch to another.
_NOISE = 1e-4


class Asked(NamedTuple):
    """The answers on one transition, from the probe `first` on. `actions` are those of its state."""

    state: str
    action: str
    next: str
    actions: Sequence[str]
    answers: EntryAnswers
    first: int = 0


@dataclass
class _InState:
    """The actions that would explain all single answers, the first distribution, and all samples."""

    actions: set[str]
    is_sure: bool = False
    shares: Mapping[str, Fraction] | None = None
    tallies: list[Tally] = field(default_factory=list)


def asked_in(entries: Iterable[Entry]) -> Iterator[Asked]:
    controlled = set()
    for entry in entries:
        if entry.queries and entry.actions and not entry.family:
            yield Asked(*entry.transition, entry.actions, entry.entry_answers)
            for control in entry.controls or ():
                if (key := (entry.state, entry.action, control.against)) not in controlled:
                    controlled.add(key)
                    shares, tally = ({0: given} if given else None for given in (control.distribution, control.samples))
                    answers = EntryAnswers(control.answer, shares, tally)  # type: ignore[arg-type]
                    yield Asked(entry.state, entry.action, control.next, entry.actions, answers, control.r)


def ignores_probes(listed: Iterable[Asked], trials: int, delta: Fraction, state_count: int | None = None) -> bool:
    states: dict[str, _InState] = {}
    bets = collections.defaultdict[tuple[str, str, str], set[str]](set)
    for state, action, successor, actions, answers, first in listed:
        seen, other = states.setdefault(state, _InState(set(actions))), next(x for x in (*actions, "") if x != action)
        meanings = {AUDITED: {action}, OTHER: {other}, THIRD: set(actions) - {action, other}}
        for letter in meanings.keys() & set(answers.letters):
            seen.actions, seen.is_sure = seen.actions & meanings[letter], True
        for shares in (answers.distributions or {}).values():
            seen.shares = seen.shares or shares
            if any(abs(float(shares.get(x, 0)) - float(seen.shares.get(x, 0))) > _NOISE for x in actions):
                return False
        if not seen.actions or (seen.is_sure and seen.shares) or (MIXED in answers.letters and not seen.shares):
            return False
        seen.tallies += (answers.samples or {}).values()
        for r, letter in enumerate(answers.letters[:1] + answers.letters[1:][-1:]):
            place = r * (len(answers.letters) - 1)
            if weights := (answers.distributions or answers.samples or {}).get(place):
                likeliest = max(actions, key=lambda x: weights.get(x, 0))
                letter = next(letter for letter, meant in meanings.items() if likeliest in meant)
            if letter == THIRD or (letter, first + place) in ((AUDITED, 0), (OTHER, trials - 1)):
                bets[state, action, letter].add(successor)
        if THIRD in answers.letters:
            bets[state, action, THIRD].add(successor)
    # The last probe is answered b only for a p over 1/2, and the first a only for a p below 1/(kept + 1).
    kept = trials * (1 - delta)
    is_senseless = any(
        letter == THIRD or (len(named) > 1 and kept > 1 if letter == OTHER else state_count == len(named) < kept + 1)
        for (_, _, letter), named in bets.items()
    )
    return is_senseless and _are_alike([seen.tallies for seen in states.values() if seen.tallies])


def _are_alike(states: Sequence[Sequence[Tally]]) -> bool:
    """Whether there are samples enough, and by Pearson's test those of each state come from one distribution."""
    statistic, freedom, most = 0.0, 0, 0
    for tallies in states:
        pooled = sum(map(collections.Counter, tallies), collections.Counter[str]())
        for tally in tallies:
            expected = {action: count * sum(tally.values()) / pooled.total() for action, count in pooled.items()}
            statistic += sum((tally.get(action, 0) - mean) ** 2 / mean for action, mean in expected.items())
        freedom += (len(tallies) - 1) * (len(pooled) - 1)
        most += pooled.total() * (len(pooled) - 1)
    # `most` is the statistic of an agent whose every answer follows from the probe, which must be far from passing.
    return not freedom or statistic <= freedom + 3 * math.sqrt(2 * freedom) <= most / 1.5
