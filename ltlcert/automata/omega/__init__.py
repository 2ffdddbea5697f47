"""The deterministic ω-automaton of an LTL formula.

`ltl` splits the formula into parts and runs their automata side by side. `translation` rewrites a part that needs
Spot, has `spot_worker` translate it in another process, and reads it back.
"""
