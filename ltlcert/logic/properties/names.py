"""What the names in a property mean: those of its own file, of the model's source, and of the model as it was built."""

from collections.abc import Collection, Mapping
from fractions import Fraction

from ltlcert.base.arrays import Array, marked
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.numbers import fraction
from ltlcert.formats.spelling import INITIAL
from ltlcert.logic.properties.terms import Constant, Definitions, LabelName, Name, Term, Uncovered
from ltlcert.model.model import Model

_TYPES = {"int": "a whole number", "bool": "true or false"}


class NameTable:
    """Looks up the names that the property file declares (`in_file`), and those that the model's `source` does.

    `settings` replace the values of the property file's constants. `titles` are the names of its properties.
    """

    def __init__(
        self,
        in_file: Definitions,
        source: Definitions,
        settings: Mapping[str, Fraction | bool],
        titles: Collection[str | None],
    ) -> None:
        self._in_file, self._source, self._settings, self._titles = in_file, source, settings, titles
        self._model: Model | None = None
        self._refuse_clashes({*source.constants, *source.formulas}, source.labels)
        for name, value in settings.items():
            place, _, kind = in_file.constants[name]
            is_whole = isinstance(value, bool) or value.denominator == 1
            if kind and (isinstance(value, bool) != (kind == "bool") or (kind == "int" and not is_whole)):
                raise InputError(f'the constant "{name}" must be {_TYPES.get(kind, "a number")}', place)

    def bind(self, model: Model) -> Model:
        self._refuse_clashes({*model.variables, *model.constants}, model.labels)
        self._model = model
        return model

    def is_whole_constant(self, name: str) -> bool:
        return name in self._in_file.constants and self._in_file.constants[name].type == "int"

    def is_source_label(self, term: Term) -> bool:
        return isinstance(term, LabelName) and term.name in self._source.labels

    def definition(self, name: Name | LabelName) -> Term | None:
        """The term that a name stands for, as far as the texts tell."""
        if isinstance(name, LabelName):
            declared = self._in_file.labels.get(name.name) or self._source.labels.get(name.name)
        elif name.name in self._settings:
            return Constant(name.place, self._settings[name.name])
        else:
            tables = self._in_file.constants, self._in_file.formulas, self._source.formulas
            declared = next((table[name.name] for table in tables if name.name in table), None)
        return declared.body() if declared and declared.body else None

    def meaning(self, name: Name | LabelName) -> Term | Array:
        """What the name stands for in the built model: a term, or an array with a value for each state."""
        model = self._model
        assert model is not None
        if isinstance(name, LabelName):
            return self._label(name, model)
        if name.name in model.variables:
            return model.variables[name.name]
        if (value := model.constants.get(name.name)) is not None:
            return Constant(name.place, value if isinstance(value, bool) else fraction(value))
        if term := self.definition(name):
            return term
        if name.name in self._in_file.constants:
            raise no_value([name.name], name.place)
        # Storm has no value for a constant that is no fraction.
        if (declared := self._source.constants.get(name.name)) and declared.body:
            return declared.body()
        in_file = self._in_file
        known = [*model.variables, *model.constants, *in_file.constants, *in_file.formulas, *self._source.formulas]
        is_label = name.name in self._in_file.labels or name.name in model.labels
        hint = f'a label goes in quotes: "{name.name}"' if is_label else nearest(name.name, known)
        raise InputError(f'unknown variable, constant or formula "{name.name}"', name.place, hint)

    def _label(self, label: LabelName, model: Model) -> Term | Array:
        if label.name == INITIAL:
            return marked(model.state_count, model.initial_states)
        if spelling := model.find_label(label.name):
            return model.labels[spelling]
        if term := self.definition(label):
            return term
        if label.name in self._titles:
            raise Uncovered("references to other properties")
        raise InputError(
            f'unknown label "{label.name}"', label.place, nearest(label.name, [*model.labels, *self._in_file.labels])
        )

    def _refuse_clashes(self, names: Collection[str], labels: Collection[str]) -> None:
        """Refuse a name that both files declare, unless it is a constant to which the property file gives no value."""
        for table, taken in zip(self._in_file, (names, names, {*labels, INITIAL}), strict=True):
            for name, declared in table.items():
                if name in taken and (declared.body or name not in self._source.constants):
                    raise InputError(f'the model already defines "{name}"', declared.place)


def no_value(constants: list[str], place: Place) -> InputError:
    hint = "give " + " ".join(f"--set {name}=VALUE" for name in constants)
    return InputError(f"no value is given for {', '.join(constants)}", place, hint)
