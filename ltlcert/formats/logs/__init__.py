"""Logs of observed steps."""
