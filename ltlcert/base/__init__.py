"""What every stage shares: errors, numbers, files, progress and options."""
