"""Seeded random models as plain trees, their text in the PRISM language, and their comparison with a built model.

Every expression has a value in every state, though some only because `?`, `&` and `|` skip what they do not need.
"""

import functools
import random
import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import pytest

import ltlcert
from tests.languages.interpreter import Refused, explore

ACTIONS = ("a", "b", "c")
RELATIONS = ("<", "<=", ">", ">=", "=", "!=")


class Variable(NamedTuple):
    """Updates keep to the few `values`, however wide the range is. A bound or the start may be None."""

    name: str
    values: tuple
    low: object
    high: object
    start: object


class Command(NamedTuple):
    """A branch is a probability and a list of (variable, expression)."""

    action: str
    guard: object
    branches: list


class Module(NamedTuple):
    variables: list
    commands: list


class PrismModel(NamedTuple):
    """A copy is its original's name and a renaming. A reward is a list of (action or None, guard, amount).

    A `system` is a module's name, `("rename", system, renaming)`, where renaming to "" hides, or
    `(joint, system, system)`, where the joint is "||" or the actions to synchronise on.
    """

    is_chain: bool
    constants: dict
    formulas: dict
    globals: list
    modules: dict
    copies: dict
    system: object
    initial: object
    labels: dict
    rewards: dict


class Generator(random.Random):
    """Makes expressions over the `variables`, and over the names in `ints`, `reals` and `bools`."""

    def __init__(self, seed, *, is_jani=False):
        super().__init__(seed)
        self.is_jani, self.is_wide, self.is_careless = is_jani, self.chance(0.2), self.chance(0.15)
        self.variables, self.ints, self.reals, self.bools = [], [], [], []
        self.constants = {"K": self.randint(-3, 3), "L": self.whole(2), "half": self.real(2), "on": self.truth(2)}
        self.ints, self.reals, self.bools = ["K", "L"], ["half"], ["on"]

    def chance(self, probability):
        return self.random() < probability

    def some(self, items, least=0):
        return self.sample(items, self.randint(least, len(items)))

    def names(self, kind):
        return [variable.name for variable in self.variables if type(variable.values[0]) is kind]

    def whole(self, depth):
        if depth <= 0:
            return self.choice([self.randint(-3, 4), self.randint(0, 2), *self.ints, *self.names(int) * 3])
        one, other = self.whole(depth - 1), self.whole(self.randrange(depth))
        match self.randrange(10):
            case 0:
                return self.choice(("negative", "abs", "sgn")) if self.is_jani else "negative", one
            case 1:
                return self.choice(("floor", "ceil", "trc" if self.is_jani else "round")), self.real(depth)
            case 2:
                return "mod", one, self.choice((2, 3, ("max", 1, other)))
            case 3:
                return self.choice(("min", "max")), one, other, *[self.whole(0)][: self.randrange(2)]
            case 4:
                return self.choice(("pow", "^")), one, self.choice((2, 3, ("mod", other, 3), ("^", 2, 0)))
            case 5:
                return "?", self.truth(depth - 1), *self.sample((one, other), 2)
        return self.choice("+-*-"), *self.sample((one, other), 2)

    def real(self, depth):
        if depth <= 0:
            return self.choice([Fraction(self.randint(-25, 25), 10), *self.reals, self.whole(0)])
        one, other = self.real(depth - 1), self.choice((self.real, self.whole))(self.randrange(depth))
        match self.randrange(9):
            case 0:
                return "?", ("=", other, 0), one, ("/", one, other)
            case 1:
                return self.choice(("min", "max")), one, other
            case 2:
                return self.choice(("pow", "^")), Fraction(-3, 2), ("-", ("mod", self.whole(depth - 1), 4), 2)
            case 3:
                return "log", ("pow", 2, ("mod", self.whole(depth - 1), 4)), self.choice((2, 4, Fraction(1, 2)))
            case 4 | 5:
                return self.choice("+-*"), *self.sample((one, other), 2)
        return "/", self.choice((one, self.whole(depth - 1))), self.choice((2, 3, -2, 10, Fraction(3, 10)))

    def truth(self, depth):
        if depth <= 0:
            if not self.variables or self.chance(0.1):
                return self.choice([True, False, *self.bools * 2])
            name, values, *_ = self.choice(self.variables)
            if isinstance(values[0], bool):
                return self.choice((name, ("!", name)))
            return self.choice(RELATIONS), *self.sample((name, self.choice(values)), 2)
        match self.randrange(10):
            case 0:
                return "!", self.truth(depth - 1)
            case 1:
                return "?", *[self.truth(depth - 1) for _ in range(3)]
            case 2:
                number = self.whole(depth - 1)
                return "|", ("<=", number, 0), ("=", ("mod", self.whole(0), number), 0)
            case 3 | 4 | 5:
                kind = self.choice((self.whole, self.real))
                return self.choice(RELATIONS), kind(depth), kind(self.randrange(depth))
        parts = self.truth(depth - 1), self.truth(self.randrange(depth))
        return self.choice(("&", "&", "|", "|", "=>", "<=>", "=", "!=")), *self.sample(parts, 2)

    def variable(self, name, *, has_start):
        if self.chance(0.25):
            return Variable(name, (False, True), None, None, self.choice((True, False, "on")) if has_start else None)
        step = self.choice((1, 2**30 + 1, 2**40, 2**61 - 1)) if self.is_wide else 1
        low = self.randint(-3, 1) * step
        values = tuple(range(low, low + step * self.randint(2, 3) + 1 - self.randrange(2), step))
        start = self.choice((*values, self.within(values, "K"))) if has_start else None
        if has_start and self.chance(0.1):
            return Variable(name, values, None, None, start)
        # A bound that reads a constant changes with a renaming.
        return Variable(name, values, low, self.choice((values[-1], ("+", values[-1], ("mod", "K", 2)))), start)

    @staticmethod
    def within(values, term):
        """An expression that is always one of the values."""
        place, step = ("mod", term, len(values)), values[1] - values[0]
        return "+", values[0], place if step == 1 else ("*", place, step)

    def new_value(self, variable):
        name, values, low, *_ = variable
        if isinstance(values[0], bool):
            return self.choice((("!", name), self.truth(self.randrange(3))))
        onward = ("+", name, values[1] - values[0])
        if self.is_careless and low is not None and self.chance(0.05):
            return self.choice((onward, values[0] - 1, self.whole(1)))
        cycled = ("?", ("<", name, values[-1]), onward, values[0])
        return self.choice((self.choice(values), cycled, self.within(values, self.whole(self.randrange(4)))))

    def probabilities(self):
        match self.randrange(6):
            case 0:
                return [1]
            case 1:
                return self.sample([Fraction(1, 10), Fraction(3, 5), Fraction(3, 10), 0], 4)
            case 2:
                share = ("/", ("mod", self.whole(1), 4), 3)
            case 3:
                share = ("?", self.truth(1), self.choice((0, 1, Fraction(1, 4))), ("/", 1, 3))
            case _:
                share = Fraction(self.randint(1, 9), 10)
        return [share, ("-", 1, share)]

    def guard(self, *, is_rare=False):
        """Among many commands few should be enabled at once, or their combinations would be slow to interpret."""
        if is_rare:
            return functools.reduce(lambda rest, _: ("&", rest, self.truth(0)), range(3), self.truth(1))
        return self.choice((True, self.truth(0), self.truth(self.randrange(4))))

    def command(self, own, shared, *, is_rare):
        action = self.choice(("", "", *ACTIONS))
        # Two commands that write a global in one step are a fault.
        writable = own + shared if not action or self.is_careless else own

        def update():
            return [(variable.name, self.new_value(variable)) for variable in writable if self.chance(0.7)]

        return Command(action, self.guard(is_rare=is_rare), [(share, update()) for share in self.probabilities()])

    def initial_condition(self, free):
        condition = self.truth(2)
        for name, values, *_ in free:
            if values[1] - values[0] > 1:
                condition = ("&", ("|", ("=", name, values[0]), ("=", name, values[-1])), condition)
        return condition

    def system(self, modules, actions):
        if len(modules) == 1:
            system = modules[0]
        else:
            cut = self.randrange(1, len(modules))
            joint = self.choice(("||", tuple(self.some(actions))))
            system = (joint, self.system(modules[:cut], actions), self.system(modules[cut:], actions))
        while actions and self.chance(0.3):
            new_names = [""] if self.chance(0.5) else actions
            system = ("rename", system, {old: self.choice(new_names) for old in self.some(actions, 1)})
        return system


def prism_model(seed):
    """The model, and the generator that knows its names."""
    make = Generator(seed)
    has_block, has_copy, is_long = make.chance(0.25), make.chance(0.4), make.chance(0.08)

    def variables(*names):
        return [make.variable(name, has_start=not has_block and make.chance(0.7)) for name in names]

    shared = variables("g") if make.is_careless or make.chance(0.4) else []
    own = {"first": variables("x") if has_copy else variables("x", "y"), "second": variables("z")}
    own |= {"third": variables("w")} if make.chance(0.3) else {}
    twins = [own["first"][0]._replace(name="y")] if has_copy else []
    make.variables = [*shared, *(variable for listed in own.values() for variable in listed), *twins]
    formulas = {"f": make.whole(2), "ready": make.truth(1)}
    make.ints, make.bools = [*make.ints, "f"], [*make.bools, "ready"]
    formulas = {"ratio": make.real(2)} | formulas
    make.reals.append("ratio")
    # A condition that all guards share makes deadlocks, which are otherwise rare.
    modules, alive = {}, ("|", make.truth(0), make.truth(0)) if make.chance(0.3) else None
    for name, listed in own.items():
        count = make.randint(33, 50) if is_long else make.randint(2, 5)
        commands = [make.command(listed, shared, is_rare=is_long) for _ in range(count)]
        commands = [one._replace(guard=("&", alive, one.guard)) if alive else one for one in commands]
        modules[name] = Module(listed, commands)
    # The swaps show whether a renaming is simultaneous.
    renaming = {"x": "y", "y": "x"} | make.choice(({}, {"K": "L"}, {"a": "b", "b": "a", "L": "K"}))
    copies = {"twin": ("first", renaming)} if has_copy else {}
    actions = sorted({command.action for module in modules.values() for command in module.commands} - {""})
    names = [*modules, *copies]
    system = make.system(make.sample(names, len(names)), actions) if make.chance(0.35) else None

    def items(amount):
        return [(make.choice((None, None, "", *actions)), make.guard(), amount()) for _ in range(make.randint(1, 4))]

    rewards = {"gain": items(lambda: make.real(2)), "cost": items(lambda: ("/", ("mod", make.whole(1), 5), 2))}
    initial = make.initial_condition(make.variables) if has_block else None
    labels = {"one": make.truth(3), "two": make.truth(1)}
    parts = make.constants, formulas, shared, modules, copies, system, initial, labels, rewards
    return PrismModel(make.chance(0.4), *parts), make


# Loosest first.
LEVELS = ["?", "=>", "<=>", "|", "&", "!", "= !=", "< <= > >=", "+ -", "* /", "^", "negative"]
LEVEL = {symbol: level for level, symbols in enumerate(LEVELS) for symbol in symbols.split()}


def text(term, least=0):
    """The expression, in brackets only if it binds less tightly than the level `least`."""
    if not isinstance(term, tuple):
        return str(float(term)) if isinstance(term, Fraction) else term if isinstance(term, str) else str(term).lower()
    symbol, *parts = term
    if (level := LEVEL.get(symbol)) is None:
        return f"{symbol}({', '.join(map(text, parts))})"
    if symbol == "?":
        bare = f"{text(parts[0], 1)} ? {text(parts[1], 1)} : {text(parts[2])}"
    elif len(parts) == 1:
        bare = symbol.replace("negative", "-") + text(parts[0], level)
    else:
        is_rightward = symbol in ("^", "=>")
        bare = f"{text(parts[0], level + is_rightward)} {symbol} {text(parts[1], level + (not is_rightward))}"
    return bare if level >= least else f"({bare})"


def variable_text(variable):
    name, values, low, high, start = variable
    kind = "bool" if isinstance(values[0], bool) else "int" if low is None else f"[{text(low)}..{text(high)}]"
    return f"{name} : {kind}{'' if start is None else f' init {text(start)}'};"


def command_text(command):
    def branch(share, update):
        assignments = " & ".join(f"({name}'={text(term)})" for name, term in update) or "true"
        return f"{text(share)} : {assignments}" if command.branches[1:] else assignments

    return f"[{command.action}] {text(command.guard)} -> {' + '.join(branch(*one) for one in command.branches)};"


def system_text(system):
    def operand(part):
        return system_text(part) if isinstance(part, str) else f"({system_text(part)})"

    match system:
        case "rename", part, renaming if "" in renaming.values():
            return f"{operand(part)} / {{{', '.join(renaming)}}}"
        case "rename", part, renaming:
            return f"{operand(part)} {{{', '.join(f'{old} <- {new}' for old, new in renaming.items())}}}"
        case joint, left, right:
            symbol = joint if joint == "||" else f"|[{', '.join(joint)}]|" if joint else "|||"
            return f"{operand(left)} {symbol} {operand(right)}"
    return system


CONSTANT_TYPES = {"K": "int", "L": "int", "half": "double", "on": "bool"}


def prism_text(model):
    """The constant K is left open."""
    lines = ["dtmc" if model.is_chain else "mdp", "const int K;"]
    lines += [f"const {CONSTANT_TYPES[c]} {c} = {text(term)};" for c, term in model.constants.items() if c != "K"]
    lines += [f"formula {name} = {text(term)};" for name, term in model.formulas.items()]
    lines += [f"global {variable_text(variable)}" for variable in model.globals]
    for name, (variables, commands) in model.modules.items():
        lines += [f"module {name}", *map(variable_text, variables), *map(command_text, commands), "endmodule"]
    for name, (original, renaming) in model.copies.items():
        lines.append(f"module {name} = {original} [{', '.join(map('='.join, renaming.items()))}] endmodule")
    lines += [f"system {system_text(model.system)} endsystem"] if model.system else []
    lines += [f"init {text(model.initial)} endinit"] if model.initial is not None else []
    lines += [f'label "{name}" = {text(term)};' for name, term in model.labels.items()]
    for name, items in model.rewards.items():
        listed = [f"{'' if on is None else f'[{on}] '}{text(guard)} : {text(amount)};" for on, guard, amount in items]
        lines += [f'rewards "{name}"', *listed, "endrewards"]
    return "\n".join(lines) + "\n"


def compare(path, meaning):
    """Assert that ltlcert builds what the interpreter finds, or refuses as it does. Returns what the case covered."""
    tree, given = meaning.model, {"K": meaning.model.constants["K"]}
    try:
        expected = explore(meaning, tree.is_chain)
    except Refused as fault:
        # A model may have several faults, and either side may come upon any of them first.
        with pytest.raises(ltlcert.InputError, match=r"its range|in the same step|twice|no state meets"):
            ltlcert.load_model(path, given)
        return {f"refused: {fault}"}
    model = ltlcert.load_model(path, given)
    states = [frozenset(model.valuation(name).items()) for name in model.states]
    assert Counter(states) == Counter(list(expected.choices)), path
    assert {states[start] for start in model.initial_states} == set(meaning.starts()), path

    def choice(action, chances, rewards):
        """ltlcert numbers the choices that have no action or share one, and a chain's actions mean nothing."""
        name = "" if tree.is_chain else re.match("[a-z]*", action)[0]
        numbers = [*chances, *rewards]
        return name, frozenset((key, Fraction(str(number))) for key, number in numbers), len(numbers)

    for index, state in enumerate(states):
        labels, choices = expected.labels[state], expected.choices[state]
        assert {name: model.labels[name][index] for name in labels} == labels, (path, state)
        built = Counter(
            choice(
                model.action_of(row),
                [(states[successor], chance) for successor, chance in model.entries(row)],
                [(name, model.rewards[name][row]) for name in choices[0].rewards],
            )
            for row in model.rows(index)
        )
        wanted = Counter(choice(action, chances.items(), rewards.items()) for action, chances, rewards in choices)
        assert built == wanted, (path, state)
    bits = sum((int(column.max()) - int(column.min())).bit_length() for column in model.variables.values())
    facts = {"chain": tree.is_chain, "mdp": not tree.is_chain, "over 64 bits": bits > 64, "20 states": len(states) > 20}
    return expected.seen | {fact for fact, holds in facts.items() if holds}
