"""One automaton of a JANI system: its locations, its own variables, and its edges by their actions."""

from collections.abc import Mapping

from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, nearest
from ltlcert.expressions.scope import Declaration
from ltlcert.expressions.tree import ONE, TRUE, Fault, Term, constant
from ltlcert.expressions.typed import apply
from ltlcert.languages.jani.document import Node
from ltlcert.languages.jani.edges import Destination, Edge, Write, writes_of
from ltlcert.languages.jani.expressions import JaniScope
from ltlcert.languages.jani.variables import KEYS, Variables
from ltlcert.native.edge_order import edge_order

AUTOMATON_KEYS = ("name", "variables", "functions", "restrict-initial", "locations", "initial-locations", "edges")
# Storm's order of edges takes quadratic time, so beyond so many in a location it is the file's.
_MOST_SHUFFLED = 10_000


class Automaton:
    """`name` tells it from other uses of the same automaton. Making it adds the variable of its location."""

    def __init__(self, node: Node, name: str, variables: Variables) -> None:
        self.node, self.name, self._variables = node, name, variables
        self._nodes = node.named("locations", ("name", "transient-values", "time-progress"))
        self._numbers = {location: number for number, location in enumerate(self._nodes)}
        self._starts = {self._number(location, node) for location in node.field("initial-locations", list)}
        if not self._starts:
            raise node.invalid(f"the automaton {name} has no initial location")
        only = min(self._starts) if len(self._starts) == 1 else None
        self._location = variables.location(name, len(self._nodes), only, node) if len(self._nodes) > 1 else None

    def enter(self, outer: JaniScope) -> None:
        """Add its own variables."""
        own: dict[str, Declaration] = {}
        self._scope = JaniScope(own, {}, outer.notes, self.node.named("functions"), outer)
        own |= self._variables.declare(self.node.named("variables", KEYS), outer, self.name)

    def _number(self, location: object, at: Node) -> int:
        if not isinstance(location, str) or location not in self._numbers:
            raise InputError(f'unknown location "{location}"', at.place, nearest(str(location), self._numbers))
        return self._numbers[location]

    def _is_at(self, number: int) -> Term:
        return apply("=", self._location, constant(number)) if self._location else TRUE

    def initial(self) -> Term:
        starts = apply("|", *map(self._is_at, sorted(self._starts)))
        return apply("&", starts, condition_of(self.node, "restrict-initial", self._scope))

    def transient_values(self) -> list[Write]:
        """What its locations assign, each on the condition that it is there."""
        values = []
        for number, location in enumerate(self._nodes.values()):
            for write in writes_of(location, "transient-values", self._scope):
                if write.target not in self._variables.transient:
                    raise location.invalid("a location can assign only transient variables")
                assert write.target
                fault = Fault(f"{write.target.name} would leave its range", write.value.type)
                value = apply("?", self._variables.is_outside(write.target, write.value), fault, write.value)
                values.append(write._replace(condition=apply("&", self._is_at(number), write.condition), value=value))
        return values

    def edges(self, actions: Mapping[str, int]) -> dict[str, list[Edge]]:
        """The edges of each action. `actions` has the place of each in the model's list, after that of ""."""
        by_location: dict[int, list[tuple[str, Edge]]] = {}
        nodes = self.node.children("edges", ("location", "action", "rate", "guard", "destinations", "assignments"))
        for number, node in enumerate(nodes, 1):
            if (action := node.optional("action", str, "")) not in actions:
                raise InputError(f'unknown action "{action}"', node.place, nearest(action, filter(None, actions)))
            location = self._number(node.field("location"), node)
            by_location.setdefault(location, []).append((action, self._edge(node, number, location)))
        edges: dict[str, list[Edge]] = {action: [] for action in actions}
        for listed in by_location.values():
            keys = ints([actions[action] for action, _ in listed])
            for index in edge_order(keys).tolist() if len(keys) <= _MOST_SHUFFLED else range(len(keys)):
                edges[listed[index][0]].append(listed[index][1])
        return edges

    def _edge(self, node: Node, number: int, location: int) -> Edge:
        if "rate" in node:
            raise InputError("an edge of an MDP or DTMC has no rate", node.place)
        # Storm also takes assignments on the edge itself.
        scope, destinations, shared = self._scope, [], writes_of(node, "assignments", self._scope)
        for to in node.children("destinations", ("location", "probability", "assignments")):
            target = self._number(to.field("location"), to)
            chance = scope.read(to.child("probability"), "exp", "real") if "probability" in to else ONE
            jump = {self._location: constant(target)} if self._location else {}
            destinations.append(Destination(chance, jump, shared + writes_of(to, "assignments", scope)))
        if not destinations:
            raise node.invalid("an edge needs a destination")
        guard = apply("&", self._is_at(location), condition_of(node, "guard", scope))
        return Edge(node, f"edge {number} of automaton {self.name}", guard, destinations)


def condition_of(node: Node, key: str, scope: JaniScope) -> Term:
    """A guard or a restriction, which may be left out."""
    return scope.read(node.child(key), "exp", "bool") if key in node else TRUE
