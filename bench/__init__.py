"""The benchmark of gramian beside its peers. docs/benchmarks.md describes the method."""
