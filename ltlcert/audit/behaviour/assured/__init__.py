"""What can be guaranteed on certified transitions alone."""
