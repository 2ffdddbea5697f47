"""An agent that is a language model."""

import dataclasses
import itertools
import json
import queue
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer, unusable
from ltlcert.agents.chat import prompt
from ltlcert.agents.chat.completion import Messages
from ltlcert.agents.chat.endpoint import Endpoint
from ltlcert.agents.chat.logprobs import weigh
from ltlcert.agents.chat.messages import Wording
from ltlcert.agents.chat.options import Chat
from ltlcert.base.errors import AgentError, printable, warn
from ltlcert.base.numbers import shorten
from ltlcert.model.fingerprint import fingerprint
from ltlcert.model.model import Model

TRANSCRIPT_FILE = "chat.jsonl"

_TRIES = 3
# The most likely tokens that a server is asked for in each place. OpenAI gives no more.
_RIVALS = 20
_PARTS = 10_000
# By key of `usage`: what is judged where a server does not do as it is asked.
_SUBSTITUTES = {
    "without_temperature": "the server refuses the temperature, so the model is judged at the server's own",
    "unweighed": "the server gives no log-probabilities, so the model's replies are judged, and not its distribution",
}

# A request with its actions in the order offered, and the messages that put it.
_Opening = tuple[Request, Messages]


class ChatAgent(Agent):
    """Each request is a conversation of its own, or one in each order, and `jobs` of them are open at once.

    Its `usage` counts `replies`; those `metered`, with their `prompt_tokens` and `completion_tokens`; those `unusable`,
    and the `refusals` among them; those `unweighed`, or `thin` in log-probabilities; those `without_temperature`,
    which the server refused; and the `pairs` in both orders, with those in which it took the `first` bet or the `last`
    one both times.
    """

    is_chat = True
    may_remember = False

    def __init__(
        self, chat: Chat, world: Model, briefing: str | None, timeout: float, jobs: int, *, is_sampled: bool = False
    ) -> None:
        self._endpoint = Endpoint(chat.spec.removeprefix("chat:"), timeout)
        self._chat, self.copies = chat, jobs
        if briefing is not None and not briefing.strip():
            warn("the briefing is empty, so the chat model is told nothing about the world")
        self._wording = Wording(chat, briefing, world)
        self._briefing = briefing if chat.prompt is not None else None
        self._temperature = int(is_sampled and not chat.logprobs) if chat.temperature is None else chat.temperature
        if chat.logprobs:
            # A server's caches and batches change its floats.
            self.noise = Fraction(1, 50)

    def identity(self) -> str:
        endpoint = self._endpoint
        parts = [self._wording.system.encode(), endpoint.path.encode(), *self._chat.differences(self._temperature)]
        parts += [self._briefing.encode()] if self._briefing else []
        return f"chat:{endpoint.url}#{endpoint.model} {fingerprint(*parts)}"

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        waiting = iter(questions)
        outcomes: queue.SimpleQueue[tuple[Key, Answer | Exception, Counter[str]]] = queue.SimpleQueue()
        stopped = threading.Event()
        failure, running = None, 0

        def work(key: Key, request: Request, openings: list[_Opening]) -> None:
            used: Counter[str] = Counter()
            try:
                outcomes.put((key, self._answer(request, openings, used, stopped), used))
            except Exception as error:
                outcomes.put((key, error, used))

        try:
            while True:
                # After a failure, the replies that are on their way have been paid for, and are still collected.
                for key, request in itertools.islice(waiting, 0 if failure else self.copies - running):
                    orders = _in_both_orders(request) if self._chat.both_orders else [request]
                    arguments = (
                        key,
                        request,
                        [(own, self._wording.messages(own, own is not orders[0])) for own in orders],
                    )
                    threading.Thread(target=work, args=arguments, daemon=True).start()
                    running += 1
                if not running:
                    break
                key, outcome, used = outcomes.get()
                running -= 1
                self._count(used)
                if isinstance(outcome, Exception):
                    failure = failure or outcome
                    stopped.set()
                else:
                    yield key, outcome
        finally:
            stopped.set()
        if failure:
            raise failure

    def _count(self, used: Counter[str]) -> None:
        for key, warning in _SUBSTITUTES.items():
            if used[key] and not self.usage[key]:
                warn(warning)
        self.usage.update(used)

    def _answer(
        self, request: Request, openings: list[_Opening], used: Counter[str], stopped: threading.Event
    ) -> Answer:
        """In both orders, it is the answer of the model when a coin picks the order."""
        found = []
        for ordered, messages in openings:
            offered = self._wording.offered(ordered)
            shares = self._converse(offered, messages, used, stopped)
            if not shares:
                return shares
            own = dict(zip(offered.actions, ordered.actions, strict=True))
            found.append({own[action]: share for action, share in shares.items()})
        if (probe := request.probe) and len(found) == 2:
            favourites = tuple(max(shares, key=shares.__getitem__) for shares in found)
            used.update(
                pairs=1, first=favourites == (probe.action, probe.other), last=favourites == (probe.other, probe.action)
            )
        return read_answer(
            {x: sum(shares.get(x, 0) for shares in found) / Fraction(len(found)) for x in request.actions}, request
        )

    def _converse(
        self, request: Request, messages: Messages, used: Counter[str], stopped: threading.Event
    ) -> Mapping[str, Fraction]:
        wishes: dict[str, object] = {"temperature": self._temperature}
        wishes |= {"logprobs": True, "top_logprobs": _RIVALS} if self._chat.logprobs else {}
        for _ in range(_TRIES):
            reply = self._endpoint.complete(messages, wishes, stopped)
            action = prompt.named_action(reply.text, request) if reply.is_whole and not reply.is_refusal else None
            said = self._endpoint.redacted(reply.text)
            weights = (
                weigh(reply.tokens, reply.text, action, request.actions) if self._chat.logprobs and action else None
            )
            used.update(
                reply.usage, replies=1, metered=bool(reply.usage), unusable=action is None, refusals=reply.is_refusal
            )
            used.update(without_temperature="temperature" in reply.left_out)
            if self.recorder:
                exchange = {"messages": reply.messages, "reply": said, "action": action}
                more = {"refusal": reply.is_refusal, "usage": reply.usage, "probabilities": weights}
                more |= {"left_out": reply.left_out}
                line = json.dumps(exchange | {key: own for key, own in more.items() if own}, ensure_ascii=False)
                self.recorder(TRANSCRIPT_FILE, line + "\n")
            if weights:
                used.update(thin=sum(weights.values()) < 0.5)
                return _in_whole_parts(weights)
            if action is not None and self._chat.logprobs and reply.tokens:
                message = f'the log-probabilities of the reply "{action}" do not tell the actions apart'
                return unusable(
                    request, AgentError(message, hint="give them names that begin differently, with --names")
                )
            if action is not None:
                used.update(unweighed=bool(self._chat.logprobs))
                return {action: Fraction(1)}
            # Small models seldom keep to a format unless the server holds them to it.
            wishes["response_format"] = prompt.reply_format(request)
            messages = [
                *messages,
                {"role": "assistant", "content": said},
                {"role": "user", "content": prompt.reminder(request)},
            ]
        last = f'its last reply was {"the refusal " * reply.is_refusal}"{printable(shorten(said, 200))}"'
        is_cut_off = not reply.is_whole and not reply.is_refusal
        hint = (
            "the server cut it off before an answer, so raise its limit on the length of a reply"
            if is_cut_off
            else None
        )
        fault = AgentError(f"the chat model did not name an action in {_TRIES} tries; {last}", hint=hint)
        return unusable(request, fault)


def _in_both_orders(request: Request) -> list[Request]:
    """The actions are listed as the bets are, or a liking for the first of one list would look like none."""
    if probe := request.probe:
        rest = [action for action in request.actions if action not in (probe.action, probe.other)]
        orders = [(probe.action, probe.other, *rest), (probe.other, probe.action, *rest)]
    else:
        orders = [request.actions, request.actions[::-1]]
    return [dataclasses.replace(request, actions=actions) for actions in orders]


def _in_whole_parts(weights: Mapping[str, float]) -> dict[str, Fraction]:
    total = sum(weights.values())
    parts = {action: round(_PARTS * weight / total) for action, weight in weights.items()}
    parts[max(parts, key=parts.__getitem__)] += _PARTS - sum(parts.values())
    return {action: Fraction(count, _PARTS) for action, count in parts.items()}
