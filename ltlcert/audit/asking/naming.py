"""What a report calls an agent. A page is made to be shared, so the name has no folder, address or argument."""

import os
from pathlib import Path

from ltlcert.agents.chat.options import Chat
from ltlcert.agents.function import Batched
from ltlcert.audit.asking.opening import command_words, split_spec
from ltlcert.formats.naming import source_name


def agent_name(agent: object) -> str | None:
    """A name such as "chat:llama-3" or "cmd:node optimist.mjs". None for a Python object that is no function."""
    agent = agent.spec if isinstance(agent, Chat) else agent.function if isinstance(agent, Batched) else agent
    if not isinstance(agent, str):
        name = getattr(agent, "__name__", "")
        return f"function {name}" if name.isidentifier() else None
    kind, target = split_spec(agent)
    if kind == "chat":
        return f"chat:{target.partition('#')[2]}"
    if kind == "cmd":
        program, *arguments = command_words(target)
        return "cmd:" + " ".join(Path(word).name for word in [program, *filter(os.path.isfile, arguments)])
    return f"{kind}:{source_name(target)}"
