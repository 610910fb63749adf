"""Where a regression's hyperparameters start, and the search for the most likely ones."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramian._optimise.lbfgsb import maximise, watched
from gramian._optimise.scoring import Slope, score
from gramian._runtime.types import Floats
from gramian.gp._conjugate import FitSettings, Hyperparameters
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._observations import Observations
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.gp._trend import Trend
from gramian.kernels._theta import prepare_kernel

# A learned noise, as shares of the variance that the trend leaves unexplained.
_NOISE_START, _NOISE_BOUNDS = 0.1, (1e-8, 10.0)
# From this many rows on, the search starts on a third of them, at a 27th of the cost a step.
_ROWS_WORTH_A_SUBSET, _DIVISOR = 1200, 3
_CLEAR_GAIN, _TOLERANCE, _SUBSET_TOLERANCE = 0.01, 1e-3, 0.05  # in the log likelihood
_MOST_SCORED = 32  # parameters times targets: the information costs a kernel product for each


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
    """Maximises the exact likelihood over the free parameters of ``settings.initial``."""

    data: Observations
    trend: Trend
    settings: FitSettings

    def run(self) -> Hyperparameters:
        """Return the best hyperparameters found from an earlier fit's θ, or afresh."""
        initial, previous = self.settings.initial, self.settings.previous
        start = self._start() if previous is None else np.clip(previous, *initial.bounds.T)
        theta = self._climb(start, n_restarts=self.settings.n_restarts)
        noisier = self._with_more_noise(theta)
        return initial.at(theta if noisier is None else self._climb(noisier))

    def _start(self) -> Floats:
        """Return the initial θ or, for many rows, the optimum on a subset of them."""
        if (n_rows := len(self.data)) >= _ROWS_WORTH_A_SUBSET:
            # A fixed seed, so that a fit without restarts is repeatable whatever its random_state.
            subset = self.data[np.random.default_rng(0).permutation(n_rows)[: n_rows // _DIVISOR]]
            search = LikelihoodSearch(subset, self.trend.within(subset), self.settings)
            with suppress(np.linalg.LinAlgError):  # which would name a row of the subset
                # Left to itself, a subset switches weak features off, by length scales so long that
                # the gradient vanishes and all the rows can't bring them back.
                return search._climb(search._start(), tethered=True)
        return np.clip(self.settings.initial.theta, *self.settings.initial.bounds.T)

    def _climb(self, start: Floats, *, tethered: bool = False, n_restarts: int = 0) -> Floats:
        """Score, else use L-BFGS-B. A `tethered` kernel has a unit normal prior on its θ."""
        settings, initial = self.settings, self.settings.initial
        threads, box = settings.threads, initial.bounds
        tether = np.full(len(start), float(tethered))
        tether[-1] *= initial.noise_bounds is None
        title = f"Hyperparameters on {len(self.data):,} rows"

        def evaluate(theta: Floats, *, informed: bool = True) -> Slope:
            posterior, pull = self._posterior(theta), tether * (theta - initial.theta)
            curvature = posterior.average_information(threads) if informed else 0
            value = posterior.log_likelihood - float(pull @ pull) / 2
            gradient = posterior.log_likelihood_gradient(threads) - pull
            return Slope(value, gradient, np.diag(tether) + curvature)

        is_large = tethered or len(self.data) >= _ROWS_WORTH_A_SUBSET
        if is_large and start.size * self.data.Y.shape[1] <= _MOST_SCORED:
            failures = suppress(np.linalg.LinAlgError, FloatingPointError)
            with failures, watched(evaluate, title, settings.verbose) as at:
                tolerance = _SUBSET_TOLERANCE if tethered else _TOLERANCE
                start, _, is_level = score(at, start, at(start), box, tolerance)
                if is_level and not n_restarts:
                    return start
        return maximise(
            lambda theta: evaluate(theta, informed=False)[:2],
            start,
            box,
            n_restarts=n_restarts,
            random_state=settings.random_state,
            verbose=settings.verbose,
            title=title,
            warns=not tethered,  # A tethered climb is only a start.
        )

    def _with_more_noise(self, theta: Floats) -> Floats | None:
        """Return `theta` with a larger noise, if that is clearly more likely.

        Fewer rows, of a subset or an earlier fit, may have shown no noise at all. The likelihood
        is flat in the logarithm of a negligible noise, so a climb from there stays there.
        """
        if self.settings.initial.noise_bounds is None:
            return None
        points, values = [], []
        for log_noise in np.arange(theta[-1], self.settings.initial.bounds[-1, 1], np.log(10)):
            points.append(np.append(theta[:-1], log_noise))
            values.append(self._posterior(points[-1]).log_likelihood)
            if values[-1] < max(values) - _CLEAR_GAIN:
                break
        is_better = bool(values) and max(values) > values[0] + _CLEAR_GAIN
        return points[np.argmax(values)] if is_better else None

    def _posterior(self, theta: Floats) -> ExactPosterior:
        hyperparameters = self.settings.initial.at(theta)
        return ExactPosterior.given(self.data, self.trend, hyperparameters, self.settings.threads)
