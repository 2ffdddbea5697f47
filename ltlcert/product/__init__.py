"""The product of a model and an automaton: explored on demand, and solved layer by layer from the end."""
