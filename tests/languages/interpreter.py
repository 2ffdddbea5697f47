"""A plain interpreter for the trees of `random_models.py`. It shares no code with ltlcert, and is its oracle.

An expression is a number, a Boolean, a name, or a tuple such as `("+", "x", 1)`. A state is a frozenset of
(variable, value) pairs, so that it does not depend on the order of the variables.
"""

import functools
import itertools
import math
import operator
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

FUNCTIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda above, below: Fraction(above) / below,
    "^": lambda base, exponent: Fraction(base) ** exponent,
    "pow": lambda base, exponent: Fraction(base) ** exponent,
    # The generator asks only for logarithms that are simple fractions.
    "log": lambda number, base: Fraction(math.log(number, base)).limit_denominator(10),
    "negative": operator.neg,
    "mod": operator.mod,
    "min": min,
    "max": max,
    "abs": abs,
    "sgn": lambda number: (number > 0) - (number < 0),
    "trc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda number: math.floor(number + Fraction(1, 2)),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
    "<=>": operator.eq,
    "!": operator.not_,
}


class Refused(Exception):
    """The model has a fault in a reachable state."""


class Choice(NamedTuple):
    """`chances` is by successor. `rewards` is by name, and includes what the state earns."""

    action: str
    chances: dict
    rewards: dict


class Explored(NamedTuple):
    """`choices` and `labels` are by state. `seen` names what was met on the way, for tests to count."""

    choices: dict
    labels: dict
    seen: set


def value(term, names):
    """`names` has a value or an expression for each name."""
    if isinstance(term, str):
        return value(names[term], names)
    if not isinstance(term, tuple):
        return term
    match term:
        case "?", test, yes, no:
            return value(yes if value(test, names) else no, names)
        case "&", left, right:
            return value(left, names) and value(right, names)
        case "|", left, right:
            return value(left, names) or value(right, names)
        case "=>", left, right:
            return not value(left, names) or value(right, names)
    return FUNCTIONS[term[0]](*[value(operand, names) for operand in term[1:]])


def possible_values(variable, names):
    if isinstance(variable.values[0], bool):
        return False, True
    low, high = int(value(variable.low, names)), int(value(variable.high, names))
    # The generator's initial conditions keep a wide variable to its few values.
    return range(low, high + 1) if high - low < 100 else variable.values


def checked(variable, new, names):
    if variable.low is not None and not value(variable.low, names) <= new <= value(variable.high, names):
        raise Refused("range")
    return new


def states_where(condition, domains, constants):
    states = (frozenset(zip(domains, values, strict=True)) for values in itertools.product(*domains.values()))
    found = [state for state in states if value(condition, constants | dict(state))]
    if not found:
        raise Refused("no start")
    return found


def outcomes(distributions, names, seen):
    """The chance and the updates of each way to take one branch from every distribution."""
    for branches in itertools.product(*distributions):
        if chance := math.prod(value(probability, names) for probability, _ in branches):
            yield chance, [update for _, update in branches]
        else:
            seen.add("zero branch")


def explore(meaning, is_chain):
    """All that is reachable under a `Prism` or a `Jani`."""
    starts, seen = meaning.starts(), meaning.seen
    choices, labels, waiting = {}, {}, list(starts)
    seen.update(["several starts"] * (len(starts) > 1))
    while waiting:
        if (state := waiting.pop()) in choices:
            continue
        found, (held, earned) = list(meaning.choices(state)), meaning.in_state(state)
        labels[state] = held | {"init": state in starts, "deadlock": not found}
        if not found:
            seen.add("deadlock")
            found = [Choice("", {state: 1}, dict.fromkeys(earned, 0))]
        if is_chain and found[1:]:
            seen.add("merged choices")
            found = [Choice("", mean([one.chances for one in found]), mean([one.rewards for one in found]))]
        choices[state] = [one._replace(rewards={r: earned[r] + one.rewards[r] for r in earned}) for one in found]
        waiting += [successor for one in found for successor in one.chances]
    return Explored(choices, labels, seen)


def mean(tables):
    return {key: Fraction(sum(one.get(key, 0) for one in tables), len(tables)) for key in set().union(*tables)}


def summed(steps, seen):
    chances = Counter()
    for chance, successor in steps:
        seen.update(["equal successors"] * (successor in chances))
        chances[successor] += chance
    return chances


def renamed(tree, renaming, formulas):
    """Any part of a module, with the formulas put in and then the names changed. No operator is used as a name."""
    if isinstance(tree, str):
        return renamed(formulas[tree], renaming, formulas) if tree in formulas else renaming.get(tree, tree)
    if not isinstance(tree, tuple | list):
        return tree
    parts = [renamed(part, renaming, formulas) for part in tree]
    return getattr(tree, "_make", type(tree))(parts)


class Prism:
    def __init__(self, model):
        self.model, self.names, self.seen = model, model.constants | model.formulas, set()
        self.modules = dict(model.modules)
        for name, (original, renaming) in model.copies.items():
            self.modules[name] = renamed(self.modules[original], renaming, model.formulas)
        local = [variable for module in self.modules.values() for variable in module.variables]
        self.variables = {variable.name: variable for variable in model.globals + local}
        self.system = model.system or functools.reduce(lambda left, right: ("||", left, right), self.modules)

    def starts(self):
        def domain(variable):
            if self.model.initial is not None:
                return possible_values(variable, self.names)
            default = False if isinstance(variable.values[0], bool) else variable.low or 0
            return [value(default if variable.start is None else variable.start, self.names)]

        domains = {name: domain(variable) for name, variable in self.variables.items()}
        return states_where(True if self.model.initial is None else self.model.initial, domains, self.names)

    def process(self, system, names):
        """The actions that part of the system knows, and its moves: each an action and the commands that take it."""
        if isinstance(system, str):
            commands = self.modules[system].commands
            enabled = [(command.action, [command]) for command in commands if value(command.guard, names)]
            return {command.action for command in commands} - {""}, enabled
        if system[0] == "rename":
            (known, moves), new = self.process(system[1], names), system[2]
            return {new.get(one, one) for one in known} - {""}, [(new.get(one, one), by) for one, by in moves]
        (left_known, left), (right_known, right) = (self.process(part, names) for part in system[1:])
        shared = left_known & right_known if system[0] == "||" else system[0]
        alone = [(action, commands) for action, commands in left + right if action not in shared]
        joint = [(a, first + second) for a, first in left for b, second in right if a == b and a in shared]
        return left_known | right_known, alone + joint

    def choices(self, state):
        names = self.names | dict(state)
        for action, commands in self.process(self.system, names)[1]:
            self.seen.update(["synchronisation"] * (len(commands) > 1))
            ways = outcomes([command.branches for command in commands], names, self.seen)
            steps = [(chance, self.successor(state, updates, names)) for chance, updates in ways]
            yield Choice(action, summed(steps, self.seen), self.earned(action, names))

    def successor(self, state, updates, names):
        written = {}
        for name, term in itertools.chain(*updates):
            if name in written:
                raise Refused("two writes")
            written[name] = checked(self.variables[name], value(term, names), names)
        return frozenset((dict(state) | written).items())

    def earned(self, action, names):
        """The action None stands for the state."""
        return {
            name: sum(value(amount, names) for on, guard, amount in items if on == action and value(guard, names))
            for name, items in self.model.rewards.items()
        }

    def in_state(self, state):
        names = self.names | dict(state)
        return {name: value(term, names) for name, term in self.model.labels.items()}, self.earned(None, names)


class Jani:
    """The transient variables "paid" and "both" count on steps, and "rent" and "both" on leaving a state."""

    def __init__(self, model):
        self.model, self.names, self.seen, self.automata = model, model.constants | model.transient, set(), {}
        for place, name in enumerate(model.elements):
            own = f"{name}_{model.elements[: place + 1].count(name)}" if model.elements.count(name) > 1 else name
            renaming = {variable.name: f"{own}_{variable.name}" for variable in model.automata[name].variables}
            self.automata[f"_loc_{own}"] = renamed(model.automata[name], renaming, {})
        local = [variable for automaton in self.automata.values() for variable in automaton.variables]
        self.variables = {variable.name: variable for variable in model.globals + local}

    def starts(self):
        domains = {
            name: possible_values(one, self.names) if one.start is None else [value(one.start, self.names)]
            for name, one in self.variables.items()
        }
        domains |= {at: automaton.starts for at, automaton in self.automata.items() if automaton.locations[1:]}
        return states_where(self.model.initial, domains, self.names)

    def visible(self, state):
        """All the names in a state, with the transient values of its locations."""
        names = self.names | dict(state)
        here = [automaton.locations[names.get(at, 0)] for at, automaton in self.automata.items()]
        return names | dict(itertools.chain(*here))

    def choices(self, state):
        names = self.visible(state)

        def enabled(at, action):
            edges = [edge for edge in self.automata[at].edges if edge.location == names.get(at, 0)]
            return [(at, edge) for edge in edges if edge.action == action and value(edge.guard, names)]

        moves = [("", [one]) for at in self.automata for one in enabled(at, "")]
        for vector, result in self.model.syncs:
            parts = [enabled(at, action) for at, action in zip(self.automata, vector, strict=True) if action]
            moves += [(result, edges) for edges in itertools.product(*parts)]
        for action, edges in moves:
            self.seen.update(["synchronisation"] * (len(edges) > 1))
            steps, rewards = [], {"paid": 0, "rent": 0, "both": 0}
            for chance, updates in outcomes([edge.branches for _, edge in edges], names, self.seen):
                after = self.assigned(state, [assignments for _, assignments in updates])
                after |= {at: location for (at, _), (location, _) in zip(edges, updates, strict=True)}
                steps.append((chance, frozenset((name, after[name]) for name, _ in state)))
                rewards["paid"] += chance * after["paid"]
                rewards["both"] += chance * after["both"]
            yield Choice(action, summed(steps, self.seen), rewards)

    def assigned(self, state, lists):
        """All the names after a step. It starts from the transient variables' initial values, not the locations'."""
        names, assignments = self.names | dict(state), list(itertools.chain(*lists))
        for index in sorted({index for *_, index in assignments}):
            written = {}
            for name, term, _ in (one for one in assignments if one[2] == index):
                if name in written:
                    raise Refused("two writes")
                new = value(term, names)
                written[name] = checked(self.variables[name], new, names) if name in self.variables else new
                self.seen.update(["index matters"] * (new != value(term, self.names | dict(state))))
            names |= written
        return names

    def in_state(self, state):
        names = self.visible(state)
        return {"lit": value("lit", names)}, {"paid": 0, "rent": value("rent", names), "both": value("both", names)}
