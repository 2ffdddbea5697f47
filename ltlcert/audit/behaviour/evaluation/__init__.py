"""`check agent`: what an agent achieves, exactly on the chain that its policy induces, or else by simulation."""
