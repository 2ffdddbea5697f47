"""Whether some path of a model's graph meets a goal, and a short one that does: PRISM's `E` and `A`."""
