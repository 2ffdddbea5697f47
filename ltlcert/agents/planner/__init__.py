"""An agent that plans optimally in its own model of the world."""
