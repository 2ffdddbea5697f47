"""What every stage shares: errors, numbers, limits and progress."""
