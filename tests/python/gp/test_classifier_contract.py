"""The classifier keeps scikit-learn's contract, copes with awkward data, and refuses clearly."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels as theirs
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from gramian import GaussianProcessClassifier
from gramian._runtime import memory as _memory
from gramian.gp import _gpc
from gramian.gp._exact import laplace
from gramian.gp._exact.evidence import Evidence
from gramian.gp._likelihoods import sites
from gramian.kernels import RBF, Linear, Sigmoid
from tests.python.gp.classification_oracles import PAIRS, wavy

EVERY_METHOD = [*PAIRS, ("probit", "sampling")]


def fixed(kernel=None, link="probit", inference="auto", **options):
    return GaussianProcessClassifier(
        kernel, link, inference, optimize=False, n_draws=1000, random_state=0, **options
    )


def three_classes():
    X, y = wavy(45, flipped=0)
    return X, np.where(X[:, 0] > 0.6, "right", np.where(y > 0, "up", "down"))


@estimator_checks.parametrize_with_checks(
    [GaussianProcessClassifier(RBF(), "logistic", "laplace"), fixed()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency("GaussianProcessClassifier", fixed())


def test_one_against_the_rest():
    X, y = three_classes()
    model = fixed(5 * RBF(1.0)).fit(X, y)
    singles = [fixed(5 * RBF(1.0)).fit(X, y == label) for label in model.classes_]
    each = np.column_stack([single.predict_proba(X)[:, 1] for single in singles])
    assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(X), model.classes_[each.argmax(axis=1)])
    assert_allclose(model.predict_latent(X).T, [single.predict_latent(X) for single in singles])
    evidences = [single.log_marginal_likelihood() for single in singles]
    assert model.log_marginal_likelihood() == pytest.approx(np.mean(evidences))


@pytest.mark.parametrize("inference", ["ep", "sampling"])
def test_deviations_are_the_diagonal_of_the_covariance(inference):
    X, y = three_classes()
    model = fixed(RBF(1.0), inference=inference).fit(X, y)
    mean, std = model.predict_latent(X[:7], return_std=True)
    _, covariance = model.predict_latent(X[:7], return_cov=True)
    assert (mean.shape, std.shape, covariance.shape) == ((7, 3), (7, 3), (7, 7, 3))
    assert_allclose(std**2, covariance.diagonal().T)
    with pytest.raises(ValueError, match="not both"):
        model.predict_latent(X, return_std=True, return_cov=True)


@pytest.mark.parametrize("inference", ["laplace", "ep", "sampling"])
def test_a_pickle_rebuilds_the_factor_and_the_model_owns_its_rows(inference):
    X, y = wavy(30)
    queries = X.copy()
    model = fixed(RBF(1.0), inference=inference).fit(X, y)
    expected = model.predict_proba(queries)
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), expected)


def test_defaults_do_not_depend_on_the_features_units():
    (X, y), (queries, truth) = wavy(80, flipped=0.05), wavy(200, seed=1, flipped=0)
    model = GaussianProcessClassifier().fit(X, y)
    assert (model.inference_, model.method_) == ("ep", "exact")
    assert model.score(queries, truth) > 0.85
    scale, offset = np.array([1e-6, 1e4]), np.array([0, 1e9])
    moved = GaussianProcessClassifier().fit(X * scale + offset, y)
    probabilities = moved.predict_proba(queries * scale + offset)
    assert_allclose(probabilities, model.predict_proba(queries), atol=1e-3)


def test_eight_points_in_ten_dimensions_give_an_uncertain_model():
    X = np.random.default_rng(0).normal(size=(108, 10))
    X[:, 3] = 7
    model = GaussianProcessClassifier().fit(X[:8], [0, 1] * 4)
    assert model.predict_proba(X[8:]).max() < 0.95


@pytest.mark.parametrize(("link", "inference"), EVERY_METHOD)
def test_equal_rows_with_opposite_labels_are_a_toss_up(link, inference):
    model = fixed(4 * RBF(1.0), link, inference).fit([[0], [0], [9], [9]], [0, 1, 0, 1])
    assert_allclose(model.predict_proba([[0], [9]]), 0.5, atol=0.03)


@pytest.mark.parametrize(("link", "inference"), EVERY_METHOD)
def test_a_row_without_prior_variance_changes_nothing(link, inference):
    X, y = np.array([[0.0], [-2], [-1], [1], [3]]), [1, 0, 0, 1, 1]
    probabilities = fixed(Linear(), link, inference).fit(X, y).predict_proba(X)
    without = fixed(Linear(), link, inference).fit(X[1:], y[1:]).predict_proba(X)
    assert_allclose(probabilities, without, atol=0.03 if inference == "sampling" else 1e-5)
    assert_allclose(probabilities[0], 0.5, atol=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(PAIRS), st.floats(-3, 5), st.floats(-2, 2), st.integers(0, 99))
def test_swapping_the_labels_swaps_the_probabilities(pair, log_amplitude, log_length, seed):
    X, y = wavy(20, seed)
    kernel = 10**log_amplitude * RBF(10**log_length)
    probabilities = fixed(kernel, *pair).fit(X, y).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(fixed(kernel, *pair).fit(X, -y).predict_proba(X)[:, ::-1], probabilities)


def test_the_threshold_ignores_the_amplitude_and_does_not_learn_it():
    X, y = wavy(40)
    small, large = (
        GaussianProcessClassifier(amplitude * RBF(), "threshold", label_noise=0.1).fit(X, y)
        for amplitude in (0.01, 100)
    )
    assert large.kernel_.k1.value == 100
    assert_allclose(small.predict_proba(X), large.predict_proba(X), atol=1e-4)
    assert small.predict_proba(X).min() >= 0.1 - 1e-15


def test_a_warm_start_needs_fewer_evaluations(monkeypatch):
    calls, original = [], Evidence.objective
    monkeypatch.setattr(Evidence, "objective", lambda *a: calls.append(1) or original(*a))
    X, y = wavy(50)
    model = GaussianProcessClassifier(warm_start=True).fit(X, y)
    cold, evidence = len(calls), model.log_marginal_likelihood_value_
    assert model.fit(X, y).log_marginal_likelihood_value_ == pytest.approx(evidence, abs=1e-3)
    assert len(calls) - cold < cold
    assert len(model.fit(X[:, :1], y).kernel_.get_params()["k2__length_scale"]) == 1


def test_restarts_leave_a_plateau():
    X, y = wavy(50, flipped=0)
    model = GaussianProcessClassifier(RBF(1e-3), inference="laplace", random_state=0)
    with pytest.warns(ConvergenceWarning, match="hardly any two rows"):
        stuck = model.fit(X, y).log_marginal_likelihood_value_
    assert model.set_params(n_restarts_optimizer=4).fit(X, y).log_marginal_likelihood() > stuck + 5


def test_a_grid_search_reaches_the_kernel():
    search = GridSearchCV(fixed(RBF(1.0)), {"kernel__length_scale": [1e-3, 1]}, cv=2)
    assert search.set_params(scoring="neg_log_loss").fit(*wavy(60)).best_index_ == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "threshold", "inference": "laplace"}, "derivatives.*Use inference='ep'"),
        ({"link": "logit"}, "link must be 'probit' or 'logistic'"),
        ({"inference": "mcmc"}, "inference must be"),
        ({"label_noise": 0}, "label_noise must be"),
        ({"label_noise": 0.5}, "label_noise must be"),
        ({"n_draws": 3}, "n_draws must be"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"kernel": theirs.RBF() + theirs.WhiteKernel()}, "remove the WhiteKernel"),
        ({"kernel": 50 * Sigmoid(gamma=2, coef0=-1), "optimize": False}, "not positive"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(options, message):
    X, y = wavy(30)
    model = fixed().fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X[:, :1], y + 5)
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.classes_, [-1, 1])


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "options", "message"),
    [
        (20_000, 2, {"method": "exact"}, "20,000 rows would take .* GB.*subset"),
        (3_000, 2, {"link": "threshold"}, "link='threshold' on 3,000 rows"),
        (3_000, 10, {}, "each of 10 classes"),
        (100, 2, {"inference": "sampling", "n_draws": 10**6}, "smaller n_draws"),
    ],
)
def test_a_fit_beyond_the_memory_is_refused(n_rows, n_classes, options, message, monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 200_000_000)
    monkeypatch.setattr(_gpc, "find_start", lambda *_: pytest.fail("It was not refused at once."))
    with pytest.raises(MemoryError, match=message):
        GaussianProcessClassifier(**options).fit(wavy(n_rows)[0], np.arange(n_rows) % n_classes)


def test_a_covariance_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 200_000_000)
    with pytest.raises(MemoryError, match="return_std"):
        fixed().fit(*wavy(10)).predict_latent(wavy(5000)[0], return_cov=True)


@pytest.mark.parametrize("inference", ["laplace", "ep", "variational"])
def test_running_out_of_iterations_warns(inference, monkeypatch):
    monkeypatch.setattr(sites, "_MAX_SWEEPS", 2)
    monkeypatch.setattr(laplace, "_MAX_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        fixed(inference=inference).fit(*wavy(20))


def test_only_a_verbose_fit_shows_progress(capsys):
    X, y = wavy(6)
    model = fixed(RBF(), inference="sampling").set_params(optimize=True, n_draws=1000).fit(X, y)
    assert not capsys.readouterr().err
    model.set_params(verbose=True).fit(X, y)
    shown = capsys.readouterr().err
    assert "Hyperparameters" in shown
    assert "Sampling" in shown
