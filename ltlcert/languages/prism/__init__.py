"""The PRISM language, for chains and MDPs."""
