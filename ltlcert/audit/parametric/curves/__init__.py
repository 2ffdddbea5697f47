"""Exact functions of one probability p: real algebraic numbers, and piecewise polynomials."""
