"""The optimal values of an MDP, as probabilities or as total rewards. `problem.py` is the way in."""
