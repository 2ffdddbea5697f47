"""The deterministic ω-automaton of an LTL formula.

`ltl` splits the formula into parts and runs their automata side by side. A part that needs Spot is rewritten by
`propositional`, translated by `spot_worker` in another process, and read back by `translation`.
"""
