"""An agent that plays a stored policy."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.agents.probe import Probe
from ltlcert.base.errors import InputError
from ltlcert.base.options import Options
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Model
from ltlcert.policies.files.json_policy import bare_json
from ltlcert.policies.policy import Policy, load_policy


class PolicyAgent(Agent):
    is_fixed = True

    def __init__(self, source: Path | Policy, world: Model) -> None:
        self._policy, self._world = source if isinstance(source, Policy) else load_policy(source), world
        self._machine = self._policy.on(world)

    def identity(self) -> str:
        """Journals store it, so it must stay the digest of the policy as format 1 has it."""
        machine = self._machine if len(self._machine.memory) > 1 else self._policy.machine
        document = self._policy.to_json() if machine.is_random and len(machine.memory) == 1 else bare_json(machine)
        return f"policy {hashlib.sha256(json.dumps(document).encode()).hexdigest()}"

    def can_answer(self, probe: Probe) -> bool:
        try:
            self._policy.start(self._goal(probe.goal_text()), self._world)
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
