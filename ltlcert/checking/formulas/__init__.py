"""State formulas: nested P, R and S, A and E, filters, and arithmetic on their results."""
