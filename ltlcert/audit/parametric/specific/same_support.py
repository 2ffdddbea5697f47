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
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ltlcert.audit.parametric.curves.piecewise import NEVER, Piecewise, highest, lowest, mix
from ltlcert.audit.parametric.specific.bounds import LOST, WON, Bounds, any_of, best_of, bounded_by, split
from ltlcert.base.arrays import Array, Bools, Ints, ints, marked, mask_of, owners, where
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob1e
from ltlcert.model.quotient import quotient
from ltlcert.product.backward import Step, backward
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, Region, Visit
from ltlcert.product.start_values import numbered_by_first_use
from ltlcert.product.wiring import View, wire_to_inputs

# An exit: the input that follows with probability p if it is the audited row, and the inputs that may follow otherwise.
_Exit = tuple[int | None, frozenset[int]]
_FromInputs = Callable[[list[Bounds]], Bounds]
# A positive lower bound, and the terminals that are at least that good.
_Level = tuple[Piecewise, tuple[int, ...]]

_NO_TERMINAL = -1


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


@dataclass(frozen=True, eq=False)
class _Groups:
    """Wanted states that have the same bounds. Each state is `in_group`, and each group has one of the `examples`."""

    in_group: Ints
    examples: list[int]

    @classmethod
    def of(cls, keys: Array, items: Ints) -> "_Groups":
        in_group, first = numbered_by_first_use(keys)
        return cls(in_group, items[first].tolist())


class _LayerStep:
    def __init__(
        self, visit: Visit, following: Sequence[View], row: int | None, hit: int, views: dict[object, View]
    ) -> None:
        region = visit.region
        terminal_of, terminals = _terminals(region, following, row, hit)
        self._terminals = list(map(_best_exit, terminals))
        self._wanted = visit.wanted
        nodes = region.nodes(visit.wanted.members)
        # Without waiting, a state is worth its terminal.
        self._by_terminal = _Groups.of(terminal_of[nodes], terminal_of[nodes])
        self._waiting = None
        if region.waiting is not None and region.waiting.mdp.row_count:
            self._waiting = _Waiting(region, nodes, terminal_of, row, hit)
        self._views = views
        self._view = functools.cache(self._shared_view)

    def evaluate(self, following: list[list[Bounds]]) -> tuple[View, list[Bounds], None]:
        inputs = [LOST, WON]
        for outputs in following:
            inputs += outputs
        terminals = [terminal(inputs) for terminal in self._terminals]
        if self._waiting:
            groups, values = self._waiting.values(terminals)
        else:
            groups = self._by_terminal
            values = [LOST if terminal == _NO_TERMINAL else terminals[terminal] for terminal in groups.examples]
        known, sources = [LOST, WON], []
        for value in values:
            known.append(value)
            sources.append(known.index(value))
            if sources[-1] < len(known) - 1:
                known.pop()
        return self._view(groups, tuple(sources)), known[2:], None

    def _shared_view(self, groups: _Groups, sources: tuple[int, ...]) -> View:
        view = View(self._wanted.members, ints(sources)[groups.in_group], max(1, *sources) - 1)
        return self._views.setdefault((self._wanted, view.source.tobytes()), view)


def _terminals(
    region: Region, following: Sequence[View], audited: int | None, hit: int
) -> tuple[Ints, list[frozenset[_Exit]]]:
    """The terminal of each node, and the exits of each terminal, in terms of the layer's inputs."""
    terminal_of, rows = np.full(region.node_count, _NO_TERMINAL, np.int32), region.exit_rows
    if not len(rows):
        return terminal_of, []
    # Pairs of an exit and an input that it can lead to. The outcomes that decide the goal are the first two inputs.
    exits, onward = where(region.exit_outcomes < FIRST_LAYER), where(region.exit_outcomes >= FIRST_LAYER)
    inputs, after_hit = region.exit_outcomes[exits], []
    if len(onward):
        (first, entries, _), sources = wire_to_inputs(region, onward, following)
        owner = onward[owners(first)]
        is_hit = (region.mdp.target[entries] == hit) & (rows[owner] == audited)
        after_hit = list(zip(owner[is_hit].tolist(), sources[is_hit].tolist(), strict=True))
        exits, inputs = np.concatenate([exits, owner[~is_hit]]), np.concatenate([inputs, sources[~is_hit]])
    way_of, others = _distinct_sets(exits, inputs, np.arange(len(rows), dtype=np.int32))
    ways: list[_Exit] = [(None, members) for members in others]
    for index, source in after_hit:
        ways.append((source, others[way_of[index]]))
        way_of[index] = len(ways) - 1
    nodes = region.nodes(region.mdp.row_state[rows])
    terminal_of[nodes], terminals = _distinct_sets(nodes, way_of, nodes)
    return terminal_of, [frozenset(ways[way] for way in members) for members in terminals]


def _distinct_sets(owner: Ints, items: Ints, asked: Ints) -> tuple[Ints, list[frozenset[int]]]:
    """Each item is in the set of its owner. The index of each `asked` owner's set, in a list of the distinct ones."""
    count = int(items.max()) + 1
    bits = np.array([1 << item for item in range(count)], np.int64 if count < 64 else object)
    masks = np.zeros(owner.max() + 1, bits.dtype)
    np.bitwise_or.at(masks, owner, bits[items])
    index, first = numbered_by_first_use(masks[asked])
    return index, [frozenset(where(mask_of(mask, count)).tolist()) for mask in masks[asked[first]].tolist()]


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

    def __init__(self, region: Region, wanted: Ints, terminal_of: Ints, row: int | None, hit: int) -> None:
        assert region.waiting is not None and region.is_waiting is not None
        model, self._wanted = region.mdp, wanted
        self._mdp = without_audited = region.waiting.mdp
        self._holders = [terminal_of == terminal for terminal in range(terminal_of.max() + 1)]

        self._branches: list[int] = []
        if row is not None and region.is_waiting[row]:
            others = [successor for successor in model.successors(row) if successor != hit]
            audited_node, *branches = region.nodes(np.array([model.row_state[row], hit, *others], np.int32)).tolist()
            if set(branches) != {audited_node}:
                self._branches = branches
                self._holders.append(marked(region.node_count, [audited_node]))
                node_of = np.zeros(model.state_count, np.int32)
                node_of[region.states] = region.waiting.node
                kept = region.is_waiting & ~marked(model.row_count, [row])
                without_audited = quotient(model, node_of, region.node_count, kept)

        incoming, usable = search.predecessors(without_audited), search.all_rows(without_audited)
        self._can_reach = [search.attractor(without_audited, incoming, usable, goal) >= 0 for goal in self._holders]
        self._reachable = functools.cache(lambda node: [t for t, can in enumerate(self._can_reach) if can[node]])
        self._prob1, self._groups = functools.cache(self._find_prob1), functools.cache(self._find_groups)

    def values(self, terminals: list[Bounds]) -> tuple[_Groups, list[Bounds]]:
        """The bounds of the wanted nodes, by groups."""
        if len(terminals) == 1 and not self._branches:
            # The usual layer, which waits for one thing.
            (only,), sure, groups = terminals, self._prob1((0,)), self._groups((0,))
            return groups, [
                only if sure[node] else bounded_by(NEVER, only.upper) if self._reachable(node) else LOST
                for node in groups.examples
            ]
        uppers, lowers = [terminal.upper for terminal in terminals], [terminal.lower for terminal in terminals]
        if self._branches:
            uppers.append(self._audited_upper(uppers))
            levels = _levels(lowers)
            hit, *others = (self._lower(node, levels) for node in self._branches)
            lowers.append(mix(hit, lowest(others)))
        levels = _levels(lowers)
        groups = self._groups(*[good for _, good in levels])
        return groups, [
            bounded_by(self._lower(node, levels), highest(uppers[terminal] for terminal in self._reachable(node)))
            for node in groups.examples
        ]

    def _audited_upper(self, uppers: list[Piecewise]) -> Piecewise:
        """An upper bound for the audited row. If one branch can return and retry, the other's best exit counts."""
        sides = [set(self._reachable(self._branches[0])), {t for n in self._branches[1:] for t in self._reachable(n)}]
        hit, miss = (highest(uppers[terminal] for terminal in sorted(side - {len(uppers)})) for side in sides)
        retried = (other for side, other in zip(sides, (miss, hit), strict=True) if len(uppers) in side)
        return highest([mix(hit, miss), *retried])

    def _lower(self, node: int, levels: list[_Level]) -> Piecewise:
        return highest(level for level, good in levels if self._prob1(good)[node])

    def _find_prob1(self, terminals: tuple[int, ...]) -> Bools:
        return prob1e(self._mdp, np.logical_or.reduce([self._holders[terminal] for terminal in terminals]))

    def _find_groups(self, *aims: tuple[int, ...]) -> _Groups:
        """Nodes are alike if they can reach the same terminals, and can surely reach the same of these sets of them."""
        keys = np.zeros(len(self._wanted), np.int32)
        for mask in (*self._can_reach, *map(self._prob1, aims)):
            keys = numbered_by_first_use(2 * keys + mask[self._wanted])[0]
        return _Groups.of(keys, self._wanted)


def _levels(lowers: list[Piecewise]) -> list[_Level]:
    levels = [level for index, level in enumerate(lowers) if level != NEVER and lowers.index(level) == index]
    return [(level, tuple(t for t, low in enumerate(lowers) if highest([low, level]) == low)) for level in levels]
