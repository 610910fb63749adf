"""The grid search over C and γ. `estimator` is the entry point."""
