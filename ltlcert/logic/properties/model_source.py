"""The model that properties are checked on: its names before it is built, and the smallest build that answers them."""

import functools
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place
from ltlcert.base.numbers import NumberLike, exact, fraction
from ltlcert.expressions.scope import Scope, no_value
from ltlcert.expressions.tree import FALSE, Term
from ltlcert.formats.models import SOURCE, load_model, source_kind
from ltlcert.languages.builder.build import Built, build
from ltlcert.languages.program import Placed, Program
from ltlcert.languages.reading import source_of
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.properties.names import scope_of
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.stopping import speaks_of_agent_alone, stop_for
from ltlcert.logic.properties.terms import Earned, Measure
from ltlcert.model.guide import Guide
from ltlcert.model.model import Model


class ModelSource:
    """`source` is that of a model in the PRISM language or JANI, and None for any other. Call `open`, then `built`."""

    _opened: Program | Model

    def __init__(self, model: ModelLike) -> None:
        self.model, self._kind = model, "" if isinstance(model, Model) else source_kind(model)
        self.path = None if isinstance(model, Model) or self._kind == "gym" else Path(model)
        self.source = source_of(self.path) if self.path and self._kind == SOURCE else None
        self._names: dict[Earned, str] = {}

    def settable(self, wished: Collection[str], taken: Collection[str]) -> set[str]:
        """The names that --set may give. An environment declares no options, so any name not `taken` may be one."""
        return set(wished) - set(taken) if self._kind == "gym" else set(self.source.constants if self.source else ())

    def open(
        self,
        constants: Mapping[str, NumberLike],
        measures: Sequence[Measure],
        max_states: int,
        *,
        is_whole: bool,
        asks_agent: bool,
    ) -> Scope:
        """The model's names. Unless it `is_whole`, the model will lack whatever the measures do not need."""
        self._max_states, self._is_whole, source = max_states, is_whole, self.source
        self._asks_agent = asks_agent
        if source is None:
            options = {name: _option(value) for name, value in constants.items()}
            model = self.model
            self._opened = model if isinstance(model, Model) else load_model(model, options, max_states=max_states)
            return scope_of(self._opened)
        if missing := [name for name in source.open_constants if name not in constants]:
            raise no_value(missing, Place(source.file))
        wanted = [self.reward_of(measure) for measure in measures if measure.letter == "R"]
        needs_all = is_whole or any(isinstance(structure, Term) for structure in wanted)
        rewards = [x for at, x in enumerate(source.rewards) if needs_all or x in wanted or (not at and None in wanted)]
        self._opened = source.program(source.given(constants), rewards)
        return self._opened.scope

    def reward_of(self, measure: Measure) -> str | Term | None:
        """Its structure, with a name in place of what is earned."""
        if not isinstance(earned := measure.structure, Earned):
            return earned
        if earned not in self._names:
            assert self.source
            self._names[earned] = self.source.reward_for(earned.amount, earned.accumulated)
        return self._names[earned]

    def needs_whole(self, typed: Term, scope: PropertyScope) -> bool:
        """Whether a build for this typed property alone could stop nowhere."""
        opened = self._opened
        return self._is_whole or isinstance(opened, Model) or stop_for([(typed, scope)], opened) is FALSE

    def built(self, properties: Sequence[tuple[Term, PropertyScope]], file: str, guide: Guide | None) -> Built:
        """The model for these typed properties of a file, each in its scope.

        If they speak only of the `guide`'s play from the initial states, it may have only what that reaches.
        """
        if isinstance(opened := self._opened, Model):
            return Built(opened, {})
        assert self.source
        building = functools.partial(build, opened)
        if guide and all(speaks_of_agent_alone(scope) for _, scope in properties):
            from ltlcert.languages.builder.guided import build_guided, can_be_guided

            if can_be_guided(opened):
                building = functools.partial(build_guided, opened, guide)
        # An agent knows states and actions as the whole model has them, unless it guides the build.
        if self._is_whole or (self._asks_agent and building.func is build):
            return building(self._max_states, self.source.labels_for_goals(opened))
        place = Place(file)
        try:
            return building(self._max_states, {}, Placed(stop_for(properties, opened), place))
        except InputError as error:
            if error.place != place or len(properties) == 1:
                raise
            # One property's condition has no value in some state. That mistake must not stop the others.
            with suppress(LimitError):
                return building(self._max_states, {}, Placed(stop_for(properties, opened, by_depth=True), place))
            raise


def _option(value: NumberLike) -> str | int | Fraction | bool:
    if isinstance(value, str | bool) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    try:
        number = fraction(exact(value))
    except LtlcertError:
        return str(value)
    return number.numerator if number.denominator == 1 else number
