"""Optimal reachability in a decision process without end components: graph steps, sound iteration, exact finish."""
