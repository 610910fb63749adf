"""Gaussian-process classification. `estimator` is the entry point."""
