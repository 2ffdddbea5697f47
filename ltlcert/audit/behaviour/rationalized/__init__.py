"""The wrong world models in which a failing agent is right."""
