"""An agent's whole policy against the optimum, and the amplification of its flaws."""
