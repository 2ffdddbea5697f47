"""The agents that can be questioned: planners, policy files, programs, chat models and recorded answers."""

from ltlcert.agents.agent import Agent, Answer, Request
from ltlcert.agents.opening import AgentLike, open_agent
from ltlcert.agents.probe import Probe

__all__ = ["Agent", "AgentLike", "Answer", "Probe", "Request", "open_agent"]
