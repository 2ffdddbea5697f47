"""All that a process needs to play any batch of the episodes of one question."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ltlcert.audit.behaviour.episodes.episode import Batch, Episodes
from ltlcert.audit.behaviour.episodes.generators import keeping_generators
from ltlcert.audit.behaviour.episodes.players import Player
from ltlcert.audit.behaviour.episodes.scoring import Scoring
from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.behaviour.evaluation.question import Cost
from ltlcert.audit.behaviour.evaluation.sampled import request_text
from ltlcert.base.errors import diverting_warnings
from ltlcert.base.options import Options
from ltlcert.gym.simulator import described
from ltlcert.model.fingerprint import fingerprint

Play = Callable[[range], Batch]


class Series(NamedTuple):
    world: World
    player: Player
    scoring: Scoring
    options: Options

    @contextlib.contextmanager
    def opened(self) -> Iterator[Play]:
        """What plays the episodes with given numbers. The caller's random generators are left as they were."""
        # Environments and agents each divert what is printed, and need not end in the order in which they began.
        with contextlib.redirect_stdout(sys.stderr), keeping_generators(), contextlib.ExitStack() as stack:
            episodes = Episodes(self.world, self.scoring, self.options, stack)
            stack.enter_context(self.player.seated(episodes))

            def play(numbers: range) -> Batch:
                warnings: list[str] = []
                with diverting_warnings(warnings.append):
                    episodes.begin(numbers)
                    self.player.play(episodes, numbers)
                return episodes.end()._replace(warnings=tuple(warnings))

            yield play

    def digest(self) -> str:
        """It changes with all that the episodes depend on, as far as that can be seen from outside."""
        world, question = self.world, self.scoring.question
        asked = request_text(question)
        parts = [
            *(world.identity, world.given_labels and described(world.given_labels), world.survey.reward_range),
            *(
                self.player.identity(),
                asked,
                isinstance(question, Cost) and [question.reward],
                str(self.scoring.comparison),
            ),
            *(int(self.options.seed), int(self.options.horizon)),
        ]
        return fingerprint(json.dumps(parts).encode())
