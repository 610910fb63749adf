"""Priors on hyperparameters, beside the normal densities that they stand for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian._optimise import Evaluation, Options, Prior, Summary, maximise
from gramian._optimise.bfgs import Bfgs
from gramian._optimise.lbfgsb import lbfgsb
from gramian._optimise.scoring import Scoring
from gramian.gp._defaults.candidates import Candidate
from gramian.kernels import RBF, Matern

BOX = np.array([[-9.0, 9.0]] * 2)


@pytest.mark.parametrize("maximiser", [lbfgsb, Bfgs(1e-9), Scoring(1e-9)])
def test_every_maximiser_finds_the_mode_of_the_posterior(maximiser):
    def likelihood(theta):
        return Evaluation(-np.sum((theta - 4) ** 2) / 2, 4 - theta, np.eye(2))

    options = Options(BOX, prior=Prior(np.zeros(1), np.array([[3.0]])))
    best = maximise(likelihood, maximiser, Summary.start([2, 2], BOX), options)
    assert_allclose(best.theta, [1, 4], atol=1e-3)


@pytest.mark.parametrize("maximiser", [lbfgsb, Bfgs(1e-9)])
def test_short_steps_keep_an_ascent_on_its_narrow_peak(maximiser):
    def comb(theta):
        x, y = theta
        value = np.cos(100 * x) + 10 * x - y**2
        return Evaluation(value, np.array([10 - 100 * np.sin(100 * x), -2 * y]))

    start = Summary.start([-0.01, 1], BOX, steps=np.array([0.01, 1]))
    assert_allclose(maximise(comb, maximiser, start, Options(BOX)).theta, [0.001, 0], atol=1e-4)


def test_length_scales_share_an_uncertain_factor():
    prior = Candidate.of(2 * Matern([1, 10, 100]), spread=0.5).prior
    expected = np.diag([2.5**2, 0.25, 0.25, 0.25])
    expected[1:, 1:] += 2.5**2
    assert_allclose(np.linalg.inv(prior.precision), expected, atol=1e-12)
    assert_allclose(np.exp(prior.centre), [2, 1, 10, 100])


def test_additive_parts_share_their_amplitudes_and_their_lengths_but_nothing_with_other_terms():
    parts = Candidate.additive([3 * RBF(j + 1.0, active_dims=[j]) for j in range(2)], spread=1)
    prior = (parts + Candidate.of(RBF(7.0))).prior
    shared = np.array([0, 1, 0, 1, 2])
    expected = 2.5**2 * (shared == shared[:, np.newaxis]) + np.diag([1, 1, 1, 1, 0])
    assert_allclose(np.linalg.inv(prior.precision), expected, atol=1e-12)
    assert_allclose(np.exp(prior.centre), [3, 1, 3, 2, 7])
