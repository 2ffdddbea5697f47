"""Whole jobs: run the checks of goal files, keep their results, and export a goal."""
