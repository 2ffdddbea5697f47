"""What every stage shares: errors, numbers, files, progress, options and compiled loops."""
