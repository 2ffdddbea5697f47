"""Which of the model's rewards an R speaks of."""

from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import short_text
from ltlcert.languages.builder.build import Built
from ltlcert.logic.properties.model_source import ModelSource
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import Measure, Uncovered


def reward_name(measure: Measure, scope: PropertyScope, model_source: ModelSource, built: Built) -> str:
    source, name = model_source.source, model_source.reward_of(measure)
    known = source.rewards if source else list(built.model.rewards)
    if not known:
        raise InputError("the model has no rewards", measure.place, "T counts steps")
    if not isinstance(name, str):
        number = 1 if name is None else scope.whole_number(name, "a reward's number", measure)
        if len(known) > 1 and not (source and source.has_ordered_rewards):
            hint = f'name one, as in R{{"{known[0]}"}}'
            raise InputError("only the PRISM language keeps its rewards in an order", measure.place, hint)
        if not 1 <= number <= len(known):
            raise InputError(f"there is no reward {short_text(number)}: the model has {len(known)}", measure.place)
        name = known[number - 1]
    if source and name not in known:
        raise InputError(f'unknown reward "{name}"', measure.place, nearest(name, known))
    if name in built.lost_rewards:
        raise Uncovered(f"a reward that has no value in some state ({built.lost_rewards[name]})")
    built.model.find_reward(name, measure.place)
    return name
