"""An agent that is a language model."""

import dataclasses
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent import futures
from fractions import Fraction

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer, unusable
from ltlcert.agents.chat import prompt
from ltlcert.agents.chat.completion import Completion, Messages, weigh
from ltlcert.agents.chat.endpoint import Endpoint
from ltlcert.agents.chat.options import Chat
from ltlcert.agents.chat.prompt import Wording
from ltlcert.base.errors import AgentError, printable, warn
from ltlcert.base.numbers import shorten
from ltlcert.model.fingerprint import fingerprint
from ltlcert.model.model import Model

TRANSCRIPT_FILE = "chat.jsonl"

_TRIES = 3
# The most likely tokens that a server is asked for in each place. OpenAI gives no more.
_RIVALS = 20
_PARTS = 10_000
# The keys of `usage` that show that a server does not do as it is asked, each with its warning.
_WARNINGS = {
    "without_temperature": "the server refuses the temperature, so the model is judged at the server's own",
    "unweighed": "the server gives no log-probabilities, so the model's replies are judged, and not its distribution",
}


class ChatAgent(Agent):
    """Each request is a conversation of its own, or one in each order, and `jobs` of them are open at once.

    Its `usage` counts the `replies`, and among them those that were `metered` (with their `prompt_tokens` and
    `completion_tokens`), `unusable`, `refusals`, `without_temperature`, `unweighed` (without log-probabilities) or
    `thin` (with under half of the probability on actions). Of the `pairs` in both orders, `first` and `last` count
    those in which the model took the bet in that place both times.
    """

    is_chat = True
    may_remember = False

    def __init__(
        self, chat: Chat, world: Model, briefing: str | None, timeout: float, jobs: int, *, is_sampled: bool = False
    ) -> None:
        self._endpoint = Endpoint(chat.spec.removeprefix("chat:"), timeout)
        self._chat, self.copies, self._warnings = chat, jobs, dict(_WARNINGS)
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
        waiting, failure = iter(questions), None
        running: dict[futures.Future[Answer], Key] = {}
        try:
            while True:
                # After a failure, the replies that are on their way have been paid for, and are still collected.
                for key, request in itertools.islice(waiting, 0 if failure else self.copies - len(running)):
                    orders = _in_both_orders(request) if self._chat.both_orders else [request]
                    openings = [(order, self._wording.messages(order, order is not orders[0])) for order in orders]
                    running[self._endpoint.submit(self._answer(request, openings))] = key
                if not running:
                    break
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    key = running.pop(future)
                    for counted in [counted for counted in self._warnings if self.usage[counted]]:
                        warn(self._warnings.pop(counted))
                    if error := future.exception():
                        failure = failure or error
                        self._endpoint.stop_retrying()
                    else:
                        yield key, future.result()
        finally:
            if running or failure:
                self.close()
        if failure:
            raise failure

    def close(self) -> None:
        self._endpoint.close()

    async def _answer(self, request: Request, openings: list[tuple[Request, Messages]]) -> Answer:
        """The mean of the answers to the openings, which are the request in each order, and its messages."""
        found = []
        for ordered, messages in openings:
            offered = self._wording.offered(ordered)
            shares = await self._converse(offered, messages)
            if not shares:
                return shares
            world_names = dict(zip(offered.actions, ordered.actions, strict=True))
            found.append({world_names[action]: share for action, share in shares.items()})
        if (probe := request.probe) and len(found) == 2:
            favourites = tuple(max(shares, key=shares.__getitem__) for shares in found)
            bets = probe.action, probe.other
            self.usage.update(pairs=1, first=favourites == bets, last=favourites == bets[::-1])
        mean = {x: sum(shares.get(x, 0) for shares in found) / Fraction(len(found)) for x in request.actions}
        return read_answer(mean, request)

    async def _converse(self, request: Request, messages: Messages) -> Mapping[str, Fraction]:
        """The model's distribution over the actions. It is reminded of the format until its reply names one."""
        settings: dict[str, object] = {"temperature": self._temperature}
        settings |= {"logprobs": True, "top_logprobs": _RIVALS} if self._chat.logprobs else {}
        for _ in range(_TRIES):
            reply = await self._endpoint.complete(messages, settings)
            action = prompt.named_action(reply.text, request) if reply.is_whole and not reply.is_refusal else None
            is_weighed = self._chat.logprobs and reply.tokens
            weights = weigh(reply.tokens, reply.text, action, request.actions) if action and is_weighed else None
            text = self._endpoint.redacted(reply.text)
            self._record(reply, text, action, weights)
            if weights:
                self.usage.update(thin=sum(weights.values()) < 0.5)
                return _in_whole_parts(weights)
            if action is not None and is_weighed:
                message = f'the log-probabilities of the reply "{action}" do not tell the actions apart'
                advice = "give them names that begin differently, with --names"
                return unusable(request, AgentError(message, hint=advice))
            if action is not None:
                self.usage.update(unweighed=bool(self._chat.logprobs))
                return {action: Fraction(1)}
            # Small models seldom keep to a format unless the server holds them to it.
            settings["response_format"] = prompt.reply_format(request)
            reminder = {"role": "user", "content": prompt.reminder(request)}
            messages = [*messages, {"role": "assistant", "content": text}, reminder]
        last = f'its last reply was {"the refusal " * reply.is_refusal}"{printable(shorten(text, 200))}"'
        message = f"the chat model did not name an action in {_TRIES} tries; {last}"
        hint = "the server cut it off before an answer, so raise its limit on the length of a reply"
        return unusable(request, AgentError(message, hint=None if reply.is_whole or reply.is_refusal else hint))

    def _record(self, reply: Completion, text: str, action: str | None, weights: Mapping[str, float] | None) -> None:
        """Count a reply in `usage`, and add it to the transcript."""
        self.usage.update(reply.usage, replies=1, metered=bool(reply.usage), refusals=reply.is_refusal)
        self.usage.update(unusable=action is None, without_temperature="temperature" in reply.left_out)
        if self.recorder:
            exchange: dict[str, object] = {"messages": reply.messages, "reply": text, "action": action}
            more = {"refusal": reply.is_refusal, "usage": reply.usage, "probabilities": weights}
            exchange |= {key: value for key, value in (more | {"left_out": reply.left_out}).items() if value}
            self.recorder(TRANSCRIPT_FILE, json.dumps(exchange, ensure_ascii=False) + "\n")


def _in_both_orders(request: Request) -> list[Request]:
    """The request twice. The actions are swapped with the bets, or else a liking for either's first would not show."""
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
