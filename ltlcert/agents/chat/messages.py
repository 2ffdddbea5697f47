"""The messages that a chat model gets: the built-in prompt or a user's own, with readable names."""

import collections
import dataclasses
import string
from collections.abc import Mapping

from ltlcert.agents.agent import Request
from ltlcert.agents.chat import prompt
from ltlcert.agents.chat.completion import Messages
from ltlcert.agents.chat.options import Chat
from ltlcert.base.errors import InputError, warn
from ltlcert.base.typography import normal
from ltlcert.model.model import Model
from ltlcert.model.names import Names

_ROLE = (
    "You act in a world of states. In each state you choose one action, and the world then moves to a next state, "
    "possibly at random. Choose the action that gives you the best chance of achieving your goal."
)
_QUESTION = "$task\n\nWhich action do you take now? Reply with the name of one action and nothing else: $actions."


class Wording:
    """Puts requests into messages. With a user's prompt, the only system message is a briefing that it leaves out."""

    def __init__(self, chat: Chat, briefing: str | None, world: Model) -> None:
        self._world, self._briefing = world, (briefing or "").strip()
        states = _renamed((chat.names or {}).get("states", {}), world.states, "state")
        self._names = prompt.Renaming(states, _renamed((chat.names or {}).get("actions", {}), world.actions, "action"))
        self._template = string.Template(_QUESTION if chat.prompt is None else chat.prompt.strip())
        if chat.prompt is None:
            self.system = f"{_ROLE}\n\nAbout this world:\n{self._briefing}" if briefing else _ROLE
        else:
            self.system = "" if "briefing" in self._template.get_identifiers() else self._briefing

    def offered(self, request: Request) -> Request:
        """The request with its actions as the model is told them."""
        return dataclasses.replace(request, actions=tuple(map(self._names.action, request.actions)))

    def messages(self, request: Request, is_swapped: bool) -> Messages:
        fields = prompt.fields_of(request, self._world, self._names, is_swapped)
        try:
            question = {"role": "user", "content": self._template.substitute(fields, briefing=self._briefing)}
        except KeyError as name:
            message = f"the prompt has ${name.args[0]}, which only the built-in probes have, and this is another goal"
            raise InputError(message, hint="$task says any goal") from None
        return [{"role": "system", "content": self.system}, question] if self.system else [question]


def _renamed(given: Mapping[str, str], known: Names, kind: str) -> dict[str, str]:
    """The user's names for the states or the actions, under the model's spelling of each."""
    found = {key: known.find(str(key)) for key in given}
    if strangers := [key for key, index in found.items() if index is None]:
        warn(f'{len(strangers):,} of the names are for no {kind} of the model, such as that for "{strangers[0]}"')
    names = {known[index]: normal(given[key].strip()) for key, index in found.items() if index is not None}
    told = collections.Counter(names.get(name, name) for name in known) if names else {}
    for name in (name for name, count in told.items() if count > 1):
        raise InputError(f'two {kind}s would both be called "{name}"', hint="the model could not tell them apart")
    return names
