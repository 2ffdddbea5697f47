"""Families of probes: what their answers say about p, and certification with them."""
