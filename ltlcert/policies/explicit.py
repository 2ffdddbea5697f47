"""The chain that a policy induces, as one model for other tools: by itself, or in a product with a goal's automaton."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from ltlcert.base.numbers import ONE
from ltlcert.base.options import Options
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.names import Names, unused_name
from ltlcert.model.rewards import Rewards
from ltlcert.model.variables import value_texts
from ltlcert.policies.draws import chain_of
from ltlcert.policies.policy import Policy
from ltlcert.policies.values import on_letters, play_of
from ltlcert.product.explicit import ExplicitProduct


class ExplicitChain:
    """As an `ExplicitProduct`. Without a goal its `formula` is empty, and it keeps the model's labels.

    Its `variables` are the model's, and the policy's memory if it has any.
    """

    def __init__(self, model: Model, policy: Policy, goal: Goal | None, options: Options, rewards: Rewards) -> None:
        self._source = model
        play = play_of(policy.on(model), policy.start(goal, model), options).earning(rewards)
        self.variables = {name: values[play.state] for name, values in model.variables.items()}
        if np.ptp(play.memory):
            self.variables[unused_name("memory", set(self.variables))] = play.memory
        names = list(model.states)
        # Only the table of states reads these names, so a state may have the same as another.
        states = Names(names[state] for state in play.state.tolist())
        self._play = dataclasses.replace(
            play, model=dataclasses.replace(play.model, states=states, variables=self.variables)
        )
        self._product, self.formula = None, ""
        if goal is not None:
            lettered, goals = on_letters(self._play, model, {"": goal})
            self._product = ExplicitProduct(lettered.model, goals[""], options.max_states, play.model.rewards)
            self.formula = self._product.formula

    def model(self) -> Model:
        play, source = self._play, self._source
        if self._product is None:
            labels = {name: holds[play.state] for name, holds in source.labels.items()}
            if TERMINAL in labels:
                labels[TERMINAL] |= play.is_resting[play.model.first_row[:-1]]
            return dataclasses.replace(
                play.chain(), states=Names(len(play.state)), labels=labels, variables=self.variables, is_chain=True
            )
        product = self._product.model()
        chain = dataclasses.replace(product, actions=Names(1), row_action=np.zeros_like(product.row_action))
        if play.chances:
            chances = [play.chances[row] for row in self._product.source_rows().tolist()]
            chain, _ = chain_of(chain, chances + [ONE] * (chain.row_count - len(chances)), chain.row_action)
        return dataclasses.replace(chain, labels=product.labels, is_chain=True)

    def origins(self) -> Iterator[tuple[int | str, ...]]:
        if self._product:
            return self._product.origins()
        columns = zip(self._play.model.states, *map(value_texts, self.variables.values()), strict=True)
        return ((number, name, 0, "open", "", *values) for number, (name, *values) in enumerate(columns))
