"""The phrases and charts with which the kinds of check show their results, in the terminal and in the report."""
