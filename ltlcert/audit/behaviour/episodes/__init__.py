"""Episodes of an agent in a simulator, for `check agent` without a model."""
