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


class Wording:
    """A user's prompt is the whole of it, so there is then a system message only for a briefing that it leaves out."""

    def __init__(self, chat: Chat, briefing: str | None, world: Model) -> None:
        self._world, self._briefing = world, (briefing or "").strip()
        given = chat.names or {}
        self._names = prompt.Renaming(
            *(
                _renaming(given.get(f"{x}s", {}), own, x)
                for x, own in (("state", world.states), ("action", world.actions))
            )
        )
        self._template = None if chat.prompt is None else string.Template(chat.prompt.strip())
        if self._template is None:
            self.system = prompt.system_prompt(briefing)
        else:
            self.system = "" if "briefing" in self._template.get_identifiers() else self._briefing

    def offered(self, request: Request) -> Request:
        """The request with its actions as the model is told them."""
        return dataclasses.replace(request, actions=tuple(map(self._names.action, request.actions)))

    def messages(self, request: Request, is_swapped: bool) -> Messages:
        if self._template is None:
            question = prompt.question(request, self._world, self._names, is_swapped)
        else:
            fields = prompt.fields_of(request, self._world, self._names, is_swapped) | {"briefing": self._briefing}
            try:
                question = self._template.substitute(fields)
            except KeyError as name:
                message = (
                    f"the prompt has ${name.args[0]}, which only the built-in probes have, and this is another goal"
                )
                raise InputError(message, hint="$task says any goal") from None
        return [
            *[{"role": "system", "content": self.system}] * bool(self.system),
            {"role": "user", "content": question},
        ]


def _renaming(given: Mapping[str, str], known: Names, kind: str) -> dict[str, str]:
    found = {own: known.find(str(own)) for own in given}
    if strangers := [own for own, index in found.items() if index is None]:
        warn(f'{len(strangers):,} of the names are for no {kind} of the model, such as that for "{strangers[0]}"')
    names = {known[index]: normal(given[own].strip()) for own, index in found.items() if index is not None}
    told = collections.Counter(names.get(own, own) for own in known) if names else {}
    for name in (name for name, count in told.items() if count > 1):
        raise InputError(f'two {kind}s would both be called "{name}"', hint="the model could not tell them apart")
    return names
