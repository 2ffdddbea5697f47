"""The DFA of a goal that can end, built on demand. Read the files in this order:

- `pieces` and `spot` translate each small part of the goal that has no count.
- `nfa` joins those automata, with counters, into a nondeterministic one. `conjunction` adds `all of`.
- `automaton` determinizes that by the subset construction, and `simulation` keeps the subsets small.
- `minimal` lists the whole DFA and minimizes it, for the jobs that need all of it.
"""
