"""Formats that list numbered states: DRN, .tra with its companions, UMB and NumPy arrays."""
