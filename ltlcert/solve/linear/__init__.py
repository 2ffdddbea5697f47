"""The values of a Markov chain: linear systems in floats, in many digits, and exactly."""
