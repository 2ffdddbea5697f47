"""A policy that is a function of the present state, and perhaps of a memory."""
