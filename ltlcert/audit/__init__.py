"""What an agent's answers and behaviour show about its knowledge of the model."""
