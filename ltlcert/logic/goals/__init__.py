"""The goal language: name resolution, and goals as immutable trees."""
