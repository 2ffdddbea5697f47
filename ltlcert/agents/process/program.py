"""An agent that is another program. Each request and each reply is one JSON object on a line."""

import itertools
import json
import os
import queue
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.agents.process.child import Child, Output
from ltlcert.base.errors import AgentError, printable
from ltlcert.base.numbers import shorten

LOG_FILE = "agent.log"

_EXPECTED = 'a reply is one line such as {"id": 7, "action": "push"}; anything else belongs on standard error'
_MOST_IN_FLIGHT = 128
_POLL_SECONDS = 0.25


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


@dataclass
class _Backlog:
    """What one copy of the program has yet to answer, and since when it has been silent."""

    pending: dict[int, tuple[Any, Request]] = field(default_factory=dict)
    silent_since: float = 0.0
    was_seen_dead: bool = False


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
        self._backlogs: dict[Child, _Backlog] = {}
        self._outputs: queue.SimpleQueue[Output] | None = None

    def identity(self) -> str:
        return self._identity

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        waiting = iter(questions)
        outputs = self._outputs = self._outputs or queue.SimpleQueue()
        try:
            while self._hand_out(waiting, outputs):
                try:
                    child, lines = outputs.get(timeout=min(_POLL_SECONDS, self._timeout))
                except queue.Empty:
                    pass
                else:
                    yield from self._received(child, lines)
                if outputs.empty():
                    self._check_silence()
        except BaseException:
            # Replies to an abandoned stream must not reach the next one.
            self._stop(gently=False)
            raise

    def close(self) -> None:
        self._stop(gently=True)

    def _command(self) -> list[str]:
        return self._words

    def _hand_out(self, waiting: Iterator[tuple[Key, Request]], outputs: "queue.SimpleQueue[Output]") -> bool:
        """Give more requests to the copies that have room. False once nothing is left to wait for."""
        in_flight = sum(len(backlog.pending) for backlog in self._backlogs.values())
        room = self._most_in_flight * self.copies - in_flight
        fresh = list(itertools.islice(waiting, room)) if room >= self._most_in_flight // 2 else []
        needed = max([in_flight + len(fresh), *((request.copy or 0) + 1 for _, request in fresh)])
        while len(self._backlogs) < min(self.copies, needed):
            folder = self._folder if os.path.isdir(self._folder) else None
            self._backlogs[Child(self._command(), folder, outputs, self._log)] = _Backlog()
        lines: dict[Child, list[str]] = {}
        backlogs = list(self._backlogs.items())
        for key, request in fresh:
            if request.copy is None:
                child, backlog = min(backlogs, key=lambda pair: len(pair[1].pending))
            else:
                child, backlog = backlogs[request.copy]
            if not backlog.pending:
                backlog.silent_since = time.monotonic()
            message = self.message(request)
            backlog.pending[message["id"]] = key, request
            lines.setdefault(child, []).append(json.dumps(message) + "\n")
        for child, batch in lines.items():
            child.send("".join([*batch, self._end_of_batch]).encode())
        return bool(in_flight or fresh)

    def _received(self, child: Child, lines: list[bytes] | None) -> Iterator[tuple[Any, Answer]]:
        if lines is None:
            raise self._death(child)
        backlog = self._backlogs[child]
        for line in filter(bytes.strip, lines):
            number, reply = read_reply(line)
            if number not in backlog.pending:
                raise AgentError(f"the agent replied with the id {number}, which no open request has")
            key, request = backlog.pending.pop(number)
            yield key, read_answer(reply, request)
            backlog.silent_since = time.monotonic()

    def _check_silence(self) -> None:
        for child, backlog in self._backlogs.items():
            silence = time.monotonic() - backlog.silent_since if backlog.pending else 0
            # A process that it started may hold its output open after it has died.
            if silence > _POLL_SECONDS and child.has_exited():
                if backlog.was_seen_dead:
                    raise self._death(child)
                backlog.was_seen_dead = True
            elif silence > self._timeout:
                advice = "raise --timeout if it is slow, and make sure that it flushes each line"
                raise AgentError(f"the agent timed out: no reply in {self._timeout:g} s; {advice}{child.last_words()}")

    def _death(self, child: Child) -> AgentError:
        return AgentError(f"the agent {child.fate()} before it had answered everything{child.last_words()}")

    def _log(self, text: str) -> None:
        if self.recorder:
            self.recorder(LOG_FILE, text)

    def _stop(self, *, gently: bool) -> None:
        children, self._backlogs, self._outputs = list(self._backlogs), {}, None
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
