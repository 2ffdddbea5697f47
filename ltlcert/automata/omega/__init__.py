"""The deterministic ω-automaton of an LTL formula."""
