"""Whether a goal's optimum depends on one transition alone: a proof, or two models that refute it."""
