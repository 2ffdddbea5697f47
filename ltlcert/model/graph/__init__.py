"""Algorithms on the graph of an MDP, which ignore its probabilities: SCCs, MECs, prob0 and prob1."""
