"""Chooses among models that change equally few rows: which rows is the agent likeliest to have wrong?

Each model is first fitted to the agent's choices. Several may then fit alike, so the rows are drawn anew at random. A
row that explains the choices over a wide range of values is likelier to be the wrong one than a row that must be just
so. That is the marginal likelihood under a uniform prior, with the mistakes in place of a log-likelihood.
"""

import itertools
import math

import numpy as np

from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator, Standing
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, changed_rows, line_of, with_line
from ltlcert.audit.behaviour.rationalized.search.mistakes import Mistakes

# The shares of an entry that fitting hands to another, and how many of a row's largest entries take part.
_TRANSFERS, _MOST_ENTRIES = (0.5, 0.25, 0.1), 4
_LEAST_RELIEF = 0.05
_DRAWS = 40
# Mistakes are far from independent, so their score counts for less than a log-likelihood would.
_TEMPERATURE = 4
# A model whose score is so much above the best one's is out of the running.
_HOPELESS = 12


def most_plausible_first(
    evaluator: Evaluator, mistakes: Mistakes, matrices: list[Matrix], portion: float
) -> list[Matrix]:
    """Fitted versions of the matrices, which are all enough. Those that the work does not reach are left out."""
    fitted: list[tuple[float, Standing]] = []
    with evaluator.budget(portion / 2):
        for matrix in matrices:
            fitted.append(_fitted(evaluator, mistakes, evaluator.standing(matrix, evaluator.origin)))
    fitted.sort(key=lambda pair: pair[0])
    surprises = [math.inf] * len(fitted)
    with evaluator.budget(portion / 2):
        close = [pair for pair in fitted if pair[0] < fitted[0][0] + _HOPELESS]
        for place, (score, standing) in enumerate(close if len(close) > 1 else ()):
            volumes = (
                _fitting_volume(evaluator, mistakes, standing, score, row)
                for row in changed_rows(standing.matrix, evaluator.true)
            )
            surprises[place] = score / _TEMPERATURE - sum(map(math.log, volumes))
    return [fitted[place][1].matrix for place in np.argsort(surprises, kind="stable")]


def _fitted(evaluator: Evaluator, mistakes: Mistakes, standing: Standing) -> tuple[float, Standing]:
    """A lower score of mistakes and its standing, by handing probability between the entries of each changed row."""
    score, rows = mistakes.score(standing), changed_rows(standing.matrix, evaluator.true)
    for transfer, row in itertools.product(_TRANSFERS, rows):
        largest = np.argsort(-line_of(standing.matrix, row)[1], kind="stable")[:_MOST_ENTRIES]
        for giver, taker in itertools.permutations(largest, 2):
            while score > _LEAST_RELIEF:
                states, chances = line_of(standing.matrix, row)
                handed = np.bincount([giver, taker], [-transfer, transfer], len(states)) * chances[giver]
                trial = evaluator.standing(with_line(standing.matrix, row, states, chances + handed), standing)
                if not trial.is_enough or (lower := mistakes.score(trial)) > score - _LEAST_RELIEF:
                    break
                score, standing = lower, trial
    return score, standing


def _fitting_volume(evaluator: Evaluator, mistakes: Mistakes, standing: Standing, score: float, row: int) -> float:
    """About the share of all distributions of the row that account for the agent's choices as well as this one."""
    states = line_of(evaluator.true, row)[0]
    draws = np.random.default_rng(0).dirichlet(np.ones(len(states)), _DRAWS)
    trials = (evaluator.standing(with_line(standing.matrix, row, states, draw), standing) for draw in draws)
    excess = np.array([mistakes.score(trial) - score for trial in trials]).clip(0)
    return float(np.exp(-excess / _TEMPERATURE).sum() + 0.2) / _DRAWS
