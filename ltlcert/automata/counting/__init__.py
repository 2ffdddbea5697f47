"""The DFA of a goal that can end: Spot translates its pieces, and counters compose them."""
