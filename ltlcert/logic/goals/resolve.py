"""Turn the syntax of a goal into its tree, looking up each name in the definitions above it or in the model.

A definition is kept as syntax, and is resolved once for each tuple of arguments. After `goal go(x) = Next [S = x]`, the
call `go(hall)` resolves the body with x bound to `hall`, and gives `Step("Next", StateIn(("hall",)))`.
"""

import itertools
import math

from ltlcert.base.errors import InputError, LimitError, nearest
from ltlcert.base.numbers import short_text, whole_text
from ltlcert.base.options import MOST_MEMBERS, MOST_NESTING, MOST_STEPS, MOST_TRIALS
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.syntax import Syntax, too_deep
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.advice import Adviser
from ltlcert.logic.goals.condition_names import ConditionReader
from ltlcert.logic.goals.formulas import FormulaReader
from ltlcert.logic.goals.scope import Bindings, Namespace, Value, Word
from ltlcert.logic.goals.text import quote
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model

_OPERATORS: dict[str, tree.Operator] = {"NOW": "Now", "NEXT": "Next", "EVENTUALLY": "Eventually"}
_COUNTS: dict[str, tree.CountKind] = {"EXACTLY": "exactly", "MOST": "at most", "LEAST": "at least"}
_MOST_EXPANSIONS = 50_000


class Resolver:
    def __init__(self, model: Model, scope: Namespace, *, is_printed: bool = False) -> None:
        self.model = model
        self.scope, scope.model_constants = scope, model.constants
        self.families: dict[str, dict[str, Goal]] = {}
        # The arguments of each member of a family, as they are sent to an agent.
        self.arguments: dict[str, dict[str, int | str]] = {}
        self._definitions: dict[str, tuple[tuple[str, ...], Syntax]] = {}  # the parameters and the body
        self._instances: dict[tuple[str, tuple[Value, ...]], Goal] = {}
        self._conditions = ConditionReader(model, scope, is_printed=is_printed)
        self._adviser = Adviser(model, Notes(is_silent=is_printed))
        # The nodes that call a definition. A word in a formula does so only if that goal was defined above it.
        self._calls: set[Syntax] = set()
        self._depth = 0
        self._expansions = 0

    def define(self, name: Syntax, parameters: tuple[Syntax, ...], body: Syntax) -> None:
        if name.text in self._definitions:
            raise InputError(f'"{name.text}" is defined twice', name.place)
        names = tuple(parameter.text for parameter in parameters)
        for index, parameter in enumerate(parameters):
            if parameter.text in names[:index]:
                raise InputError(f'the parameter "{parameter.text}" is listed twice', parameter.place)
        self._check_calls(body)
        self._definitions[name.text] = names, body

    def define_family(self, name: Syntax, binders: Syntax, body: Syntax) -> dict[str, Goal]:
        self.define(name, tuple(binder.parts[0] for binder in binders.parts), body)
        parameters, _ = self._definitions[name.text]
        domains = [self._domain(binder.parts[1]) for binder in binders.parts]
        sizes = [len(domain[: MOST_MEMBERS + 1]) for domain in domains]
        if math.prod(sizes) > MOST_MEMBERS:
            raise LimitError(f"this family is over the limit of {MOST_MEMBERS:,} members", binders.place)
        if 0 in sizes:
            raise InputError("this family has no members", binders.place, "a range includes both of its ends")
        members = self.families[name.text] = {}
        for arguments in itertools.product(*domains):
            shown = (quote(a.text) if isinstance(a, Word) else short_text(a) for a in arguments)
            member = f"{name.text}({', '.join(shown)})"
            members[member] = self.instance(name, arguments)
            self.arguments[member] = dict(zip(parameters, map(self._plain_argument, arguments), strict=True))
        return members

    def _plain_argument(self, argument: Value) -> int | str:
        value = self.scope.settled(argument)
        if isinstance(value, Word):
            is_number = value is argument and not value.is_quoted and value.text.isdecimal() and len(value.text) < 100
            return int(value.text) if is_number else value.text
        return value if isinstance(value, int) else whole_text(value)

    def instance(self, name: Syntax, arguments: tuple[Value, ...]) -> Goal:
        key = (name.text, arguments)
        if key not in self._instances:
            parameters, body = self._definitions[name.text]
            self._expansions = self._expansions + 1 if self._depth else 0
            if self._expansions > _MOST_EXPANSIONS:
                raise LimitError(f"this goal is over the limit of {_MOST_EXPANSIONS:,} distinct calls", name.place)
            self._instances[key] = self._goal(body, dict(zip(parameters, arguments, strict=True)))
        return self._instances[key]

    def goal(self, node: Syntax) -> Goal:
        self._check_calls(node)
        self._expansions = 0
        return self._goal(node, {})

    def condition(self, node: Syntax) -> tree.Condition:
        return self._condition(node, {}, node)

    def _domain(self, node: Syntax) -> range | tuple[Value, ...]:
        if node.kind != "range":
            return self.scope.members(node, {})
        first, last = (self.scope.integer(end, {}) for end in node.parts)
        return range(first, last + 1)

    def _check_calls(self, node: Syntax) -> None:
        """Check and record the calls in the node. They may name earlier definitions only, which rules out recursion."""
        is_call = node.kind == "named" and (len(node.parts) > 1 or node.text in self._definitions)
        if node.kind != "call" and not is_call:
            for part in node.parts if node.kind != "step" else ():
                self._check_calls(part)
            return
        self._calls.add(node)
        name, *arguments = node.parts
        if name.text not in self._definitions:
            is_condition = name.text in self.model.labels or name.text in self.model.states
            hint = f"a condition goes in brackets, as in Eventually [{'S = ' * (name.text not in self.model.labels)}"
            hint = f"{hint}{name.text}]" if is_condition else nearest(name.text, self._definitions) or ""
            raise InputError(f'unknown goal "{name.text}"', name.place, hint or "a goal is defined above its use")
        parameters, _ = self._definitions[name.text]
        if not arguments and name.text in self.families:
            hint = f"name one member, as in {next(iter(self.families[name.text]))}"
            raise InputError(f'"{name.text}" is a family, and cannot be part of a goal', name.place, hint)
        if len(arguments) != len(parameters):
            wanted = f"the arguments ({', '.join(parameters)})" if parameters else "no arguments"
            raise InputError(f'"{name.text}" takes {wanted}, but is given {len(arguments)}', node.place)

    def _goal(self, node: Syntax, bindings: Bindings) -> Goal:
        self._depth += 1
        # A call and the definition that it opens are two levels here, and one in the goal.
        if self._depth > 2 * MOST_NESTING + 4:
            raise too_deep(node.place)
        goal = self._build(node, bindings)
        self._depth -= 1
        self._adviser.check_goal(goal, node)
        if goal.nesting > MOST_NESTING:
            raise too_deep(node.place)
        return goal

    def _build(self, node: Syntax, bindings: Bindings) -> Goal:
        parts = node.parts
        match node.kind:
            case "step":
                operator = _OPERATORS[parts[0].kind] if len(parts) == 2 else "Now"
                return tree.Step(operator, self._condition(parts[-1], bindings, node))
            case "sequence":
                return tree.Sequence(tuple([self._finite(part, bindings, "a sequence") for part in parts]))
            case "choice":
                options = tuple([self._goal(part, bindings) for part in parts])
                is_endless = any(isinstance(option, tree.Ltl) for option in options)
                return tree.Ltl("|", options, None) if is_endless else tree.Choice(options)
            case "repeat":
                return tree.Repeat(self.trials(parts[0], bindings), self._finite(parts[1], bindings, "a repetition"))
            case "count":
                hits, trials = self.scope.integer(parts[1], bindings), self.trials(parts[2], bindings)
                hit, miss = (self._finite(part, bindings, "a count") for part in parts[3:])
                return tree.Count(_COUNTS[parts[0].kind], hits, trials, hit, miss)
            case "within":
                return tree.Within(self._finite(parts[0], bindings, '"within"'), self.steps(parts[1], bindings))
            case "avoiding":
                body = self._finite(parts[0], bindings, '"avoiding"')
                return tree.Avoiding(body, self._condition(parts[1], bindings, parts[1]))
            case "all_of":
                return tree.AllOf(tuple([self._finite(part, bindings, '"all of"') for part in parts]))
            case "ltl":
                return FormulaReader(self._atom, self._is_atom, self.steps, bindings).formula(parts[0])
            case "call" | "named":
                return self.instance(parts[0], tuple([self.scope.value(part, bindings) for part in parts[1:]]))
        return self._goal(parts[0], bindings)

    def _finite(self, node: Syntax, bindings: Bindings, inside: str) -> Goal:
        """The goal of a node that must be able to end, and so cannot be an `ltl` goal."""
        goal = self._goal(node, bindings)
        if isinstance(goal, tree.Ltl):
            hint = "put the rest into the formula, where a goal can be an atom"
            raise InputError(f"an ltl goal never ends, so it cannot stand inside {inside}", node.place, hint)
        return goal

    def _condition(self, node: Syntax, bindings: Bindings, written: Syntax) -> tree.Condition:
        condition = self._conditions.condition(node, bindings)
        self._adviser.check_condition(condition, written)
        return condition

    def _is_atom(self, node: Syntax, bindings: Bindings) -> bool:
        """Whether a word in a formula names something."""
        return node in self._calls or node.text in bindings or self._conditions.knows(node.text)

    def _atom(self, node: Syntax, bindings: Bindings) -> Goal:
        if node.kind == "inline" or node in self._calls:
            if node.kind == "named" and len(node.parts) == 1 and self.model.find_label(node.text) is not None:
                self._adviser.warn_once(f'"{node.text}" is taken as the goal; for the label, write [{node.text}]', node)
            return self._goal(node, bindings)
        try:
            return tree.Step("Now", self._condition(node.parts[0] if node.parts else node, bindings, node))
        except InputError as error:
            if node.kind == "named" and not self._is_atom(node, bindings):
                error.message = f'"{node.text}" is no label, and no goal defined above'
                if node.text in self.model.states or node.text in self.model.actions:
                    error.hint = f"did you mean [{'S' if node.text in self.model.states else 'A'} = {node.text}]?"
                else:
                    error.hint = nearest(node.text, [*self._conditions.label_names(), *self._definitions])
            raise

    def steps(self, node: Syntax, bindings: Bindings, of: str = "a deadline") -> int:
        return self._count(node, bindings, "a number of steps", MOST_STEPS, f"steps for {of}")

    def trials(self, node: Syntax, bindings: Bindings) -> int:
        return self._count(node, bindings, "the number of trials", MOST_TRIALS, "trials")

    def _count(self, node: Syntax, bindings: Bindings, what: str, most: int, unit: str) -> int:
        count = self.scope.integer(node, bindings)
        if count < 0:
            raise InputError(f"{what} cannot be negative, but it is {count}", node.place)
        if count > most:
            raise LimitError(f"{count:,} is over the limit of {most:,} {unit}", node.place)
        return count
