"""The inside of `ltl { }`: syntax to formulas, and the text that shows how one was grouped."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from ltlcert.base.errors import InputError
from ltlcert.base.options import MOST_NESTING
from ltlcert.expressions.syntax import Syntax, too_deep
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.scope import Bindings
from ltlcert.logic.goals.tree import Connective, Goal, Ltl

_SYMBOLS = str.maketrans("○◯◇◊♢⋄□◻", "XXFFFFGG")
_CONNECTIVES = {"BANG": "!", "NOT": "!", "IMPLIES": "->", "IFF": "<->", "XOR": "xor"}
_BINARY = frozenset({"implication", "exclusion", "until", "either", "both"})
_TRUTHS: dict[str, tree.Condition] = {"1": tree.TRUE, "0": tree.FALSE}


class FormulaReader(NamedTuple):
    """`atom` reads a leaf, `is_atom` says whether a word names one, and `steps` reads a bound."""

    atom: Callable[[Syntax, Bindings], Goal]
    is_atom: Callable[[Syntax, Bindings], bool]
    steps: Callable[[Syntax, Bindings], int]
    bindings: Bindings

    def formula(self, node: Syntax) -> Ltl:
        found = self._read(node)
        return found if isinstance(found, Ltl) else Ltl("&", (found,), None)

    def _read(self, node: Syntax) -> Goal:
        parts = node.parts
        match node.kind:
            case "subformula":
                return self._read(parts[0])
            case "either" | "both":
                return self._applied(["|" if node.kind == "either" else "&"], list(map(self._read, parts)), node)
            case "implication" | "exclusion" | "until":
                return self._applied(_operators(parts[1]), [self._read(parts[0]), self._read(parts[-1])], node)
            case "prefixed":
                return self._applied(_operators(parts[0]), [self._read(parts[-1])], node)
            case "named" if not self.is_atom(node, self.bindings):
                if node.text in _TRUTHS:
                    return tree.Step("Now", _TRUTHS[node.text])
                # As in Spot, operators may run into a label: `GFhome`. A name that exists comes first.
                for length in range(1, len(re.split("[^FGX]", node.text)[0]) + 1):
                    label = Syntax("WORD", (), node.source, node.start + length, node.end)
                    if self.is_atom(label, self.bindings):
                        return self._applied(node.text[:length], [self.atom(label, self.bindings)], node)
        found = self.atom(node, self.bindings)
        is_lone_atom = isinstance(found, Ltl) and found.operator == "&" and len(found.operands) == 1
        return found.children[0] if is_lone_atom else found

    def _applied(self, operators: Sequence[str], operands: list[Goal], node: Syntax) -> Goal:
        """The operands under an operator, or under a run of them such as GF. A bound belongs to the last operator."""
        if (bound := node.part("bound")) and operators[-1] not in ("F", "G", "U"):
            raise InputError(f"{operators[-1]} takes no bound", bound.place, "only F, G and U do")
        steps = self.steps(bound.parts[0], self.bindings) if bound else None
        for operator in reversed(operators):
            operands, steps = [Ltl(cast(Connective, operator), tuple(operands), steps)], None
            if operands[0].nesting > MOST_NESTING:
                raise too_deep(node.place)
        return operands[0]


def _operators(token: Syntax) -> Sequence[str]:
    return [_CONNECTIVES[token.kind]] if token.kind in _CONNECTIVES else token.text.translate(_SYMBOLS)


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
