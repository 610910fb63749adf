"""The benchmark of gramian beside its peers. docs/benchmark-method.md describes it."""
