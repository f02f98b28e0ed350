"""Encoders, heads, noise layers and the training loop."""
