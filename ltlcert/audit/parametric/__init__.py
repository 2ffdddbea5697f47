"""Optima as functions of one probability p: their curves, proofs that nothing else matters, and probe families."""
