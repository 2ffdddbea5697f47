"""An agent that is a Python callable in this process."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import AgentError
from ltlcert.base.options import check_count
from ltlcert.base.user_code import qualified_name

AgentFunction = Callable[[dict[str, Any]], object]

LARGEST_BATCH = 100_000


@dataclass(frozen=True)
class Batched:
    """An agent whose `function` takes a list of at most `size` requests, and returns as many answers."""

    function: Callable[[list[dict[str, Any]]], Iterable[object]]
    size: int

    def __post_init__(self) -> None:
        check_argument("function", self.function, Callable)
        check_argument("size", self.size, int)
        check_count("a batch's size", self.size, 1, LARGEST_BATCH)

    def __call__(self, request: dict[str, Any]) -> object:
        return self.answer_all([request])[0]

    def answer_all(self, requests: list[dict[str, Any]]) -> list[object]:
        """The function's answers. The host of a `python:` agent takes anything with this method for batched."""
        replies = self.function(requests)
        if isinstance(replies, str | Mapping) or not isinstance(replies, Iterable):
            raise TypeError(f"a batched agent must return a list of answers, not {type(replies).__name__}")
        listed = list(replies.tolist() if hasattr(replies, "tolist") else replies)
        if len(listed) != len(requests):
            raise ValueError(f"a batched agent gave {len(listed):,} answers to {len(requests):,} requests")
        return listed


class FunctionAgent(Agent):
    def __init__(self, function: AgentFunction) -> None:
        self._function = function

    def identity(self) -> str:
        function: Any = self._function.function if isinstance(self._function, Batched) else self._function
        return f"function {qualified_name(function)}"

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        function, waiting = self._function, iter(questions)
        while batch := list(itertools.islice(waiting, function.size if isinstance(function, Batched) else 1)):
            requests = [self.message(request) for _, request in batch]
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    replies = function.answer_all(requests) if isinstance(function, Batched) else [function(*requests)]
            except Exception as error:
                raise AgentError(f"the agent raised {type(error).__name__}: {error}") from error
            for (key, request), reply in zip(batch, replies, strict=True):
                yield key, read_answer(reply, request)
