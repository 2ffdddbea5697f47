"""The model that properties are checked on: what its source declares, and the smallest build that answers them.

Storm need not explore beyond the states that decide every property: `a U b` is decided where b holds or a does not,
with or without a deadline. It gets that condition as text. What it makes of the text is not trusted: if a state at
which it stopped does not decide them all, the model is built whole.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from ltlcert.base.arrays import Bools
from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.base.numbers import NumberLike, exact, fraction
from ltlcert.formats.models import load_model, source_kind
from ltlcert.formats.storm.declarations import reward_names, without_comments
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.properties import jani, prism
from ltlcert.logic.properties.evaluation import TermEvaluator
from ltlcert.logic.properties.names import NameTable, no_value
from ltlcert.logic.properties.terms import (
    Apply,
    Definitions,
    LabelName,
    Measure,
    Name,
    Temporal,
    Term,
    Uncovered,
    is_path,
    term_text,
)
from ltlcert.model.model import Model
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text

_LONGEST = 100_000

# Storm does not stop at the literal `true`.
_EVERYWHERE = "(1>0)"


def _deciding(paths: Sequence[Term]) -> Term | None:
    """The condition on states that decides all the paths. None unless each is one F or U that counts from step 0."""
    each: dict[str, Term] = {}
    for path in paths:
        match path:
            case Temporal(operator="F" | "U", operands=(*stay, to), earliest=None) if not any(
                map(is_path, (*stay, to))
            ):
                decides = Apply(path.place, "|", (to, Apply(path.place, "!", tuple(stay)))) if stay else to
                each[term_text(decides)] = decides
            case _:
                return None
    first, *others = each.values()
    return Apply(first.place, "&", (first, *others)) if others else first


def _stop_text(condition: Term, names: NameTable) -> str | None:
    """The condition as text for Storm, which takes one label or an expression without labels. So names are expanded."""
    written = 0

    def spelled(name: Name | LabelName) -> str:
        nonlocal written
        written += 1
        definition = names.definition(name)
        if written > _LONGEST or (definition is None and isinstance(name, LabelName)):
            raise Uncovered("too long, or no expression")
        return name.name if definition is None else f"({term_text(definition, spelled)})"

    try:
        return f"({term_text(condition, spelled)})"
    except (Uncovered, LtlcertError, RecursionError):
        return term_text(condition) if names.is_source_label(condition) else None


class ModelSource:
    """`rewards` are the names that a PRISM or JANI source declares, and None for any other model."""

    def __init__(self, source: ModelLike) -> None:
        self._source, self._kind = source, "" if isinstance(source, Model) else source_kind(source)
        self.path = None if isinstance(source, Model) or self._kind == "gym" else Path(source)
        self.text, self.definitions, self.has_ordered_rewards = "", Definitions(), False
        self.document: Any = None
        self.rewards: list[str] | None = None
        if self.path and self._kind == "storm.reader":
            self.text, file = read_text(self.path), os.fspath(self.path)
            if not self.text.strip():
                raise InputError("the file is empty", Place(file))
            if extension(file) == ".jani":
                self.document = parse_json(self.text, file, may_be_deep=True)
                self.definitions, self.rewards = jani.model_definitions(self.document, file)
            else:
                bare = without_comments(self.text)
                self.definitions, self.rewards = prism.model_definitions(bare, file), reward_names(bare)
                self.has_ordered_rewards = True

    def settable(self, wished: Collection[str], taken: Collection[str]) -> set[str]:
        """The names that --set may give. An environment declares no options, so any name not `taken` may be one."""
        return set(wished) - set(taken) if self._kind == "gym" else set(self.definitions.constants)

    def model(
        self, constants: Mapping[str, NumberLike], max_states: int, names: NameTable, measures: Sequence[Measure] | None
    ) -> Model:
        """Load the model, and bind `names` to it. Given `measures`, it may lack whatever those do not need."""
        path, options = self.path, {name: _option(value) for name, value in constants.items()}
        if isinstance(self._source, Model):
            return names.bind(self._source)
        if path is None or self._kind != "storm.reader":
            return names.bind(load_model(self._source, options, max_states=max_states))
        from ltlcert.formats.storm.reader import Needs, build

        undefined = [name for name, declared in self.definitions.constants.items() if not declared.body]
        if missing := [name for name in undefined if name not in options]:
            raise no_value(missing, Place(os.fspath(path)))
        needs = Needs((self.rewards or ()) if measures is None else self._needed_rewards(measures))
        decided = _deciding([measure.path for measure in measures]) if measures else None
        stop = _EVERYWHERE if measures == [] else _stop_text(decided, names) if decided else None
        model, stopped = build(path, self.text, options, max_states, needs._replace(stop=stop))
        names.bind(model)
        if decided and stopped.any() and not _holds_in(decided, stopped, names):
            return names.bind(build(path, self.text, options, max_states, needs).model)
        return model

    def _needed_rewards(self, measures: Sequence[Measure]) -> Collection[str]:
        wanted, declared = [measure.structure for measure in measures if measure.letter == "R"], self.rewards or []
        if any(isinstance(structure, Term) for structure in wanted):
            return declared
        return [name for number, name in enumerate(declared) if name in wanted or (not number and None in wanted)]


def _holds_in(condition: Term, states: Bools, names: NameTable) -> bool:
    with suppress(Uncovered):
        return bool(TermEvaluator(names, states=states).truth(condition).all())
    return False


def constant_value(name: str, value: NumberLike) -> Fraction | bool:
    option = _option(value)
    if isinstance(option, str):
        raise InputError(f'the constant "{name}" must be a number, true or false')
    return option if isinstance(option, bool) else Fraction(option)


def _option(value: NumberLike) -> str | int | Fraction | bool:
    if isinstance(value, str | bool) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    try:
        number = fraction(exact(value))
    except LtlcertError:
        return str(value)
    return number.numerator if number.denominator == 1 else number
