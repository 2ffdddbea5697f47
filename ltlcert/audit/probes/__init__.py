"""What an audit asks: the transitions under audit, their probes and their controls."""
