"""A goal's automaton without a model, which reads labels as they come."""
