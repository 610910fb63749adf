"""The inducing-point regression is linear in the number of targets."""

import pickle
import tracemalloc

import numpy as np

import gramian
from gramian.kernels import RBF


def fitted(n_targets):
    random = np.random.default_rng(0)
    model = gramian.GaussianProcessRegressor(
        RBF(1.0), 0.1, optimize=False, method="inducing", n_inducing=10
    )
    return model.fit(random.normal(size=(50, 2)), random.normal(size=(50, n_targets)))


def test_memory_and_files_grow_in_proportion_to_the_targets(tmp_path):
    def sizes(n_targets):
        tracemalloc.start()
        model = fitted(n_targets)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        gramian.save(model, tmp_path / "model")
        return np.array([peak, len(pickle.dumps(model)), (tmp_path / "model").stat().st_size])

    assert (sizes(2000) < 4.5 * sizes(500)).all()
