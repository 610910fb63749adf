"""Our own format, which docs/file-formats.md specifies.

`archive` is the container, and `records` checks its fields. Each family of estimators has a module
that describes and restores its state, and `schemas` lists them all.
"""
