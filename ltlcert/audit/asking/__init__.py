"""Putting probes to an agent, and keeping its answers."""
