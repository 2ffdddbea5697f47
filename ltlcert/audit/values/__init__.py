"""The model that goal-conditioned Q-values imply."""
