"""Searches, in floats, for a model near the true one in which the agent achieves its share of every optimum.

Say the agent wades (0.5) where the ferry is better (0.9), and needs 0.9 of the optimum. Moving both probabilities by
0.164 is enough, since 0.664 > 0.9 * 0.736.

The search first scans mixtures of the true model with models in which actions make no difference. It then bisects on
the radius of a box around the true model. Within a box it raises the agent's least share of an optimum by sequential
linear programming with a trust region. There is one constraint for each *rival*, which is a policy that was optimal at
an earlier iterate. The problem is not convex, so the search starts from several points.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from ltlcert.audit.behaviour.rationalized.behaviour import DenseProduct
from ltlcert.audit.behaviour.rationalized.dense import DenseSolver, matrix_of
from ltlcert.base import progress
from ltlcert.base.arrays import Floats
from ltlcert.model.model import Model

_MOST_WORK = 12_000_000_000
_PROGRAM_WORK = 4_000_000
_MOST_STEPS = 25
_MOST_RIVALS = 6
_MOST_TARGETS = 32
_POSITIVE = 1e-13
_SHARE_TOLERANCE = 1e-8
_RADIUS_TOLERANCE = 0.004


class _OutOfWork(Exception):
    pass


class ModelSearch:
    """The search. `induced` is the product under the agent's policy, and `full` is the one with every action."""

    def __init__(
        self, model: Model, induced: DenseProduct, full: DenseProduct, share: float, targets: list[int], seed: int
    ) -> None:
        self._model, self._induced, self._full, self._share = model, induced, full, share
        self._solver = DenseSolver(model)
        self._rng = np.random.default_rng(seed)
        self.true = matrix_of(model)
        # In a large model, new transitions start out towards a few states only, so that the result stays sparse.
        is_small = model.state_count <= _MOST_TARGETS
        self._targets = list(range(model.state_count)) if is_small else targets[:_MOST_TARGETS]
        self._uniform = np.zeros_like(self.true)
        self._uniform[:, self._targets] = 1 / len(self._targets)

    def candidates(self, at_least: float) -> list[Floats]:
        """Matrices that seem to rationalize the agent, the closest first. `at_least` is a proved bound on the gap."""
        found: list[Floats] = []
        with contextlib.suppress(_OutOfWork):
            found += sorted(self._mixtures(), key=self._gap, reverse=True)
            if not found and (first := self._first_within(1.0, self._starts(24))) is not None:
                found.append(first)
            # The second pass first tries a slightly smaller box from random points, to escape a local optimum.
            for restarts in (0, 6) if found else ():
                low = at_least
                while (high := self._gap(found[-1])) - low > _RADIUS_TOLERANCE * high + 1e-7:
                    progress.report(f"looking for a model closer than {high:.4g}")
                    is_restart = restarts and low == at_least
                    radius = max(low, 0.97 * high) if is_restart else (low + high) / 2
                    closer = self._first_within(radius, self._starts(restarts if is_restart else 0, found[-1]))
                    if closer is not None:
                        found.append(closer)
                    elif is_restart:
                        break
                    else:
                        low = radius
        return found[::-1]

    def simplified(self, matrix: Floats) -> Floats:
        """The matrix with as many rows as possible reset to the true ones, trying the least changed first."""
        distance = np.abs(matrix - self.true).max(axis=1)
        groups = [np.argsort(distance, kind="stable")[np.count_nonzero(distance == 0) :]]
        self._solver.work = _MOST_WORK * 3 // 4
        with contextlib.suppress(_OutOfWork):
            while groups:
                rows, trial = groups.pop(), matrix.copy()
                trial[rows] = self.true[rows]
                if self._is_enough(self._worst_share(trial)[0]):
                    matrix = trial
                elif len(rows) > 1:
                    groups += np.array_split(rows, 2)[::-1]
        return matrix

    def _gap(self, matrix: Floats) -> float:
        return float(np.abs(matrix - self.true).max())

    def _is_enough(self, share: float) -> bool:
        return share >= self._share - _SHARE_TOLERANCE

    def _mixtures(self) -> Iterator[Floats]:
        model = self._model
        mean = np.add.reduceat(self.true, model.first_row[:-1]) / np.diff(model.first_row)[:, None]
        for indifferent in (mean[model.row_state], self._uniform):
            # The condition is not monotone in the weight, so this is a scan.
            mixtures = (self.true + weight * (indifferent - self.true) for weight in np.linspace(0.1, 1, 10))
            if (first := next((m for m in mixtures if self._is_enough(self._worst_share(m)[0])), None)) is not None:
                yield first

    def _starts(self, restarts: int, best: Floats | None = None) -> Iterator[Floats]:
        if best is not None:
            yield best
        yield self.true + 0.01 * (self._uniform - self.true)
        for attempt in range(restarts):
            sampled, concentrations = np.zeros_like(self.true), np.full(len(self._targets), (0.2, 1.0)[attempt % 2])
            sampled[:, self._targets] = self._rng.dirichlet(concentrations, len(sampled))
            yield sampled

    def _first_within(self, radius: float, starts: Iterator[Floats]) -> Floats | None:
        for start in starts:
            pulled = self.true + (start - self.true) * min(1, radius / max(self._gap(start), 1e-300))
            if (found := self._climb(pulled, radius)) is not None:
                return found
        return None

    def _worst_share(self, matrix: Floats) -> tuple[float, DenseProduct]:
        """The agent's least share of an optimum, or -1 if an optimum is 0; and an optimal policy."""
        if self._solver.work > _MOST_WORK:
            raise _OutOfWork
        rival, best = self._solver.best_policy(self._full, matrix)
        achieved, start = self._solver.values(self._induced, matrix), self._model.initial
        optima = np.array([best[root][start] for root in rival.roots])
        values = np.array([achieved[root][start] for root in self._induced.roots])
        return (float((values / optima).min()) if optima.min() > _POSITIVE else -1.0), rival

    def _climb(self, matrix: Floats, radius: float) -> Floats | None:
        """A matrix within `radius` of the true one that gives the agent its share, by local search from `matrix`."""
        share, rival = self._worst_share(matrix)
        rivals, trust = [rival], 2 * radius
        for _ in range(_MOST_STEPS):
            if self._is_enough(share):
                return matrix
            step = self._step(matrix, rivals[-_MOST_RIVALS:], radius, trust)
            # Give up if even the linear forecast closes almost none of the distance to the share that is needed.
            if step is None or step[1] - max(share, 0) < 1e-3 * (self._share - share):
                return None
            new_share, rival = self._worst_share(step[0])
            is_new = not any(_same_policy(rival, known) for known in rivals[-_MOST_RIVALS:])
            if new_share > share + 0.1 * (step[1] - share) or self._is_enough(new_share):
                matrix, share = step[0], new_share
                rivals = [known for known in rivals if not _same_policy(known, rival)] + [rival]
            elif is_new and new_share >= 0:
                rivals.insert(-1, rival)
                trust *= 0.7
            else:
                trust *= 0.35
        return matrix if self._is_enough(share) else None

    def _step(
        self, matrix: Floats, rivals: list[DenseProduct], radius: float, trust: float
    ) -> tuple[Floats, float] | None:
        """The matrix within `trust` of this one that maximizes the least linearized share, and that share."""
        solver, start = self._solver, self._model.initial
        values = solver.values(self._induced, matrix)
        gradients = [solver.gradient(self._induced, root, matrix, values) for root in self._induced.roots]
        shares, slopes = [], []
        for rival in rivals:
            rival_values = solver.values(rival, matrix)
            for agent_root, gradient, root in zip(self._induced.roots, gradients, rival.roots, strict=True):
                if (optimum := rival_values[root][start]) > _POSITIVE:
                    share = values[agent_root][start] / optimum
                    slope = (gradient - share * solver.gradient(rival, root, matrix, rival_values)) / optimum
                    slope -= slope.mean(axis=1, keepdims=True)
                    # Against a rival that plays as the agent does the share is always 1, so it is no constraint.
                    if share < self._share or np.abs(slope).max() > 1e-9:
                        shares.append(share)
                        slopes.append(slope)
        if not slopes:
            return None
        down = np.minimum(trust, matrix - np.maximum(self.true - radius, 0)).clip(0)
        up = np.minimum(trust, np.minimum(self.true + radius, 1) - matrix).clip(0)
        step = _best_step(np.array(shares), np.array(slopes), down, up)
        solver.work += _PROGRAM_WORK + 300 * len(slopes) * matrix.size
        if step is None:
            return None
        moved = (matrix + step).clip(0, 1)
        forecast = min(share + float((slope * step).sum()) for share, slope in zip(shares, slopes, strict=True))
        return moved / moved.sum(axis=1, keepdims=True), forecast


def _same_policy(one: DenseProduct, other: DenseProduct) -> bool:
    return all(np.array_equal(a.rows, b.rows) for a, b in zip(one.shapes, other.shapes, strict=True))


def _best_step(shares: Floats, slopes: Floats, down: Floats, up: Floats) -> Floats | None:
    """Maximize the least of shares + slopes·step, with each line of the step summing to 0 and within [-down, up]."""
    from scipy.optimize import linprog
    from scipy.sparse import csr_matrix, hstack, identity, kron

    strength = np.abs(slopes).max(axis=(0, 2))
    rows = np.flatnonzero(strength > 1e-6 * strength.max())
    if not len(rows):
        return None
    # Where a successor cannot lose probability, it matters only if it is among the best for some constraint.
    rank = np.argsort(np.argsort(-slopes[:, rows], axis=2, kind="stable"), axis=2).min(axis=0)
    used = np.flatnonzero((down[rows] > 0) | (rank < 24))
    flat = slopes[:, rows].reshape(len(slopes), -1)[:, used]
    sums = kron(identity(len(rows)), np.ones((1, down.shape[1])), format="csc")[:, used]
    highest = np.concatenate([up[rows].ravel()[used], down[rows].ravel()[used], [2]])
    # A rise and a fall for each entry, at a slight cost, so that entries that do not matter stay where they are.
    solution = linprog(
        np.append(np.full(2 * len(used), 1e-6), -1),
        A_ub=np.hstack([-flat, flat, np.ones((len(flat), 1))]),
        b_ub=shares,
        A_eq=hstack([sums, -sums, csr_matrix((len(rows), 1))]),
        b_eq=np.zeros(len(rows)),
        bounds=np.column_stack([np.zeros_like(highest), highest]),
    )
    if not solution.success:
        return None
    step, lines = np.zeros_like(down), np.zeros(down[rows].size)
    lines[used] = solution.x[: len(used)] - solution.x[len(used) : -1]
    step[rows] = lines.reshape(len(rows), -1)
    return step
