"""What the names in a property mean: those of its own file, the other properties, and then those of the model."""

import collections
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.typography import normal
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.printing import as_written
from ltlcert.expressions.scope import Declaration, Declarations, Scope
from ltlcert.expressions.tree import Constant, LabelName, Name, Term, constant, label, names_in, subterms, variable
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Measure, Property, Unreadable
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK, INITIAL


def scope_of(model: Model) -> Scope:
    """The names of a model that has no source to ask."""
    meanings: dict[str, Term] = {name: constant(value) for name, value in model.constants.items()}
    meanings |= model.formulas
    meanings |= {x: variable(x, "bool" if values.dtype == np.bool_ else "int") for x, values in model.variables.items()}
    meanings |= {f'"{name}"': label(name) for name in model.labels}
    meanings = {normal(key): term for key, term in meanings.items()} | meanings
    return Scope({key: Declaration("variable", Place(""), term) for key, term in meanings.items()}, {}, Notes())


def references_to(properties: Sequence[Property]) -> dict[str, Declaration]:
    """A property's name in quotes stands for that property, as a formula would."""
    uses, references = collections.Counter(listed.name for listed in properties), {}
    for name, place, _, term in properties:
        if name:
            ambiguous = Unreadable(InputError(f'{uses[name]} properties are called "{name}"', place))
            references[f'"{name}"'] = Declaration("formula", place, term if uses[name] == 1 else ambiguous)
    return references


def measures_in(terms: Sequence[Term], declarations: Declarations) -> Iterator[Measure]:
    """Those of the written terms, and of whatever they name. They say what the model must be built with."""
    waiting, unused = list(terms), dict(declarations)
    while waiting:
        for part in subterms(waiting.pop(0)):
            if isinstance(part, Measure):
                yield part
            elif isinstance(part, Name | LabelName) and (named := unused.pop(as_written(part), None)) and named.body:
                waiting.append(named.body)


class PropertyNames:
    """The `declarations` of a property file, inside the model's scope.

    `settings` replace the values of its constants. A label hides the one of the `references` that has its name.
    """

    def __init__(
        self,
        declarations: Declarations,
        settings: Mapping[str, Constant],
        references: Declarations,
        outer: Scope,
        *,
        finds_deadlocks: bool,
    ) -> None:
        self._settings, self._outer = settings, outer
        built_in = {
            f'"{name}"': Declaration("label", Place(""), label(name))
            for name in (INITIAL, DEADLOCK)[: 1 + finds_deadlocks]
        }
        self._declarations = {key: named for key, named in references.items() if not outer.knows(key)} | built_in
        for key in sorted(references.keys() & {*outer.names(), *declarations}):
            _warn_of_hidden(key, references[key])
        for key, declaration in declarations.items():
            if key not in built_in and not outer.knows(key):
                self._declarations[key] = declaration
            # A property file may list the model's constants again, without values.
            elif declaration.body or outer.declarations[key].kind != "constant":
                raise InputError(f'the model already defines "{key.strip(chr(34))}"', declaration.origin.place)
        own = self.scope()
        for name in sorted(settings.keys() & self._declarations.keys()):
            own.meaning(Name(None, name))

    def scope(self) -> PropertyScope:
        """A new scope for one property, so that its notes and its operators are those of that property alone."""
        return PropertyScope(self._declarations, self._settings, Notes(), self._outer)


def _warn_of_hidden(key: str, reference: Declaration) -> None:
    """A property is often named after the label that it asks about, and then nobody is misled."""
    body = reference.body
    if body and body.origin and not isinstance(body, Measure) and key not in map(as_written, names_in(body)):
        warn(
            f"{key} is the name of this property and of a label, and in other properties it means the label", body.place
        )
