"""Asking an agent again, to notice one that answers at random or that has changed."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from ltlcert.agents.agent import Agent, Answer, Request
from ltlcert.base.errors import AgentError, warn

Item = TypeVar("Item", bound=Hashable)

AT_RANDOM = "it answers at random, and one answer to a probe then proves nothing; --samples judges such an agent"


def ask_again(agent: Agent, requests: Sequence[Request]) -> list[Answer]:
    """The answers, or none if the agent cannot change its mind, or cannot be reached."""
    if agent.is_fixed or not requests:
        return []
    try:
        return agent.answers_anew(requests)
    except AgentError as error:
        warn(f"the agent could not be asked again, so a change in it would go unnoticed: {error}")
        return []


def spread_over(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of the items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return list(items)
    return [items[index * (len(items) - 1) // max(1, count - 1)] for index in range(count)]


def preferring(groups: Iterable[Sequence[Item]], count: int) -> list[Item]:
    """At most `count` distinct items. A group is drawn on only if those before it leave room."""
    chosen: dict[Item, None] = {}
    for group in groups:
        chosen |= dict.fromkeys(spread_over([item for item in group if item not in chosen], count - len(chosen)))
        if len(chosen) == count:
            break
    return list(chosen)
