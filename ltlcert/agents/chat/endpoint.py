"""An OpenAI-compatible chat endpoint. The key goes to this URL alone: no redirect is followed and no proxy is used."""

import contextlib
import email.utils
import json
import re
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from ltlcert.agents.chat.completion import Completion, Messages, read_completion
from ltlcert.agents.chat.credentials import KEY_VARIABLES, api_key, redacted
from ltlcert.base.errors import AgentError, InputError, printable, warn
from ltlcert.base.numbers import shorten

_PATH = "/chat/completions"
_MOST_REPLY_BYTES = 10_000_000
_FIRST_PAUSE = 0.25
_MOST_RETRIES = 7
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
    """`status` is None if the connection broke."""

    status: int | None
    text: str
    retry_after: float = 0


class Endpoint:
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
        self._address = f"{parts.scheme}://{parts.netloc}{self.path}"
        self._is_secure = parts.scheme == "https"
        self._timeout = timeout
        self._query = parts.query
        # The keys of a request that the server objects to, and "system" for that role.
        self._refused: set[str] = set()
        if api_key() and not self._is_secure and host not in ("localhost", "127.0.0.1", "::1"):
            warn(f"the API key will be sent to {host} without encryption")

    def complete(self, messages: Messages, wishes: Mapping[str, object], stopped: threading.Event) -> Completion:
        """The model's next message. A busy or failing server is tried again after longer and longer pauses.

        `wishes` are further keys of the request. Each, like the system role, is sent until the server objects to it.
        The completion names those that were left out.
        """
        waited, retry = 0.0, 0
        while True:
            settings = self._accepted(wishes)
            sent = _without_system(messages) if "system" in self._refused else messages
            response = self._post(json.dumps({"model": self.model, "messages": sent, **settings}).encode())
            if response.status == 200:
                if completion := read_completion(response.text, sent):
                    return completion._replace(left_out=[key for key in wishes if key not in settings])
                raise AgentError(f"{self.url} did not send a chat completion: {self._excerpt(response.text)}")
            if refused := _objection(response, settings, sent):
                self._refused.add(refused)
                continue
            is_passing = response.status in (None, 408, 409, 429) or (response.status or 0) >= 500
            own = _FIRST_PAUSE * 2**retry
            waited += own
            is_too_long = waited > self._timeout or response.retry_after > 2 * self._timeout
            if not is_passing or retry == _MOST_RETRIES or is_too_long or stopped.wait(max(own, response.retry_after)):
                break
            retry += 1
        what = "broke the connection" if response.status is None else f"answered with status {response.status}"
        tries = f" after {retry + 1} tries" if retry else ""
        hint = f"it asks for a pause of {response.retry_after:,.0f} s" if response.retry_after > 0 else None
        message = f"{self.url} {what}{tries}: {self._excerpt(response.text)}"
        raise AgentError(message, hint=hint or _advice(response.status))

    def redacted(self, text: str) -> str:
        return redacted(text, self._query)

    def _excerpt(self, text: str) -> str:
        return printable(shorten(self.redacted(text).strip(), 400)) or "(no text)"

    def _accepted(self, wishes: Mapping[str, object]) -> dict[str, object]:
        settings = {key: value for key, value in wishes.items() if key not in self._refused}
        if "logprobs" in settings:
            return {"top_logprobs": _FEW_RIVALS} | settings
        return {key: value for key, value in settings.items() if key != "top_logprobs"}

    def _post(self, body: bytes) -> _Response:
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Authorization": f"Bearer {api_key()}"} if api_key() else {}
        # The system's authorities, where an institute adds its own. Plain HTTP need not load them.
        trust = ssl.create_default_context() if self._is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        deadline = _Deadline(self._timeout, self._is_secure)
        extensions = {"timeout": httpx.Timeout(self._timeout).as_dict(), "trace": deadline.trace}
        try:
            # Unlike a client, a bare transport knows no proxies or redirects, and does not log the URL's query.
            with httpx.HTTPTransport(verify=trust) as transport, contextlib.closing(deadline):
                request = httpx.Request("POST", self._address, headers=headers, content=body, extensions=extensions)
                reply = transport.handle_request(request)
                start = next(reply.iter_raw(_MOST_REPLY_BYTES), b"")
            response = _Response(reply.status_code, start.decode(errors="replace"), _pause_asked(reply.headers))
        except httpx.TimeoutException:
            deadline.is_past = True
        except (httpx.TransportError, httpx.InvalidURL, ValueError) as error:
            is_broken = isinstance(error, httpx.ReadError | httpx.WriteError) or _HUNG_UP.search(str(error))
            if not is_broken and not deadline.is_past:
                raise AgentError(f"cannot talk to {self.url}: {self._excerpt(str(error))}") from None
            response = _Response(None, str(error))
        if deadline.is_past:
            raise AgentError(f"{self.url} timed out: no reply in {self._timeout:g} s", hint="raise --timeout")
        return response


class _Deadline:
    """httpx times each read by itself, which does not catch a reply that trickles."""

    def __init__(self, seconds: float, is_secure: bool) -> None:
        self.is_past = False
        self._connected = "connection.start_tls.complete" if is_secure else "connection.connect_tcp.complete"
        self._timer = threading.Timer(seconds, self._cut_off)
        self._timer.daemon = True

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event == self._connected:
            self._socket: socket.socket = details["return_value"].get_extra_info("socket")
            self._timer.start()

    def close(self) -> None:
        self._timer.cancel()

    def _cut_off(self) -> None:
        self.is_past = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _objection(response: _Response, settings: Mapping[str, object], messages: Messages) -> str | None:
    """What to leave out next. An error may go on to quote the whole request, so only the first key in it counts."""
    is_refusal = response.status in (400, 403, 422, 501)
    mentions = {key: words.search(response.text) for key, words in _OBJECTIONS.items() if key in settings}
    if is_refusal and (named := [(found.start(), key) for key, found in mentions.items() if found]):
        _, key = min(named)
        # The server may only object to the number of tokens, and then takes fewer.
        return "top_logprobs" if key == "logprobs" and settings["top_logprobs"] != _FEW_RIVALS else key
    # A chat template's objection may come as an internal error.
    may_be_system = _has_system(messages) and (is_refusal or response.status == 500)
    return "system" if may_be_system and _NO_SYSTEM.search(response.text) else None


def _has_system(messages: Messages) -> bool:
    return len(messages) > 1 and messages[0]["role"] == "system"


def _without_system(messages: Messages) -> Messages:
    if not _has_system(messages):
        return messages
    return [{"role": "user", "content": f"{messages[0]['content']}\n\n{messages[1]['content']}"}, *messages[2:]]


def _pause_asked(headers: httpx.Headers) -> float:
    """In seconds, from a number of milliseconds or of seconds, or from a date."""
    for name, unit in (("retry-after-ms", 0.001), ("Retry-After", 1)):
        if re.fullmatch(r"[0-9]+\.?[0-9]*", text := next(iter(headers.get_list(name)), "").strip()):
            return float(text) * unit
    with contextlib.suppress(ValueError, OverflowError):
        if date := email.utils.parsedate_tz(text):
            return email.utils.mktime_tz(date) - time.time()
    return 0


def _advice(status: int | None) -> str | None:
    if status in (401, 403):
        return f"set {' or '.join(KEY_VARIABLES)} to a valid key"
    if status and 300 <= status < 400:
        return "redirects are not followed, so give the final URL"
    return "check the model's name, and that the URL ends with /v1 or its like" if status == 404 else None
