"""The exact engine, which gives each value as a rational."""
