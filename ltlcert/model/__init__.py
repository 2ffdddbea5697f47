"""Markov decision processes as sparse arrays with exact entries, and their graphs."""
