"""Read a JANI model, and lower it to a program. Its global transient variables are its labels and its rewards."""

import collections
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import shorten
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.printing import term_text
from ltlcert.expressions.scope import Declaration, declared
from ltlcert.expressions.tree import FALSE, ZERO, Apply, Constant, Fault, Name, Term, names_in
from ltlcert.expressions.typed import Substitution, apply
from ltlcert.languages.jani.automata import AUTOMATON_KEYS, Automaton, condition_of
from ltlcert.languages.jani.document import Node, document_of
from ltlcert.languages.jani.edges import Edge, Lowering
from ltlcert.languages.jani.expressions import READER, JaniScope, array, as_type, type_of
from ltlcert.languages.jani.variables import KEYS, Variables
from ltlcert.languages.program import Placed, Program
from ltlcert.languages.source import Source, unsupported_type
from ltlcert.model.names import DEADLOCK, INITIAL, unused_name

_FEATURES = ("arrays", "derived-operators", "functions", "state-exit-rewards", "trigonometric-functions")
_PROPERTY_FEATURES = ("multi-objective-properties", "tradeoff-properties")
_KEYS = ("type", "features", "actions", "constants", "variables", "functions", "restrict-initial", "properties")


class JaniSource(Source):
    def __init__(self, text: str, file: str) -> None:
        self.file, self.document = file, document_of(text, file).having(_KEYS)
        document = self.document
        self._type = document.field("type", str)
        if self._type not in ("mdp", "dtmc", "lts"):
            raise unsupported_type(shorten(self._type), Place(file))
        for feature in document.optional("features", list, ()):
            if feature not in (*_FEATURES, *_PROPERTY_FEATURES):
                raise InputError(f'ltlcert does not read the JANI feature "{shorten(str(feature))}"', Place(file))
        self._constant_nodes = document.named("constants", ("name", "type", "value"))
        self.constants = {name: _constant(node) for name, node in self._constant_nodes.items()}
        self._globals, self._automata = document.named("variables", KEYS), document.named("automata", AUTOMATON_KEYS)
        transient = {name: node for name, node in self._globals.items() if node.optional("transient", bool, False)}
        types = {name: type_of(node.field("type"), node) for name, node in transient.items()}
        self.labels = [name for name in transient if types[name] == "bool" and name not in (INITIAL, DEADLOCK)]
        self.rewards = sorted(name for name in transient if types[name] in ("int", "real"))
        assigned = set(self._assigned()) if self.rewards else set()
        # Each reward's term, and whether it counts on "steps", on "exit" or on both.
        self._rewards: dict[str, tuple[Term, Collection[str]]] = {
            name: (Name(transient[name], name), {when for ref, when in assigned if ref == name} or {"steps"})
            for name in self.rewards
        }

    def _assigned(self) -> Iterator[tuple[str, str]]:
        for automaton in self._automata.values():
            lists = [(location, "transient-values", "exit") for location in automaton.children("locations")]
            for edge in automaton.children("edges"):
                lists += [(holder, "assignments", "steps") for holder in (edge, *edge.children("destinations"))]
            yield from ((str(item.field("ref")), when) for node, key, when in lists for item in node.children(key))

    def reward_for(self, term: Term, accumulated: Collection[str]) -> str:
        """The name of the reward that a property asks for. It is added if the model has none like it."""
        if isinstance(term, Name) and term.name in self._rewards and term.name in self._globals:
            own, default = set(self._rewards[term.name][1]), self._globals[term.name].field("initial-value")
            if own == set(accumulated) or (default == 0 and own <= set(accumulated)):
                return term.name
        text = shorten(term_text(term), 80)
        name = unused_name(f"{text} on {' and '.join(sorted(accumulated))}", set(self._rewards))
        self._rewards[name] = term, accumulated
        self.rewards.append(name)
        return name

    def program(self, given: Mapping[str, Constant], rewards: Collection[str]) -> Program:
        declarations, functions, notes = dict(self.constants), self.document.named("functions"), Notes()
        scope = JaniScope(declarations, given, notes, functions)
        for name, node in self._constant_nodes.items():
            _check_bounds(name, node, scope)
        variables = Variables({*self.constants, *self._globals})
        automata = self._elements(variables)
        declarations |= declared([*self.constants.items(), *variables.declare(self._globals, scope).items()])
        for automaton in automata:
            automaton.enter(scope)
        in_state = _transient_values(automata, variables)
        wanted = {name: self._rewards[name] for name in self.rewards if name in rewards}
        terms = {name: scope.typed(term, "real", self.document) for name, (term, _) in wanted.items()}
        lowering = Lowering(variables, in_state, {name: terms[name] for name in wanted if "steps" in wanted[name][1]})
        restrictions = [condition_of(self.document, "restrict-initial", scope), *(one.initial() for one in automata)]
        return Program(
            self.file,
            self._type == "dtmc",
            list(variables.of_state.values()),
            Placed(in_state(apply("&", *restrictions)), Place(self.file)),
            [lowering.synchronisation(action, parts) for action, parts in self._moves(automata) if all(parts)],
            {
                name: Placed(in_state(terms[name]) if "exit" in accumulated else ZERO, term.origin or self.document)
                for name, (term, accumulated) in wanted.items()
            },
            JaniScope(self._public(declarations, variables, in_state), given, notes, functions),
        )

    def _public(
        self, inside: Mapping[str, Declaration], variables: Variables, in_state: Substitution
    ) -> dict[str, Declaration]:
        """The names as properties and goals see them: those of a state, with the automata's own variables too."""

        def seen(term: Term) -> Term:
            return array(list(map(seen, term.operands))) if term.type == "array" else in_state(term)

        public = {name.name: Declaration("variable", one.origin, name) for name, one in variables.of_state.items()}
        for name, (kind, origin, body, _) in inside.items():
            if kind == "variable" and body:
                public[name] = Declaration("formula" if body in variables.transient else kind, origin, seen(body))
        labels = {f'"{name}"': public[name]._replace(kind="label") for name in self.labels}
        return {**self.constants, **public, **labels}

    def _elements(self, variables: Variables) -> list[Automaton]:
        elements = self.document.child("system", ("elements", "syncs")).children("elements")
        if not elements:
            raise self.document.invalid("the system has no elements")
        names = [element.field("automaton", str) for element in elements]
        automata, uses = [], collections.Counter[str]()
        for name, element in zip(names, elements, strict=True):
            if name not in self._automata:
                raise InputError(f'unknown automaton "{name}"', element.place, nearest(name, self._automata))
            if element.optional("input-enable", list, ()):
                raise InputError('ltlcert does not read JANI\'s "input-enable"', element.place)
            uses[name] += 1
            own_name = f"{name}_{uses[name]}" if names.count(name) > 1 else name
            automata.append(Automaton(self._automata[name], own_name, variables))
        return automata

    def _moves(self, automata: Sequence[Automaton]) -> Iterator[tuple[str, list[list[Edge]]]]:
        """Each action with the edges of its parts. As in Storm, the first automaton's change fastest."""
        actions = {action: place for place, action in enumerate(dict.fromkeys(["", *self.document.named("actions")]))}
        edges, system = [automaton.edges(actions) for automaton in automata], self.document.child("system")
        if len(automata) == 1 and "syncs" not in system:
            # Tools that write one automaton leave out the vectors.
            yield from ((action, [listed]) for action, listed in edges[0].items())
            return
        yield from (("", [of_actions[""]]) for of_actions in edges)
        for vector in system.children("syncs", ("synchronise", "result")):
            named, result = vector.field("synchronise", list), vector.fields.get("result") or ""
            if len(named) != len(automata) or all(action is None for action in named):
                raise vector.invalid("a vector has an action or null for each element, and at least one action")
            for action in [*(action for action in named if action is not None), *filter(None, [result])]:
                if not (isinstance(action, str) and actions.get(action)):
                    raise InputError(
                        f'unknown action "{action}"', vector.place, nearest(str(action), filter(None, actions))
                    )
            yield result, [own[action] for own, action in zip(edges, named, strict=True) if action][::-1]
        if not system.children("syncs") and any(listed for own in edges for action, listed in own.items() if action):
            warn('the system has no "syncs", so no edge with an action is ever taken', system.place)

    def labels_for_goals(self, program: Program) -> dict[str, Placed]:
        """Also the target of each property that asks for the chance of reaching some states, by the property's name."""
        labels, others = super().labels_for_goals(program), []
        for node in self.document.children("properties"):
            name = node.field("name", str)
            try:
                target = program.scope.typed(READER.term(_target(node.field("expression")), node), "bool")
            except InputError:
                others.append(f'"{name}"')
                continue
            if name in (INITIAL, DEADLOCK) or labels.setdefault(name, Placed(target, node)).term is not target:
                message = f'the label "{name}" is the model\'s own, and not the target of the property of that name'
                warn(message, Place(self.file))
        if others:
            message = (
                f"only a property of the form P(F target) becomes a label, so there is none for {', '.join(others)}"
            )
            warn(message, Place(self.file))
        return labels


def _constant(node: Node) -> Declaration:
    kind = type_of(node.field("type"), node)
    body = as_type(READER.term(node.field("value"), node), kind, node) if "value" in node else None
    return Declaration("constant", node, body, kind)


def _check_bounds(name: str, node: Node, scope: JaniScope) -> None:
    declared_type = node.field("type")
    for key, relation in (("lower-bound", "<"), ("upper-bound", ">")):
        if isinstance(declared_type, dict) and declared_type.get(key) is not None:
            is_beyond = Apply(node, relation, (Name(node, name), READER.term(declared_type[key], node)))
            if scope.constant(is_beyond, "bool", "a bound", node).value:
                raise InputError(f'the constant "{name}" is outside the bounds of its type', node.place)


def _transient_values(automata: Sequence[Automaton], variables: Variables) -> Substitution:
    """What each transient variable is in a state: what a location assigns, and else its initial value."""
    cases: dict[Any, list[Term]] = {name: [] for name in variables.transient}
    is_set = dict.fromkeys(cases, FALSE)
    for automaton in automata:
        writes, by_others = automaton.transient_values(), dict(is_set)
        for _, condition, name, value in writes:
            assert name is not None
            if variables.transient.keys() & names_in(condition, value):
                raise automaton.node.invalid(f"a location's value for {name.name} reads a transient variable")
            if (clash := apply("&", by_others[name], condition)) is not FALSE or condition in cases[name][::2]:
                fault = Fault(f"{name.name} is assigned twice by the locations", name.type)
                cases[name][:0] = clash if clash is not FALSE else condition, fault
            cases[name] += condition, value
            is_set[name] = apply("|", is_set[name], condition)  # type: ignore[assignment]
    defaults = ((name, transient.default) for name, transient in variables.transient.items())
    return Substitution(
        {name: apply("?", *cases[name], default) if cases[name] else default for name, default in defaults}
    )


def _target(expression: Any) -> Any:
    """The states to reach, if the property asks for that chance or compares it. Else None."""
    match expression:
        case {"op": "filter", "values": inner} | {
            "op": "≥" | ">" | "≤" | "<",
            "left": {"op": "Pmin" | "Pmax"} as inner,
        }:
            return _target(inner)
        case {
            "op": "Pmin" | "Pmax",
            "exp": {"op": "F", "exp": to, **rest} | {"op": "U", "left": True, "right": to, **rest},
        }:
            return None if any(str(key).endswith("bounds") for key in rest) else to
    return None
