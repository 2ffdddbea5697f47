"""PRISM's modules: their variables and commands, and copies with other names.

Formulas are put in before a copy is renamed. With `formula f = x < 2`, the `f` in a copy with `[x=y]` means `y < 2`.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.reading import TermReader, function_named
from ltlcert.expressions.scope import Scope
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import ONE, Apply, LabelName, Name, Term, variable
from ltlcert.languages.program import Branch, Command, Variable

_READER = TermReader()
_WORD = re.compile(r"\w+")


class VariableText(NamedTuple):
    """A variable as it is declared. `bounds` has none or two expressions."""

    term: Name
    origin: Syntax
    bounds: Sequence[Syntax]
    start: Syntax | None

    def lowered(self, scope: Scope, *, has_block: bool) -> Variable:
        """With `init … endinit`, the variable has no start of its own."""

        def value(node: Syntax, what: str) -> int:
            return int(scope.constant(_READER.term(node), self.term.type, f"{what} of {self.term.name}", node).value)

        low, high = [value(end, "a bound") for end in self.bounds] or (
            (0, 1) if self.term.type == "bool" else (None, None)
        )
        start = value(self.start, "the initial value") if self.start else None if has_block else low or 0
        return Variable(self.term, self.origin, low, high, start).checked()


def variable_text(node: Syntax) -> VariableText:
    name, kind, *start = node.parts
    if kind.text == "clock":
        raise InputError("a model with clocks is a timed automaton, and must be an MDP or DTMC", kind.place)
    term = variable(name.text, "bool" if kind.text == "bool" and not kind.parts else "int")
    return VariableText(term, name, kind.parts, start[0].parts[0] if start else None)


class Module(NamedTuple):
    """A copy has the commands of the module that was written out, and `renamings` to apply to them in turn."""

    name: str
    variables: Sequence[VariableText]
    commands: Sequence[Syntax]
    renamings: Sequence[Mapping[str, Syntax]] = ()

    @staticmethod
    def action_of(brackets: Syntax) -> str:
        return brackets.parts[1].text if brackets.parts[1:] else ""

    def renamed(self, name: str) -> str:
        for renaming in self.renamings:
            name = renaming[name].text if name in renaming else name
        return name

    def _scope(self, scope: Scope) -> Scope:
        return _RenamedScope(scope, self) if self.renamings else scope

    def lowered_variables(self, scope: Scope, *, has_block: bool) -> list[Variable]:
        scope = self._scope(scope)
        return [text.lowered(scope, has_block=has_block) for text in self.variables]

    def lowered_commands(self, scope: Scope, shared: Collection[Name]) -> list[tuple[str, Command]]:
        """Each command with its action. It may write the `shared` variables, and the module's own."""
        lowering = _Lowering(self._scope(scope), {*shared, *(text.term for text in self.variables)})
        lowered = []
        for number, node in enumerate(self.commands, 1):
            brackets, guard, *branches = node.parts
            command = Command(
                brackets.parts[0],
                f"command {number} of module {self.name}",
                lowering.term(guard, "bool"),
                [lowering.branch(branch) for branch in branches if branch.kind != "PLUS_OPERATOR"],
            )
            lowered.append((self.renamed(self.action_of(brackets)), command))
        return lowered


class _Lowering:
    """Lowers the parts of one module's commands. A long module repeats them, so each text is lowered once."""

    def __init__(self, scope: Scope, writable: Collection[Name]) -> None:
        self._scope, self._writable = scope, writable
        self._terms: dict[tuple[str, str], Term] = {}
        self._updates: dict[str, Mapping[Name, Term]] = {}

    def term(self, node: Syntax, wanted: str) -> Term:
        if (key := (node.text, wanted)) not in self._terms:
            self._terms[key] = self._scope.typed(_READER.term(node), wanted, node)
        return self._terms[key]

    def branch(self, node: Syntax) -> Branch:
        chance, update = node.parts if node.kind == "branch" else (None, node)
        if chance and chance.kind == "interval":
            message = "this is a model of intervals, and ltlcert needs exact probabilities"
            raise InputError(message, chance.parts[0].place)
        if (text := update.text) not in self._updates:
            self._updates[text] = self._assignments(update)
        return Branch(self.term(chance, "real") if chance else ONE, self._updates[text])

    def _assignments(self, update: Syntax) -> dict[Name, Term]:
        assignments: dict[Name, Term] = {}
        for opening, value in (part.parts for part in update.parts if part.kind == "assignment"):
            name = _WORD.findall(opening.text)[0]
            target = self._scope.meaning(Name(opening, name))
            if not isinstance(target, Name) or self._scope.declarations[name].kind == "formula":
                raise InputError("only a variable can be assigned", opening.place)
            if target not in self._writable:
                hint = "a module writes its own variables, and global ones"
                raise InputError(f"{target.name} belongs to another module", opening.place, hint)
            if target in assignments:
                raise InputError(f"{target.name} is assigned twice in one update", opening.place)
            assignments[target] = self.term(value, target.type)
        return assignments


class _RenamedScope(Scope):
    """The names as a copy of a module sees them. It resolves the formulas anew."""

    def __init__(self, scope: Scope, module: Module) -> None:
        super().__init__(scope.declarations, {}, scope.notes)
        self._scope, self._module = scope, module
        for old, new in module.renamings[-1].items():
            if formula := next(filter(self._is_formula, (old, new.text)), None):
                hint = "formulas are put in before a module is renamed, so rename what it reads"
                raise InputError(f'the formula "{formula}" cannot be in a renaming', new.place, hint)
            if old in FUNCTIONS and old not in scope.declarations:
                function_named(new)

    def _is_formula(self, name: str) -> bool:
        return name in self.declarations and self.declarations[name].kind == "formula"

    def meaning(self, name: Name | LabelName) -> Term:
        if self._is_formula(name.name):
            return super().meaning(name)
        return self._scope.meaning(Name(name.origin, self._module.renamed(name.name)))

    def applied(self, term: Apply, operator: str, operands: list[Term]) -> Term:
        renamed = self._module.renamed(operator)
        return super().applied(term, renamed if renamed in FUNCTIONS else operator, operands)


def modules_of(nodes: Sequence[Syntax], file: str) -> list[Module]:
    """The modules in their order. A copy may come before its original, which may be a copy too."""
    if not nodes:
        raise InputError("the model has no module", Place(file))
    written: dict[str, Syntax] = {}
    for node in nodes:
        if written.setdefault(node.parts[0].text, node) is not node:
            raise InputError(f'the module "{node.parts[0].text}" is defined twice', node.parts[0].place)
    done: dict[str, Module | None] = {}

    def module(name: Syntax) -> Module:
        if name.text not in written:
            raise InputError(f'unknown module "{name.text}"', name.place, nearest(name.text, written))
        if name.text not in done:
            done[name.text], node = None, written[name.text]
            if node.kind == "copy":
                done[name.text] = _copy(node, module(node.parts[1]))
            else:
                variables = [variable_text(part) for part in node.parts if part.kind == "variable"]
                done[name.text] = Module(name.text, variables, [part for part in node.parts if part.kind == "command"])
        if (found := done[name.text]) is None:
            raise InputError(f'the module "{name.text}" is a copy of itself', name.place)
        return found

    return [module(node.parts[0]) for node in nodes]


def _copy(node: Syntax, original: Module) -> Module:
    name, _, *pairs = node.parts
    renaming: dict[str, Syntax] = {}
    for old, new in (pair.parts for pair in pairs):
        if renaming.setdefault(old.text, new) is not new:
            raise InputError(f'"{old.text}" is renamed twice', old.place)
    variables = []
    for text in original.variables:
        if (new_name := renaming.get(text.term.name)) is None:
            raise InputError(f"the module {name.text} must rename the variable {text.term.name}", name.place)
        variables.append(text._replace(term=variable(new_name.text, text.term.type), origin=new_name))
    return Module(name.text, variables, original.commands, (*original.renamings, renaming))
