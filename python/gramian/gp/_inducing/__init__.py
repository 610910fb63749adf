"""Inducing points: a Gaussian process on many rows, summarised by its values at a few.

`basis`, `weights`, `climbing` and `search` serve both estimators. `variational` and the modules of
classification build on the links and sites of `_classification`, whose `methods` calls them.
"""
