"""Results have the same bits for any number of threads."""

import numpy as np
import pytest
from scipy import sparse

from gramian._runtime import _core
from tests.oracles import blobs
from tests.python.core.programmes import classification, gram_of, nu_regression, waves

FIGURES = ("coefficients", "multipliers", "gap", "objective", "squared_norm", "iterations", "stop")
SMALL_CACHE = {"cache": "on", "cache_bytes": 400_000}


def check_solves(solve):
    """Compare the figures and the counters, and return the counters."""
    first, *others = (solve(threads) for threads in (1, 2, 3, 7))
    assert np.all(first.stop == _core.Stop.CONVERGED)
    for other in others:
        for name in FIGURES:
            assert getattr(other, name).tobytes() == getattr(first, name).tobytes(), name
        assert other.counters == first.counters
    return first.counters


@pytest.mark.parametrize(
    ("settings", "counter"),
    [
        ({}, "skipped_entries"),
        (SMALL_CACHE, "cached_entries"),
        ({"float32_descent": False}, "shrinks"),
    ],
)
def test_two_classes(settings, counter):
    X, y = waves(5000)
    counters = check_solves(
        lambda threads: classification(y).solve(
            gram_of(X, "rbf", 20, threads=threads), threads=threads, **settings
        )
    )
    assert counters[counter] > 0


def test_sparse_regression():
    X = sparse.random(1500, 400, density=0.02, format="csr", random_state=0)
    programme = nu_regression(X @ np.linspace(-1, 1, 400), nu=0.2)
    check_solves(lambda threads: programme.solve(gram_of(X, threads=threads), threads=threads))


# With 8 MB, pairs run side by side on two or three threads, and in turn on seven.
@pytest.mark.parametrize("cache_bytes", [100_000, 8_000_000, 10**9])
@pytest.mark.parametrize("nu", [None, 0.3])
def test_many_classes(nu, cache_bytes):
    X, y = blobs(1000, 20, 4, spread=2.0)
    counters = check_solves(
        lambda threads: _core.solve_pairs(
            gram_of(X, "rbf", 0.1, threads=threads),
            labels=y,
            n_classes=4,
            upper=np.ones(len(y)),
            nu=nu,
            settings=_core.Settings(cache="on", cache_bytes=cache_bytes),
            threads=threads,
        )
    )
    # With ν so many variables are free that one block holds them all, and no row is cached.
    assert (counters["cached_entries"] > 0) == (nu is None)


def test_many_classes_that_cache_nothing():
    """With 3 MB, they run side by side on two threads, and in turn on seven."""
    X, y = blobs(1000, 20, 4, spread=2.0)
    check_solves(
        lambda threads: _core.solve_pairs(
            gram_of(X, "rbf", 0.1, threads=threads),
            labels=y,
            n_classes=4,
            upper=np.ones(len(y)),
            settings=_core.Settings(cache_bytes=3_000_000),
            threads=threads,
        )
    )


def test_evaluation():
    X, _ = blobs(900, 20)
    weights = np.random.default_rng(0).normal(size=(2, 900))
    model = (weights, [200, 300, 400], [0.1, 0.2, 0.3])

    def results(threads):
        gram = gram_of(X, "rbf", 0.2, threads=threads)
        arrays = (
            _core.matrix(gram, threads=threads),
            _core.combine(gram, weights, threads=threads),
            _core.combine(gram, weights[:1], threads=threads),
            _core.pair_decisions(gram, *model, threads=threads),
            *_core.pair_votes(gram, *model, threads=threads),
        )
        return b"".join(array.tobytes() for array in arrays)

    assert len({results(threads) for threads in (1, 2, 3, 7)}) == 1
