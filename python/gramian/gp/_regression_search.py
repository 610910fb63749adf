"""Where a regression's hyperparameters start, and the search for the most likely ones."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian.gp._exact_regression import ExactPosterior
from gramian.gp._hyperparameters import prepare_kernel
from gramian.gp._observations import Observations
from gramian.gp._optimiser import maximise
from gramian.gp._regression_model import Hyperparameters
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.gp._trend import Trend

# A learned noise, as shares of the variance that the trend leaves unexplained.
_NOISE_START, _NOISE_BOUNDS = 0.1, (1e-8, 10.0)
# From this many rows on, the search starts on a third of them, at a 27th of the cost a step.
_ROWS_WORTH_A_SUBSET, _SUBSET_DIVISOR = 1200, 3
_CLEAR_GAIN = 0.01  # in the log likelihood


def starting_hyperparameters(
    kernel: Any, noise: float | None, data: Observations, variance: float, *, optimize: bool
) -> Hyperparameters:
    """Complete the user's `kernel` and `noise` from the data, whose signal has this `variance`."""
    kernel, white = convert_kernel(kernel, data.X.shape[1])
    if white is not None and noise is not None:
        raise ValueError(
            f"The noise is given twice: as noise={noise!r}, and by the kernel's WhiteKernel. "
            "Remove one of them."
        )
    low, high = (share * variance for share in _NOISE_BOUNDS)
    bounds: tuple[float, float] | None = None
    if white is not None:
        noise = white.level
        if white.bounds is not None and noise > 0:
            # The search needs a finite logarithm at both ends.
            floor, ceiling = white.bounds
            bounds = floor or min(low, noise), ceiling if ceiling < np.inf else max(high, noise)
    elif noise is None:
        if not optimize:
            raise ValueError(
                "noise=None asks for the noise to be learned, but optimize=False. Give its "
                "variance, such as noise=0.1, or noise=0 for none beyond that passed to fit."
            )
        noise, bounds = _NOISE_START * variance, (low, high)
    kernel = prepare_kernel(kernel, data.X, variance=variance, optimize=optimize)
    return Hyperparameters(kernel, float(noise), bounds)


@dataclass(frozen=True)
class LikelihoodSearch:
    """Maximises the exact likelihood over the free parameters of `initial`, within its bounds."""

    initial: Hyperparameters
    threads: int
    verbose: bool

    def run(
        self,
        data: Observations,
        trend: Trend,
        *,
        previous: NDArray[np.float64] | None,
        n_restarts: int,
        random_state: Any,
    ) -> Hyperparameters:
        """Return the best hyperparameters found from `previous`, an earlier fit's θ, or afresh."""
        if previous is None:
            start = self._start(data, trend)
        else:
            start = np.clip(previous, *self.initial.bounds.T)
        theta = self._climb(data, trend, start, n_restarts=n_restarts, random_state=random_state)
        if (noisier := self._with_more_noise(data, trend, theta)) is not None:
            theta = self._climb(data, trend, noisier)
        return self.initial.at(theta)

    def _start(self, data: Observations, trend: Trend) -> NDArray[np.float64]:
        """Return the initial θ or, for many rows, the optimum on a subset of them."""
        if len(data) < _ROWS_WORTH_A_SUBSET:
            return self.initial.theta
        # A fixed seed, so that a fit without restarts is repeatable whatever its random_state.
        rows = np.random.default_rng(0).permutation(len(data))[: len(data) // _SUBSET_DIVISOR]
        subset = data[rows]
        subset_trend = trend.within(subset)
        start = self._start(subset, subset_trend)
        # Left to itself, a subset switches weak features off, by length scales so long that the
        # gradient vanishes and all the rows can't bring them back.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # It is only a start.
            return self._climb(subset, subset_trend, start, tethered=True)

    def _climb(
        self,
        data: Observations,
        trend: Trend,
        start: NDArray[np.float64],
        *,
        tethered: bool = False,
        n_restarts: int = 0,
        random_state: Any = None,
    ) -> NDArray[np.float64]:
        """Maximise. If `tethered`, the kernel's θ has a unit normal prior at its initial value."""
        anchor = self.initial.theta
        is_tethered = np.full(len(anchor), tethered)
        is_tethered[-1] &= self.initial.noise_bounds is None

        def objective(theta: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            posterior = self._posterior(data, trend, theta)
            pull = np.where(is_tethered, theta - anchor, 0)
            gradient = posterior.log_likelihood_gradient(self.threads)
            return posterior.log_likelihood - float(pull @ pull) / 2, gradient - pull

        return maximise(
            objective,
            start,
            self.initial.bounds,
            n_restarts=n_restarts,
            random_state=random_state,
            verbose=self.verbose,
            title=f"Hyperparameters on {len(data):,} rows",
        )

    def _with_more_noise(
        self, data: Observations, trend: Trend, theta: NDArray[np.float64]
    ) -> NDArray[np.float64] | None:
        """Return `theta` with a larger noise, if that is clearly more likely.

        Fewer rows, of a subset or an earlier fit, may have shown no noise at all. The likelihood
        is flat in the logarithm of a negligible noise, so a climb from there stays there.
        """
        if self.initial.noise_bounds is None:
            return None
        points, values = [], []
        for log_noise in np.arange(theta[-1], self.initial.bounds[-1, 1], np.log(10)):
            points.append(np.append(theta[:-1], log_noise))
            values.append(self._posterior(data, trend, points[-1]).log_likelihood)
            if values[-1] < max(values) - _CLEAR_GAIN:
                break
        is_better = bool(values) and max(values) > values[0] + _CLEAR_GAIN
        return points[np.argmax(values)] if is_better else None

    def _posterior(
        self, data: Observations, trend: Trend, theta: NDArray[np.float64]
    ) -> ExactPosterior:
        return ExactPosterior.given(data, trend, self.initial.at(theta), self.threads)
