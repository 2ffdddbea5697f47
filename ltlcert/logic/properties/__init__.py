"""Other tools' properties, in PRISM's language or in JANI, as our goals.

Both readers give written terms. A term is sorted into a `Query` before the model is built, so that the build can leave
out what no query needs. Its conditions are evaluated, and its path becomes a goal, once the model is there.
"""
