"""Targets from each likelihood, about a known function."""

import numpy as np
import pytest
from scipy import stats

GIVEN = {
    "gaussian": lambda f, _X: stats.norm(f, 0.2),
    "student_t": lambda f, _X: stats.t(3, f, 0.2),
    "heteroscedastic": lambda f, X: stats.norm(f, 0.03 + 0.6 * X[:, 0] ** 2),
    "lognormal": lambda f, _X: stats.lognorm(0.4, scale=np.exp(f)),
    "poisson": lambda f, _X: stats.poisson(np.exp(f)),
    "negative_binomial": lambda f, _X: stats.nbinom(2, 2 / (2 + np.exp(f))),
}
COUNTS = ["poisson", "negative_binomial"]
PROPAGATED = ["student_t", "heteroscedastic", *COUNTS]
each_likelihood = pytest.mark.parametrize("likelihood", GIVEN)
each_propagated = pytest.mark.parametrize("likelihood", PROPAGATED)
each_method = pytest.mark.parametrize("method", ["exact", "vecchia", "inducing"])


def latent(X):
    return 1 + np.sin(6 * X[:, 0]) + X[:, -1]


def rows(likelihood, n_rows, seed=0, n_columns=2):
    random = np.random.default_rng(seed)
    X = random.random((n_rows, n_columns))
    return X, GIVEN[likelihood](latent(X), X).rvs(random_state=random).astype(float)


def true_log_density(likelihood, X, y):
    distribution = GIVEN[likelihood](latent(X), X)
    return (distribution.logpmf if likelihood in COUNTS else distribution.logpdf)(y)
