"""The links' Gaussian integrals agree with adaptive quadrature, at any variance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian.gp._likelihoods.links import make_link
from tests.python.gp.classification_oracles import LABEL_NOISE, LINKS, LOG_LINKS, expectation

GAUSSIANS = [(0.3, 1e-6), (-2, 0.5), (4, 3), (-12, 2), (-30, 100), (25, 3e3), (-900, 1e6), (5, 1e8)]
MEANS, VARIANCES = np.array(GAUSSIANS, dtype=float).T


@pytest.mark.parametrize("name", LINKS)
def test_average_probability_has_a_small_relative_error(name):
    found = make_link(name, LABEL_NOISE).log_average(1, MEANS, VARIANCES).value
    expected = [expectation(LINKS[name], *gaussian) for gaussian in GAUSSIANS]
    assert_allclose(np.exp(found), expected, rtol=1e-9)


@pytest.mark.parametrize("name", LINKS)
@pytest.mark.parametrize("gaussian", GAUSSIANS)
def test_average_log_probability(name, gaussian):
    found = make_link(name, LABEL_NOISE).average_log(1, *np.array(gaussian, dtype=float)[:, None])
    assert_allclose(found.value, expectation(LOG_LINKS[name], *gaussian), rtol=1e-8)


@pytest.mark.parametrize("name", LINKS)
@pytest.mark.parametrize("integral", ["log_average", "average_log"])
@pytest.mark.parametrize("y", [1, -1])
def test_derivatives_match_differences(name, integral, y):
    expand = getattr(make_link(name, LABEL_NOISE), integral)
    step = 1e-4 * np.sqrt(VARIANCES)
    below, at, above = (expand(y, y * MEANS + side * step, VARIANCES) for side in (-1, 0, 1))
    assert_allclose(at.slope, (above.value - below.value) / (2 * step), rtol=1e-5, atol=1e-10)
    assert_allclose(at.curvature, (below.slope - above.slope) / (2 * step), rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize("name", ["probit", "logistic"])
def test_extreme_margins_keep_the_curvature_in_range(name):
    margins = np.array([-1e12, -1e6, -3001, -2999, -50, 0, 50, 1e6])
    expansion = make_link(name, LABEL_NOISE).derivatives(1, margins)
    assert np.isfinite(expansion).all()
    assert ((expansion.curvature >= 0) & (expansion.curvature <= 1)).all()
