"""An agent for the length of an audit: opened, spread over a cluster, and given its journal and its limit."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent
from ltlcert.agents.markov.function import is_markov
from ltlcert.agents.planner.agent import Planner
from ltlcert.agents.recheck import NO_RECHECKS, RecheckPlan
from ltlcert.agents.records import AUDIT_KIND, AuditHeader
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.asking.inquiry import AuditTerms
from ltlcert.audit.asking.journal import Journal, old_answers
from ltlcert.audit.asking.opening import AgentLike, black_box_kind, open_agent, split_spec
from ltlcert.audit.asking.replay import ReplayAgent
from ltlcert.audit.certificate.folder import JOURNAL_FILE, recorder_in
from ltlcert.base.options import Options, Reuse
from ltlcert.storage.journal import advising_resume, kind_of, open_journal


class Session:
    """What the sweeps of one audit share: the agent, its journal, the plan for `rechecks`, and the limit on queries.

    Under a limit, `left` counts the new queries that may still be asked, and `reserved` those kept for rechecks.
    """

    def __init__(self, agent: Agent, rechecks: RecheckPlan = NO_RECHECKS, journal: Journal | None = None) -> None:
        if agent.is_fixed:
            # Asking a replay again shows nothing, so it can never make up for a recheck that its record lacks.
            rechecks = RecheckPlan(0, agent.owed_rechecks if isinstance(agent, ReplayAgent) else 0)
        self.agent, self.rechecks, self.journal = agent, rechecks, journal or Journal()
        self.journal.expect_rechecks(rechecks.needed, agent.has_wavered)
        self.guessed_rows = agent.guessed_rows() if isinstance(agent, Planner) else set()
        self.left: int | None = None
        self.reserved = 0
        self._used_before = agent.usage.copy()

    def limit(self, max_queries: int, trials: int) -> None:
        owed = max(0, min(self.rechecks) - self.journal.recheck.rechecked)
        # A limit below one entry and its rechecks still gets somewhere, run after run.
        self.reserved = owed if max_queries >= owed + trials else min(owed, max_queries // 2)
        self.left = max_queries - self.reserved

    def spend(self, queries: int) -> int:
        """Take that many queries off the limit, or as many as are left. Return how many that was."""
        if self.left is not None:
            queries = min(queries, self.left)
            self.left -= queries
        return queries

    def finish(self) -> None:
        if self.journal.file:
            self.journal.file.finish(is_chat=self.agent.is_chat)

    @property
    def usage(self) -> dict[str, int] | None:
        """What a chat model has used in this session."""
        return dict(self.agent.usage - self._used_before) or None


def journal_to_use(agent: AgentLike | Agent | None, folder: Path | None, reuse: Reuse) -> Path | None:
    """The journal whose numbers an audit keeps: the folder's, or that of the audit which it replays."""
    if agent is None or isinstance(agent, Agent):
        return None
    is_known = black_box_kind(agent) is None and not is_markov(agent)
    if folder and reuse.uses_old(is_known) and (folder / JOURNAL_FILE).is_file():
        return folder / JOURNAL_FILE
    kind, target = split_spec(agent) if isinstance(agent, str) else ("", "")
    if kind != "replay" or not Path(target).is_file():
        return None
    return Path(target) if kind_of(Path(target)) == AUDIT_KIND else Path(target).with_name(JOURNAL_FILE)


@contextlib.contextmanager
def open_session(
    agent: AgentLike | Agent,
    setting: Setting,
    terms: AuditTerms,
    rechecks: RecheckPlan,
    folder: Path | None,
    reuse: Reuse,
    *,
    max_queries: int | None,
    scheduler: str | None,
    is_dry: bool = False,
    **opening: Any,
) -> Iterator[Session]:
    """Open the agent, with `opening` as for `open_agent`. One that was open stays so. A dry run writes nothing."""
    with contextlib.ExitStack() as stack:
        if not isinstance(agent, Agent):
            options = Options(samples=terms.samples)
            agent = open_agent(agent, setting.world, renewal=setting.renewal, options=options, **opening)
            stack.enter_context(agent)
        asked, journal = agent, Journal()
        if scheduler is not None and not is_dry:
            from ltlcert.agents.cluster import ClusterAgent

            asked = stack.enter_context(ClusterAgent(agent, scheduler, opening["timeout"]))
        if folder:
            path, header = folder / JOURNAL_FILE, AuditHeader(setting.name, agent.identity(), terms.trials)
            if not is_dry:
                file = stack.enter_context(
                    open_journal(path, header.to_json(), reuse, is_fixed=agent.is_known_by_content)
                )
                journal = Journal(file, old_answers(path, header, setting.given))
                stack.enter_context(advising_resume(folder, reuse))
                asked.recorder = recorder_in(folder)
            elif reuse.uses_old(agent.is_known_by_content) and path.is_file():
                journal = Journal(None, old_answers(path, header, setting.given))
        if terms.samples:
            # Samples need no rechecks, and do not make up for those that the journal's single answers need.
            rechecks = RecheckPlan(0, journal.recheck.needed or 0)
        # The plan depends on the agent itself, wherever its copies run.
        session = Session(agent, rechecks, journal)
        session.agent = asked
        if max_queries is not None and not is_dry:
            session.limit(max_queries, terms.trials)
        yield session
