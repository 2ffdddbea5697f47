"""An agent that is a Python callable in this process."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.base.errors import AgentError

AgentFunction = Callable[[dict[str, Any]], object]


class FunctionAgent(Agent):
    def __init__(self, function: AgentFunction) -> None:
        self._function = function
        self._asked = 0

    def identity(self) -> str:
        named = self._function if hasattr(self._function, "__qualname__") else type(self._function)
        return f"function {named.__module__}.{named.__qualname__}"

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        for key, request in questions:
            self._asked += 1
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    reply = self._function(request.to_json(self._asked))
            except Exception as error:
                raise AgentError(f"the agent raised {type(error).__name__}: {error}") from error
            yield key, read_answer(reply, request)
