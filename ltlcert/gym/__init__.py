"""Gymnasium's environments: as transition tables, and as simulators."""
