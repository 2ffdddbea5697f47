"""A policy as JSON, as CSV and as a plain table."""
