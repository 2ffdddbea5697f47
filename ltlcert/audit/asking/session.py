"""An agent for the length of an audit: opened, spread over a cluster, and given its journal."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ltlcert.agents.agent import Agent
from ltlcert.agents.records import AUDIT_KIND, AuditHeader
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.asking.journal import Journal, old_answers
from ltlcert.audit.asking.opening import AgentLike, open_agent
from ltlcert.audit.certificate.folder import JOURNAL_FILE, recorder_in
from ltlcert.base.errors import InputError
from ltlcert.base.options import Options, Reuse
from ltlcert.storage.journal import advising_resume, open_journal


class Session(NamedTuple):
    """The flags that say who is asked, and where the answers are kept."""

    agent: AgentLike | Agent
    timeout: float
    briefing: str | None
    jobs: int
    scheduler: str | None
    folder: Path | None
    reuse: Reuse

    @contextlib.contextmanager
    def opened(
        self, setting: Setting, trials: int, samples: int | None = None, *, is_dry: bool = False
    ) -> Iterator[tuple[Agent, Journal | None]]:
        """The open agent and its journal. An `Agent` that was passed in stays open. A dry run writes nothing."""
        with contextlib.ExitStack() as stack:
            agent = self.agent
            if not isinstance(agent, Agent):
                agent = open_agent(
                    agent,
                    setting.world,
                    timeout=self.timeout,
                    briefing=self.briefing,
                    jobs=self.jobs,
                    renewal=setting.renewal,
                    options=Options(samples=samples),
                )
                stack.enter_context(agent)
            if self.scheduler is not None and not is_dry:
                from ltlcert.agents.cluster import ClusterAgent

                agent = stack.enter_context(ClusterAgent(agent, self.scheduler, self.timeout))
            journal = None
            if self.folder:
                path, header = self.folder / JOURNAL_FILE, AuditHeader(setting.name, agent.identity(), trials)
                if not is_dry:
                    keys = {"kind": AUDIT_KIND} | vars(header)
                    file = stack.enter_context(open_journal(path, keys, self.reuse, is_fixed=agent.is_fixed))
                    journal = Journal(file, old_answers(path, header))
                    stack.enter_context(advising_resume(self.folder, self.reuse))
                    agent.recorder = recorder_in(self.folder)
                elif self.reuse.uses_old(agent.is_fixed) and path.is_file():
                    journal = Journal(None, old_answers(path, header))
            yield agent, journal

    def moved(self, opened: Agent, setting: Setting) -> Agent:
        """The agent for a world that has grown. A planner or policy is opened anew, and a black box stays as it is."""
        if not opened.is_fixed or isinstance(self.agent, Agent):
            return opened
        return open_agent(self.agent, setting.world, renewal=setting.renewal)


def takes_unusable(on_invalid: str) -> bool:
    if on_invalid not in ("error", "unknown"):
        raise InputError(f'--on-invalid takes "error" or "unknown", not "{on_invalid}"')
    return on_invalid == "unknown"
