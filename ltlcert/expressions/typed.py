"""Make typed terms: check the types of the operands, and work out at once what is constant."""

from collections.abc import Iterable, Mapping, Sequence

from ltlcert.base.errors import InputError
from ltlcert.expressions.evaluation import Notes, constant_of
from ltlcert.expressions.operators import OPERATORS
from ltlcert.expressions.tree import FALSE, ONE, TRUE, ZERO, Apply, Constant, Term, Type, joined_by, operation

_NUMBERS: tuple[Type, ...] = ("int", "real")
_TAKEN: dict[str, tuple[Type, ...]] = {"bool": ("bool",), "int": ("int",), "number": _NUMBERS, "real": _NUMBERS}
_TAKEN["array"] = ("array",)
_FOUND = {"bool": "a Boolean", "int": "a number", "real": "a number", "array": "an array"}
_WANTED = {
    "bool": "a condition",
    "int": "a whole number",
    "number": "a number",
    "real": "a number",
    "array": "an array",
}


class WrongType(InputError):
    """`operand` is the index of the operand to blame."""

    operand = 0


def of_type(term: Term, wanted: str, operand: int = 0) -> Term:
    """The term, if it may stand where that type is wanted. An int may stand for a real."""
    if term.type in _TAKEN[wanted]:
        return term
    if (term.type, wanted) == ("real", "int"):
        hint = "a decimal or a quotient is never one: use floor, ceil or round"
        error = WrongType("this is a real number, where a whole number must stand", hint=hint)
    else:
        error = WrongType(f"this is {_FOUND[term.type]}, where {_WANTED[wanted]} must stand")
    error.operand = operand
    raise error


def apply(operator: str, *operands: Term) -> Term:
    """The typed term. A constant that has no value is left as it is, since it may never be needed."""
    if operator == "?":
        return _conditional(operands)
    if operator in ("=>", "<=>"):
        first, second = (of_type(operand, "bool", index) for index, operand in enumerate(operands))
        return apply("=", first, second) if operator == "<=>" else apply("|", apply("!", first), second)
    if operator == "pow" and any(operand.type != "int" for operand in operands):
        operator = "real pow"
    takes, count, gives, _ = OPERATORS[operator]
    if count not in (None, len(operands)):
        raise InputError(f"{operator.removeprefix('real ')} takes {'one argument' if count == 1 else 'two arguments'}")
    wanted = takes if takes != "alike" else "bool" if operands[0].type == "bool" else "number"
    is_constant, is_real, taken = True, False, _TAKEN[wanted]
    for index, operand in enumerate(operands):
        if operand.type not in taken:
            of_type(operand, wanted, index)
        is_constant, is_real = is_constant and isinstance(operand, Constant), is_real or operand.type == "real"
    if operator in ("&", "|"):
        return _junction(operator, operands)
    if len(operands) == 1 and (count is None or (gives == "int" and operator != "sgn" and not is_real)):
        return operands[0]
    term = operation(operator, operands, gives if gives != "number" else "real" if is_real else "int")
    return _folded(term) if is_constant else term


def _folded(term: Term) -> Term:
    """Whoever needs the value of a term that is not folded gets its error, or its notes."""
    try:
        value = constant_of(term, notes := Notes())
    except InputError:
        return term
    return term if notes else value


def _junction(operator: str, operands: Sequence[Term]) -> Term:
    neutral, deciding = (TRUE, FALSE) if operator == "&" else (FALSE, TRUE)
    parts = {part: None for operand in operands if operand is not neutral for part in joined_by(operator, operand)}
    if deciding in parts:
        return deciding
    return operation(operator, tuple(parts), "bool") if len(parts) > 1 else next(iter(parts), neutral)


def _conditional(operands: Sequence[Term]) -> Term:
    *cases, otherwise = operands
    wanted = "bool" if cases[1].type == "bool" else "number"
    for index, operand in enumerate(operands):
        of_type(operand, "bool" if index % 2 == 0 and index < len(cases) else wanted, index)
    is_real = any(operand.type == "real" for operand in operands)
    kept: list[Term] = []
    for test, branch in zip(cases[::2], cases[1::2], strict=True):
        if test is TRUE:
            otherwise = branch
            break
        kept += (test, branch) if test is not FALSE else ()
    if is_real and not any(branch.type == "real" for branch in (*kept, otherwise)):
        otherwise = as_real(otherwise)
    kind: Type = "real" if is_real else otherwise.type
    return operation("?", (*kept, *joined_by("?", otherwise)), kind) if kept else otherwise


def as_real(term: Term) -> Term:
    return term if term.type == "real" else apply("/", term, ONE)


def total(terms: Iterable[Term]) -> Term:
    return apply("+", *[term for term in terms if term is not ZERO] or [ZERO])


class Substitution:
    """Puts terms in the place of variables, in any typed term that it is called with."""

    def __init__(self, replacements: Mapping[Term, Term]) -> None:
        self._done, self._is_empty = dict(replacements), not replacements

    def __call__(self, term: Term) -> Term:
        if self._is_empty or not isinstance(term, Apply):
            return self._done.get(term, term)
        if term not in self._done:
            self._done[term] = apply(term.operator, *[self(operand) for operand in term.operands])
        return self._done[term]
