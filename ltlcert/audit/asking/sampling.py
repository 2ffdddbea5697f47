"""Asking an agent that answers at random, wherever a verdict is nearest.

The confidence sets hold at every number of samples, so the order of asking cannot make a verdict wrong. It is chosen in
floats, and `judge` decides. One probe is enough to fail an entry, so while some look like failing, the samples go to
the one that should show it soonest. Otherwise they go to all that are open, and then to the controls. Under a limit
on the queries, the entries that should cost least come first.
"""

import collections
import functools
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ltlcert.agents.agent import Agent, Answer, Request, Unusable
from ltlcert.audit.asking.inquiry import AuditTerms, Inquiry
from ltlcert.audit.asking.session import Session
from ltlcert.audit.judging.loss import loss_of, sampled, worths_of
from ltlcert.audit.probes.controls import Anchor, Control, ends_of
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.errors import AgentError, InputError
from ltlcert.base.numbers import approximate, exact

# Far above the rounding error of a loss, so that what is decided here is decided exactly too.
_MARGIN = 1e-9
# A probe that gets all the samples may have this many times those of any other, in case it was the wrong one.
_LEAD = 16

_Rows = list[list[float]]


class _Outlook(NamedTuple):
    """What a probe's samples show. It `is_open` while more may change that, and `needs` guesses how many it takes."""

    samples: int
    is_open: bool
    passes: bool = False
    ends_entry: bool = False
    looks_failing: bool = False
    needs: float = 0


class _Question:
    """One probe, with its bets' worths at some points of the anchor."""

    __slots__ = ("bets", "inquiry", "outlook", "r", "worths")

    def __init__(self, inquiry: Inquiry, r: int, anchor: Anchor) -> None:
        self.inquiry, self.r = inquiry, r
        probe, family = inquiry.probe, inquiry.family
        low, high = map(exact, ends_of(anchor))
        points = [low] if low == high else [low + (high - low) * step / 4 for step in range(5)]
        if family:
            members = family.bets.members[r]
            self.bets = [[x for x, place in family.places.items() if place in bet.places] for bet in members]
        else:
            self.bets = [[probe.action], [probe.other]]
        worths = (family.bets.worths(r, p) if family else worths_of(probe.kind, probe.trials, r, p) for p in points)
        self.worths = [[approximate(worth / max(row)) for worth in row] for row in worths if any(row)] or [[]]
        self.outlook: _Outlook | None = None


class _Case(NamedTuple):
    """The questions of one entry."""

    probes: list[_Question]
    controls: list[_Question]


class Sampler:
    def __init__(
        self,
        cases: Iterable[tuple[Subject, Inquiry, Sequence[tuple[Control, Inquiry]]]],
        agent: Agent,
        terms: AuditTerms,
        session: Session,
    ) -> None:
        assert terms.samples and terms.alpha
        self._agent, self._session, self._most, self._alpha = agent, session, terms.samples, terms.alpha
        self._delta = approximate(terms.delta)
        self._fewest = -math.log(terms.alpha) / (self._delta or _MARGIN)
        self._weights = functools.cache(self._find_weights)
        self._cases = [
            _Case(
                [_Question(inquiry, r, subject.anchor) for r in range(inquiry.probe.trials)],
                [_Question(asked_in, control.r, control.anchor) for control, asked_in in controls],
            )
            for subject, inquiry, controls in cases
        ]

    def run(self) -> set[Inquiry]:
        """Sample until nothing is open, or no query is left. Return the inquiries that the limit has cut short."""
        asked, cases, is_live = 0, self._cases, not self._copy_records()
        # A control may be another entry's probe, which more samples can open again.
        while is_live and self._session.left != 0 and (plans := self._plans(cases) or self._plans(self._cases)):
            cases = [case for case, _ in plans]
            questions = (question for _, chosen in self._affordable(plans) for question in chosen)
            counts = {(question.inquiry, question.r): self._outlook(question).samples for question in questions}
            # A fifth more each time, so that rounds are few and little is asked past a verdict.
            wanted = {probe: min(2 + count // 5, self._most - count) for probe, count in counts.items()}
            task = f"sampling the agent, with {len(plans):,} entries open"
            asked += self._session.spend(self._sample(wanted, task, asked))
        return self.unfinished() if self._session.left == 0 else set()

    def unfinished(self) -> set[Inquiry]:
        """The inquiries of the entries that still want samples."""
        return {case.probes[0].inquiry for case, _ in self._plans(self._cases)}

    def _sample(self, wanted: dict[tuple[Inquiry, int], int], task: str, before: int) -> int:
        """Ask for the samples, and count them. An unusable one is kept too, or reruns would collect only good ones."""
        faults: list[str] = []
        affordable = itertools.islice(repeated(wanted), self._session.left)
        questions = itertools.takewhile(lambda _: not faults, affordable)
        count = 0
        for count, ((inquiry, r), answer) in enumerate(self._agent.stream(questions), 1):
            inquiry.learn_sample(r, drawn_from(answer, inquiry, r))
            if isinstance(answer, Unusable) and not inquiry.terms.takes_unusable:
                faults.append(answer.cause)
            if (before + count) % 64 == 0:
                progress.report(task, before + count)
        if faults:
            raise AgentError(f"{faults[0]}\nThat sample counts, and leaves its entry unknown.")
        return count

    def _copy_records(self) -> bool:
        """If the agent is a replay, take over its samples and return True. To sample it would make up evidence."""
        for inquiry in {question.inquiry: None for case in self._cases for question in case.probes + case.controls}:
            if (record := self._agent.recorded(inquiry.probe)) is None:
                return False
            most = max(map(len, record.draws.values()), default=0)
            if inquiry.search and not 0 < most <= self._most:
                names = "({1}, {2}, {3})".format(*inquiry.probe)
                hint = f"give --samples {most} or more" if most else "a single answer is replayed without --samples"
                raise InputError(f"the record has {most:,} samples of a probe on {names}", hint=hint)
            inquiry.known.draws = record.draws
        return True

    def _plans(self, cases: Iterable[_Case]) -> list[tuple[_Case, list[_Question]]]:
        return [(case, chosen) for case in cases if (chosen := self._next_questions(case))]

    def _next_questions(self, case: _Case) -> list[_Question]:
        outlooks = {probe: self._outlook(probe) for probe in case.probes}
        if any(outlook.ends_entry for outlook in outlooks.values()):
            return []
        if all(outlook.passes for outlook in outlooks.values()):
            return [control for control in case.controls if self._outlook(control).is_open]
        opened = [probe for probe, outlook in outlooks.items() if outlook.is_open]
        if not (failing := [probe for probe in opened if outlooks[probe].looks_failing]):
            return opened
        nearest = min(failing, key=lambda probe: outlooks[probe].needs)
        lead = outlooks[nearest].samples
        return [probe for probe in opened if probe is nearest or outlooks[probe].samples * _LEAD < lead]

    def _affordable(self, plans: list[tuple[_Case, list[_Question]]]) -> list[tuple[_Case, list[_Question]]]:
        if (left := self._session.left) is None:
            return plans
        priced = sorted(((self._cost(*plan), plan) for plan in plans), key=lambda pair: pair[0])
        fitting = sum(total <= left for total in itertools.accumulate(cost for cost, _ in priced))
        return [plan for _, plan in priced[: fitting or 1]]

    def _cost(self, case: _Case, chosen: list[_Question]) -> float:
        outlooks = list(map(self._outlook, chosen))
        if failing := [outlook.needs for outlook in outlooks if outlook.looks_failing]:
            return min(failing)
        is_stuck = any(not (outlook.passes or outlook.is_open) for outlook in map(self._outlook, case.probes))
        return sum(self._most if is_stuck else outlook.needs for outlook in outlooks)

    def _outlook(self, question: _Question) -> _Outlook:
        samples = min(self._most, len(question.inquiry.known.draws.get(question.r, ())))
        if question.outlook is None or question.outlook.samples != samples:
            question.outlook = self._look(question, samples)
        return question.outlook

    def _look(self, question: _Question, samples: int) -> _Outlook:
        tally, delta = collections.Counter(question.inquiry.draws(question.r)), self._delta
        if None in tally:
            return _Outlook(samples, False, ends_entry=True)
        if not samples:
            return _Outlook(0, True, needs=min(self._most, self._fewest))
        counts = tuple([sum(map(tally.__getitem__, actions)) for actions in question.bets])
        sure, seen, possible = (
            [loss_of(rows, worths) if worths else 0 for worths in question.worths]
            for rows in self._weights(counts, samples)
        )
        if max(sure) <= delta - _MARGIN or not counts:
            return _Outlook(samples, False, passes=True)
        if min(possible) > delta + _MARGIN:
            return _Outlook(samples, False, ends_entry=True)
        looks_failing = min(seen) > delta
        if not looks_failing and max(possible) > delta + _MARGIN:
            # It fails in a part of the anchor only, so it is the log that is too short.
            return _Outlook(samples, False)
        now, end = (min(seen), min(possible)) if looks_failing else (max(seen), max(sure))
        # A set shrinks about as 1/sqrt(samples).
        needs = samples * ((end - now) / (abs(delta - now) or _MARGIN)) ** 2
        needs = min(self._most, needs if looks_failing or samples > self._fewest else 2 * self._fewest) - samples
        return _Outlook(samples, samples < self._most, False, False, looks_failing, max(1, needs))

    def _find_weights(self, counts: tuple[int, ...], samples: int) -> tuple[_Rows, _Rows, _Rows]:
        """The weights on the bets in three forms: those that are sure, the frequencies, and those still possible."""
        _, *ends = sampled(0, counts, samples, self._alpha)
        sure, possible = ([list(map(approximate, row)) for row in rows] for rows in ends)
        return sure, [[count / samples for count in counts]] * len(counts), possible


def repeated(wanted: dict[tuple[Inquiry, int], int]) -> Iterator[tuple[tuple[Inquiry, int], Request]]:
    for (inquiry, r), count in wanted.items():
        yield from itertools.repeat(((inquiry, r), inquiry.request(r)), count)


def drawn_from(answer: Answer, inquiry: Inquiry, r: int) -> str | None:
    """The action that an answer counts as. A distribution may vary between queries, so it gives just one draw."""
    if isinstance(answer, str) or not answer:
        return answer if isinstance(answer, str) else None
    seeded = random.Random(ascii((inquiry.probe, r, len(inquiry.known.draws.get(r, ())))))
    return seeded.choices(list(answer), list(map(approximate, answer.values())))[0]
