"""Shields: the actions that an agent may play, and a proof of how well the worst agent then does."""
