"""The classifier on inducing points, against the exact variational one and a direct search."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.utils import estimator_checks

from gramian import GaussianProcessClassifier
from gramian._runtime import memory as _memory
from gramian.gp import _gpc
from gramian.gp._inducing import basis
from gramian.gp._likelihoods import sites
from gramian.kernels import RBF, Linear, Matern, Sigmoid
from tests.python.gp.classification_oracles import LOG_LINKS, wavy
from tests.python.gp.regression_oracle import central_differences

KERNEL = 6 * Matern([0.8, 1.6], nu=2.5)
QUERIES = wavy(12, seed=7)[0]
both_links = pytest.mark.parametrize("link", ["probit", "logistic"])


def inducing(n_inducing, kernel=KERNEL, link="probit", optimize=False, **options):
    return GaussianProcessClassifier(
        kernel, link, optimize=optimize, method="inducing", n_inducing=n_inducing, **options
    )


def exact(kernel=KERNEL, link="probit", optimize=False):
    return GaussianProcessClassifier(kernel, link, "variational", optimize, "exact")


def labelled(n_rows, n_classes):
    X, y = wavy(n_rows)
    return X, y if n_classes == 2 else np.where(X[:, 0] > 0.6, 2, y)


def drawn_from_a_probit(n_rows, seed):
    """Return points whose third feature is idle, their labels, and the true probabilities."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, size=(n_rows, 3))
    truth = special.ndtr(2 * np.sin(2 * X[:, 0]) + X[:, 1])
    return X * [1e-3, 1, 1e4], random.random(n_rows) < truth, truth


@estimator_checks.parametrize_with_checks([inducing(20, None)])
def test_estimator_checks(estimator, check):
    check(estimator)


@both_links
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", [KERNEL, 1e4 * RBF(1.0), Linear() + RBF(0.5)], ids=str)
def test_with_every_point_inducing_the_results_are_the_exact_variational_ones(
    kernel, n_classes, link
):
    def answers(model):
        model.fit(*labelled(40, n_classes))
        return [
            *model.log_marginal_likelihood(eval_gradient=True),
            model.log_marginal_likelihood_value_,
            model.predict_proba(QUERIES),
            model.predict(QUERIES),
            *model.predict_latent(QUERIES, return_std=True),
            model.predict_latent(QUERIES, return_cov=True)[1],
        ]

    ours, theirs = answers(inducing(40, kernel, link)), answers(exact(kernel, link))
    for answer, expected in zip(ours, theirs, strict=True):
        assert_allclose(answer, expected, atol=3e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    "data", [wavy(60), ([[0, 0], [0, 0], [9, 9], [9, 9]], [0, 1, 0, 1])], ids=["wavy", "toss-up"]
)
def test_the_threshold_gives_the_exact_variational_posterior_but_no_gradient(data):
    ours, theirs = inducing(60, link="threshold").fit(*data), exact(link="threshold").fit(*data)
    assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), atol=1e-4)
    assert ours.log_marginal_likelihood() == pytest.approx(theirs.log_marginal_likelihood(), 1e-5)
    with pytest.raises(ValueError, match="clipped sites"):
        ours.log_marginal_likelihood(eval_gradient=True)


def test_with_every_point_inducing_the_same_kernel_is_learned():
    ours, theirs = inducing(60, None, optimize=True), exact(None, optimize=True)
    assert ours.fit(*wavy(60)).kernel_ == theirs.fit(*wavy(60)).kernel_


@both_links
def test_the_bound_is_the_highest_over_all_gaussians(link):
    X, y = wavy(50)
    model = inducing(4, link=link).fit(X, y)
    Z = model._posterior.expansion.centres
    features = np.linalg.solve(np.linalg.cholesky(KERNEL(Z)), KERNEL(Z, X)).T
    remainder = KERNEL.diag(X) - np.sum(features**2, axis=1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)

    def loss(parameters):
        mean, root = parameters[:4], np.tril(parameters[4:].reshape(4, 4))
        deviation = np.sqrt(remainder + np.sum((features @ root) ** 2, axis=1))
        margins = y * (features @ mean + np.outer(nodes, deviation))
        divergence = np.sum(root**2) + mean @ mean - 4 - np.log(root.diagonal() ** 2).sum()
        return divergence / 2 - weights @ LOG_LINKS[link](margins).sum(axis=1) / weights.sum()

    best = optimize.minimize(loss, np.append(np.zeros(4), np.eye(4) / 4))
    assert model.log_marginal_likelihood_value_ == pytest.approx(-best.fun, abs=1e-6)
    assert_allclose(model.predict_latent(X), features @ best.x[:4], atol=1e-4)


@both_links
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_gradient_of_the_bound(n_classes, link):
    model = inducing(12, link=link).fit(*labelled(100, n_classes))
    theta = np.log([3, 0.6, 2.5])
    expected = central_differences(model.log_marginal_likelihood, theta, step=1e-4)
    assert_allclose(model.log_marginal_likelihood(theta, True)[1], expected, rtol=1e-4, atol=1e-4)


def test_the_error_falls_as_the_points_grow_in_number():
    X, y = wavy(200)
    models, truth = [inducing(m).fit(X, y) for m in (5, 20, 80)], exact().fit(X, y)
    gaps = [truth.log_marginal_likelihood() - model.log_marginal_likelihood() for model in models]
    errors = [np.abs(model.predict_proba(X) - truth.predict_proba(X)).mean() for model in models]
    assert gaps[-1] > 0
    assert np.all(np.diff(np.log([gaps, errors])) < -1)


def test_duplicates_take_no_inducing_point_and_leave_the_result_exact():
    X, y = np.tile(wavy(15)[0], (6, 1)), wavy(90, seed=1)[1]
    model = inducing(50).fit(X, y)
    assert len(model._posterior.expansion.centres) == 15
    assert_allclose(model.predict_proba(X), exact().fit(X, y).predict_proba(X), atol=1e-5)


def test_a_row_without_prior_variance_is_a_toss_up():
    X, y = [[0.0], [-2], [-1], [1], [3]], [1, 0, 0, 1, 1]
    probabilities = inducing(3, Linear()).fit(X, y).predict_proba(X)
    assert_allclose(probabilities, exact(Linear()).fit(X, y).predict_proba(X), atol=1e-5)
    assert_allclose(probabilities[0], 0.5)


def test_beyond_5000_rows_the_defaults_learn_the_true_probabilities():
    X, y, _ = drawn_from_a_probit(5001, seed=0)
    queries, labels, truth = drawn_from_a_probit(2000, seed=1)
    model = GaussianProcessClassifier(n_inducing=40).fit(X, y)
    assert (model.method_, model.inference_) == ("inducing", "variational")
    assert log_loss(labels, model.predict_proba(queries)) < log_loss(labels, truth) + 0.005
    lengths = np.divide(model.kernel_.k2.length_scale, X.std(axis=0))
    assert lengths[2] > 10 * lengths[0]


@pytest.mark.parametrize(
    ("n_rows", "options", "expected"),
    [
        (30, {}, ("exact", "ep")),
        (31, {}, ("inducing", "variational")),
        (31, {"inference": "variational"}, ("inducing", "variational")),
        (31, {"inference": "ep"}, ("exact", "ep")),
        (31, {"inference": "laplace"}, ("exact", "laplace")),
        (31, {"link": "threshold"}, ("exact", "ep")),
        (41, {}, ("vecchia", "ep")),
        (41, {"inference": "variational"}, ("inducing", "variational")),
        (31, {"method": "exact"}, ("exact", "ep")),
    ],
)
def test_the_rule_of_auto(n_rows, options, expected, monkeypatch):
    monkeypatch.setattr(_gpc, "MOST_EXACT_SITES", 30)
    monkeypatch.setattr(_gpc, "_MOST_MAP_ROWS", 40)
    model = GaussianProcessClassifier(KERNEL, optimize=False, **options).fit(*wavy(n_rows))
    assert (model.method_, model.inference_) == expected


def test_only_the_seed_changes_the_result():
    def probabilities(**options):
        return inducing(10, optimize=True, **options).fit(*wavy(120)).predict_proba(QUERIES)

    assert_array_equal(probabilities(n_threads=1), probabilities(n_threads=3))
    assert_array_equal(probabilities(random_state=1), probabilities(random_state=1))
    assert not np.allclose(probabilities(random_state=1), probabilities(random_state=2))


def test_the_size_of_the_chunks_changes_nothing(monkeypatch):
    expected = inducing(10).fit(*wavy(90)).log_marginal_likelihood(eval_gradient=True)
    monkeypatch.setattr(basis, "_MOST_CHUNK_ROWS", 13)
    monkeypatch.setattr(basis, "_MOST_KEPT_ENTRIES", 300)
    found = inducing(10).fit(*wavy(90)).log_marginal_likelihood(eval_gradient=True)
    assert_allclose(np.hstack(found), np.hstack(expected), rtol=1e-6)


def test_a_pickle_gives_the_same_bits_and_the_model_owns_its_rows():
    X, y = labelled(60, 3)
    model = inducing(15).fit(X, y)
    expected, bound = model.predict_proba(QUERIES), model.log_marginal_likelihood()
    X[:] = 0
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict_proba(QUERIES), expected)
    assert restored.log_marginal_likelihood(eval_gradient=True)[0] == pytest.approx(bound)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "vecchia", "inference": "laplace"}, "Use inference='auto' or 'ep'"),
        ({"method": "sparse"}, "method must be 'auto' or 'exact' or 'vecchia' or 'inducing'"),
        ({"inference": "ep"}, "inference='ep' needs method='exact'"),
        ({"inference": "sampling"}, "inference='sampling' needs method='exact'"),
        ({"link": "threshold", "optimize": True}, "link='threshold'.*optimize=False"),
        ({"n_inducing": 0}, "n_inducing must be"),
        ({"kernel": 50 * Sigmoid(gamma=2, coef0=-1)}, "not positive"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(options, message):
    X, y = wavy(30)
    model = inducing(10).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X, y + 5)
    assert_array_equal(model.predict_proba(X), expected)


def test_what_is_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 200_000_000)
    with pytest.raises(MemoryError, match=r"5,000 inducing points.*smaller n_inducing"):
        inducing(5000).fit(*wavy(6000))
    with pytest.raises(MemoryError, match="return_std"):
        inducing(5).fit(*wavy(10)).predict_latent(wavy(5000)[0], return_cov=True)


def test_running_out_of_iterations_warns(monkeypatch):
    monkeypatch.setattr(sites, "_MAX_SWEEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        inducing(10).fit(*wavy(20))
