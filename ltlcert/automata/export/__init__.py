"""A goal's whole automaton, numbered and written for other tools."""
