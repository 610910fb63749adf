"""A missing number makes an answer as uncertain as that number would."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import GaussianProcessClassifier, GaussianProcessRegressor, InputError

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame({"a": RNG.uniform(0, 10, 300), "b": RNG.uniform(0, 1, 300)})
TABLE = NUMBERS.assign(g=RNG.choice(["p", "q"], 300))
Y = NUMBERS["a"].to_numpy() + RNG.normal(0, 0.1, 300)
each_frame = pytest.mark.parametrize("X", [NUMBERS, TABLE], ids=["numbers", "table"])


def coverage_without_a(model, X):
    queries = X[100:].assign(a=np.nan)
    mean, std = model.predict(queries, return_std=True)
    assert_allclose(model.predict(queries), mean)
    return np.mean(np.abs(mean - Y[100:]) < 1.96 * std)


@each_frame
def test_intervals_take_in_a_number_that_only_the_query_lacks(X):
    model = GaussianProcessRegressor().fit(X[:100], Y[:100])
    assert coverage_without_a(model, X) > 0.93
    assert_allclose(model.predict(X.assign(a=np.nan), return_std=True)[1], Y.std(), rtol=0.2)
    assert model.predict(X[100:].assign(b=np.nan), return_std=True)[1].max() < 0.2

    some = X[:9].assign(a=[np.nan, np.median(X["a"][:100]), *range(7)])
    among, alone = (model.predict(each, return_std=True) for each in (some, some[1:]))
    assert_allclose(np.array(among)[:, 1:], alone, rtol=1e-6, atol=1e-9)
    for request, ask in {
        "return_cov": lambda X: model.predict(X, return_cov=True),
        "sample_y": model.sample_y,
        "predict_gradient": model.predict_gradient,
    }.items():
        with pytest.raises(InputError, match=f"'a' of X is missing in row 0.*{request}"):
            ask(some)


def test_intervals_take_in_a_number_that_the_fit_lacked_too():
    coverages = []
    for tenth in range(10):  # Ten rows teach the mean of such rows, so one fit's coverage varies.
        X = NUMBERS.assign(a=NUMBERS["a"].mask(np.arange(300) % 10 == tenth))
        model = GaussianProcessRegressor().fit(X[:100], Y[:100])
        coverages.append(coverage_without_a(model, X))
    assert np.mean(coverages) > 0.93
    std, cov = model.predict(X[:12], return_std=True)[1], model.predict(X[:12], return_cov=True)[1]
    assert_allclose(cov.diagonal(), std**2)


def test_a_gaps_own_effect_is_no_part_of_its_variance():
    is_missing = np.arange(300) % 4 == 0
    X, y = NUMBERS.assign(a=NUMBERS["a"].mask(is_missing)), Y + 20 * is_missing
    model = GaussianProcessRegressor().fit(X[:200], y[:200])
    mean, std = model.predict(X[200::4], return_std=True)
    assert_allclose(mean.mean(), 25, atol=1.5)
    assert_allclose(std.mean(), Y.std(), rtol=0.3)


def test_columns_that_are_missing_together_vary_together():
    X = np.column_stack([NUMBERS["a"], NUMBERS["a"] + NUMBERS["b"]])[:60]
    targets = np.column_stack([X.sum(axis=1), X[:, 0]]) + Y[:60, np.newaxis] - X[:, :1]
    std = GaussianProcessRegressor().fit(X, targets).predict([[np.nan] * 2], return_std=True)[1]
    assert_allclose(std[0], targets.std(axis=0), rtol=0.1)


@each_frame
@pytest.mark.parametrize("edges", [[7], [2, 7]])
def test_probabilities_fall_back_on_the_classes_shares(X, edges):
    labels, queries = np.digitize(Y[:80], edges), X[100:110].assign(a=np.nan)
    model = GaussianProcessClassifier().fit(X[:80], labels)
    probabilities = model.predict_proba(queries)
    assert np.abs(probabilities - np.bincount(labels) / 80).max() < 0.12
    assert_array_equal(model.predict(queries), probabilities.argmax(axis=1))
    mean, std = model.predict_latent(queries, return_std=True)
    assert_allclose(model.predict_latent(queries), mean)
    assert (std > model.predict_latent(queries.assign(a=5.0), return_std=True)[1]).all()
