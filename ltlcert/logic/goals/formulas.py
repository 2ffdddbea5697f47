"""The inside of `ltl { }`: syntax to formulas, and the text that shows how one was grouped."""

import re
from collections.abc import Callable
from typing import NamedTuple, cast

from ltlcert.base.errors import InputError
from ltlcert.base.options import MOST_NESTING
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.scope import Bindings
from ltlcert.logic.goals.tree import Connective, Goal, Ltl
from ltlcert.logic.syntax import Syntax, too_deep

_SYMBOLS = str.maketrans("○◯◇◊♢⋄□◻", "XXFFFFGG")
_CONNECTIVES: dict[str, Connective] = {"BANG": "!", "NOT": "!", "IMPLIES": "->", "IFF": "<->", "XOR": "xor"}
_JUNCTIONS: dict[str, Connective] = {"either": "|", "both": "&"}
_BINARY = frozenset({"implication", "exclusion", "until", *_JUNCTIONS})
_TRUTHS: dict[str, tree.Condition] = {"1": tree.TRUE, "0": tree.FALSE}


class FormulaReader(NamedTuple):
    """`atom` reads a leaf, `is_atom` says whether a word names one, and `steps` reads a bound."""

    atom: Callable[[Syntax, Bindings], Goal]
    is_atom: Callable[[Syntax, Bindings], bool]
    steps: Callable[[Syntax, Bindings], int]

    def formula(self, node: Syntax, bindings: Bindings) -> Ltl:
        found = self._read(node, bindings)
        return found if isinstance(found, Ltl) else Ltl("&", (found,), None)

    def _read(self, node: Syntax, bindings: Bindings) -> Goal:
        parts = node.parts
        if node.kind == "subformula":
            return self._read(parts[0], bindings)
        if node.kind in _JUNCTIONS:
            return _joined(_JUNCTIONS[node.kind], [self._read(part, bindings) for part in parts], None, node)
        if node.kind in _BINARY:
            operands = [self._read(part, bindings) for part in (parts[0], parts[-1])]
            (operator,) = _operators(parts[1])
            return _joined(operator, operands, self._bound(node, operator, bindings), node)
        if node.kind == "prefixed":
            operators = _operators(parts[0])
            operand = self._read(parts[-1], bindings)
            return _prefixed(operators, operand, self._bound(node, operators[-1], bindings), node)
        if node.kind == "named" and not self.is_atom(node, bindings):
            if node.text in _TRUTHS:
                return tree.Step("Now", _TRUTHS[node.text])
            # As in Spot, operators may run into a label: `GFhome`. A name that exists comes first.
            for length in range(1, len(re.split("[^FGX]", node.text)[0]) + 1):
                label = Syntax("WORD", (), node.source, node.start + length, node.end)
                if self.is_atom(label, bindings):
                    operators = cast(list[Connective], list(node.text[:length]))
                    return _prefixed(operators, self.atom(label, bindings), None, node)
        found = self.atom(node, bindings)
        is_lone_atom = isinstance(found, Ltl) and found.operator == "&" and len(found.operands) == 1
        return found.children[0] if is_lone_atom else found

    def _bound(self, node: Syntax, operator: Connective, bindings: Bindings) -> int | None:
        if (bound := node.part("bound")) is None:
            return None
        if operator not in ("F", "G", "U"):
            raise InputError(f"{operator} takes no bound", bound.place, "only F, G and U do")
        return self.steps(bound.parts[0], bindings)


def _operators(token: Syntax) -> list[Connective]:
    if token.kind in _CONNECTIVES:
        return [_CONNECTIVES[token.kind]]
    return cast(list[Connective], list(token.text.translate(_SYMBOLS)))


def _prefixed(operators: list[Connective], formula: Goal, bound: int | None, node: Syntax) -> Goal:
    """The formula under a run of unary operators, such as GF. The bound belongs to the last operator."""
    for operator in reversed(operators):
        formula, bound = _joined(operator, [formula], bound, node), None
    return formula


def _joined(operator: Connective, operands: list[Goal], bound: int | None, node: Syntax) -> Ltl:
    formula = Ltl(operator, tuple(operands), bound)
    if formula.nesting > MOST_NESTING:
        raise too_deep(node.place)
    return formula


def grouped_text(node: Syntax) -> str:
    """The text as it was written, with brackets around every operand of a formula whose extent could be mistaken."""
    pieces, done = [], node.start
    for part in node.parts:
        is_bare = node.kind in _BINARY and (part.kind in _BINARY or _is_temporal(part))
        text = grouped_text(part)
        pieces += [node.source.text[done : part.start], f"({text})" if is_bare else text]
        done = part.end
    return "".join(pieces) + node.source.text[done : node.end]


def _is_temporal(node: Syntax) -> bool:
    return node.kind == "prefixed" and (node.parts[0].kind == "UNARY" or _is_temporal(node.parts[-1]))
