"""Models from Python objects: a table, functions, or a networkx graph."""
