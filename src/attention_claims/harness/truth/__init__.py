"""The definition of the model, the true models that oracles hide, and noise."""
