"""The model drawn as a map, with routes and findings on it."""
