"""How a language model is asked, beyond its address."""

import json
import math
import string
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import shorten

GENERAL_FIELDS = ("task", "goal", "history", "state", "actions", "briefing")
PROBE_FIELDS = ("action", "next", "other", "trials", "r", "bets", "first", "first_wins", "second", "second_wins")

# The fields that tell one probe from the next, and those that show the order of the bets.
_TELLING = {"task", "goal", "bets", "r", "first_wins", "second_wins"}
_ORDERED = {"task", "bets", "first", "second"}


@dataclass(frozen=True)
class Chat:
    """The agent chat:URL#MODEL, with the flags that only it takes. `prompt` and `names` are their files' contents."""

    address: str
    _: KW_ONLY
    prompt: str | None = None
    names: Mapping[str, Mapping[str, str]] | None = None
    both_orders: bool = False
    logprobs: bool = False
    temperature: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            check_argument(field.name, getattr(self, field.name), field.type)
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise InputError(f"--temperature must be a number of at least 0, not {self.temperature}")
        if self.prompt is not None:
            self._check_prompt(string.Template(self.prompt))
        for kind, names in (self.names or {}).items():
            _check_names(kind, names)

    @property
    def spec(self) -> str:
        """The text for --agent, which begins with "chat:" whether or not the address does."""
        return "chat:" + self.address.removeprefix("chat:")

    def differences(self, temperature: float) -> list[bytes]:
        """The flags as a part of the agent's identity in a journal. There is no such part if none is set."""
        names = {kind: {str(x): y for x, y in table.items()} for kind, table in (self.names or {}).items()}
        chosen = [self.prompt, names, bool(self.both_orders), bool(self.logprobs), float(temperature)]
        return [json.dumps(chosen, sort_keys=True).encode()] if any(chosen) else []

    def _check_prompt(self, template: string.Template) -> None:
        if not template.is_valid():
            raise InputError("the prompt has a $ that starts no field", hint="write $$ for a dollar sign")
        used, known = set(template.get_identifiers()), (*GENERAL_FIELDS, *PROBE_FIELDS)
        for name in sorted(used.difference(known)):
            raise InputError(f"the prompt has the unknown field ${name}", hint=nearest(name, known))
        if not used & _TELLING:
            raise InputError("the prompt would be the same for every bet", hint="put $task or $bets into it")
        if self.both_orders and not used & _ORDERED:
            hint = "use $bets, or $first and $second"
            raise InputError("the prompt has no order for --both-orders to change", hint=hint)


def _check_names(kind: object, names: object) -> None:
    hint = 'write them as in {"states": {"0": "the hall"}, "actions": {"1": "push"}}'
    if kind not in ("states", "actions") or not isinstance(names, Mapping):
        message = f'the names have the key "{shorten(str(kind))}", with no table of states or actions'
        raise InputError(message, hint=hint)
    for key, name in names.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f'the name for "{key}" must be text, not {shorten(repr(name))}', hint=hint)
