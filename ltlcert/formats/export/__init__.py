"""Formats that are only written, for other tools: the PRISM language, JANI and DOT."""
