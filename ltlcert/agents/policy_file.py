"""An agent that plays a stored policy."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.agents.probe import Probe
from ltlcert.base.errors import InputError, Place
from ltlcert.base.options import Options
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Model
from ltlcert.policies.policy import Policy, check_fit, read_policy


class PolicyAgent(Agent):
    is_fixed = True

    def __init__(self, source: Path | Policy, world: Model) -> None:
        self._policy = source if isinstance(source, Policy) else read_policy(source)
        self._world = world
        check_fit(self._policy, world, None if isinstance(source, Policy) else Place(str(source)))

    def identity(self) -> str:
        document = dataclasses.replace(self._policy, valuations={}).to_json()
        return f"policy {hashlib.sha256(json.dumps(document).encode()).hexdigest()}"

    def can_answer(self, probe: Probe) -> bool:
        try:
            self._policy.start(self._goal(probe.goal_text()))
        except InputError:
            return False
        return True

    def policy(self, goals: Mapping[str, tree.Goal], options: Options, *, everywhere: bool = False) -> Policy:
        return self._policy

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        for key, request in questions:
            choice = self._policy.act(self._world, self._goal(request.goal), request.history)
            yield key, choice if isinstance(choice, str) else read_answer(choice, request)

    def _goal(self, text: str) -> tree.Goal | str:
        return text if self._policy.ignores_goal else parse_goal(text, self._world, is_printed=True)
