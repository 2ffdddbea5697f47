"""The optimum of a long count, from one of its trials. The product would need a layer for each pair of hits and misses.

Take `<before, exactly k of n (hit else miss), after>`, and say that these hold in every model of the class:

1. On any run, `before`, `hit` and `miss` each end in at most one place. So it is settled where each trial starts.
2. From any state, `hit` has a chance of at most f(p), and `miss` of at most 1 - f(p).
3. The *relaxed* goal, which allows any number of hits, has the same optimum g(p) as `before` alone. Mostly g is 1.

By 1 and 2, no policy gives a sequence of h hits and m misses a chance above g·f^h·(1 - f)^m. These bounds sum to g, so
an optimal policy of the relaxed goal attains them all. The optimum is therefore g times the binomial chance of the
allowed numbers of hits.

Each condition is read from the bounds of other goals, and the longest of those has O(n) layers. A goal ends in one
place if no two options of its choices can both be met. Where a condition is not proved, nothing is claimed.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ltlcert.audit.parametric.curves.piecewise import NEVER, Piecewise, highest
from ltlcert.audit.parametric.curves.trials import Trials, are_complementary
from ltlcert.audit.parametric.specific.model_class import ModelClass
from ltlcert.base.arrays import Bools
from ltlcert.base.errors import LimitError
from ltlcert.base.options import Budget
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.tree import Goal

# With fewer trials, the whole product is as cheap.
_LEAST_TRIALS = 16
# Definitions that use each other can stand for an enormous text, which must not be walked.
_MOST_WRITTEN_STEPS = 200
# A bet has a bit for each trial. So many of them count as one state against the limit.
_TRIALS_PER_STATE = 16

_Goals = tuple[Goal, ...]


class _Series(NamedTuple):
    """A count and the goals around it, apart from the numbers of hits that it allows."""

    before: _Goals
    trials: int
    hit: Goal
    miss: Goal
    after: _Goals

    def before_and_relaxed(self, action: str) -> tuple[Goal, Goal]:
        """The two goals of the third condition, after this first action."""
        first = tree.Step("Now", tree.ActionIn((action,)))
        relaxed = tree.Sequence(
            (first, *self.before, tree.Count("at least", 0, self.trials, self.hit, self.miss), *self.after)
        )
        return tree.Sequence((first, *self.before)) if self.before else first, relaxed


class _Bet(NamedTuple):
    """What is left of a goal after a first action. `counts` has a bit for each number of hits that wins."""

    action: str
    series: _Series
    counts: int


class _NoBet(Exception):
    """The goal has another form."""


def optima_of_counts(models: ModelClass, goals: Sequence[Goal]) -> dict[Goal, Piecewise]:
    """The optimum of each goal that is a bet on a long count after every first action, if the conditions hold."""
    model = models.model
    holds = functools.cache(lambda condition: rows_where(condition, model))
    first_rows = [(model.action_of(row), row) for row in model.rows(model.initial)]
    bets: dict[Goal, list[_Bet]] = {}
    budget = Budget("the product", models.options.max_states)
    for goal in goals:
        if tree.Count in goal.forms and goal.written_steps <= _MOST_WRITTEN_STEPS:
            with contextlib.suppress(_NoBet):
                bets[goal] = [bet for action, row in first_rows if (bet := _bet(goal, action, row, holds))]
                budget.charge(sum([bet.series.trials for bet in bets[goal]]) // _TRIALS_PER_STATE)
    try:
        worths = _worths(models, list(dict.fromkeys(itertools.chain.from_iterable(bets.values()))), budget)
    except LimitError:
        return {}
    proved = ((goal, listed) for goal, listed in bets.items() if all(bet in worths for bet in listed))
    return {goal: highest(worths[bet] for bet in listed) for goal, listed in proved}


def _bet(goal: Goal, action: str, row: int, holds: Callable[[tree.Condition], Bools]) -> _Bet | None:
    """None if the goal is lost at once by playing the row."""

    def options(before: _Goals, parts: _Goals, after: _Goals) -> Iterator[tuple[_Series, range]]:
        """The counts among which `parts` leave a choice."""
        for index, part in enumerate(parts, 1):
            if not before and (condition := tree.condition_now(part)) is not None:
                if not holds(condition)[row]:
                    return
            elif isinstance(part, tree.Count) and part.trials >= _LEAST_TRIALS:
                yield _Series(before, part.trials, part.hit, part.miss, parts[index:] + after), part.allowed_hits
                return
            elif isinstance(part, tree.Sequence):
                yield from options(before, part.parts + parts[index:], after)
                return
            elif isinstance(part, tree.Choice) and tree.Count in part.forms:
                for option in part.options:
                    yield from options(before, (option,), parts[index:] + after)
                return
            else:
                before += (part,)
        raise _NoBet

    only, counts = None, 0
    for series, allowed in options((), (goal,), ()):
        if only not in (None, series):
            raise _NoBet
        only, counts = series, counts | ((1 << len(allowed)) - 1) << allowed.start
    return only and _Bet(action, only, counts)


def _worths(models: ModelClass, bets: list[_Bet], budget: Budget) -> dict[_Bet, Piecewise]:
    """The optimum of each bet that meets the three conditions."""
    trials = _independent_trials(models, list(dict.fromkeys(bet.series for bet in bets)), budget)
    started = list(dict.fromkeys((bet.action, bet.series) for bet in bets if bet.series in trials))
    goals = {(action, series): series.before_and_relaxed(action) for action, series in started}
    asked = list(dict.fromkeys(itertools.chain.from_iterable(goals.values())))
    bounds, worths = dict(zip(asked, models.bounds(asked), strict=True)), {}
    for bet in (bet for bet in bets if bet.series in trials):
        before, relaxed = map(bounds.__getitem__, goals[bet.action, bet.series])
        if relaxed.upper == NEVER or relaxed.lower == before.upper:
            worths[bet] = trials[bet.series].chance(bet.counts, times=relaxed.lower)
    return worths


def _independent_trials(models: ModelClass, listed: list[_Series], budget: Budget) -> dict[_Series, Trials]:
    """The trials of each series that meets the first two conditions."""
    overlaps = {series: _overlaps((*series.before, series.hit, series.miss)) for series in listed}
    asked = list(dict.fromkeys(goal for series in listed for goal in (series.hit, series.miss, *overlaps[series])))
    ceiling = dict(zip(asked, models.ceilings(asked), strict=True))
    return {
        series: Trials(ceiling[series.hit], ceiling[series.miss], series.trials, budget)
        for series in listed
        if all(ceiling[overlap] == NEVER for overlap in overlaps[series])
        and are_complementary(ceiling[series.hit], ceiling[series.miss])
    }


def _overlaps(goals: _Goals) -> list[Goal]:
    """For each two options of a choice or a count inside the goals, the goal of meeting both."""
    found: list[Goal] = []
    for goal in goals:
        if isinstance(goal, tree.Choice | tree.Count):
            found += map(tree.AllOf, itertools.combinations(goal.children, 2))
        found += _overlaps(goal.children)
    return found
