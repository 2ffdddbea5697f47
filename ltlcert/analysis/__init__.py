"""What the checks compute, one file or folder for each."""
