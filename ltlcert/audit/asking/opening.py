"""From what a user writes after --agent to an open agent, and to the name that a report gives it."""

import dataclasses
import math
import os
import re
import shlex
from pathlib import Path

from ltlcert.agents.agent import Agent
from ltlcert.agents.chat.options import Chat
from ltlcert.agents.function import AgentFunction, Batched, FunctionAgent
from ltlcert.agents.markov.function import MARKOV_FORM, Markov, is_markov, markov_of
from ltlcert.agents.planner.agent import Planner
from ltlcert.agents.policy_file import PolicyAgent
from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, nearest, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.options import DEFAULT_MAX_STATES, DEFAULT_TIMEOUT, MOST_JOBS, Options
from ltlcert.base.user_code import split_callable
from ltlcert.formats.logs.episodes import fitted_to
from ltlcert.formats.logs.log import StepLog, is_log, read_log
from ltlcert.formats.models import SOURCE, ReaderOptions, load_model, source_kind, source_name
from ltlcert.model.fingerprint import file_fingerprint
from ltlcert.model.guide import NeedsWholeModel
from ltlcert.model.model import Model, Starts
from ltlcert.policies.belief import aligned_belief
from ltlcert.policies.policy import Policy
from ltlcert.storage.files import PathLike

AgentLike = str | Chat | Model | StepLog | Policy | Markov | AgentFunction


_FORMS = {
    "planner": "planner:MODEL",
    "policy": "policy:FILE",
    "markov": MARKOV_FORM,
    "python": "python:file.py:name or python:package.module:name",
    "cmd": "cmd:PROGRAM ARGS",
    "chat": "chat:URL#MODEL",
    "replay": "replay:FILE",
}
_SCRIPT = re.compile(r"\.(py|[cm]?js|ts|pl|rb|sh|jl|r|lua|jar)$", re.IGNORECASE)
_LONGEST_TIMEOUT = 1e6


def agent_name(agent: object) -> str | None:
    """A name such as "chat:llama-3", with no folder, address or argument, since a report is made to be shared."""
    agent = (agent.spec or agent.function) if isinstance(agent, Markov) else agent
    agent = agent.spec if isinstance(agent, Chat) else agent.function if isinstance(agent, Batched) else agent
    if not isinstance(agent, str):
        name = getattr(agent, "__name__", "")
        return f"function {name}" if name.isidentifier() else None
    kind, target = split_spec(agent)
    if kind == "chat":
        return f"chat:{target.partition('#')[2]}"
    if kind == "cmd":
        program, *arguments = _command_words(target)
        return "cmd:" + " ".join(Path(word).name for word in [program, *filter(os.path.isfile, arguments)])
    return f"{kind}:{source_name(target)}"


def open_agent(
    agent: AgentLike,
    world: Model,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    renewal: Starts | None = None,
    options: Options | None = None,
) -> Agent:
    """The agent that a spec names, a planner that believes a model or a log, a policy, or a callable.

    `briefing` is what a chat model is told about the world. `jobs` is how many copies of a program run, or how many
    chat requests are open. `renewal` is where the absorbing states of a planner's model are sent.
    """
    check_argument("agent", agent, AgentLike)
    if math.isnan(timeout) or timeout <= 0:
        raise InputError(f"--timeout must be a positive number of seconds, not {timeout:g}")
    if not hasattr(jobs, "__index__") or not 1 <= jobs <= MOST_JOBS:
        raise InputError(f"--jobs must be between 1 and {MOST_JOBS}, not {jobs}")
    timeout = min(timeout, _LONGEST_TIMEOUT)
    options = options or Options()
    if world.is_guided and not (world.guidance and world.guidance.guide is agent):
        raise NeedsWholeModel.to("ask any agent but the very Markov object that it was built with")
    if isinstance(agent, str) and split_spec(agent)[0] == "chat":
        agent = Chat(agent)
    if isinstance(agent, Chat):
        from ltlcert.agents.chat.agent import ChatAgent

        return ChatAgent(agent, world, briefing, timeout, jobs, is_sampled=bool(options.samples))
    if briefing is not None:
        warn("the briefing is ignored, because only a chat: agent reads it")
    if markov := markov_of(agent):
        from ltlcert.agents.markov.agent import MarkovAgent

        return MarkovAgent(markov, world, options)
    if isinstance(agent, Model | StepLog):
        return _planner(world, agent, renewal, options)
    if isinstance(agent, Policy):
        return PolicyAgent(agent, world)
    if not isinstance(agent, str):
        return FunctionAgent(agent)
    kind, target = split_spec(agent)
    if kind == "planner":
        return _planner(world, read_model_or_log(target, options.max_states), renewal, options)
    if kind == "policy":
        return PolicyAgent(Path(target), world)
    if kind == "replay":
        from ltlcert.audit.asking.replay import ReplayAgent

        return ReplayAgent(Path(target), world)
    return _program(target, timeout, jobs) if kind == "cmd" else _python(target, timeout, jobs)


def split_spec(spec: str) -> tuple[str, str]:
    """The kind of agent, and what follows its colon."""
    kind, _, target = spec.partition(":")
    if kind not in _FORMS:
        close = nearest(kind, _FORMS) or ""
        hint = close if close.startswith("did") else "write one of " + ", ".join(_FORMS.values())
        if kind.endswith(".py"):
            hint = f"write markov:{spec} for a policy that sees one state, or python:{spec} for a black box"
        raise InputError(f'unknown kind of agent "{shorten(kind)}"', hint=hint)
    if not target.strip():
        raise InputError(f'the agent "{spec}" is incomplete', hint=f"write {_FORMS[kind]}")
    return kind, target


def black_box_kind(agent: AgentLike) -> str | None:
    """The kind of black box: python, cmd, chat or function. None for any other agent."""
    if is_markov(agent):
        return None
    if isinstance(agent, str):
        kind, _ = split_spec(agent)
        return kind if kind in ("python", "cmd", "chat") else None
    return "chat" if isinstance(agent, Chat) else "function" if callable(agent) else None


def agent_file(agent: object) -> str | None:
    """What follows the colon of a spec, which for a planner, a policy or a replay is a file. Of a Markov, its file."""
    agent = agent.spec if isinstance(agent, Markov) else agent
    if isinstance(agent, str) and is_markov(agent):
        return agent.partition(":")[2].rpartition(":")[0]
    return agent.partition(":")[2] if isinstance(agent, str) else None


def read_model_or_log(
    source: Model | StepLog | PathLike, max_states: int = DEFAULT_MAX_STATES, options: ReaderOptions | None = None
) -> Model | StepLog:
    if not isinstance(source, Model | StepLog) and not is_log(source):
        model = load_model(source, options, max_states=max_states)
        return dataclasses.replace(model, is_from_source=source_kind(source) == SOURCE)
    if options:
        given = next(iter(options))
        raise InputError(f'only a model that is read from a source takes options, but "{given}" was given')
    return source if isinstance(source, Model | StepLog) else read_log(source)


def _planner(world: Model, belief: Model | StepLog, renewal: Starts | None, options: Options) -> Agent:
    if isinstance(belief, StepLog):
        log = fitted_to(world, belief)
        belief = _with_ends_absorbing(world, log) if renewal else log
    return Planner(world, aligned_belief(world, belief).renewed(renewal), options)


def _with_ends_absorbing(world: Model, log: StepLog) -> StepLog:
    """The log with a loop at each state that it enters and never leaves, so that a renewal can restart there."""
    left = {state for state, _ in log.counts}
    ends = ((name, world.states.find(name)) for name in log.states if name not in left)
    stays = {(name, x): {name: 1} for name, state in ends if state is not None for x in world.actions_at(state)}
    return StepLog({**log.counts, **stays}, log.states, log.actions)


def _command_words(line: str) -> list[str]:
    try:
        return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InputError(f"cannot split the command `{line}` into words: {str(error).lower()}") from None


def _program(line: str, timeout: float, jobs: int) -> Agent:
    from ltlcert.agents.process.program import ProgramAgent

    words = _command_words(line)
    # Only the script or program is part of the identity. Other files may be logs, which change from run to run.
    code = [word for word in words if _SCRIPT.search(word) and os.path.isfile(word)][:1]
    code = code or [word for word in words[:1] if os.path.dirname(word) and os.path.isfile(word)]
    identity = " ".join([f"cmd:{shlex.join(words)}", *(file_fingerprint(Path(word)) for word in code)])
    return ProgramAgent(words, identity, timeout, jobs)


def _python(target: str, timeout: float, jobs: int) -> Agent:
    from ltlcert.agents.process.program import PythonAgent

    if not (named := split_callable(target)):
        raise InputError(f'the agent "python:{target}" names no callable', hint=f"write {_FORMS['python']}")
    source, name = named
    is_file = source.endswith(".py")
    module = source.replace(".", "/")
    package = f"{module}/__init__.py"
    path = Path(source if is_file else package if os.path.isfile(package) else f"{module}.py")
    code = f" {file_fingerprint(path)}" if is_file or os.path.isfile(path) else ""
    return PythonAgent([source, name], f"python:{target}{code}", timeout, jobs)
