"""Bounds on a goal's optimum over all models with the same possible transitions, in one backward pass.

Such models share their graph, and so their MECs and prob1 sets. A waiting state is worth at most the best exit that it
can reach, and at least the worst of any set of exits that it can reach with probability 1. A row other than the audited
one is worth something between its successors. So its probabilities do not matter if its successors have equal bounds,
or if another choice is surely as good as its best outcome.

Take `<Eventually [S = s, A = a], Next [S = t]>`, whose one exit, at s, is worth p. If s can be reached with probability
1, both bounds are p. If every way to s risks a trap, the bounds are 0 and p, and nothing is proved.

A layer's *inputs* are 0, 1 and the *outputs* (the distinct bounds) of the layers that follow it. A *terminal* is a set
of exits that some node has, and is worth the best of them.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ltlcert.audit.parametric.curves.piecewise import NEVER, Piecewise, highest, lowest, mix
from ltlcert.audit.parametric.specific.bounds import LOST, WON, Bounds, any_of, best_of, bounded_by, split
from ltlcert.base.arrays import ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob1e
from ltlcert.model.quotient import quotient
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, Region, Visit
from ltlcert.product.wiring import View, wire_to_inputs

# An exit: the input that follows with probability p if it is the audited row, and the inputs that may follow otherwise.
_Exit = tuple[int | None, frozenset[int]]
_FromInputs = Callable[[list[Bounds]], Bounds]


def bounds_at_start(product: Product, row: int | None, hit: int) -> list[Bounds]:
    """Bounds for each root, from all initial states. `row` leads to `hit` with chance p, or is None if p is fixed."""
    solution = backward(product, _SameSupport(row, hit), task="solving layers in p")
    starts = ints(product.model.initial_states)
    sources = functools.cache(lambda view: np.unique(view.source[view.states.searchsorted(starts)]).tolist())
    views = ((solution.forms[root], [LOST, WON, *solution.values[root]]) for root in product.roots)
    return [any_of(inputs[source] for source in sources(view)) for view, inputs in views]


@dataclass(frozen=True)
class _SameSupport:
    row: int | None
    hit: int
    views: dict[object, View] = field(default_factory=dict)

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[list[Bounds], View, None]:
        return _LayerStep(shape, forms, self.row, self.hit, self.views).evaluate


class _LayerStep:
    def __init__(
        self, visit: Visit, following: Sequence[View], row: int | None, hit: int, views: dict[object, View]
    ) -> None:
        region = visit.region
        exits_of = _exits(region, following, row, hit)
        number = {exits: index for index, exits in enumerate(dict.fromkeys(exits_of.values()))}
        self._terminals = list(map(_best_exit, number))
        terminal_of = {node: number[exits] for node, exits in exits_of.items()}
        self._wanted = visit.wanted
        nodes = region.nodes(visit.wanted.members).tolist()
        self._waiting = None
        if region.waiting is not None and region.waiting.mdp.row_count:
            self._waiting = _Waiting(region, terminal_of, row, hit)
        # Without waiting, a state is worth its terminal, and -1 stands for having none.
        self._group_of = nodes if self._waiting else [terminal_of.get(node, -1) for node in nodes]
        self._groups = list(dict.fromkeys(self._group_of))
        self._views = views
        self._view = functools.cache(self._shared_view)

    def evaluate(self, following: list[list[Bounds]]) -> tuple[View, list[Bounds], None]:
        inputs = [LOST, WON]
        for outputs in following:
            inputs += outputs
        terminals = [terminal(inputs) for terminal in self._terminals]
        if self._waiting:
            values = self._waiting.values(self._groups, terminals)
        else:
            values = [terminals[group] if group >= 0 else LOST for group in self._groups]
        known, sources = [LOST, WON], []
        for value in values:
            known.append(value)
            sources.append(known.index(value))
            if sources[-1] < len(known) - 1:
                known.pop()
        return self._view(tuple(sources)), known[2:], None

    def _shared_view(self, sources: tuple[int, ...]) -> View:
        of_group = dict(zip(self._groups, sources, strict=True))
        each = tuple(of_group[group] for group in self._group_of)
        view = View(self._wanted.members, ints(each), max(1, *sources) - 1)
        return self._views.setdefault((self._wanted, each), view)


def _exits(region: Region, following: Sequence[View], audited: int | None, hit: int) -> dict[int, frozenset[_Exit]]:
    """The exits of each node, in terms of the layer's inputs."""
    onward = where(region.exit_outcomes >= FIRST_LAYER)
    ways: list[_Exit] = [(None, frozenset([outcome])) for outcome in region.exit_outcomes.tolist()]
    if len(onward):
        (first, entries, _), sources = wire_to_inputs(region, onward, following)
        leads_to = list(zip(region.mdp.target[entries].tolist(), sources.tolist(), strict=True))
        for index, (start, stop) in zip(onward.tolist(), itertools.pairwise(first.tolist()), strict=True):
            inputs = dict(leads_to[start:stop])
            ways[index] = inputs.pop(hit) if region.exit_rows[index] == audited else None, frozenset(inputs.values())
    exits: dict[int, set[_Exit]] = {}
    for node, way in zip(region.nodes(region.mdp.row_state[region.exit_rows]).tolist(), ways, strict=True):
        exits.setdefault(node, set()).add(way)
    return {node: frozenset(ways) for node, ways in exits.items()}


def _best_exit(exits: frozenset[_Exit]) -> _FromInputs:
    """A function from the inputs to the best exit's bounds. It is built once, and may run a million times."""
    ways = [_exit_value(*way) for way in exits]
    return ways[0] if len(ways) == 1 else lambda inputs: best_of([way(inputs) for way in ways])


def _exit_value(hit: int | None, others: frozenset[int]) -> _FromInputs:
    pick = operator.itemgetter(*others)
    otherwise: _FromInputs = pick if len(others) == 1 else lambda inputs: any_of(pick(inputs))
    return otherwise if hit is None else lambda inputs: split(inputs[hit], otherwise(inputs))


class _Waiting:
    """The terminals that each node of a region can reach. If the audited row waits, it is one more terminal."""

    def __init__(self, region: Region, terminal_of: dict[int, int], row: int | None, hit: int) -> None:
        assert region.waiting is not None and region.is_waiting is not None
        model = region.mdp
        self._mdp = without_audited = region.waiting.mdp
        self._terminal_nodes: list[list[int]] = [[] for _ in set(terminal_of.values())]
        for node, terminal in terminal_of.items():
            self._terminal_nodes[terminal].append(node)

        self._branches: list[int] = []
        if row is not None and region.is_waiting[row]:
            others = [successor for successor in model.successors(row) if successor != hit]
            audited_node, *branches = region.nodes(np.array([model.row_state[row], hit, *others], np.int32)).tolist()
            if set(branches) != {audited_node}:
                self._branches = branches
                self._terminal_nodes.append([audited_node])
                node_of = np.zeros(model.state_count, np.int32)
                node_of[region.states] = region.waiting.node
                kept = region.is_waiting & ~marked(model.row_count, [row])
                without_audited = quotient(model, node_of, region.node_count, kept)

        incoming, usable = search.predecessors(without_audited), search.all_rows(without_audited)
        goals = (marked(region.node_count, holders) for holders in self._terminal_nodes)
        can_reach = np.array([search.attractor(without_audited, incoming, usable, goal) >= 0 for goal in goals])
        self._reachable = functools.cache(
            lambda node: np.flatnonzero(can_reach[:, node]).tolist() if can_reach.size else []
        )
        self._prob1 = functools.cache(self._find_prob1)

    def values(self, nodes: list[int], terminals: list[Bounds]) -> list[Bounds]:
        if len(terminals) == 1 and not self._branches:
            # The usual layer, which waits for one thing.
            (only,), sure = terminals, self._prob1((0,))
            return [only if sure[n] else bounded_by(NEVER, only.upper) if self._reachable(n) else LOST for n in nodes]
        uppers, lowers = [terminal.upper for terminal in terminals], [terminal.lower for terminal in terminals]
        if self._branches:
            uppers.append(self._audited_upper(uppers))
            levels = self._levels(lowers)
            hit, *others = (self._lower(node, levels) for node in self._branches)
            lowers.append(mix(hit, lowest(others)))
        levels = self._levels(lowers)
        kinds = [(tuple(self._reachable(node)), *[sure[node] for _, sure in levels]) for node in nodes]
        examples = dict(zip(kinds, nodes, strict=True))
        found = {
            kind: bounded_by(self._lower(node, levels), highest(uppers[t] for t in self._reachable(node)))
            for kind, node in examples.items()
        }
        return [found[kind] for kind in kinds]

    def _audited_upper(self, uppers: list[Piecewise]) -> Piecewise:
        """An upper bound for the audited row. If one branch can return and retry, the other's best exit counts."""
        sides = [set(self._reachable(self._branches[0])), {t for n in self._branches[1:] for t in self._reachable(n)}]
        hit, miss = (highest(uppers[terminal] for terminal in sorted(side - {len(uppers)})) for side in sides)
        retried = (other for side, other in zip(sides, (miss, hit), strict=True) if len(uppers) in side)
        return highest([mix(hit, miss), *retried])

    def _levels(self, lowers: list[Piecewise]) -> list[tuple[Piecewise, list[bool]]]:
        """Each positive lower bound, with the prob1 set of the terminals that are at least that good."""
        levels = [level for index, level in enumerate(lowers) if level != NEVER and lowers.index(level) == index]
        return [
            (level, self._prob1(tuple(t for t, lower in enumerate(lowers) if highest([lower, level]) == lower)))
            for level in levels
        ]

    def _lower(self, node: int, levels: list[tuple[Piecewise, list[bool]]]) -> Piecewise:
        return highest(level for level, sure in levels if sure[node])

    def _find_prob1(self, terminals: tuple[int, ...]) -> list[bool]:
        holders = [node for terminal in terminals for node in self._terminal_nodes[terminal]]
        return prob1e(self._mdp, marked(self._mdp.state_count, holders)).tolist()
