"""Translate goals into deterministic automata, which all offer the interface in `protocol`.

`counting/` handles goals that can end, `omega/` handles `ltl` goals, and `export/` writes either for other tools.
"""
