"""Hyperparameters under Titsias's bound: the search, and the intervals that it leads to."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from gramian import GaussianProcessRegressor
from gramian._optimise import Evaluation, Stop, Summary
from gramian._optimise.bfgs import Bfgs
from gramian._runtime import memory as _memory
from gramian.gp._inducing import conjugate_search
from gramian.gp._inducing.search import plan
from gramian.kernels import RBF, Matern, Sigmoid
from tests.python.gp.regression_oracle import one_matern, waves


def inducing(n_inducing, kernel=None, **options):
    return GaussianProcessRegressor(kernel, method="inducing", n_inducing=n_inducing, **options)


def z_scores(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return (y - mean) / std


def bumpy(n_rows, seed):
    """Return a function of five features that a hundred points can't quite follow."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, size=(n_rows, 5))
    return X, np.sin(3 * X * np.roll(X, 1, axis=1)).sum(axis=1) + 0.05 * random.normal(size=n_rows)


def test_with_every_point_inducing_the_same_hyperparameters_are_learned():
    X, y = waves(80)
    ours, theirs = inducing(80).fit(X, y), GaussianProcessRegressor(method="exact").fit(X, y)
    assert (ours.kernel_, ours.noise_) == (theirs.kernel_, theirs.noise_)
    assert_allclose(ours.predict(X, return_std=True), theirs.predict(X, return_std=True), rtol=1e-6)


def test_enough_points_come_close_to_the_exact_optimum():
    X, y = waves(400)
    best = GaussianProcessRegressor(one_matern(X), method="exact").fit(X, y)
    model = inducing(100, one_matern(X)).fit(X, y)
    assert 0 < best.log_marginal_likelihood() - model.log_marginal_likelihood() < 0.5
    assert model.noise_ == pytest.approx(best.noise_, rel=0.02)


def test_a_search_through_subsets_finds_the_noise_in_any_units():
    scale = np.array([1e-5, 1, 1e5])
    (X, y), (queries, truth) = waves(6000), waves(2000, seed=1, noise=0)
    model = inducing(60).fit(X * scale + [0, 1e9, 0], 1e6 * y)
    assert model.noise_ == pytest.approx(1e10, rel=0.06)
    assert np.std(model.predict(queries * scale + [0, 1e9, 0]) / 1e6 - truth) < 0.01


def test_intervals_are_calibrated_although_the_points_miss_much(monkeypatch):
    train, test = bumpy(1000, seed=0), bumpy(4000, seed=1)
    calibrated = np.mean(z_scores(inducing(150).fit(*train), *test) ** 2)
    monkeypatch.setattr(conjugate_search, "_LEAST_NOISE_SHARE", 1.0)
    as_the_bound_has_it = np.mean(z_scores(inducing(150).fit(*train), *test) ** 2)
    assert as_the_bound_has_it < 0.8
    assert calibrated == pytest.approx(1, abs=0.2)


def test_without_noise_the_intervals_cover_what_the_points_miss():
    (X, y), test = waves(500, noise=0), waves(500, noise=0, seed=1)
    with pytest.warns(RuntimeWarning, match="jitter"):
        model = inducing(40, noise=0).fit(X, y)
    assert model.noise_ == 0
    assert model.score(*test) > 0.999
    assert np.mean(np.abs(z_scores(model, *test)) < 2) > 0.9


@pytest.mark.parametrize("kernel", [None, RBF()], ids=str)
def test_a_noise_is_learned_on_data_that_have_none(kernel):
    model = inducing(150, kernel).fit(*waves(600, d=1, noise=0))
    queries, truth = waves(200, d=1, noise=0, seed=1)
    assert_allclose(model.predict(queries), truth, atol=1e-3)
    assert model.noise_ < 1e-6


def test_a_fixed_noise_stays_and_the_kernel_is_learned():
    X, y = waves(500)
    model = inducing(80, noise=0.004).fit(X, y, noise=0.006)
    assert model.noise_ == 0.004
    assert np.std(z_scores(model, *waves(500, seed=1, noise=0.004**0.5))) < 1.1


def test_constant_targets_are_predicted():
    X = waves(100)[0]
    mean, std = inducing(10).fit(X, np.full(100, 7.0)).predict(X, return_std=True)
    assert_allclose(mean, 7)
    assert std.max() < 0.01


def test_only_the_seed_changes_the_result():
    def predictions(**options):
        return inducing(15, **options).fit(*waves(200)).predict(waves(9, seed=1)[0], True)

    assert_array_equal(predictions(n_threads=1), predictions(n_threads=3))
    assert not np.allclose(predictions(random_state=1), predictions(random_state=2))


def test_restarts_leave_a_plateau():
    X, y = waves(200)
    model = inducing(30, RBF(1e-3), random_state=0)
    with pytest.warns(ConvergenceWarning, match="hardly any two rows"):
        stuck = model.fit(X, y).log_marginal_likelihood()
    assert model.set_params(n_restarts_optimizer=4).fit(X, y).log_marginal_likelihood() > stuck + 20


def test_the_features_of_all_rows_are_never_held():
    X, y = waves(100_000)
    tracemalloc.start()
    inducing(200, Matern(1.0, nu=1.5), noise=0.01, optimize=False).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 100_000 * 200 * 0.6


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="not positive"):
        inducing(20, Sigmoid(gamma=2, coef0=-1), noise=0.1, optimize=False).fit(*waves(100))
    monkeypatch.setattr(_memory, "memory_budget", lambda: 200_000_000)
    with pytest.raises(MemoryError, match="smaller n_inducing"):
        inducing(5000).fit(*waves(6000))


@pytest.mark.parametrize(
    ("n_rows", "options", "sizes"),
    [
        (3000, {"is_warm": False}, [3000]),
        (450_000, {"is_warm": False}, [2000, 8000, 32_000, 128_000]),
        (450_000, {"is_warm": True}, [32_000, 128_000]),
        (450_000, {"is_warm": False, "thrift": 4}, [2000, 8000, 32_000]),
    ],
)
def test_the_stages_of_a_search(n_rows, options, sizes):
    assert [len(stage.rows) for stage in plan(n_rows, 1000, 0, **options)] == sizes


def test_an_ascent_respects_its_box_steps_back_from_failures_and_keeps_its_curvature():
    curvature, calls = np.array([[50.0, 6, 0], [6, 1, 0], [0, 0, 3]]), []

    def hill(peak):
        def objective(theta):
            calls.append(theta)
            if theta[0] > 0.93:
                raise np.linalg.LinAlgError
            gradient = curvature @ (peak - theta)
            return Evaluation(-(theta - peak) @ curvature @ (theta - peak) / 2, gradient)

        return objective

    box = np.array([[-9, 9], [-9, 9], [-1, 1.0]])
    summary = Bfgs(1e-10)(hill(np.array([0.5, 3, 2])), Summary.start(np.zeros(3), box), box)
    assert summary.stop is Stop.CONVERGED
    assert_allclose(summary.theta, [0.5, 3, 1], atol=1e-4)
    assert any(theta[0] > 0.93 for theta in calls)
    calls.clear()
    Bfgs(1e-10)(hill(np.array([0.3, 3.4, 2])), summary, box)
    assert_allclose(calls[2], [0.3, 3.4, 1], atol=0.02)


@pytest.mark.parametrize("slope", [1e4, 1e8])
def test_a_steep_linear_mean_changes_nothing_else(slope):
    random = np.random.default_rng(0)
    X = random.uniform(size=(300, 1))
    y = np.sin(9 * X[:, 0]) + 0.1 * random.normal(size=300)
    flat, steep = (
        GaussianProcessRegressor(mean="linear", method="inducing", n_inducing=30)
        .fit(X[:280], targets[:280])
        .update(X[280:], targets[280:])
        for targets in (y, y + slope * X[:, 0])
    )
    assert steep.noise_ == pytest.approx(flat.noise_, rel=1e-4)
    assert steep.log_marginal_likelihood() == pytest.approx(
        flat.log_marginal_likelihood(), abs=1e-3
    )
    assert_allclose(steep.predict(X) - slope * X[:, 0], flat.predict(X), atol=1e-5)
