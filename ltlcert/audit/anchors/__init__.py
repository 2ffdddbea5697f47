"""Anchors: what the model, a log or a simulator says about each true probability."""
