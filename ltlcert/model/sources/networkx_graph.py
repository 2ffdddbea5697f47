"""A model from a networkx graph, which has a node for each state and an edge for each transition."""

import dataclasses
import math
import operator
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ltlcert.base.arguments import checked
from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import ZERO, amount_from_float, exact, shorten
from ltlcert.model.model import Model
from ltlcert.model.sources.python_values import ValueNames, field_variables, in_order, name_of, summed, whole_columns
from ltlcert.model.sources.table import model_from_table
from ltlcert.model.validation import row_name

_PROBABILITY_KEYS = ("probability", "prob", "p", "weight")
_NODE_KEYS = ("labels", "variables", "pos", "initial")
_ONLY_ACTION = "go"

# The target and the attributes of each edge of a row.
_Edges = list[tuple[Hashable, Mapping[str, Any]]]


@checked
def model_from_networkx(
    graph: object, *, initial: object = None, probability: str | None = None, action: str = "action"
) -> Model:
    """From a DiGraph or MultiDiGraph. `probability` and `action` name attributes of its edges."""
    import networkx

    if not isinstance(graph, networkx.DiGraph):
        hint = "to_directed() makes one" if isinstance(graph, networkx.Graph) else None
        raise InputError(f"expected a networkx DiGraph or MultiDiGraph, not {type(graph).__name__}", hint=hint)
    states = ValueNames(list(graph), list(map(name_of, graph)), "state")
    rows, key = _rows(graph, action), _probability_key(graph, probability)
    used = dict.fromkeys(x for offers in rows.values() for x in offers)
    known = graph.graph.get("actions")
    listed = list(dict.fromkeys([*(known if isinstance(known, list) else ()), *used]))
    actions = ValueNames(listed, list(map(name_of, listed)), "action")
    table: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in states}
    rewards: dict[str, dict[str, dict[str, Any]]] = {}
    for node, name in states.of.items():
        for x, edges in rows[node].items():
            chances = _chances(edges, key, row_name(name, actions.of[x]))
            row = table[name][actions.of[x]] = {}
            for target, chance in zip((states.of[target] for target, _ in edges), chances, strict=True):
                row[target] = summed(row[target], chance) if target in row else chance
            for reward in dict.fromkeys(reward for _, data in edges for reward in _earnings(data)):
                rewards.setdefault(reward, {}).setdefault(name, {})[actions.of[x]] = _mean(reward, edges, chances)
    labels, variables = _labels_and_variables(graph, states)
    model = model_from_table(
        table,
        initial=_starts(graph, graph.graph.get("initial") if initial is None else initial, states),
        labels=labels,
        variables=field_variables(states, variables) | variables,
        layout={states.of[node]: spot for node, spot in graph.nodes(data="pos") if spot is not None},
        rewards=rewards,
    )
    constants = _mapping(graph.graph, "constants", "the graph").items()
    return dataclasses.replace(
        model,
        states=states,
        actions=actions,
        row_action=ints([actions.index(name, "action") for name in model.actions])[model.row_action],
        constants={name: value if isinstance(value, int) else exact(value) for name, value in constants},
    )


def _rows(graph: Any, attribute: str) -> dict[Hashable, dict[Hashable, _Edges]]:
    """An edge's action is its attribute, or else its key, unless that is a number such as networkx makes up."""
    rows: dict[Hashable, dict[Hashable, _Edges]] = {node: {} for node in graph}
    edges = (
        graph.edges(keys=True, data=True) if graph.is_multigraph() else ((u, v, 0, d) for u, v, d in graph.edges.data())
    )
    for node, target, key, data in sorted(edges, key=lambda edge: _index(edge[3])):
        action = data.get(attribute, key if attribute == "key" or type(key) is not int else None)
        if not isinstance(action, Hashable) or (action is None and key):
            hint = f'give each edge an "{attribute}", or pass action="key" if the keys are the actions'
            raise InputError(f"the edge from {_shown(node)} to {_shown(target)} has no usable action", hint=hint)
        rows[node].setdefault(action, []).append((target, data))
    if mixed := [node for node, offers in rows.items() if None in offers and len(offers) > 1]:
        raise InputError(f'only some of the edges from {_shown(mixed[0])} have an "{attribute}"')
    if ends := [node for node, offers in rows.items() if not offers]:
        more = f" or {len(ends) - 1:,} more" if len(ends) > 1 else ""
        warn(f"no edge leaves the node {_shown(ends[0])}{more}; such a node is taken to be absorbing")
    return {
        node: {_ONLY_ACTION if x is None else x: row for x, row in (offers or {None: [(node, {})]}).items()}
        for node, offers in rows.items()
    }


def _index(data: Mapping[str, Any]) -> float:
    return index if type(index := data.get("index")) is int else math.inf


def _probability_key(graph: Any, given: str | None) -> str:
    present = {key for _, _, data in graph.edges(data=True) for key in data}
    if given is not None and given not in present:
        raise InputError(f'no edge has the attribute "{given}"')
    return given or next((key for key in _PROBABILITY_KEYS if key in present), _PROBABILITY_KEYS[0])


def _chances(edges: _Edges, key: str, row: str) -> list[Any]:
    if len(edges) > 1 and (bare := [target for target, data in edges if key not in data]):
        hint = "only an action's sole edge may go without; `probability` and `action` name other attributes"
        raise InputError(f'{row}: the edge to {_shown(bare[0])} has no "{key}"', hint=hint)
    return [data.get(key, 1) for _, data in edges]


def _starts(graph: Any, initial: Any, states: ValueNames) -> Any:
    def name(node: object) -> str:
        if node not in graph:
            raise InputError(f"the initial state {shorten(repr(node))} is no node of the graph", hint="give `initial`")
        return states.of[node]

    if initial is None:
        return [name(node) for node, is_initial in graph.nodes(data="initial") if is_initial] or None
    if isinstance(initial, Mapping):
        return {name(node): chance for node, chance in initial.items()}
    return list(map(name, in_order(initial))) if isinstance(initial, list | set) else name(initial)


def _labels_and_variables(graph: Any, states: ValueNames) -> tuple[dict[str, list[str]], dict[str, dict[str, Any]]]:
    """Of a node's other attributes, a Boolean is a label, and a whole number a variable."""
    declared = graph.graph.get("labels")
    labels: dict[str, list[str]] = {label: [] for label in declared} if isinstance(declared, list) else {}
    variables: dict[str, dict[str, Any]] = {}
    others: dict[str, dict[str, Any]] = {}
    for node, data in graph.nodes(data=True):
        name, held = states.of[node], data.get("labels", ())
        for label in in_order(held) if isinstance(held, Iterable) and not isinstance(held, str) else [held]:
            labels.setdefault(name_of(label), []).append(name)
        for variable, value in _mapping(data, "variables", f'the node "{name}"').items():
            variables.setdefault(variable, {})[name] = value
        for key in data:
            if isinstance(key, str) and key not in _NODE_KEYS:
                others.setdefault(key, {})[name] = data[key]
    for key, column in list(others.items()):
        if all(isinstance(value, bool | np.bool_) for value in column.values()):
            labels.setdefault(key, []).extend(name for name, holds in others.pop(key).items() if holds)
    return labels, whole_columns({key: dict.fromkeys(states) | column for key, column in others.items()}) | variables


def _mean(reward: str, edges: _Edges, chances: list[Any]) -> Any:
    """A row earns the mean of what its edges do."""
    amounts = [_earnings(data).get(reward, 0) for _, data in edges]
    if all(amount == amounts[0] for amount in amounts):
        return amounts[0]
    shares = list(map(exact, chances))
    exactly = (amount_from_float(amount) if isinstance(amount, float) else exact(amount) for amount in amounts)
    return sum(map(operator.mul, exactly, shares), ZERO) / (sum(shares, ZERO) or 1)


def _earnings(data: Mapping[str, Any]) -> Mapping[str, Any]:
    named = _mapping(data, "rewards", "an edge")
    return {"reward": data["reward"], **named} if "reward" in data else named


def _mapping(data: Mapping[str, Any], key: str, owner: str) -> Mapping[str, Any]:
    found = data.get(key, {})
    if not isinstance(found, Mapping) or not all(isinstance(name, str) for name in found):
        raise InputError(f'"{key}" of {owner} must map names to numbers, but is {shorten(repr(found))}')
    return found


def _shown(node: object) -> str:
    return f'"{shorten(name_of(node))}"'
