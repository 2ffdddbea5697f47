"""Models as tables of transitions: CSV, TSV and Excel workbooks."""
