"""The agents that can be questioned: planners, policy files, programs, chat models and recorded answers."""
