"""Policy iteration on one component in floats. It only guesses: its callers prove or repair what it finds."""

import warnings

import numpy as np

from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, owners
from ltlcert.model import graph
from ltlcert.model.mdp import Mdp
from ltlcert.solve.reduction import Scc

_DENSE_SIZE = 700
_MOST_ROUNDS = 200


def starting_policy(scc: Scc) -> Ints:
    """The SCC's last policy, or else one that leaves soon, because floats solve such a chain well."""
    if scc.policy is None:
        mdp, size = scc.mdp, scc.mdp.state_count
        first_row = ints(np.pad(mdp.first_row, (0, len(scc.outside)), "edge"))
        whole = Mdp(first_row, mdp.first_entry, mdp.target, mdp.weight, mdp.probabilities)
        is_outside = np.arange(whole.state_count) >= size
        steps = graph.attractor(whole, graph.predecessors(whole), graph.all_rows(whole), is_outside)
        scc.policy = best_rows(mdp, -row_values(mdp, steps.astype(np.float64)))
    return scc.policy


def cost_in_sweeps(scc: Scc) -> int:
    """Roughly what policy iteration costs, from the width of the band that its matrices fit into."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    mdp, size = scc.mdp, scc.mdp.state_count
    inner = mdp.target < size
    source, target = mdp.row_state[owners(mdp.first_entry)][inner], mdp.target[inner]
    position = np.argsort(reverse_cuthill_mckee(csr_matrix((np.ones(len(source)), (source, target)), (size, size))))
    widths = np.zeros(size)
    np.maximum.at(widths, np.maximum(position[source], position[target]), np.abs(position[source] - position[target]))
    # There are some dozens of rounds, but a factorization does its operations that much faster than a sweep.
    return int((widths**2).sum() / len(mdp.target))


def row_values(mdp: Mdp, values: Floats) -> Floats:
    return np.add.reduceat(mdp.chances * values[mdp.target], mdp.first_entry[:-1])


def best_rows(mdp: Mdp, scores: Floats) -> Ints:
    """Each state's first row of highest score."""
    is_best = scores >= np.maximum.reduceat(scores, mdp.first_row[:-1])[mdp.row_state]
    return ints(np.minimum.reduceat(np.where(is_best, np.arange(mdp.row_count), mdp.row_count), mdp.first_row[:-1]))


def improve(scc: Scc, outside: Floats, maximize: bool, reward: Floats, margin: float = 0) -> Floats | None:
    """The optimal values with `reward` at each step, or None where floats fail. The SCC keeps the policy.

    A row is changed for a gain of over a quarter of the reward, plus `margin` times the value.
    """
    mdp, policy = scc.mdp, starting_policy(scc)
    for _ in range(_MOST_ROUNDS):
        values = _evaluate(scc, policy, outside, reward)
        if values is None:
            return None
        scc.policy = policy
        scores = row_values(mdp, np.concatenate([values, outside])) * (1 if maximize else -1)
        best = best_rows(mdp, scores)
        is_better = scores[best] - scores[policy] > np.abs(reward) / 4 + margin * np.abs(values)
        if not is_better.any():
            return values
        policy = np.where(is_better, best, policy)
    return None


def _evaluate(scc: Scc, policy: Ints, outside: Floats, reward: Floats) -> Floats | None:
    mdp, size = scc.mdp, scc.mdp.state_count
    first, entries = gather(mdp.first_entry, policy)
    source, target, chance = owners(first), mdp.target[entries], mdp.chances[entries]
    leaves, moves = target >= size, target != source
    gain = reward + np.bincount(source[leaves], chance[leaves] * outside[target[leaves] - size], size)
    inner, diagonal = moves & ~leaves, np.arange(size)
    cells = np.concatenate([source[inner], diagonal]), np.concatenate([target[inner], diagonal])
    numbers: Array = np.concatenate([-chance[inner], np.bincount(source[moves], chance[moves], size)])
    scc.evaluations += 1
    # Importing the sparse solver takes as long as some dozens of dense solutions.
    is_dense = size <= (_DENSE_SIZE if scc.evaluations < 40 else _DENSE_SIZE // 7)
    try:
        with warnings.catch_warnings(action="ignore"):
            values = (_solve_densely if is_dense else _solve_sparsely)(cells, numbers, gain)
    except (np.linalg.LinAlgError, RuntimeError):
        return None
    is_plausible = np.isfinite(values).all() and values.min() > -0.01 * outside.max() and values.max() < 1.01
    return values if is_plausible else None


def _solve_densely(cells: tuple[Array, Array], numbers: Floats, gain: Floats) -> Floats:
    matrix = np.zeros((len(gain), len(gain)))
    np.add.at(matrix, cells, numbers)
    return np.asarray(np.linalg.solve(matrix, gain), np.float64)


def _solve_sparsely(cells: tuple[Array, Array], numbers: Floats, gain: Floats) -> Floats:
    from scipy.sparse import csc_matrix
    from scipy.sparse.linalg import splu

    matrix = csc_matrix((numbers, cells), shape=(len(gain), len(gain)))
    # The matrix is diagonally dominant, so pivoting would only add fill.
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(gain)
