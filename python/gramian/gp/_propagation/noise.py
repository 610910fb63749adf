"""Noise that depends on the input: a second process, for the logarithm of its variance.

Each process is fitted under the other's cavities. A row's error, as the other rows predict it, is
normal with the variance of its cavity plus that of its noise.
"""

from __future__ import annotations

from dataclasses import replace

from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._likelihoods.mixtures import Heteroscedastic, Residual
from gramian.gp._propagation import Propagation
from gramian.gp._propagation.factors import Cavities, Factors
from gramian.gp._propagation.learning import Learner
from gramian.gp._targets.fitting import Fitter
from gramian.gp._trend import Trend


class UnevenLearner:
    """Takes the `signal` through the steps of learning, and the noise after it each time."""

    _noise: Learner

    def __init__(self, signal: Learner, fitter: Fitter) -> None:
        # Whatever was asked for the signal, the noise gets the default kernel.
        request = fitter.requests[0]._replace(kernel=None, optimize=True)
        self._signal, self._fitter = signal, replace(fitter, requests=[request])

    @property
    def log_evidence(self) -> float:
        return self._signal.log_evidence

    def fit_roughly(self) -> None:
        self._signal.fit_pilot(is_rough=True)
        X = self._signal.functions[0].X
        trend = Trend.of("constant", None, X)
        self._noise = Learner(X, self._noise_factors(), trend, self._fitter)
        self._noise.fit_roughly()
        self._pass_back()

    def choose_kernel(self) -> None:
        self._signal.choose_kernel()
        self._noise.factors = self._noise_factors()
        self._noise.choose_kernel()
        self._pass_back()

    def improve(self, *, is_trial: bool) -> None:
        self._signal.improve(is_trial=is_trial)
        self._noise.factors = self._noise_factors()
        self._noise.improve(is_trial=is_trial)
        self._pass_back()

    def settled(self) -> list[Propagation]:
        """Return the signal and the noise, with their final sites."""
        self._noise.factors = self._noise_factors()
        [noise] = self._noise.settled()
        self._signal.factors = [_with_noise(self._signal.factors[0], noise.cavities)]
        return [*self._signal.settled(), noise]

    def _noise_factors(self) -> list[Factors]:
        return [_noise_factors(self._signal.factors[0], self._signal.cavities[0])]

    def _pass_back(self) -> None:
        self._signal.factors = [_with_noise(self._signal.factors[0], self._noise.cavities[0])]


def settled_with_noise(signal: Propagation, log_noise: ConjugatePosterior) -> list[Propagation]:
    """Return the signal and the noise, once that has learned from the signal's newest rows."""
    factors, n_old = _noise_factors(signal.factors, signal.cavities), len(log_noise.data.readings)
    noise = Propagation(signal.X[:n_old], factors[:n_old], log_noise, signal.threads)
    noise = noise.with_rows(signal.X[n_old:], factors).settled()
    return [signal.with_factors(_with_noise(signal.factors, noise.cavities)).settled(), noise]


def _noise_factors(signal: Factors, cavities: Cavities) -> Factors:
    """Return what the signal's errors tell of the noise."""
    predictive = signal.predictive(cavities)
    return Factors.plain(Residual.of(signal.y, predictive.variance), signal.y - predictive.mean)


def _with_noise(signal: Factors, noise: Cavities) -> Factors:
    """Return the signal's factors under this distribution of the log noise."""
    return replace(signal, likelihood=Heteroscedastic(noise.mean, noise.variance + noise.spread))
