"""The model checker's objectives: the optimal probability of a goal, and expected rewards."""
