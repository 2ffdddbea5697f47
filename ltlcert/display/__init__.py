"""What a report is made of, and each kind of check shows its results with: phrases and charts."""
