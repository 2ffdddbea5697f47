"""An agent that is another program, spoken to in JSON Lines."""
