"""The most likely paths through a graph that is explored as it is searched."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

# More than any one step costs, so that a longer path always comes first.
_GREED = 1000.0

Node = TypeVar("Node", bound=Hashable)


class LikelyPaths(Generic[Node]):
    """Dijkstra's algorithm on log-probabilities. `cost` lists at most `most` nodes, the likeliest first.

    It stops at the `end`, the first node of which `until` holds. One that `is_greedy` goes depth first.
    """

    def __init__(
        self,
        root: Node,
        successors: Callable[[Node], Iterable[tuple[Node, float]]],
        most: int,
        *,
        until: Callable[[Node], bool] = lambda _: False,
        is_greedy: bool = False,
    ) -> None:
        self.end: Node | None = None
        self.cost: dict[Node, float] = {}
        self._parent: dict[Node, Node | None] = {}
        order = itertools.count()
        queue: list[tuple[float, int, Node, Node | None]] = [(0.0, next(order), root, None)]
        while queue and len(self.cost) < most:
            cost, _, node, parent = heapq.heappop(queue)
            if node not in self.cost:
                self.cost[node], self._parent[node] = cost, parent
                if until(node):
                    self.end = node
                    return
                cost -= _GREED * is_greedy
                for successor, chance in successors(node):
                    if successor not in self.cost:
                        heapq.heappush(queue, (cost - math.log(max(chance, 1e-300)), next(order), successor, node))

    def path_to(self, node: Node) -> list[Node]:
        path = [node]
        while (parent := self._parent[path[-1]]) is not None:
            path.append(parent)
        return path[::-1]
