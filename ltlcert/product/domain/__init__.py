"""The domain of optimal values: what one layer of the product does, for a probability or a reward."""
