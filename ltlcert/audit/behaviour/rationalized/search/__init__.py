"""The searches for rationalizing models. They run in floats, and only propose."""
