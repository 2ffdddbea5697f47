"""`check agent` in a simulator: reading its files, sharing out its episodes, and judging them."""
