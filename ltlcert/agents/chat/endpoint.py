"""An OpenAI-compatible chat endpoint. The key goes to this URL alone: no redirect is followed and no proxy is used.

Requests are coroutines, because only those can be cancelled: by Ctrl-C, or by the timeout while a reply still trickles
in. Their event loop has a thread of its own, since the caller's may run one already, as a notebook's does.
"""

import asyncio
import contextlib
import email.utils
import json
import math
import os
import re
import ssl
import threading
import time
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import httpx
import tenacity

from ltlcert.agents.chat.completion import Completion, Messages, read_completion
from ltlcert.agents.chat.credentials import KEY_VARIABLES, api_key, redacted
from ltlcert.base.errors import AgentError, InputError, printable, warn
from ltlcert.base.numbers import shorten

Outcome = TypeVar("Outcome")

_PATH = "/chat/completions"
_MOST_REPLY_BYTES = 10_000_000
_FIRST_PAUSE = 0.25
_MOST_RETRIES = 7
_CLOSING_SECONDS = 1.0
_NO_SYSTEM = re.compile(
    r"system\W{0,3}(role|message|prompt|instruction)|\broles?\b.{0,80}\bsystem"
    r"|roles must alternate|developer instruction",
    re.IGNORECASE,
)
# The optional keys of a request, and the words in which servers object to them.
_OBJECTIONS = {
    "logprobs": re.compile(r"log[\W_]?prob", re.IGNORECASE),
    "response_format": re.compile(r"response[\W_]?format|json[\W_]?schema", re.IGNORECASE),
    "temperature": re.compile("temperature", re.IGNORECASE),
}
# Some servers list no more of the likeliest tokens than this.
_FEW_RIVALS = 5
_HUNG_UP = re.compile("disconnected|closed connection|reset by peer")
_EXAMPLE = "write chat:URL#MODEL, as in chat:http://localhost:8080/v1#my-model"


class _Response(NamedTuple):
    """The server's response to `messages` and `settings`. `status` is None if the connection broke."""

    messages: Messages
    settings: Mapping[str, object]
    status: int | None
    text: str
    retry_after: float = 0

    @property
    def is_transient(self) -> bool:
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


class Endpoint:
    """It connects at the first `submit`, and keeps its connections until `close`."""

    def __init__(self, target: str, timeout: float) -> None:
        url, _, self.model = target.partition("#")
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname, parts.port
        except ValueError as error:
            raise InputError(f"the chat agent's URL is not valid: {error}", hint=_EXAMPLE) from None
        if parts.scheme not in ("http", "https") or not host or not self.model:
            raise InputError("the chat agent needs an http or https URL and the name of a model", hint=_EXAMPLE)
        if parts.username or parts.password:
            raise InputError("the chat agent's URL holds a password", hint=f"set {KEY_VARIABLES[0]} instead")
        path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
        # Without the query, which may hold a secret.
        self.url = f"{parts.scheme}://{parts.netloc}{path}"
        self.path = f"{path}?{parts.query}" if parts.query else path
        self._query, self._timeout = parts.query, timeout
        # The keys of a request that the server objects to, and "system" for that role.
        self._refused: set[str] = set()
        self._thread: threading.Thread | None = None
        if api_key() and parts.scheme == "http" and host not in ("localhost", "127.0.0.1", "::1"):
            warn(f"the API key will be sent to {host} without encryption")

    def submit(self, conversation: Coroutine[Any, Any, Outcome]) -> Future[Outcome]:
        """Start a coroutine that calls `complete`."""
        if self._thread is None:
            # The system's authorities, where an institute adds its own. Plain HTTP need not load them.
            trust = ssl.create_default_context() if self.url.startswith("https") else False
            # httpx looks at every idle connection for every request, which at --jobs 256 would take 8 ms.
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=8)
            self._client = httpx.AsyncClient(verify=trust, trust_env=False, timeout=None, limits=limits)
            self._loop, self._giving_up = asyncio.new_event_loop(), asyncio.Event()
            self._thread = threading.Thread(target=_serve, args=(self._loop, self._client), daemon=True)
            self._thread.start()
        return asyncio.run_coroutine_threadsafe(conversation, self._loop)

    def stop_retrying(self) -> None:
        """Until `close`, a request fails where it would pause. Replies that are on their way still arrive."""
        self._loop.call_soon_threadsafe(self._giving_up.set)

    def close(self) -> None:
        """Cancel all requests, and hang up."""
        thread, self._thread = self._thread, None
        if thread:
            self._loop.call_soon_threadsafe(self._loop.stop)
            thread.join(_CLOSING_SECONDS)

    async def complete(self, messages: Messages, settings: Mapping[str, object]) -> Completion:
        """The model's next message. A busy or failing server is tried again after longer and longer pauses.

        `settings` are further keys of the request. The completion names those that the server objected to.
        """
        # The pauses double, and add up to the timeout at most.
        retries = min(_MOST_RETRIES, int(math.log2(self._timeout / _FIRST_PAUSE + 1)))
        back_off = tenacity.wait_exponential(_FIRST_PAUSE)
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(lambda got: got.is_transient and got.retry_after <= 2 * self._timeout),
            wait=lambda state: max(back_off(state), _last_response(state).retry_after),
            stop=tenacity.stop_after_attempt(1 + retries),
            sleep=self._pause,
            retry_error_callback=_last_response,
        )
        response: _Response = await retrying(self._negotiate, messages, settings)
        if response.status == 200:
            if completion := read_completion(response.text, response.messages):
                return completion._replace(left_out=[key for key in settings if key not in response.settings])
            raise AgentError(f"{self.url} did not send a chat completion: {self._excerpt(response.text)}")
        what = "broke the connection" if response.status is None else f"answered with status {response.status}"
        tries = retrying.statistics["attempt_number"]
        message = f"{self.url} {what}{f' after {tries} tries' * (tries > 1)}: {self._excerpt(response.text)}"
        raise AgentError(message, hint=_advice(response))

    def redacted(self, text: str) -> str:
        return redacted(text, self._query)

    def _excerpt(self, text: str) -> str:
        return printable(shorten(self.redacted(text).strip(), 400)) or "(no text)"

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._giving_up.wait(), seconds)
            raise AgentError("another request has failed")

    async def _negotiate(self, messages: Messages, settings: Mapping[str, object]) -> _Response:
        """Send the request, and send it again without each key or role that the server objects to."""
        while True:
            accepted = {key: value for key, value in settings.items() if key not in self._refused}
            rivals = accepted.pop("top_logprobs", _FEW_RIVALS)
            accepted |= {"top_logprobs": rivals} if "logprobs" in accepted else {}
            response = await self._post(_without_system(messages) if "system" in self._refused else messages, accepted)
            if not (refused := _objection(response)):
                return response
            self._refused.add(refused)

    async def _post(self, messages: Messages, settings: Mapping[str, object]) -> _Response:
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Authorization": f"Bearer {api_key()}"} if api_key() else {}
        body = json.dumps({"model": self.model, "messages": messages, **settings})
        try:
            # httpx logs each URL, so the query goes only into the request line.
            target = {"target": httpx.URL(f"{self.url}?{self._query}" if self._query else self.url).raw_path}
            request = self._client.stream("POST", self.url, headers=headers, content=body, extensions=target)
            async with asyncio.timeout(self._timeout), request as reply:
                start = await anext(reply.aiter_raw(_MOST_REPLY_BYTES), b"")
        except TimeoutError:
            raise AgentError(f"{self.url} timed out: no reply in {self._timeout:g} s", hint="raise --timeout") from None
        except (httpx.TransportError, httpx.InvalidURL, OSError, ValueError) as error:
            cause = _cause(error)
            if isinstance(error, httpx.ReadError | httpx.WriteError | ssl.SSLError) or _HUNG_UP.search(cause):
                return _Response(messages, settings, None, cause)
            raise AgentError(f"cannot talk to {self.url}: {self._excerpt(cause)}") from None
        text = start.decode(errors="replace")
        return _Response(messages, settings, reply.status_code, text, _pause_asked(reply.headers))


def _serve(loop: asyncio.AbstractEventLoop, client: httpx.AsyncClient) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        loop.run_forever()
        for task in asyncio.all_tasks(loop):
            task.cancel()
        runner.run(client.aclose())


def _last_response(state: tenacity.RetryCallState) -> _Response:
    assert state.outcome
    return state.outcome.result()


def _cause(error: BaseException) -> str:
    """The system's words for a failed connection, such as "Connection refused", which httpx wraps in vaguer ones."""
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    return (inner and _cause(inner)) or str(error)


def _objection(response: _Response) -> str | None:
    """What to leave out next. An error may go on to quote the whole request, so only the first key in it counts."""
    is_refusal = response.status in (400, 403, 422, 501)
    mentions = {key: words.search(response.text) for key, words in _OBJECTIONS.items() if key in response.settings}
    if is_refusal and (named := [(found.start(), key) for key, found in mentions.items() if found]):
        _, key = min(named)
        # The server may only object to the number of tokens, and then takes fewer.
        return "top_logprobs" if key == "logprobs" and response.settings["top_logprobs"] != _FEW_RIVALS else key
    # A chat template's objection may come as an internal error.
    may_be_system = response.messages[0]["role"] == "system" and (is_refusal or response.status == 500)
    return "system" if may_be_system and _NO_SYSTEM.search(response.text) else None


def _without_system(messages: Messages) -> Messages:
    system, question, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{question['content']}"}, *rest]


def _pause_asked(headers: httpx.Headers) -> float:
    """The seconds that the server asks us to wait. It may give milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("Retry-After", 1)):
        if re.fullmatch(r"[0-9]+\.?[0-9]*", text := next(iter(headers.get_list(name)), "").strip()):
            return float(text) * unit
    with contextlib.suppress(ValueError, OverflowError):
        if date := email.utils.parsedate_tz(text):
            return email.utils.mktime_tz(date) - time.time()
    return 0


def _advice(response: _Response) -> str | None:
    status = response.status
    if response.retry_after > 0:
        return f"it asks for a pause of {response.retry_after:,.0f} s"
    if status in (401, 403):
        return f"set {' or '.join(KEY_VARIABLES)} to a valid key"
    if status and 300 <= status < 400:
        return "redirects are not followed, so give the final URL"
    return "check the model's name, and that the URL ends with /v1 or its like" if status == 404 else None
