"""The neighbour index, against a full table of distances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gramian._runtime import _core


def cloud(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


@pytest.mark.parametrize("d", [1, 2, 5, 17])
@pytest.mark.parametrize("n", [1, 2, 31, 32, 33, 64, 65, 129, 700])
def test_predecessors_are_the_nearest_earlier_rows(n, d):
    X, count = cloud(n, d), min(n, 12)
    found = _core.NeighbourIndex(X, threads=2).predecessors(X, np.arange(n), count, threads=2)
    distances = np.where(np.tri(n, k=-1), cdist(X, X), np.inf)
    expected = np.argsort(distances, axis=1)[:, :count]
    assert_array_equal(found, np.where(np.arange(count) < np.c_[:n], expected, -1))


def test_quotas_take_the_nearest_rows_that_are_left():
    X, queries, quotas = cloud(900, 3), cloud(40, 3, seed=1), [(20, 5), (200, 7), (900, 9)]
    excluded = cdist(queries, X).argmin(axis=1)
    found = _core.NeighbourIndex(X, threads=1).around(queries, quotas, excluded, threads=1)
    for distances, skipped, row in zip(cdist(queries, X), excluded, found, strict=True):
        taken = [skipped]
        for limit, count in quotas:
            taken += [i for i in np.argsort(distances[:limit]) if i not in taken][:count]
        assert row.tolist() == taken[1:]


def test_repeated_points_give_different_rows_at_the_right_distances():
    X = np.random.default_rng(0).integers(3, size=(2000, 2)).astype(float)
    rows = np.arange(100, 2000, 37)
    found = _core.NeighbourIndex(X, threads=1).predecessors(X[rows], rows, 40, threads=1)
    for row, neighbours in zip(rows, found, strict=True):
        distances = cdist(X[[row]], X[:row])[0]
        assert len(set(neighbours)) == 40
        assert_allclose(distances[neighbours], np.sort(distances)[:40])


def test_the_order_keeps_close_points_together():
    X = cloud(5000, 2)
    order = _core.NeighbourIndex(X, threads=1).order
    assert_array_equal(np.sort(order), np.arange(5000))
    steps, random_steps = (np.linalg.norm(np.diff(Z, axis=0), axis=1) for Z in (X[order], X))
    assert steps.mean() < random_steps.mean() / 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.predecessors(cloud(2, 4), [1, 1], 1, threads=1), "features"),
        (lambda index: index.predecessors(cloud(2, 3), [1], 1, threads=1), "one row number"),
        (lambda index: index.predecessors(cloud(1, 3), [11], 1, threads=1), "between 0"),
        (lambda index: index.predecessors(cloud(1, 3), [5], -1, threads=1), "between 0"),
        (lambda index: index.around(cloud(1, 3), [(11, 2)], [-1], threads=1), "between 0"),
        (lambda index: index.around(cloud(1, 3) * 1e200, [(5, 2)], [-1], threads=1), "overflow"),
        (lambda _: _core.NeighbourIndex(cloud(0, 3), threads=1), "needs points"),
        (lambda _: _core.NeighbourIndex([[np.nan]], threads=1), "overflow"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(_core.NeighbourIndex(cloud(10, 3), threads=1))
