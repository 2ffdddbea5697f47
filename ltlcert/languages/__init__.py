"""The modelling languages. `prism` and `jani` lower a file to guarded commands, and `builder` explores those."""
