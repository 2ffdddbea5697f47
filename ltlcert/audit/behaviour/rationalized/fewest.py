"""Searches, in floats, for a model that rationalizes the agent and changes as few rows as it can.

Say the agent wades (0.5) where the ferry is better (0.9). Either row will do alone: a better ford, or a worse ferry.

Rows are added greedily. A gradient names the promising moves, and each of those is tried out. One pass takes the move
that raises the agent's share most, which finds few rows. Another takes the move that leaves the fewest of its choices
looking like mistakes, which finds the rows that it really has wrong. Both are run again with more moves to choose from
while the work lasts. Of the models with the fewest rows, the most plausible one comes first.
"""

import math
from typing import NamedTuple

import numpy as np

from ltlcert.audit.behaviour.rationalized.climbing import Climb, climb, pruned
from ltlcert.audit.behaviour.rationalized.evaluation import Evaluator, Standing
from ltlcert.audit.behaviour.rationalized.matrices import Matrix, mixed, normalized, row_gaps, with_rows_from
from ltlcert.audit.behaviour.rationalized.mistakes import Mistakes
from ltlcert.audit.behaviour.rationalized.moves import Move, best_states, gains, moved, reaches
from ltlcert.base import progress
from ltlcert.base.arrays import marked, where

# How many promising moves a pass tries for each row that it adds.
_WIDTHS = (6, 20, 60)
# The first leaves every true transition possible.
_PERCENTS = (99, 75, 50, 25, 10)
_TUNING_PERCENTS = (12, 6, 3, 1)
_MOST_TUNED = 4
_MOST_CANDIDATES = 8
_LEAST_GAIN = 1e-9
# What speaks against a model besides its mistakes, of which one scores about 5: a row's move, in full; a move that
# ends a true transition; and a move within each reach.
_MOVE_SCORE, _ENDING_SCORE, _REACH_SCORES = 1, 2, (0, 3, 6)

Moves = frozenset[Move]


class _Outcome(NamedTuple):
    """A lower `score` is more plausible."""

    share: float
    is_enough: bool
    score: float


class _Rank(NamedTuple):
    rows: int
    rows_with_new_transitions: int
    score: float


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
    with evaluator.budget(0.8 * portion):
        for width in _WIDTHS:
            search.add_rows(frozenset(), width, by_share=False)
            search.add_rows(frozenset(), width, by_share=True)
            search.swap_rows(width)
    with evaluator.budget(0.2 * portion):
        search.drop_rows()
    return [search.matrix_of(found) for _, found in search.ranked()[:_MOST_CANDIDATES]]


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

    def matrix_of(self, found: Moves | Matrix) -> Matrix:
        return moved(self._true, found) if isinstance(found, frozenset) else found

    def add_rows(self, moves: Moves, width: int, *, by_share: bool) -> None:
        """One greedy pass. It may overshoot the fewest rows so far, since later moves can make earlier ones needless."""
        most = min((rank.rows for rank, _ in self.found), default=math.inf) + (1 if by_share else 2)
        while not (now := self._outcome(moves)).is_enough:
            options = self._options(moves, width, by_share=by_share) if len(moves) < most else []
            options = [option for option in options if self._outcome(option).share > now.share + _LEAST_GAIN]
            if not options:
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
        for start in spread if known is None else [known]:
            if (standing := self._climb(start, None)).is_enough:
                return self._keep(pruned(evaluator, standing, 1))

    def drop_rows(self) -> None:
        """Put back a row of the best model, and climb on the others, which can then change in any way."""
        while self.found and (best := self.ranked()[0])[0].rows > 1:
            matrix = self.matrix_of(best[1])
            rows = where(row_gaps(matrix, self._true) > 0)
            starts = {row: with_rows_from(matrix, np.array([row]), self._true) for row in rows.tolist()}
            shares = {row: self._evaluator.standing(start, self._near).share for row, start in starts.items()}
            climbs = (self._climb(starts[row], rows[rows != row]) for row in sorted(shares, key=lambda r: -shares[r]))
            if not (fewer := next((standing for standing in climbs if standing.is_enough), None)):
                return
            self._keep(fewer)

    def _climb(self, start: Matrix, rows: np.ndarray | None) -> Standing:
        is_free = None if rows is None else marked(self._true.shape[0], rows)
        standing = self._evaluator.standing(start, self._near)
        return climb(self._evaluator, Climb(standing, trust=0.5), 1, may_gain=False, is_free=is_free).standing

    def _keep(self, standing: Standing) -> None:
        matrix = standing.matrix
        count = np.count_nonzero(row_gaps(matrix, self._true) > 1e-12)
        gaining = np.count_nonzero(np.diff((matrix + self._true).indptr) > np.diff(self._true.indptr))
        self.found.append((_Rank(count, gaining, self._mistakes.score(standing) + count * _MOVE_SCORE), matrix))

    def _outcome(self, moves: Moves) -> _Outcome:
        if moves not in self._tried:
            standing = self._evaluator.standing(moved(self._true, moves), self._near)
            score = self._mistakes.score(standing) + math.fsum(map(_score, moves))
            self._tried[moves] = _Outcome(standing.share, standing.is_enough, score)
            if standing.is_enough:
                self.found.append((_Rank(len(moves), sum(move.reach > 0 for move in moves), score), moves))
        return self._tried[moves]

    def _best(self, options: list[Moves]) -> Moves:
        return min(options, key=self._preference)

    def _preference(self, moves: Moves) -> tuple[bool, float]:
        outcome = self._outcome(moves)
        return not outcome.is_enough, outcome.score

    def _options(self, moves: Moves, width: int, *, by_share: bool) -> list[Moves]:
        """The moves with one more."""
        promising = self._promising(moves, width, by_share=by_share)
        if by_share:
            options = [moves | {move} for move in promising]
            return options + [moves | {move._replace(percent=100)} for move in promising[: width // 6]]
        lines = [[moves | {move._replace(percent=percent)} for percent in _PERCENTS] for move in promising]
        leading = sorted(map(self._best, lines), key=self._preference)[:_MOST_TUNED]
        return [*(option for line in lines for option in line), *(self._tuned(moves, option) for option in leading)]

    def _tuned(self, others: Moves, option: Moves) -> Moves:
        for step in _TUNING_PERCENTS:
            (move,) = option - others
            percents = [percent for percent in (move.percent - step, move.percent + step) if 0 < percent <= 100]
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
        found, reached = [], np.full(self._true.shape[0], _LEAST_GAIN)
        reached[[move.row for move in moves]] = np.inf
        for number, reach in enumerate(self._reaches):
            states = best_states(gradient, reach)
            gain = gains(gradient, self._true, states)
            rows, reached = where(gain > reached * (1 + 1e-9)), np.maximum(reached, gain)
            merits = [gain] if relief is None else [gain * gains(relief, self._true, states), gain]
            orders = np.column_stack([rows[np.argsort(-merit[rows], kind="stable")[:width]] for merit in merits])
            picked = list(dict.fromkeys(orders.ravel().tolist()))[:width]
            found += [Move(row, int(states[row]), number, _PERCENTS[0]) for row in picked]
            evaluator.work += (150 + 4 * len(gradient.flows)) * reach.nnz
        return found


def _score(move: Move) -> float:
    return _MOVE_SCORE * move.percent / 100 + _ENDING_SCORE * (move.percent == 100) + _REACH_SCORES[move.reach]
