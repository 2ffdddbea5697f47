"""Sweeps: each check, for each combination of the values of some constants.

`ranges` reads the values, `plan` puts the combinations in batches that share a model, and `runner` runs one check for
one combination. `parallel` shares that among `processes`, or the workers of a `cluster`. `work` is the way in.
"""
