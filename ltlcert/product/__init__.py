"""The product of a model and an automaton: solved layer by layer, or written out for export."""
