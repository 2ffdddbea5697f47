"""What the names in a property mean: those of its own file, and beyond them those of the model."""

from collections.abc import Iterable, Mapping

import numpy as np

from ltlcert.base.errors import InputError, Place
from ltlcert.base.typography import normal
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.scope import Declaration, Declarations, Scope
from ltlcert.expressions.tree import Constant, Name, Term, constant, label, variable
from ltlcert.logic.properties.terms import Foreign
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


class PropertyNames:
    """The `declarations` of a property file, inside the model's scope.

    `settings` replace the values of its constants, and `titles` are the names of its properties.
    """

    def __init__(
        self,
        declarations: Declarations,
        settings: Mapping[str, Constant],
        titles: Iterable[str],
        outer: Scope,
        *,
        finds_deadlocks: bool,
    ) -> None:
        self._settings, self._outer, place = settings, outer, Place("")
        built_in = {f'"{name}"': label(name) for name in (INITIAL, DEADLOCK)[: 1 + finds_deadlocks]}
        references = (f'"{title}"' for title in titles if not outer.knows(f'"{title}"'))
        terms = dict.fromkeys(references, Foreign(place, "references to other properties")) | built_in
        self._declarations = {key: Declaration("label", place, term) for key, term in terms.items()}
        for key, declaration in declarations.items():
            if key not in built_in and not outer.knows(key):
                self._declarations[key] = declaration
            # A property file may list the model's constants again, without values.
            elif declaration.body or outer.declarations[key].kind != "constant":
                raise InputError(f'the model already defines "{key.strip(chr(34))}"', declaration.origin.place)
        own = self.scope()
        for name in settings.keys() & self._declarations.keys():
            own.meaning(Name(None, name))

    def scope(self) -> Scope:
        """A new scope for one property, so that its notes speak of that property alone."""
        return self._outer.inner(self._declarations, self._settings, Notes())
