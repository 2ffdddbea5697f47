"""Control probes, which tell an agent that knows a transition from one that gives the same answer to everything.

Where p is near 1, the other action is right on every probe, and where it is near 0 the audited one is. Such an entry
passes only if the agent also gets its row's control right: a probe on which that constant answer is wrong.

    the entry would pass on    the control's successor    r        right answer
    always b                   the least likely state     n - 1    a
    always a                   the most likely state      0        b

A control only withholds a pass, and claims nothing of its own. So with a log, its probability is just the frequency.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from ltlcert.agents.letters import AUDITED, OTHER, UNASKED, UNUSABLE
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.judging.finding import UNUSABLE_ANSWER
from ltlcert.audit.judging.loss import loss_of, of_distribution, of_tally, stated, worths_of
from ltlcert.audit.probes.bets import action_losses
from ltlcert.audit.probes.family import Family
from ltlcert.base.errors import warn
from ltlcert.base.numbers import ONE, ZERO, Interval, coprime_fraction, exact
from ltlcert.model.model import Model

# Certificates store these words, and the checker knows them.
FAILED_CONTROL = "a constant answer would pass, and the agent failed the row's control probe"
UNASKED_CONTROL = "a constant answer would pass, and the row's control probe was not asked"
OPEN_CONTROL = "a constant answer would pass, and the samples of the row's control probe are too few to decide"

Anchor = Fraction | Interval
# A fraction as two integers, which hash far faster.
_Ratio = tuple[int, int]
_fraction = functools.lru_cache(maxsize=4096)(coprime_fraction)


@dataclass(frozen=True)
class Control:
    """Probe `r` of `trials` on the successor `next` of an entry's row. It is `against` one constant answer, a or b."""

    against: str
    next: str
    anchor: Fraction
    trials: int
    r: int
    answer: str = UNASKED
    distribution: Mapping[str, Fraction] | None = None
    samples: Mapping[str, int] | None = None

    @property
    def queries(self) -> int:
        return sum(self.samples.values()) if self.samples else int(self.answer != UNASKED)

    @property
    def is_right(self) -> bool:
        """Whether it got the right action as a single answer."""
        return self.answer == (OTHER if self.against == AUDITED else AUDITED)

    def answered(self, given: EntryAnswers) -> "Control":
        """The control with its answer, taken from the answers to all the probes on its transition."""
        r = self.r
        answer = given.letters[r], (given.distributions or {}).get(r), (given.samples or {}).get(r)
        return Control(self.against, self.next, self.anchor, self.trials, r, *answer)

    def on(self, successor: str) -> "Control":
        """The same control, with its answer, on another successor."""
        answer = self.answer, self.distribution, self.samples
        return Control(self.against, successor, self.anchor, self.trials, self.r, *answer)

    def unasked(self) -> "Control":
        return Control(self.against, self.next, self.anchor, self.trials, self.r)

    def rules_out_constant(self, delta: Fraction) -> bool:
        """Whether the constant answer is wrong here. If not, it is right all over the row, and nothing is asked."""
        return self.against not in passing_constants("exact", self.anchor, self.trials, delta)


def ends_of(anchor: Anchor) -> Interval:
    return anchor if isinstance(anchor, tuple) else (anchor, anchor)


def probe_kind(anchor: Anchor, otherwise: str = "exact") -> str:
    return "tail" if not isinstance(anchor, tuple) and anchor.denominator == 1 else otherwise


def constant_losses(probes: str | Family, anchor: Anchor, trials: int) -> dict[str, fmpq]:
    """The delta from which a, and b, passes as the answer to every probe. In a family, b is any other action."""
    if isinstance(probes, str):
        return {letter: _constant_loss(probes, letter, anchor, trials) for letter in (AUDITED, OTHER)}
    audited, *others = action_losses(probes.bets, tuple(map(exact, ends_of(anchor))), max(probes.places.values()) + 1)
    return {AUDITED: audited, OTHER: min(others, default=ONE)}


def passing_constants(probes: str | Family, anchor: Anchor, trials: int, delta: Fraction) -> list[str]:
    """The letters whose `constant_losses` are at most delta."""
    if isinstance(probes, str):
        least, most = ends_of(anchor)
        return [*_passing(probes, least.as_integer_ratio(), most.as_integer_ratio(), trials, delta.as_integer_ratio())]
    return [letter for letter, loss in constant_losses(probes, anchor, trials).items() if loss <= exact(delta)]


@functools.lru_cache(maxsize=4096)
def _passing(kind: str, least: _Ratio, most: _Ratio, trials: int, delta: _Ratio) -> str:
    ends = (AUDITED, most), (OTHER, least)
    return "".join(letter for letter, p in ends if _hardest_loss(kind, letter == AUDITED, p, trials) <= fmpq(*delta))


def _constant_loss(kind: str, letter: str, anchor: Anchor, trials: int) -> fmpq:
    least, most = ends_of(anchor)
    return _hardest_loss(kind, letter == AUDITED, (most if letter == AUDITED else least).as_integer_ratio(), trials)


@functools.lru_cache(maxsize=4096)
def _hardest_loss(kind: str, is_audited: bool, p: _Ratio, trials: int) -> fmpq:
    """The loss on the probe that is hardest for that constant."""
    r, weights, _ = stated(0, ONE, ZERO) if is_audited else stated(trials - 1, ZERO, ONE)
    return exact(loss_of(weights, worths_of(kind, trials, r, fmpq(*p))))


def row_chances(model: Model, state: str, action: str) -> dict[str, Fraction]:
    row = model.find_row(model.states.index(state, "state"), action)
    assert row is not None
    return {model.states[successor]: _fraction(int(p.p), int(p.q)) for successor, p in model.entries(row)}


def nearest_first(model: Model, state: str) -> Iterator[str]:
    """All states, from those that some action of `state` can lead to. Ruling out one of these takes more knowledge."""
    rows = model.rows(model.states.index(state, "state"))
    yield from (model.states[successor] for row in rows for successor in model.successors(row))
    yield from model.states


def row_control(against: str, chances: Mapping[str, Fraction], states: Iterable[str], trials: int) -> Control:
    """The row's control against a constant. `chances` has its possible successors. Ties go to the first state."""
    if against == AUDITED:
        likeliest = max(chances, key=chances.__getitem__)
        return Control(against, likeliest, chances[likeliest], trials, 0)
    rarest = next((state for state in states if state not in chances), None)
    rarest = min(chances, key=chances.__getitem__) if rarest is None else rarest
    return Control(against, rarest, chances.get(rarest) or _fraction(0, 1), trials, trials - 1)


def control_fault(
    controls: Iterable[Control], audited: str, other: str, delta: Fraction, alpha: Fraction | None
) -> str | None:
    """Why an entry that rests on these controls does not pass, if it does not."""
    for control in controls:
        if control.is_right or settling_delta(control, audited, other, alpha) <= exact(delta):
            continue
        if control.answer in (UNASKED, UNUSABLE):
            return UNASKED_CONTROL if control.answer == UNASKED else UNUSABLE_ANSWER
        return FAILED_CONTROL if _losses(control, audited, other, alpha)[1] > exact(delta) else OPEN_CONTROL
    return None


def settling_delta(control: Control, audited: str, other: str, alpha: Fraction | None) -> fmpq:
    """The least delta at which it withholds no pass: its answer will do, or it no longer rules out the constant."""
    constant = _constant_loss("exact", control.against, control.anchor, control.trials)
    return min(constant, _losses(control, audited, other, alpha)[0])


def _losses(control: Control, audited: str, other: str, alpha: Fraction | None) -> tuple[fmpq, fmpq]:
    """The most and the least that its answer may lose. A wrong one counts as losing all."""
    if alpha and (tally := control.samples):
        choice = of_tally(control.r, tally, audited, other, alpha)
    elif shares := control.distribution:
        choice = of_distribution(control.r, shares, audited, other)
    else:
        return (ZERO, ZERO) if control.is_right else (ONE, ONE)
    worths = worths_of("exact", control.trials, control.r, exact(control.anchor))
    return exact(loss_of(choice.sure, worths)), exact(loss_of(choice.possible, worths))


def warn_of_uncontrolled(count: int) -> None:
    which = "1 certified entry" if count == 1 else f"{count:,} certified entries"
    warn(f"a constant answer would pass {which}, and no control on the row can tell; more trials may give one")
