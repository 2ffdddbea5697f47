"""ltlcert."""
