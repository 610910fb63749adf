"""The classifier on neighbours, and on a thinned sample of many rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.metrics import log_loss

import gramian
from gramian import GaussianProcessClassifier as Classifier
from gramian.gp._inducing import latent
from gramian.kernels import Matern

KERNEL = 3 * Matern(0.3, nu=2.5)


def field(X):
    return 2 * np.sin(7 * X[:, 0]) * np.cos(5 * X[:, 1])


def labelled(n_rows, n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 2))
    cuts = [0] if n_classes == 2 else [-0.7, 0.7]
    return X, np.digitize(field(X) + random.normal(size=n_rows), cuts)


QUERIES, LABELS = labelled(2000, seed=1)


@pytest.mark.parametrize("link", ["probit", "logistic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_with_every_row_as_a_neighbour_it_is_exact_ep(link, n_classes):
    exact, near = (
        Classifier(KERNEL, link, optimize=False, method=method).fit(*labelled(30, n_classes))
        for method in ("exact", "vecchia")
    )
    assert (near.method_, near.inference_) == ("vecchia", "ep")
    X = QUERIES[:9]
    assert_allclose(near.predict_proba(X), exact.predict_proba(X), atol=1e-5)
    assert_array_equal(near.predict(X), exact.predict(X))
    for question in ({"return_std": True}, {"return_cov": True}):
        for pair in zip(*(m.predict_latent(X, **question) for m in (near, exact)), strict=True):
            assert_allclose(*pair, atol=1e-4)
    for pair in zip(*(m.log_marginal_likelihood(None, True) for m in (near, exact)), strict=True):
        assert_allclose(*pair, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_learns_the_kernel_that_exact_ep_does(n_classes):
    exact, near = (
        Classifier(Matern(nu=2.5), method=method, n_neighbors=60).fit(*labelled(150, n_classes))
        for method in ("exact", "vecchia")
    )
    assert_allclose(near.kernel_.k2.length_scale, exact.kernel_.k2.length_scale, rtol=0.1)
    assert_allclose(near.predict_proba(QUERIES), exact.predict_proba(QUERIES), atol=0.04)


def test_a_large_map_takes_it_by_default_and_comes_close_to_the_truth(tmp_path):
    model = Classifier().fit(*labelled(21_000))
    assert model.method_ == "vecchia"
    found = model.predict_proba(QUERIES)
    assert log_loss(LABELS, found) < log_loss(LABELS, special.ndtr(field(QUERIES))) + 0.005
    gramian.save(model, tmp_path / "model")
    assert_array_equal(gramian.load(tmp_path / "model").predict_proba(QUERIES), found)


def test_a_table_a_summary_and_a_warm_start():
    X, y = labelled(200)
    table = pd.DataFrame({"east": X[:, 0], "north": X[:, 1], "side": np.where(y, "in", "out")})
    model = Classifier(method="vecchia").fit(table, y)
    assert model.score(table, y) == 1
    assert "side" in str(model.summary())
    model = Classifier(method="vecchia", warm_start=True).fit(X[:180], y[:180])
    cold = clone(model).fit(X, y).predict_proba(QUERIES)
    assert_allclose(model.fit(X, y).predict_proba(QUERIES), cold, atol=0.1)


@pytest.mark.parametrize("params", [{"link": "threshold"}, {"inference": "laplace"}])
def test_what_it_cannot_do_is_refused(params):
    with pytest.raises(ValueError, match="Use inference='auto' or 'ep', and link='probit'"):
        Classifier(method="vecchia", **params).fit(*labelled(20))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_thinning_keeps_the_inducing_posterior_and_its_bound(n_classes, monkeypatch):
    X, y = labelled(9000, n_classes)
    model = Classifier(KERNEL, optimize=False, method="inducing", n_inducing=40)
    thinned = clone(model).fit(X, y)
    monkeypatch.setattr(latent, "_ROWS_WORTH_THINNING", np.inf)
    mean, deviation = model.fit(X, y).predict_latent(QUERIES, return_std=True)
    moves = (thinned.predict_latent(QUERIES) - mean) / deviation
    assert 0 < np.sqrt(np.mean(moves**2)) < 0.5
    assert_allclose(thinned.log_marginal_likelihood(), model.log_marginal_likelihood(), rtol=0.01)
