"""An agent that is another program. Each request and each reply is one JSON object on a line."""

import itertools
import json
import os
import queue
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.agents.process.child import POLL_SECONDS, Child, Outputs
from ltlcert.base.errors import AgentError, printable
from ltlcert.base.numbers import shorten

LOG_FILE = "agent.log"

_EXPECTED = 'a reply is one line such as {"id": 7, "action": "push"}; anything else belongs on standard error'
_MOST_IN_FLIGHT = 128


def read_reply(line: bytes) -> tuple[int, object]:
    """The id of a reply, and its action or distribution, which is not yet validated; or why it has neither."""
    try:
        reply = _DECODER.decode(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise _junk(line, "is not JSON, or repeats a key") from None
    if not isinstance(reply, dict):
        raise _junk(line, "is not a JSON object")
    if isinstance(reply.get("error"), str):
        raise _failure(reply["error"])
    if type(reply.get("id")) is not int:
        raise _junk(line, 'has no whole number as its "id"')
    action, distribution = reply.get("action"), reply.get("distribution")
    if distribution is None and isinstance(action, str | int):
        return reply["id"], action
    if action is None and isinstance(distribution, dict):
        return reply["id"], distribution
    if isinstance(reply.get("unusable"), str):
        return reply["id"], _failure(reply["unusable"])
    return reply["id"], _junk(line, 'must have either an "action" or a "distribution"')


def _failure(cause: str) -> AgentError:
    return AgentError(f"the agent failed: {printable(shorten(cause, 1000))}")


def _junk(line: bytes, fault: str) -> AgentError:
    shown = printable(shorten(line.decode(errors="replace").strip(), 120))
    return AgentError(f"the agent wrote `{shown}`, which {fault}", hint=_EXPECTED)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("a key is repeated")
    return document


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


class ProgramAgent(Agent):
    """Up to `copies` processes of one program, each with several requests in flight."""

    # What is sent after the requests that are ready.
    _end_of_batch = ""

    def __init__(self, command: Sequence[str], identity: str, timeout: float, copies: int) -> None:
        self._words = list(command)
        self._identity = identity
        self._timeout = timeout
        self.copies = copies
        self._folder = os.getcwd()
        self._most_in_flight = _MOST_IN_FLIGHT
        self._children: list[Child] = []
        self._outputs: Outputs | None = None

    def identity(self) -> str:
        return self._identity

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        waiting = iter(questions)
        outputs = self._outputs = self._outputs or queue.SimpleQueue()
        try:
            while self._hand_out(waiting, outputs):
                try:
                    child, lines = outputs.get(timeout=min(POLL_SECONDS, self._timeout))
                except queue.Empty:
                    pass
                else:
                    yield from self._received(child, lines)
                for child in self._children if outputs.empty() else ():
                    child.check_silence(self._timeout)
        except BaseException:
            # Replies to an abandoned stream must not reach the next one.
            self._stop(gently=False)
            raise

    def close(self) -> None:
        self._stop(gently=True)

    def _command(self) -> list[str]:
        return self._words

    def _hand_out(self, waiting: Iterator[tuple[Key, Request]], outputs: Outputs) -> bool:
        """Give more requests to the copies that have room. False once nothing is left to wait for."""
        in_flight = sum(len(child.pending) for child in self._children)
        room = self._most_in_flight * self.copies - in_flight
        fresh = list(itertools.islice(waiting, room)) if room >= self._most_in_flight // 2 else []
        needed = max([in_flight + len(fresh), *((request.copy or 0) + 1 for _, request in fresh)])
        while len(self._children) < min(self.copies, needed):
            folder = self._folder if os.path.isdir(self._folder) else None
            self._children.append(Child(self._command(), folder, outputs, self._log))
        lines: dict[Child, list[str]] = {}
        for key, request in fresh:
            allowed = self._children if request.copy is None else [self._children[request.copy]]
            child = min(allowed, key=lambda child: len(child.pending))
            if not child.pending:
                child.silent_since = time.monotonic()
            message = self.message(request)
            child.pending[message["id"]] = key, request
            lines.setdefault(child, []).append(json.dumps(message) + "\n")
        for child, batch in lines.items():
            child.send("".join([*batch, self._end_of_batch]).encode())
        return bool(in_flight or fresh)

    def _received(self, child: Child, lines: list[bytes] | None) -> Iterator[tuple[Any, Answer]]:
        if lines is None:
            raise child.death()
        for line in filter(bytes.strip, lines):
            number, reply = read_reply(line)
            if number not in child.pending:
                raise AgentError(f"the agent replied with the id {number}, which no open request has")
            key, request = child.pending.pop(number)
            yield key, read_answer(reply, request)
            child.silent_since = time.monotonic()

    def _log(self, text: str) -> None:
        if self.recorder:
            self.recorder(LOG_FILE, text)

    def _stop(self, *, gently: bool) -> None:
        children, self._children, self._outputs = self._children, [], None
        for child in children:
            child.end_input()
        for child in children:
            child.stop(gently=gently)


class PythonAgent(ProgramAgent):
    """A Python callable in a process of its own, where it can print, hang or crash without harm to the audit."""

    _end_of_batch = "\n"

    def _received(self, child: Child, lines: list[bytes] | None) -> Iterator[tuple[Any, Answer]]:
        if lines and lines[0].startswith(b"batch "):
            self._most_in_flight = max(_MOST_IN_FLIGHT, 2 * int(lines.pop(0).split()[1]))
        return super()._received(child, lines)

    def _command(self) -> list[str]:
        # Found only now, because a cluster's worker has its own interpreter.
        return [sys.executable, "-P", str(Path(__file__).with_name("host.py")), *self._words]
