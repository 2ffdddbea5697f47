"""Goals to deterministic automata behind one protocol: Spot translates the pieces, and counters compose them."""
