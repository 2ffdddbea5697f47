"""Searches, in floats, for a model that rationalizes the agent and changes as few rows as it can.

Say the agent wades (0.5) where the ferry is better (0.9). Either row will do alone: a better ford, or a worse ferry.

Rows are added greedily. A gradient names the promising moves, and each of those is tried out. One pass takes the move
that raises the agent's share most, which finds few rows. Another takes the move that leaves the fewest of its choices
looking like mistakes, which finds the rows that it really has wrong. Both are run again with more moves to choose from
while the work lasts. Of the models with the fewest rows, the most plausible one comes first.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ltlcert.audit.behaviour.rationalized.search.climbing import Climb, climb, least_needed_first, pruned
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator, Standing
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, changed_rows, mixed, normalized, with_rows_from
from ltlcert.audit.behaviour.rationalized.search.mistakes import Mistakes
from ltlcert.audit.behaviour.rationalized.search.moves import Move, best_states, gains, moved, reaches
from ltlcert.audit.behaviour.rationalized.search.plausibility import most_plausible_first
from ltlcert.audit.behaviour.rationalized.search.step import Limits
from ltlcert.base import progress
from ltlcert.base.arrays import Bools, marked, where

# How many promising moves a pass tries for each row that it adds.
_WIDTHS = (6, 20, 60)
# The first leaves every true transition possible.
_PERCENTS = (99, 75, 50, 25, 10)
_EXTREME_PERCENTS = (99.99, 100)
_TUNING_PERCENTS = (12, 6, 3, 1)
_MOST_TUNED = 4
_FEW_ROWS, _MANY_ROWS = 5, 15
_MOST_CANDIDATES, _MOST_CONTENDERS = 8, 6
# A move must raise the agent's share by this part of it.
_LEAST_GAIN = 1e-11
# A climb leaves each true transition this share of its probability, unless that is in the way.
_FLOOR = 0.01
# What speaks against a model besides its mistakes, of which one scores about 5: moving a whole row, and a move within
# each reach.
_MOVE_SCORE, _REACH_SCORES = 1, (0, 3, 6)

Moves = frozenset[Move]


class _Rank(NamedTuple):
    """Whether a model ends a true transition, the rows that it changes, those of them that gain one, and its score.

    A lower rank is better, and a lower score more plausible.
    """

    ends_transition: bool
    rows: int
    gaining: int
    score: float


class _Outcome(NamedTuple):
    share: float
    is_enough: bool
    rank: _Rank


def fewest_candidates(
    evaluator: Evaluator,
    mistakes: Mistakes,
    portion: float,
    targets: list[int] | None = None,
    known: Matrix | None = None,
) -> list[Matrix]:
    """Matrices that seem to rationalize the agent, the best first. `known` is one that does.

    Without `targets`, rows keep to their true successors. With them, a row may also lead to a neighbour or a target.
    """
    progress.report("looking for the fewest rows")
    search = _Search(evaluator, mistakes, targets)
    with evaluator.budget(0.5 * portion):
        search.add_rows(frozenset(), 2, by_share=True)
    if not search.found:
        with evaluator.budget(0.5 * portion):
            search.climb_from_afar(known)
    # Trying each row out is hopeless where very many are needed.
    is_many = bool(search.found) and search.ranked()[0][0].rows > _MANY_ROWS
    with evaluator.budget(0.8 * portion):
        for width in () if is_many else _WIDTHS:
            search.add_rows(frozenset(), width, by_share=False)
            search.add_rows(frozenset(), width, by_share=True)
            search.swap_rows(width)
    with evaluator.budget((0.7 if is_many else 0.2) * portion):
        search.drop_rows()
    contenders = search.contenders()
    plausible = most_plausible_first(evaluator, mistakes, contenders, 1.2 * portion) if len(contenders) > 1 else []
    return plausible + [search.matrix_of(found) for _, found in search.ranked()[:_MOST_CANDIDATES]]


class _Search:
    """`found` has the models that are enough, as moves or as a matrix."""

    def __init__(self, evaluator: Evaluator, mistakes: Mistakes, targets: list[int] | None) -> None:
        self._evaluator, self._mistakes, self._true = evaluator, mistakes, evaluator.true
        self._reaches = reaches(evaluator.model, evaluator.true, targets)
        self._near = evaluator.origin
        self._tried: dict[Moves, _Outcome] = {}
        self.found: list[tuple[_Rank, Moves | Matrix]] = []

    def ranked(self) -> list[tuple[_Rank, Moves | Matrix]]:
        return sorted(self.found, key=lambda item: item[0])

    def contenders(self) -> list[Matrix]:
        """The models that rank as the best one does but for their score, one for each set of changed rows.

        There are none if the best model changes many rows, or adds a transition.
        """
        by_rows: dict[frozenset[int], Moves | Matrix] = {}
        ranked = self.ranked()
        if not ranked or ranked[0][0].rows > _FEW_ROWS:
            return []
        for rank, found in ranked:
            if rank[:-1] == ranked[0][0][:-1] and not rank.gaining and len(by_rows) < _MOST_CONTENDERS:
                rows = (move.row for move in found) if isinstance(found, frozenset) else changed_rows(found, self._true)
                by_rows.setdefault(frozenset(rows), found)
        return list(map(self.matrix_of, by_rows.values()))

    def matrix_of(self, found: Moves | Matrix) -> Matrix:
        return moved(self._true, found) if isinstance(found, frozenset) else found

    def add_rows(self, moves: Moves, width: int, *, by_share: bool) -> None:
        """One greedy pass. It may go past the fewest rows so far, since later moves can make earlier ones needless."""
        most = (self.ranked()[0][0].rows if self.found else math.inf) + (1 if by_share else 2)
        while not (now := self._outcome(moves)).is_enough:
            if len(moves) >= most:
                return
            # Where the first few moves do not help, a few more are tried.
            tries = (self._options(moves, wider, by_share=by_share) for wider in (width, width + 4, width + 16))
            worthwhile = min(abs(now.share), self._evaluator.needs - now.share) / 50 if by_share else 0
            least = now.share + _LEAST_GAIN * abs(now.share) + worthwhile
            helping = ([option for option in options if self._outcome(option).share > least] for options in tries)
            if not (options := next(filter(None, helping), None)):
                return
            moves = max(options, key=lambda option: self._outcome(option).share) if by_share else self._best(options)
        for move in sorted(moves):
            if self._outcome(moves - {move}).is_enough:
                moves -= {move}

    def swap_rows(self, width: int) -> None:
        """Each row of the best moves was chosen before the later ones were known, so it is chosen again."""
        best = next((found for _, found in self.ranked() if isinstance(found, frozenset)), frozenset())
        for move in sorted(best) if len(best) > 1 else ():
            self.add_rows(best - {move}, width, by_share=False)

    def climb_from_afar(self, known: Matrix | None) -> None:
        """For an agent that no single row helps: change all rows at once, and put back those that are not needed."""
        evaluator, even = self._evaluator, self._true.copy()
        even.data[:] = 1
        spread = [mixed(self._true, normalized(even), weight) for weight in (0, 0.5, 1)]
        for floor, start in itertools.product((_FLOOR, 0), spread if known is None else [known]):
            if (standing := self._climb(start, floor, None)).is_enough:
                self._keep(pruned(evaluator, standing, 1))
                break

    def drop_rows(self) -> None:
        """Put back the least needed rows of the best model, and climb on the others, which can change in any way.

        A quarter of the rows go at once. After a failure half as many do, and in the end each row is tried alone.
        """
        count, failures = self._true.shape[0], 0
        while self.found:
            standing = self._evaluator.standing(self.matrix_of(self.ranked()[0][1]), self._near)
            rows = least_needed_first(self._evaluator, standing)
            count = max(1, min(count, len(rows) // 4))
            if len(rows) < 2 or failures == len(rows):
                return
            dropped = rows[failures : failures + count]
            is_free = marked(self._true.shape[0], np.setdiff1d(rows, dropped))
            fewer = self._climb(with_rows_from(standing.matrix, dropped, self._true), _FLOOR, is_free)
            if fewer.is_enough:
                self._keep(fewer)
            count, failures = (count, 0) if fewer.is_enough else (count // 2, failures + (count == 1))

    def _climb(self, start: Matrix, floor: float, is_free: Bools | None) -> Standing:
        limits = Limits(self._true, radius=1, floor=floor, may_gain=False, is_free=is_free)
        return climb(self._evaluator, Climb(self._evaluator.standing(start, self._near), trust=0.5), limits).standing

    def _keep(self, standing: Standing) -> None:
        matrix, true = standing.matrix, self._true
        count, either = len(changed_rows(matrix, true)), np.diff((matrix + true).indptr)
        gaining, losing = (int(np.count_nonzero(either > np.diff(one.indptr))) for one in (true, matrix))
        self.found.append(
            (_Rank(losing > 0, count, gaining, self._mistakes.score(standing) + count * _MOVE_SCORE), matrix)
        )

    def _outcome(self, moves: Moves) -> _Outcome:
        if moves not in self._tried:
            standing = self._evaluator.standing(moved(self._true, moves), self._near)
            gaining, losing = sum(move.reach > 0 for move in moves), any(move.percent == 100 for move in moves)
            rank = _Rank(losing, len(moves), gaining, self._mistakes.score(standing) + math.fsum(map(_score, moves)))
            self._tried[moves] = _Outcome(standing.share, standing.is_enough, rank)
            if standing.is_enough:
                self.found.append((rank, moves))
        return self._tried[moves]

    def _best(self, options: list[Moves]) -> Moves:
        return min(options, key=self._preference)

    def _preference(self, moves: Moves) -> tuple[bool, bool, float]:
        outcome = self._outcome(moves)
        return not outcome.is_enough, outcome.rank.ends_transition, outcome.rank.score

    def _options(self, moves: Moves, width: int, *, by_share: bool) -> list[Moves]:
        """The moves with one more."""
        promising = self._promising(moves, width, by_share=by_share)
        if by_share:
            options = [moves | {move} for move in promising]
            return options + [
                moves | {move._replace(percent=p)} for move in promising[: width // 6] for p in _EXTREME_PERCENTS
            ]
        lines = [[moves | {move._replace(percent=percent)} for percent in _PERCENTS] for move in promising]
        leading = sorted(map(self._best, lines), key=self._preference)[:_MOST_TUNED]
        return [*(option for line in lines for option in line), *(self._tuned(moves, option) for option in leading)]

    def _tuned(self, others: Moves, option: Moves) -> Moves:
        for step in _TUNING_PERCENTS:
            (move,) = option - others
            percents = [percent for percent in (move.percent - step, move.percent + step) if 0 < percent < 100]
            option = self._best([option, *(others | {move._replace(percent=percent)} for percent in percents)])
        return option

    def _promising(self, moves: Moves, width: int, *, by_share: bool) -> list[Move]:
        """Moves of other rows that the gradient of the agent's least share favours, `width` for each reach.

        Unless `by_share`, every second one is picked for how it shrinks the mistakes too.
        """
        evaluator = self._evaluator
        self._near = standing = evaluator.standing(moved(self._true, moves), self._near)
        forecasts = evaluator.forecasts(standing.agent, evaluator.gradients(standing.agent), standing.best)
        if not forecasts:
            return []
        gradient = min(forecasts, key=lambda forecast: forecast.share).gradient
        relief = None if by_share else self._mistakes.relief(standing)
        found, reached = [], np.full(self._true.shape[0], _LEAST_GAIN * abs(standing.share))
        reached[[move.row for move in moves]] = np.inf
        for number, reach in enumerate(self._reaches):
            states = best_states(gradient, reach)
            gain = gains(gradient, self._true, states)
            rows, reached = where(gain > reached * (1 + 1e-9)), np.maximum(reached, gain)
            merits = [gain[rows]]
            if relief is not None:
                reliefs = gains(relief, self._true, states)[rows]
                merits.insert(0, merits[0] / gain.max(initial=1e-300) * reliefs)
            places = np.argsort(-np.array(merits), kind="stable")
            orders = rows[places.T[:width]]
            picked = list(dict.fromkeys(orders.ravel().tolist()))[:width]
            found += [Move(row, int(states[row]), number, _PERCENTS[0]) for row in picked]
            evaluator.work += (150 + 4 * len(gradient.flows)) * reach.nnz
        return found


def _score(move: Move) -> float:
    return _MOVE_SCORE * move.percent / 100 + _REACH_SCORES[move.reach]
