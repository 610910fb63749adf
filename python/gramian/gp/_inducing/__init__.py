"""Inducing points: a Gaussian process on many rows, summarised by its values at a few."""
