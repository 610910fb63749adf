import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der
from sklearn.exceptions import ConvergenceWarning

from gramian import GaussianProcessRegressor, _optimise
from gramian._optimise import Evaluation, Options, Stop, Summary, lbfgsb
from gramian.kernels import Matern
from tests.python.gp.regression_oracle import waves


def ascend(function, start, bounds, **options):
    def objective(theta):
        return Evaluation(*function(theta))

    box = np.array(bounds, dtype=float)
    options = Options(box, **options)
    return _optimise.maximise(objective, lbfgsb.lbfgsb, Summary.start(start, box), options)


def maximise(*problem, **options):
    return ascend(*problem, **options).theta


def valley(theta):
    return -rosen(theta), -rosen_der(theta)


def bump(theta, centre=0.0, height=1.0):
    value = height * np.exp(-np.sum((theta - centre) ** 2))
    return value, -2 * (theta - centre) * value


@pytest.mark.parametrize("shift", [0, 1e6])
def test_it_finds_the_maximum_whatever_is_added_to_the_objective(shift):
    best = maximise(lambda t: (shift - rosen(t), -rosen_der(t)), [-1.2, 1], [[-5, 5]] * 2)
    assert_allclose(best, 1, atol=1e-3)


def test_it_stays_within_bounds():
    assert_allclose(maximise(valley, [9, 0], [[-1, 0.5], [-5, 5]]), [0.5, 0.25], atol=1e-4)


def test_a_steep_start_does_not_throw_the_search_onto_a_plateau():
    visited = []

    def steep(theta):
        visited.append(theta[0])
        return bump(theta, height=1e9)

    assert_allclose(maximise(steep, [0.7], [[-30, 30]]), 0, atol=1e-6)
    assert np.abs(visited).max() < 1


@pytest.mark.parametrize("failure", ["error", "nan"])
def test_it_steps_back_from_points_that_fail(failure):
    def walled(theta):
        if theta[0] > 0.05 and failure == "error":
            raise np.linalg.LinAlgError
        return bump(theta, height=100 if theta[0] <= 0.05 else np.nan)

    assert_allclose(maximise(walled, [-0.3], [[-30, 30]]), 0, atol=1e-4)


def test_the_error_is_passed_on_only_if_every_start_fails():
    def half(theta):
        if theta[0] < 0:
            raise np.linalg.LinAlgError("the cause")
        return bump(theta, centre=1)

    with pytest.raises(np.linalg.LinAlgError, match="the cause"):
        maximise(half, [-1], [[-2, 2]])
    assert_allclose(maximise(half, [-1], [[-2, 2]], n_restarts=4, random_state=0), 1, atol=1e-3)


def test_seeded_restarts_find_the_higher_peak():
    def peaks(theta):
        (low, low_slope), (high, high_slope) = bump(theta, -4), bump(theta, 4, 2)
        return low + high, low_slope + high_slope

    problem = peaks, [-3], [[-6, 6]]
    assert_allclose(maximise(*problem), -4, atol=1e-3)
    first, second = (maximise(*problem, n_restarts=8, random_state=0) for _ in range(2))
    assert_allclose(first, 4, atol=1e-3)
    assert_array_equal(first, second)


def test_an_abandoned_line_search_does_not_end_the_ascent():
    X = np.repeat(np.arange(5.0), 40)[:, np.newaxis]
    y = np.sin(X[:, 0]) + 0.3 * np.random.default_rng(0).normal(size=200)
    model = GaussianProcessRegressor(Matern(nu=2.5)).fit(X, y)
    _, gradient = model.log_marginal_likelihood(eval_gradient=True)
    assert_allclose(gradient, 0, atol=0.01)


def test_with_nothing_free_the_objective_is_not_called():
    assert maximise(None, [], np.empty((0, 2))).shape == (0,)


def test_a_search_that_is_cut_short_while_rising_warns(monkeypatch):
    assert ascend(valley, [-1.2, 1], [[-5, 5]] * 2).stop is Stop.CONVERGED
    monkeypatch.setattr(lbfgsb, "_MAX_ITERATIONS", 3)
    assert ascend(valley, [-1.2, 1], [[-5, 5]] * 2).stop is Stop.STILL_RISING
    with pytest.warns(ConvergenceWarning, match="still rising") as caught:
        GaussianProcessRegressor().fit(*waves(60))
    assert caught[0].filename == __file__


def test_a_prior_holds_the_leading_parameters_near_their_start():
    best = maximise(
        lambda t: (-np.sum((t - 3) ** 2) / 2, 3 - t), [1, 1], [[-9, 9]] * 2, n_with_prior=1
    )
    assert_allclose(best, [2, 3], atol=1e-3)


@pytest.mark.parametrize("verbose", [True, False])
def test_progress_is_shown_only_if_asked(capsys, verbose):
    maximise(bump, [1], [[-2, 2]], verbose=verbose, title="Learning")
    assert ("Learning" in capsys.readouterr().err) == verbose
