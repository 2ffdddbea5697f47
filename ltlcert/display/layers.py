"""Lay out a small directed graph in rows, from the top down (Sugiyama, Tagawa and Toda, 1981).

Nodes take the even rows. An edge gets a box, called a bend, in each row that it crosses. The bend in its middle is as
large as its label, so no label can cover anything. For a → b, b → c and a → c, the nodes are in rows 0, 2 and 4, and a
→ c has bends in rows 1, 2 and 3. An edge that closes a cycle is laid out from its other end.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx
import numpy as np
from scipy.optimize import isotonic_regression

_GAP, _ROW_GAP = 16.0, 20.0
_SWEEPS = 24


@dataclass(eq=False)
class Box:
    """A node or a bend, which extends `left` and `right` of (x, y). Edges join it to the boxes `above` and `below`."""

    left: float = 0
    right: float = 0
    height: float = 0
    is_bend: bool = False
    x: float = 0
    y: float = 0
    above: list["Box"] = field(default_factory=list)
    below: list["Box"] = field(default_factory=list)


class Link(NamedTuple):
    source: Box
    target: Box
    label: Box


def arrange(root: Box, links: Sequence[Link]) -> tuple[list[list[Box]], list[list[Box]]]:
    """Place all boxes, which `root` must reach. Returns the rows, and for each link the boxes along it."""
    graph = networkx.DiGraph([link[:2] for link in links])
    graph.add_node(root)
    finished = {node: place for place, node in enumerate(networkx.dfs_postorder_nodes(graph, root))}
    downward = networkx.DiGraph(sorted(link[:2], key=lambda node: -finished[node]) for link in links)
    downward.add_node(root)
    level = {node: 2 * i for i, nodes in enumerate(networkx.topological_generations(downward)) for node in nodes}
    rows = [[node for node in level if level[node] == number] for number in range(max(level.values()) + 1)]
    routes = []
    for link in links:
        top, bottom = sorted(link[:2], key=level.__getitem__)
        bends = [Box() for _ in range(level[bottom] - level[top] - 1)]
        bends[len(bends) // 4 * 2] = link.label
        for row, bend in zip(rows[level[top] + 1 :], bends, strict=False):
            bend.is_bend = True
            row.append(bend)
        route = [top, *bends, bottom]
        for upper, lower in itertools.pairwise(route):
            upper.below.append(lower)
            lower.above.append(upper)
        routes.append(route if top is link.source else route[::-1])
    rows = _untangled(rows)
    _place(rows)
    return rows, routes


def _untangled(rows: list[list[Box]]) -> list[list[Box]]:
    """Sort each row by where its neighbours are, down and up, and keep the order with the fewest crossings."""
    place = {box: float(index) for row in rows for index, box in enumerate(row)}
    orders = []
    for sweep in range(_SWEEPS):
        for row in rows[::-1] if sweep % 2 else rows:
            row.sort(key=lambda box: np.mean([place[to] for to in (box.below if sweep % 2 else box.above) or [box]]))
            place |= {box: index for index, box in enumerate(row)}
        spans = ([(place[box], place[other]) for box in row for other in box.below] for row in rows)
        crossings = sum((a - c) * (b - d) < 0 for gap in spans for (a, b), (c, d) in itertools.combinations(gap, 2))
        orders.append((crossings, sweep, [list(row) for row in rows]))
    return min(orders)[2]


def _place(rows: list[list[Box]]) -> None:
    """Each box goes as near to its neighbours as the order of its row allows, which is an isotonic regression."""
    for sweep in range(8 * _SWEEPS):
        for row in rows[::-1] if sweep % 2 else rows:
            packed = np.cumsum([0, *(one.right + _GAP + other.left for one, other in itertools.pairwise(row))])
            pulls = [_pulls(box) for box in row]
            wishes, weights = [np.mean(xs) for xs in pulls], list(map(len, pulls))
            for box, x in zip(row, isotonic_regression(wishes - packed, weights=weights).x + packed, strict=True):
                box.x = float(x)
    left, top = min(row[0].x - row[0].left for row in rows), 0.0
    for row in rows:
        height = max(box.height for box in row)
        for box in row:
            box.y = top + height / 2
        sideways = max((abs(other.x - box.x) for box in row for other in box.below), default=0)
        top += height + _ROW_GAP + sideways / 8
    for box in itertools.chain(*rows):
        box.x -= left


def _pulls(box: Box) -> list[float]:
    """The x of each neighbour. Between two bends it counts four times, which keeps a long edge straight."""
    near = box.above + box.below or [box]
    return [other.x for other in near for _ in range(4 if box.is_bend and other.is_bend else 1)]
