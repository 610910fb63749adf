"""ν-support vector classification."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import SHARE, Rule
from gramian._operators.callables import KernelFunction
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian.kernels import Kernel
from gramian.svm._classifier import BaseClassifier
from gramian.svm._pairs import PairFit, PairProblem, pair_numbers

# A solution is divided by its margin ρ, and so is its error. ρ must be this many times the gap.
_LEAST_RESOLUTION = 10
_TIGHTENING = 100
# A finer solve may take this many times the first one's updates, and a fixed number more.
_EFFORT_FACTOR, _EFFORT_FLOOR = 10, 100_000
# On few rows it may take more: about a second's worth, counted in the rows that an update scans.
_CHEAP_EFFORT, _EFFORT_PER_UPDATE = 10**9, 128
_ROUNDING = 1e-14


class NuSVC(BaseClassifier):
    """A support vector classifier with ν in place of C, which replaces ``sklearn.svm.NuSVC``.

    For each pair of classes, with y = ±1, it maximises the dual ``−½ΣΣαᵢαⱼyᵢyⱼk(xᵢ, xⱼ)`` subject
    to ``0 ≤ αᵢ ≤ weightᵢ``, where each class's α sum to ν/2 times the pair's total weight
    (Schölkopf et al. 2000). Dividing by the margin ρ gives the model of `SVC` with C = 1/ρ.

    Parameters
    ----------
    nu : float, default=0.5
        In (0, 1]. In each pair, at most this share of the weight violates the margin, and at least
        this share lies on support vectors. It can't exceed twice the smaller class's share.
    kernel, degree, gamma, coef0, shrinking, probability, cache_size, class_weight, verbose
        As in `SVC`.
    tol : float, default=1e-3
        The KKT gap at which the solver stops, before the division by ρ, as in libsvm. The solver
        goes further where that gap would be over a tenth of ρ.
    max_iter, decision_function_shape, break_ties, random_state, n_threads, warm_start, max_time
        As in `SVC`.

    Attributes
    ----------
    kkt_gap_, dual_objective_ : ndarray of shape (n_pairs,)
        The certificate of the dual above, before the division by ρ.
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in `SVC`.
    function_, probA_, probB_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> from gramian import NuSVC
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> model = NuSVC(nu=0.4, kernel="linear").fit(X, y)
    >>> model.predict([[3], [12]]).tolist()
    ['low', 'high']
    >>> len(model.support_) / len(X)
    0.4
    """

    _easing: ClassVar[str] = "raise nu"
    _rules: ClassVar[dict[str, Rule]] = BaseClassifier._rules | {"nu": SHARE}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: str | Kernel | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_threads = n_threads
        self.warm_start = warm_start
        self.max_time = max_time

    def _upper(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return weights

    def _check_problem(self, problem: PairProblem) -> None:
        limit, lightest, heaviest = _largest_nu(problem)
        if self.nu > limit * (1 + 100 * _ROUNDING):
            rare, common = self.classes_[[lightest, heaviest]].tolist()
            unit = 10.0 ** (math.floor(math.log10(limit or 1)) - 3)
            raise ValueError(
                f"nu={self.nu} is infeasible: the class {rare!r} has only {50 * limit:.3g}% of the "
                f"weight in its pair with {common!r}, and nu can be at most twice that share. "
                f"Lower nu to {limit // unit * unit:.4g} or less, or set class_weight='balanced'."
            )

    def _solve_pairs(self, problem: PairProblem) -> PairFit:
        # A fold of the calibration may allow a little less than the whole set does.
        nu = min(float(self.nu), _largest_nu(problem)[0])
        # The gap shrinks with the weights, although the model doesn't depend on their scale.
        unit = 2.0 ** min(math.floor(math.log2(problem.weights.max())), 0)
        problem = dataclasses.replace(
            problem,
            sample_weight=problem.sample_weight / unit,
            start=None if problem.start is None else problem.start / unit,
        )
        weights = problem.weights
        diagonal = _core.diagonal(problem.gram, threads=thread_count(self.n_threads))
        noise = _ROUNDING * nu * float((weights * np.abs(diagonal)).sum())
        totals = np.bincount(problem.labels, weights, len(self.classes_))
        is_contested = np.outer(totals > 0, totals > 0)[np.triu_indices(len(totals), 1)]

        def unresolved(solutions: _core.Solutions) -> NDArray[np.bool_]:
            doubt = _LEAST_RESOLUTION * solutions.gap + noise
            is_converged = solutions.stop == _core.Stop.CONVERGED.value
            return np.asarray(is_contested & is_converged & (_margins(solutions) <= doubt))

        solutions = self._run_pairs(problem, nu=nu)
        iterations = solutions.iterations
        # Where ρ is truly 0, no tolerance resolves it, and the solver would go on for long.
        cheap = _CHEAP_EFFORT // (len(totals) // 2 * (len(weights) + _EFFORT_PER_UPDATE))
        effort = _EFFORT_FACTOR * iterations.max() + max(cheap, _EFFORT_FLOOR)
        while not solutions.stop.any():
            gaps = solutions.gap[unresolved(solutions) & (solutions.gap > noise)]
            if not gaps.size:
                break
            left = effort if self.max_iter < 0 else min(effort, self.max_iter - iterations.max())
            tol = max(gaps.min() / _TIGHTENING, noise)
            finer = self._copy_with(tol=tol, max_iter=left)._run_pairs(
                dataclasses.replace(problem, start=solutions.coefficients), nu=nu
            )
            if finer.stop.any():  # the last solution met tol, and this one may not
                break
            solutions, iterations = finer, iterations + finer.iterations

        scales = np.maximum(_margins(solutions), solutions.gap)
        scales[is_contested & (scales <= noise)] = 1
        return PairFit(
            solutions.coefficients / scales[pair_numbers(problem.labels, len(totals))],
            -solutions.multipliers.mean(axis=1) / scales,
            solutions,
            iterations,
            scales * unit,
            without_margin=tuple(np.flatnonzero(unresolved(solutions)).tolist()),
            unit=unit,
        )


def _margins(solutions: _core.Solutions) -> NDArray[np.float64]:
    """Return each pair's ρ: half the distance between the levels of its two classes."""
    return (solutions.multipliers[:, 0] - solutions.multipliers[:, 1]) / 2


def _largest_nu(problem: PairProblem) -> tuple[float, int, int]:
    """Return the largest feasible ν, and the lightest and the heaviest class, which set it."""
    totals = np.bincount(problem.labels, problem.weights)
    lightest, heaviest = np.where(totals > 0, totals, np.inf).argmin(), totals.argmax()
    limit = 2 * totals[lightest] / (totals[lightest] + totals[heaviest])
    return float(limit), int(lightest), int(heaviest)
