"""ν-support vector classification."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gramian._checks import rules
from gramian._checks.errors import InputError, InPython, Message, Parameter
from gramian._estimator import parameter
from gramian._operators.one_against_one import (
    pair_numbers,
)
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian.svm._classifier import Classifier
from gramian.svm._pairs import PairFit, PairProblem
from gramian.svm._solver import Solver, stopped_by

# A solution is divided by its margin ρ, and so is its error. ρ must be this many times the gap.
_LEAST_RESOLUTION = 10
_TIGHTENING = 100
# A finer solve may take this many times the first one's updates, and a fixed number more.
_EFFORT_FACTOR, _EFFORT_FLOOR = 10, 100_000
# On few rows it may take more: about a second's worth, counted in the rows that an update scans.
_CHEAP_EFFORT, _EFFORT_PER_UPDATE = 10**9, 128
_WORK_PER_SCANNED_ROW = 32  # in multiply-adds
_ROUNDING = 1e-14


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(Classifier):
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

    nu: float = parameter(0.5, rules.SHARE)

    _easing = Message("raise ", Parameter("nu"))
    _lone_class_fault = "The specified nu is infeasible"

    def _upper(self, weights: Floats) -> Floats:
        return weights

    def _check_problem(self, problem: PairProblem) -> None:
        limit, lightest, heaviest = _largest_nu(problem)
        if self.nu > limit * (1 + 100 * _ROUNDING):
            rare, common = self.classes_[[lightest, heaviest]].tolist()
            unit = 10.0 ** (math.floor(math.log10(limit or 1)) - 3)
            raise InputError(
                InPython("The specified nu is infeasible. "),
                Parameter("nu", self.nu),
                f" is too high: the class {rare!r} has only {50 * limit:.3g}% of the weight in "
                f"its pair with {common!r}, and ",
                Message(Parameter("nu"), " can be at most twice that share. "),
                Message("Lower ", Parameter("nu"), f" to {limit // unit * unit:.4g} or less"),
                Message(InPython(", or set class_weight='balanced'"), "."),
            )

    def _solve_pairs(self, problem: PairProblem, solver: Solver) -> PairFit:
        # A fold behind the probabilities may allow a little less than the whole set does.
        nu = min(float(self.nu), _largest_nu(problem)[0])
        # The gap shrinks with the weights, although the model doesn't depend on their scale.
        unit = 2.0 ** min(math.floor(math.log2(problem.weights.max())), 0)
        problem = replace(
            problem,
            sample_weight=problem.sample_weight / unit,
            start=None if problem.start is None else problem.start / unit,
        )
        weights = problem.weights
        diagonal = _core.diagonal(problem.training.gram, threads=solver.threads)
        noise = _ROUNDING * nu * float((weights * np.abs(diagonal)).sum())
        totals = np.bincount(problem.labels, weights, len(self.classes_))
        is_contested = np.outer(totals > 0, totals > 0)[np.triu_indices(len(totals), 1)]

        def unresolved(solutions: _core.Solutions) -> NDArray[np.bool_]:
            doubt = _LEAST_RESOLUTION * solutions.gap + noise
            is_converged = stopped_by(solutions, _core.Stop.CONVERGED)
            return np.asarray(is_contested & is_converged & (_margins(solutions) <= doubt))

        solutions = problem.solve(solver, weights, nu)
        iterations = solutions.iterations
        # Where ρ is truly 0, no tolerance resolves it, and the solver would go on for long.
        cheap = _CHEAP_EFFORT // (len(totals) // 2 * (len(weights) + _EFFORT_PER_UPDATE))
        effort = _EFFORT_FACTOR * iterations.max() + max(cheap, _EFFORT_FLOOR)
        # A pivot counts as one update, but may cost as much as hundreds, so the work is capped too.
        scans = effort * _WORK_PER_SCANNED_ROW * (len(weights) + _EFFORT_PER_UPDATE)
        entries = _EFFORT_FACTOR * iterations.max() * len(weights)
        solver = replace(solver, max_work=scans + entries * problem.training.gram.cost_per_entry)
        while not solutions.stop.any():
            gaps = solutions.gap[unresolved(solutions) & (solutions.gap > noise)]
            if not gaps.size:
                break
            left = effort if self.max_iter < 0 else min(effort, self.max_iter - iterations.max())
            tol = max(gaps.min() / _TIGHTENING, noise)
            resumed = replace(problem, start=solutions.coefficients)
            finer = resumed.solve(replace(solver, tol=tol, max_iter=int(left)), weights, nu)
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


def _margins(solutions: _core.Solutions) -> Floats:
    """Return each pair's ρ: half the distance between the levels of its two classes."""
    return (solutions.multipliers[:, 0] - solutions.multipliers[:, 1]) / 2


def _largest_nu(problem: PairProblem) -> tuple[float, int, int]:
    """Return the largest feasible ν, and the lightest and the heaviest class, which set it."""
    totals = np.bincount(problem.labels, problem.weights)
    lightest, heaviest = np.where(totals > 0, totals, np.inf).argmin(), totals.argmax()
    limit = 2 * totals[lightest] / (totals[lightest] + totals[heaviest])
    return float(limit), int(lightest), int(heaviest)
