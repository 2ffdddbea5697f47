"""Resolve written terms to typed ones, by looking up their names. Constants, formulas and labels may refer forwards."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from ltlcert.base.errors import InputError, LtlcertError, Place, nearest
from ltlcert.expressions.evaluation import Notes, constant_of
from ltlcert.expressions.printing import as_written
from ltlcert.expressions.tree import Apply, Constant, LabelName, Name, Origin, Term, Type, names_in
from ltlcert.expressions.typed import WrongType, apply, as_real, of_type

_TYPE_WORDS = {"int": "a whole number", "bool": "true or false", "real": "a number"}


class Declaration(NamedTuple):
    """A constant that has no `body` is given from outside. Without a `type`, it has that of its value."""

    kind: Literal["constant", "formula", "label", "variable"]
    origin: Origin
    body: Term | None
    type: Type | None = None


# A label's key is its name in quotes.
Declarations = Mapping[str, Declaration]


def declared(named: Iterable[tuple[str, Declaration]]) -> dict[str, Declaration]:
    declarations: dict[str, Declaration] = {}
    for key, declaration in named:
        if (first := declarations.setdefault(key, declaration)) is not declaration:
            name, line = key.strip('"'), first.origin.place.line
            hint = f"it is also a {first.kind}" + f" in line {line}" * bool(line)
            raise InputError(f'"{name}" is defined twice', declaration.origin.place, hint)
    return declarations


def no_value(constants: list[str], place: Place | None) -> InputError:
    hint = "give " + " ".join(f"--set {name}=VALUE" for name in constants)
    return InputError(f"no value is given for {', '.join(constants)}", place, hint)


def _place_of(term: Term, origin: Origin | None) -> Place | None:
    return term.place or (origin.place if origin else None)


class Scope:
    """The names that one file declares. Any other is looked up in the `outer` scope.

    `given` has the values of constants, and `notes` gains what their evaluation meets.
    """

    def __init__(
        self, declarations: Declarations, given: Mapping[str, Constant], notes: Notes, outer: "Scope | None" = None
    ) -> None:
        self.declarations, self._given, self.notes, self._outer = declarations, given, notes, outer
        self._meanings: dict[str, Term | None] = {}

    def inner(self, declarations: Declarations, given: Mapping[str, Constant], notes: Notes) -> "Scope":
        return Scope(declarations, given, notes, self)

    def typed(self, term: Term, wanted: str | None = None, origin: Origin | None = None) -> Term:
        """The typed term. A wrong type is put down to `origin`, if the term has none of its own."""
        resolved = self.resolved(term)
        try:
            return of_type(resolved, wanted) if wanted else resolved
        except WrongType as error:
            raise InputError(error.message, _place_of(term, origin), error.hint) from None

    def constant(self, term: Term, wanted: str | None, what: str, origin: Origin | None = None) -> Constant:
        """The value of a term that must be the same in every state. `what` names it in an error."""
        resolved = self.typed(term, wanted, origin)
        if isinstance(resolved, Constant):
            return resolved
        place = _place_of(term, origin)
        if names := names_in(resolved):
            raise InputError(f"{what} must be a constant, and this depends on {as_written(names[0])}", place)
        try:
            value = constant_of(resolved, self.notes)
        except LtlcertError as error:
            raise error.at(place, what) from None
        self.notes.warn(lambda: (place, ""))
        return value

    def resolved(self, term: Term) -> Term:
        if term.type != "written":
            return term
        if isinstance(term, Apply):
            return self.applied(term, term.operator, [self.resolved(operand) for operand in term.operands])
        if isinstance(term, Name | LabelName):
            return self.meaning(term)
        raise term.refusal()

    def applied(self, term: Apply, operator: str, operands: list[Term]) -> Term:
        try:
            return apply(operator, *operands)
        except LtlcertError as error:
            blamed = term.operands[error.operand] if isinstance(error, WrongType) else term
            kind = InputError if isinstance(error, WrongType) else type(error)
            raise kind(error.message, blamed.place or term.place, error.hint) from None

    def meaning(self, name: Name | LabelName) -> Term:
        key = as_written(name)
        if meaning := self._meanings.get(key):
            return meaning
        if key not in self.declarations:
            if self._outer and self._outer.knows(key):
                return self._outer.meaning(name)
            raise self.unknown(name)
        if key in self._meanings:
            raise InputError(f'"{name.name}" is defined in terms of itself', name.place)
        self._meanings[key] = None
        try:
            meaning = self._defined(name, self.declarations[key])
        finally:
            del self._meanings[key]
        self._meanings[key] = meaning
        return meaning

    def knows(self, key: str) -> bool:
        return key in self.declarations or bool(self._outer and self._outer.knows(key))

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.declarations, *(self._outer.names() if self._outer else ())]))

    def unknown(self, name: Name | LabelName) -> InputError:
        is_label = isinstance(name, LabelName)
        known = [key.strip('"') for key in self.names() if key.startswith('"') == is_label]
        hint = nearest(name.name, known)
        if not is_label and self.knows(f'"{name.name}"'):
            hint = f'a label goes in quotes: "{name.name}"'
        kind = "label" if is_label else "variable, constant or formula"
        return InputError(f'unknown {kind} "{name.name}"', name.place, hint)

    def _defined(self, name: Name | LabelName, declaration: Declaration) -> Term:
        kind, origin, body, wanted = declaration
        if kind != "constant":
            assert body is not None
            return self.typed(body, "bool" if kind == "label" else None, origin)
        what = f'the constant "{name.name}"'
        if name.name in self._given:
            value = self._given[name.name]
            body = value if wanted != "int" or value.type == "bool" else apply("whole", value)
            if wanted and (not isinstance(body, Constant) or (value.type == "bool") != (wanted == "bool")):
                raise InputError(f"{what} must be {_TYPE_WORDS[wanted]}", origin.place)
        if body is None:
            raise no_value([name.name], name.place)
        if wanted == "array":
            return self.typed(body, wanted, origin)
        value = self.constant(body, wanted, what, origin)
        return as_real(value) if wanted == "real" else value

    def values(self, kind: str) -> dict[str, Term]:
        """All the constants, formulas or labels that are declared here, by name."""
        make: Callable[[Origin, str], Name | LabelName] = LabelName if kind == "label" else Name
        listed = {key: item for key, item in self.declarations.items() if item.kind == kind}
        names = (make(item.origin, key[1:-1] if kind == "label" else key) for key, item in listed.items())
        return {name.name: self.meaning(name) for name in names}
