"""JANI, for chains and MDPs."""
