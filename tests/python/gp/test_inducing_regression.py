"""The inducing-point posterior against the exact one, dense formulas and finite differences."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian._runtime import _core
from gramian._state.records import Record
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._inducing import basis
from gramian.gp._inducing.conjugate_search import fit_inducing
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._trend import Trend
from gramian.kernels import RBF, Laplacian, Linear, Matern, Periodic, Polynomial, RationalQuadratic
from tests.python.gp.regression_oracle import central_differences, contrast_likelihood, waves

MATERN = 2 * Matern([0.7, 1.5, 2.0], nu=2.5)
KERNELS = [
    MATERN,
    1.5 * RBF(0.8),
    Laplacian(2.0) * 0.7 + 0.3 * Linear(),
    Matern(1.0, nu=0.5) * RationalQuadratic(2.0, alpha=1.5),
    Periodic(1.2, period=3.0, active_dims=[0]) * RBF(2.0) + 0.2 * Polynomial(2, gamma=0.5),
]
QUERIES = waves(9, seed=5)[0]


def observations(n, seed=0):
    X, Y = waves(n, n_targets=2, seed=seed)
    return Observations(X, Y, np.random.default_rng(seed).uniform(0, 0.1, n))


def conditioned(data, n_inducing, kernel=MATERN, mean="linear", noise=0.05, bounds=(1e-6, 9)):
    hyperparameters = Hyperparameters(kernel, Gaussian(noise, bounds))
    settings = Settings(hyperparameters, False, None, 0, None, 0, 1, False, n_inducing)
    return fit_inducing(data, data, Trend.of(mean, None, data.X).levelled(data), settings)


def exact_twin(posterior):
    return ExactPosterior.given(posterior.data, posterior.trend, posterior.hyperparameters, 1)


def answers(posterior):
    return [
        posterior.log_likelihood,
        posterior.log_likelihood_gradient(1),
        posterior.mean(QUERIES, 1),
        posterior.variance(QUERIES, 1),
        _core.matrix(posterior.covariance(QUERIES, 1), threads=1),
        posterior.mean_gradient(QUERIES, 1),
        posterior.variance_gradient(QUERIES, 1),
        *posterior.leave_one_out(1),
    ]


def assert_alike(ours, theirs, tolerance=1e-7):
    for answer, expected in zip(answers(ours), answers(theirs), strict=True):
        assert_allclose(answer, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_with_every_point_inducing_all_results_are_the_exact_ones(kernel, mean):
    posterior = conditioned(observations(50), 50, kernel, mean)
    assert_alike(posterior, exact_twin(posterior))


@pytest.mark.parametrize("mean", ["zero", "constant", "linear"])
def test_the_bound_is_titsias(mean):
    data = observations(60)
    posterior = conditioned(data, 15, mean=mean)
    Z, noise = posterior.points, data.row_noise + 0.05

    def nystroem(X):
        return MATERN(X, Z) @ np.linalg.solve(MATERN(Z), MATERN(Z, X))

    lost = np.sum((MATERN.diag(data.X) - nystroem(data.X).diagonal()) / noise)
    expected = contrast_likelihood(nystroem, data.X, data.Y, noise, mean=mean) - lost
    assert len(Z) == 15
    assert posterior.log_likelihood == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_the_gradient_of_the_bound(kernel):
    posterior = conditioned(observations(300), 20, kernel)
    start = posterior.hyperparameters
    expected = central_differences(
        lambda theta: posterior.with_hyperparameters(start.at(theta), 1).log_likelihood, start.theta
    )
    assert_allclose(posterior.log_likelihood_gradient(1), expected, rtol=1e-6, atol=1e-5)


def test_the_gradients_by_the_query():
    posterior = conditioned(observations(80), 20, KERNELS[-1])
    for function, gradient in [
        (posterior.mean, posterior.mean_gradient),
        (posterior.variance, posterior.variance_gradient),
    ]:
        expected = central_differences(lambda X, f=function: f(X, 1), QUERIES)
        assert_allclose(gradient(QUERIES, 1), expected, atol=1e-7)


def test_the_error_falls_as_the_points_grow_in_number():
    data = observations(400)
    posteriors = [conditioned(data, m) for m in (10, 40, 160, 320)]
    exact = exact_twin(posteriors[0])
    gaps = [exact.log_likelihood - each.log_likelihood for each in posteriors]
    errors = [np.abs(each.mean(data.X, 1) - exact.mean(data.X, 1)).mean() for each in posteriors]
    assert gaps[-1] > 0
    assert np.all(np.diff(np.log(gaps)) < -1)
    assert np.all(np.diff(np.log(errors)) < -0.5)


def test_leaving_one_out_is_conditioning_on_the_others():
    data = observations(40)
    posterior = conditioned(data, 12)
    means, variances = posterior.leave_one_out(1)
    for row in (0, 17, 39):
        others = replace(posterior, data=data[np.delete(np.arange(40), row)])
        others = others.with_hyperparameters(posterior.hyperparameters, 1)
        noise = 0.05 + data.row_noise[row]
        assert_allclose(means[[row]], others.mean(data.X[[row]], 1))
        assert_allclose(variances[row], others.variance(data.X[[row]], 1) + noise)


def test_the_size_of_the_chunks_changes_nothing(monkeypatch):
    whole = conditioned(observations(90), 10)
    expected = answers(whole)
    monkeypatch.setattr(basis, "_MOST_CHUNK_ROWS", 13)
    for answer, wanted in zip(answers(conditioned(observations(90), 10)), expected, strict=True):
        assert_allclose(answer, wanted, rtol=1e-9, atol=1e-11)


def test_duplicates_take_no_inducing_point_and_leave_the_result_exact():
    once, again = observations(30), observations(120, seed=1)
    data = Observations(np.tile(once.X, (4, 1)), again.Y, again.row_noise)
    posterior = conditioned(data, 100)
    assert len(posterior.points) == 30
    assert_alike(posterior, exact_twin(posterior))


def test_further_rows_get_inducing_points_while_there_is_room():
    updated = conditioned(observations(30), 50).with_rows(observations(5, seed=1), 1)
    assert len(updated.points) == 35
    assert_alike(updated, exact_twin(updated))


def test_familiar_rows_keep_the_points_and_distant_ones_get_their_own():
    posterior = conditioned(observations(500), 60, mean="constant")
    more = observations(3, seed=1)
    updated = posterior.with_rows(more, 1)
    assert_array_equal(updated.points, posterior.points)
    assert_alike(updated, updated.with_hyperparameters(updated.hyperparameters, 1))
    far = replace(observations(40, seed=2), X=waves(40, seed=2)[0] / 20 + 30)
    assert posterior.with_rows(far, 1).variance(far.X, 1).max() < 0.1
    assert posterior.variance(far.X, 1).min() > 2


@pytest.mark.parametrize(("n_inducing", "largest_error"), [(200, 1e-6), (100, 0.15)])
def test_without_noise_what_the_points_miss_becomes_jitter(n_inducing, largest_error):
    X, y = waves(200, noise=0)
    posterior = conditioned(
        Observations(X, y.reshape(len(X), -1), np.zeros(len(X))), n_inducing, noise=0, bounds=None
    )
    remainder = basis.Basis(MATERN, posterior.points, 1).expand(X)[1]
    assert posterior.jitter == pytest.approx(max(remainder.mean(), 2e-10))
    assert np.abs(posterior.mean(X, 1)[:, 0] - y).max() < largest_error


def test_a_further_row_without_noise_brings_jitter():
    posterior = conditioned(observations(60), 20, noise=0, bounds=None)
    updated = posterior.with_rows(Observations(*waves(1, n_targets=2), np.zeros(1)), 1)
    assert posterior.jitter == 0 < updated.jitter
    assert np.isfinite(updated.mean(QUERIES, 1)).all()


def test_a_pickle_holds_arrays_alone_and_gives_the_same_bits():
    posterior = conditioned(observations(70), 20)
    state = Record(pickle.loads(pickle.dumps(posterior.get_state())), is_trusted=True)
    shared = posterior.data, posterior.trend, posterior.hyperparameters
    restored = posterior.from_state(state, (*shared, posterior.log_likelihood, posterior.jitter))
    assert_alike(restored, posterior, tolerance=0)
