"""The sound engine, which proves a lower and an upper bound on each value."""
