"""From an agent's answers to a verdict on each transition."""
