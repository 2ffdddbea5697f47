"""One view for each part of the report's page."""
