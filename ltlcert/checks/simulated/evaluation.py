"""`check agent` in a simulator: play episodes until the verdict is clear, and say what they show."""

import contextlib
from collections.abc import Generator, Iterator
from fractions import Fraction

from ltlcert.audit.asking.opening import AgentLike
from ltlcert.audit.behaviour.episodes.episode import Batch
from ltlcert.audit.behaviour.episodes.players import Agents
from ltlcert.audit.behaviour.episodes.scoring import Scoring
from ltlcert.audit.behaviour.episodes.series import Series
from ltlcert.audit.behaviour.episodes.world import REWARD, World
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.result import Evaluation, about
from ltlcert.audit.behaviour.evaluation.sampled import FailingRuns, doubt, failure_reason, value_fields
from ltlcert.audit.behaviour.tally import Means, Sample, Successes, Tally, batches, judged
from ltlcert.base.errors import InputError, LtlcertError, warn
from ltlcert.base.numbers import exact, fraction, outward_text
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.payoff import LongRun
from ltlcert.checks.kinds.agent import AgentCheck
from ltlcert.checks.simulated.journal import EpisodeJournal
from ltlcert.checks.simulated.sharing import Sharing, played
from ltlcert.logic.goals.tree import Ltl
from ltlcert.product.start_values import Value

_NO_RANGE = (
    "nothing bounds the environment's rewards, so no runs can bound their mean;"
    " give the least and the greatest reward of a step with --reward-range LOW HIGH"
)


def refuse_other_rewards(check: AgentCheck) -> None:
    for name, question in check.questions.items():
        if (reward := about(name, question).get("reward")) not in (None, REWARD):
            raise InputError(f'unknown reward "{reward}"', hint=f'that of a simulator is called "{REWARD}"')


class Evaluator:
    """Runs checks of one agent in one simulator. Any `journal` keeps the episodes, and gives back those it has."""

    def __init__(
        self, world: World, agent: AgentLike, options: Options, sharing: Sharing, briefing: str | None
    ) -> None:
        self.agents = Agents(agent, world, options, sharing.timeout, briefing, sharing.jobs)
        if self.agents.is_chat and sharing.scheduler is not None:
            warn("the scheduler was not used, since it would ask a chat model for episodes that are not needed")
            sharing = sharing._replace(scheduler=None)
        self._options, self._sharing = options, sharing
        self.journal: EpisodeJournal | None = None

    def run(self, check: AgentCheck) -> list[Evaluation]:
        options, comparison, world = self._options, check.comparison, self.agents.world
        alpha = fraction(1 - exact(options.confidence)) / len(check.questions)
        maximize, results = comparison is None or "<" not in comparison.relation, []
        for name, question in check.questions.items():
            player = self.agents.player(name, question, maximize=maximize)
            scoring = Scoring(question, comparison, world)
            results.append(self._evaluate(name, Series(world, player, scoring, options), alpha))
        return results

    def _evaluate(self, name: str, series: Series, alpha: Fraction) -> Evaluation:
        world, _, scoring, options = series
        question, comparison = scoring.question, scoring.comparison
        failing, seen = FailingRuns(comparison), list[Batch]()
        is_yes_or_no = isinstance(question, Success) or scoring.condition
        tally = Successes(alpha) if is_yes_or_no else Means(alpha, scoring.limits)

        def samples(batches: Iterator[Batch]) -> Iterator[list[Sample]]:
            for batch in batches:
                for message in () if any(earlier.warnings for earlier in seen) else batch.warnings:
                    warn(message)
                failing.add(batch.failures)
                seen.append(batch._replace(samples=[], failures=[]))
                yield batch.samples

        try:
            with contextlib.closing(self._batches(series)) as found:
                tally.gather(samples(found), None if scoring.lacks_range else comparison, options.runs)
        except LtlcertError:
            if tally.runs and not scoring.lacks_range:
                warn(f"the {tally.runs:,} runs before the error put {name} in {outward_text(*tally.floats())}")
            raise
        verdict, reason, numbers = judged(comparison, *tally.bounds()), None, value_fields(Value(None, *tally.floats()))
        if scoring.lacks_range:
            verdict, reason, numbers = "unknown", _NO_RANGE, dict.fromkeys(numbers)
        elif comparison and verdict == "fail":
            reason = failure_reason(question, comparison)
        elif comparison and verdict == "unknown":
            cause = _cause_of_cuts(series, tally, seen)
            reason = doubt(question, tally, comparison, if_cut_off=cause, if_unbounded=_why_unbounded(question))
        return Evaluation(
            verdict=verdict,
            reason=reason,
            method="simulated",
            simulator=world.name,
            runs=tally.runs,
            cut_off=tally.cut_off,
            confidence=options.confidence,
            estimate=tally.estimate,
            trace=failing.trace() if verdict == "fail" else None,
            **about(name, question),
            **numbers,
        )

    def _batches(self, series: Series) -> Generator[Batch, None, None]:
        wanted, journal, sharing = list(batches(self._options.runs)), self.journal, self._sharing
        digest = series.digest() if journal else ""
        kept = journal.first_batches(digest, wanted) if journal else []
        if series.player.has_own_copies:
            sharing = sharing._replace(jobs=1)
        with contextlib.closing(played(series, wanted, sharing, kept)) as found:
            for numbers, batch in zip(wanted, found, strict=True):
                if journal:
                    journal.add(digest, numbers, batch)
                yield batch


def _cause_of_cuts(series: Series, tally: Tally, seen: list[Batch]) -> str:
    """What cut most of the episodes off, and what to do about it."""
    world, question, horizon = series.world, series.scoring.question, series.options.horizon
    truncated, terminated = sum(batch.truncated for batch in seen), sum(batch.terminated for batch in seen)
    most, limit = max(truncated, terminated, tally.cut_off - truncated - terminated), world.survey.time_limit
    if most == terminated:
        return "at their end, since the actions after it would decide; add `not terminal` to the tests of A"
    if most != truncated:
        cause, limit = f"at --horizon {horizon:,}; raise that", horizon
    elif limit is None:
        return "by the environment, which truncated them; ask about no more steps than an episode has"
    else:
        is_registered = isinstance(world.given, str) and world.given.startswith("gym:")
        how = "--with max_episode_steps=N" if is_registered else "max_episode_steps"
        cause = f"at the environment's time limit of {limit:,} steps; raise that with {how}"
        cause += " and --horizon" * (horizon <= limit)
    if isinstance(question, Return) and isinstance(question.payoff, LongRun):
        return f"{cause}, though no finite run shows what happens for ever"
    if isinstance(question, Return):
        return f"{cause}, or ask `over {limit}`"
    if isinstance(question.goal, Ltl):
        return f"{cause}, or bound the formula, as in G<={limit}, since no finite run shows what happens for ever"
    return f"{cause}, or ask `within {limit}`"


def _why_unbounded(question: Question) -> str:
    if isinstance(question, Cost):
        return "no runs can rule out a rare one that misses the goal; ask for the chance of meeting it `within N`"
    return "no runs can rule out a rare one that never ends; ask `over N` or `discounted`"
