"""Place the states of a model that has no layout, if its graph can be drawn readably."""

import functools

import numpy as np

from ltlcert.base.arrays import Floats, Ints

_MOST_IN_RING = 16
_MOST_STATES = 150
_MOST_LINES_A_STATE = 4
_MOST_CROSSINGS_A_LINE = 1.5
# As a share of the drawing's extent.
_LEAST_SPACING = 0.012


def graph_layout(count: int, moves: Ints) -> Floats | None:
    """The place of each state, by Kamada and Kawai's method, which needs no seed.

    If that drawing is unreadable, a small graph gets a ring, and a large one None.
    """
    lines = np.unique(np.sort(moves[moves[:, 0] != moves[:, 1]], axis=1), axis=0)
    if 2 < count <= _MOST_STATES and len(lines) <= _MOST_LINES_A_STATE * count:
        places = _springs(count, tuple(map(tuple, lines.tolist())))
        if _is_readable(places, lines):
            return places
    angles = np.pi * (1 + 2 * np.arange(count) / max(1, count))
    return np.column_stack([np.cos(angles), np.sin(angles)]) if count <= _MOST_IN_RING else None


@functools.lru_cache(maxsize=4)
def _springs(count: int, lines: tuple[tuple[int, ...], ...]) -> Floats:
    import networkx

    graph = networkx.empty_graph(count)
    graph.add_edges_from(lines)
    steps = dict(networkx.shortest_path_length(graph))
    # Left at infinity, the distance between two components would shrink each to a point.
    apart = dict.fromkeys(graph, 1 + max(max(lengths.values()) for lengths in steps.values()))
    # Started from a circle, the drawing stays tangled. The spectral layout alone puts symmetric states in one place.
    spectral, circle = networkx.spectral_layout(graph), networkx.circular_layout(graph)
    first = {state: spectral[state] + 0.05 * circle[state] for state in graph}
    placed = networkx.kamada_kawai_layout(graph, {state: apart | lengths for state, lengths in steps.items()}, first)
    places = np.array([placed[state] for state in graph])
    # The long side lies across the page, with the first state to the left.
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    return (places * np.where(places[0] > 0, -1, 1)).round(3)


def _is_readable(places: Floats, lines: Ints) -> bool:
    gaps = np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(len(places), 1)]
    least = _LEAST_SPACING if len(places) > _MOST_IN_RING else 8 * _LEAST_SPACING
    return bool(gaps.min() >= least * gaps.max()) and _crossings(places, lines) <= _MOST_CROSSINGS_A_LINE * len(lines)


def _crossings(places: Floats, lines: Ints) -> int:
    """The number of crossings. Two lines cross if the ends of each lie on different sides of the other."""
    starts, ends = places[lines.T]
    (across, down), sides = (ends - starts).T[:, :, None], []
    for points in (starts, ends):
        offsets = points - starts[:, None]
        sides.append(across * offsets[..., 1] - down * offsets[..., 0])
    splits = sides[0] * sides[1] < -1e-12
    return int((splits & splits.T).sum()) // 2
