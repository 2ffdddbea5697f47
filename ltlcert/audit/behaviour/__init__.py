"""Checks of an agent's whole behaviour on a goal: bounded, amplified, assured and rationalized."""
