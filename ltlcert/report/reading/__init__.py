"""Reading a folder of results for the report."""
