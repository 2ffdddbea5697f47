"""From a program of guarded commands to its model."""
