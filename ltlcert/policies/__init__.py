"""Policies with memory: making them from a solution, storing, playing and evaluating them."""
