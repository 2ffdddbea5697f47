"""Goals to deterministic automata: Spot translates the pieces, and counters compose them."""
