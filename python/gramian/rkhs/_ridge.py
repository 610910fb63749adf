"""Kernel ridge regression, and its choice between factorising and iterating."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import ConvergenceWarning

from gramian._checks import rules
from gramian._checks.errors import warn
from gramian._checks.features import check_sample_weight
from gramian._checks.targets import check_targets
from gramian._estimator import parameter
from gramian._estimator.scores import RegressorMixin
from gramian._operators.conjugate_gradients import (
    RidgeSystem,
    conjugate_gradients,
    lengths,
)
from gramian._operators.lapack import least_squares
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget, require_memory
from gramian._runtime.progress import gap_bar, share_of_digits
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, floats
from gramian.kernels import Kernel
from gramian.rkhs._estimator import PairwiseEstimator
from gramian.rkhs._function import Function, Functions, functions

_DEFAULT_MAX_ITER = 1000
# Conjugate gradients are tried if a factorisation would cost more than this many products with K.
_FEWEST_PRODUCTS = 160
_POOR_RESIDUAL = 0.01
_WORKING_VECTORS = 5  # for each target
_EPSILON = float(np.finfo(np.float64).eps)


class _Solution(NamedTuple):
    """The coefficients, with a row for each target, and how they were found."""

    coefficients: Floats
    solver: str
    n_iter: int
    residual: float


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class KernelRidge(MultiOutputMixin, RegressorMixin, PairwiseEstimator):  # type: ignore[misc]
    """Least squares in a kernel's Hilbert space, with scikit-learn's parameters and results.

    It minimises ``Σ wᵢ (yᵢ − f(xᵢ))² + alpha ‖f‖²``. The minimiser is ``f = Σ cᵢ k(xᵢ, ·)``, where
    ``(K + alpha W⁻¹) c = y``. There is no intercept, so centre y if it lies far from 0.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1
        The price of the squared norm. Not negative.
    kernel : str, Kernel or callable, default="linear"
        ``"linear"``, ``"poly"``, ``"rbf"``, ``"laplacian"``, ``"sigmoid"``, ``"cosine"``,
        ``"chi2"``, ``"additive_chi2"``, ``"precomputed"``, or an object from `gramian.kernels`. A
        function may take two rows and return a number, or, far more quickly, take two sets of rows
        and return their Gram matrix.
    gamma : float, optional
        For the named kernels. By default ``1 / n_features``, and 1 for ``"chi2"``.
    degree : float, default=3
        For ``"poly"``.
    coef0 : float, default=1
        For ``"poly"`` and ``"sigmoid"``.
    kernel_params : dict, optional
        Keyword arguments for a kernel that is a function.
    solver : {"auto", "cholesky", "cg"}, default="auto"
        ``"cholesky"`` factorises, in 4n² bytes. ``"cg"`` is preconditioned conjugate gradients, in
        memory that is linear in n. ``"auto"`` factorises while that is cheap, and also when
        iterating proves slow and the factor fits.
    tol : float, default=1e-8
        The `residual_` at which conjugate gradients stop.
    max_iter : int, optional
        The most iterations that they may take; by default 1,000.
    n_threads : int, optional
        By default, every available CPU.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The coefficients c.
    X_fit_ : ndarray or sparse matrix of shape (n_samples, n_features)
        The training rows, or the precomputed matrix.
    function_ : Function, or tuple of one for each target
        f, as a `gramian.rkhs.Function`.
    residual_ : float
        ``‖y − (K + alpha W⁻¹) c‖ / ‖y‖``, in the weighted norm, for the worst target.
    solver_ : str
        ``"cholesky"``, ``"cg"``, or ``"lstsq"`` if the system was singular or indefinite.
    n_iter_ : int
        The number of iterations. A factorisation counts as 1.
    n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import KernelRidge
    >>> X = np.linspace(0, 6, 50).reshape(-1, 1)
    >>> model = KernelRidge(alpha=1e-4, kernel="rbf").fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(3)
    array([1.])
    """

    alpha: ArrayLike = parameter(1, positional=True)  # which is checked against the targets
    solver: str = parameter("auto", rules.one_of("auto", "cholesky", "cg"))
    tol: float = parameter(1e-8, rules.PROPER_SHARE)

    dual_coef_: Floats = field(init=False)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coefficients. If that fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array-like of shape (n_samples,), optional
            How often each sample counts. A sample of weight 0 is left out.

        Returns
        -------
        self
        """
        with self._draft() as model:
            model._store_training(X, copy=True)
            n_rows = model.X_fit_.shape[0]
            targets = check_targets(y, n_rows)
            if isinstance(sample_weight, Real):
                sample_weight = np.full(n_rows, sample_weight)
            weights = check_sample_weight(sample_weight, n_rows)
            coefficients = model._solve(np.atleast_2d(targets.T), weights)
            model.dual_coef_ = coefficients.reshape(targets.shape)
        return self

    def predict(self, X: Any) -> Floats:
        """Return ``Σ dual_coef_[i] k(X_fit_[i], x)`` for each sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        X = self._check_queries(X)
        values = self._evaluate(self._expansion(self.X_fit_, np.atleast_2d(self.dual_coef_.T)), X)
        return values[:, 0] if self.dual_coef_.ndim == 1 else values

    @property
    def function_(self) -> Function | Functions:
        """The fitted function. If y was a matrix, a tuple with one function for each column."""
        self._check_agreement()
        if self._kernel == "precomputed":
            raise AttributeError("function_ needs the kernel itself, not kernel='precomputed'.")
        expansion = self._expansion(self.X_fit_, np.atleast_2d(self.dual_coef_.T))
        return functions(expansion, as_tuple=self.dual_coef_.ndim == 2)

    def _solve(self, targets: Floats, weights: Floats) -> Floats:
        """Return a column of coefficients for each row of `targets`, and record the work."""
        alphas = _check_alpha(self.alpha, len(targets))
        # A row whose alpha / weight would overflow has no say either.
        rows = np.flatnonzero(weights > alphas.max() / np.finfo(np.float64).max)
        if not rows.size:
            raise ValueError("alpha / sample_weight overflows for every row. Bring both nearer 1.")
        matrix = self._matrix_on(self.X_fit_).restricted(rows)
        if not isinstance(matrix.kernel, Kernel):
            matrix = matrix.prepared_for(math.inf, 1)  # a Python function may be very slow

        coefficients, solutions = np.zeros(targets.shape), []
        for alpha in np.unique(alphas):
            cells = np.ix_(np.flatnonzero(alphas == alpha), rows)
            system = RidgeSystem(matrix, weights[rows], float(alpha))
            solutions.append(self._solve_system(system, targets[cells]))
            coefficients[cells] = solutions[-1].coefficients
        if not np.isfinite(coefficients).all():
            raise ValueError("The coefficients overflow. Scale y down, or raise alpha.")
        worst = max(solutions, key=lambda solution: solution.residual)
        self.solver_, self.residual_ = worst.solver, worst.residual
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        return coefficients.T

    def _solve_system(self, system: RidgeSystem, targets: Floats) -> _Solution:
        """Solve for each row of `targets`, and warn if the result is not what was asked for."""
        # Targets of length 1 make every residual relative, and no square can overflow.
        scaled = system.roots * targets
        sizes = np.abs(scaled).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1.0
        sizes *= np.maximum(lengths(scaled / sizes), 1.0)[:, np.newaxis]
        solution = self._choose_and_solve(system, scaled / sizes)
        if solution.solver == "lstsq":
            warn(
                UserWarning,
                "K + alpha I is singular or indefinite, so a least-squares solution is used. Raise "
                "alpha, scale the features, or test the kernel with gramian.rkhs.check_mercer.",
            )
        elif solution.solver == "cholesky" and solution.residual > _POOR_RESIDUAL:
            warn(
                linalg.LinAlgWarning,
                f"The solution leaves a residual of {solution.residual:.2g}, so K + alpha I is "
                "nearly singular or not symmetric. Raise alpha, or test K with "
                "gramian.rkhs.check_mercer.",
            )
        elif solution.solver == "cg" and solution.residual > self.tol:
            warn(
                ConvergenceWarning,
                f"Conjugate gradients stopped after {solution.n_iter} iterations at a residual of "
                f"{solution.residual:.2g}, above tol={float(self.tol):g}. Raise alpha, tol or "
                "max_iter, or scale the features.",
            )
        return solution._replace(coefficients=solution.coefficients * system.roots * sizes)

    def _choose_and_solve(self, system: RidgeSystem, targets: Floats) -> _Solution:
        n_rows, max_iter = system.matrix.size, self.max_iter or _DEFAULT_MAX_ITER
        if self.solver == "cg" and system.alpha == 0:
            raise ValueError("solver='cg' needs alpha above 0. Raise it, or use solver='cholesky'.")
        if self.solver == "cholesky" or system.alpha == 0:
            return self._factorise(system, targets)
        if self.solver == "cg" or 2 * _factor_bytes(n_rows) > memory_budget():
            return self._iterate(system, targets, max_iter)

        # Iterating for only as long as a factorisation takes is never much worse than the best.
        cost = system.matrix.product_cost(len(targets), stored=system.matrix.can_be_stored())
        products = int(n_rows / 6 / cost)
        if products >= _FEWEST_PRODUCTS:
            with suppress(np.linalg.LinAlgError):  # which says that the system is indefinite
                solution = self._iterate(system, targets, min(products, max_iter), may_give_up=True)
                if solution.residual <= self.tol:
                    return solution
        return self._factorise(system, targets)

    def _iterate(
        self, system: RidgeSystem, targets: Floats, max_iter: int, *, may_give_up: bool = False
    ) -> _Solution:
        tol = float(self.tol)
        with gap_bar("KernelRidge", tol, verbose=bool(self.verbose)) as progress:

            def should_stop(n_iter: int, residual: float) -> bool:
                share = share_of_digits(residual, tol)
                if progress:
                    progress(share, residual)
                is_hopeless = n_iter >= max_iter / 4 and share < n_iter / max_iter / 2
                return n_iter >= max_iter or (may_give_up and is_hopeless)

            solutions, n_iter, residual = conjugate_gradients(system, targets, tol, should_stop)
        return _Solution(solutions, "cg", n_iter, residual)

    def _factorise(self, system: RidgeSystem, targets: Floats) -> _Solution:
        matrix = system.matrix
        require_memory(
            _factor_bytes(matrix.size) + matrix.packed_bytes() + _WORKING_VECTORS * targets.nbytes,
            f"A Cholesky factor of {matrix.size:,} rows",
            "Use solver='cg' and an alpha above 0, whose memory is in proportion to the rows.",
        )
        added = system.alpha / system.weights
        rounding = 16 * math.sqrt(matrix.size) * _EPSILON * (matrix.diagonal() + added)
        try:
            with gap_bar("KernelRidge", float(self.tol), verbose=bool(self.verbose)) as progress:
                factor = _core.Cholesky(
                    matrix.gram, added, threads=matrix.threads, progress=progress
                )
        except _core.NotPositiveDefiniteError:
            return _least_squares(system, targets)
        if (factor.diagonal**2 <= rounding).any():
            del factor
            return _least_squares(system, targets)
        columns = _core.stored_gram((targets / system.roots).T)
        solutions = factor.solve(columns, threads=matrix.threads) / system.roots
        return _checked(system, targets, solutions, "cholesky")

    def _expected_shapes(self, n_rows: int) -> dict[str, tuple[int, ...]]:
        dual_shape = (n_rows, *np.shape(self.dual_coef_)[1:2])
        return super()._expected_shapes(n_rows) | {"dual_coef_": dual_shape}

    def _get_state(self) -> Fields:
        return super()._get_state() | {
            "n_targets": self.dual_coef_.shape[1] if self.dual_coef_.ndim == 2 else None,
            "coefficients": floats(self.dual_coef_),
            "solver": self.solver_,
            "residual": float(self.residual_),
        }

    def _set_state(self, state: Record) -> None:
        super()._set_state(state)
        self.dual_coef_ = state.floats("coefficients", (self.X_fit_.shape[0], *state.target_axis()))
        self.solver_ = state.text("solver", ["cholesky", "cg", "lstsq"])
        self.residual_ = state.number("residual", finite=False)


def _check_alpha(alpha: ArrayLike, n_targets: int) -> Floats:
    alphas = np.asarray(alpha)
    is_valid = alphas.dtype.kind in "iuf" and alphas.shape in ((), (1,), (n_targets,))
    if not is_valid or not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError(
            f"alpha must be a finite number of at least 0, or one for each of the {n_targets} "
            f"targets; got {alpha!r}."
        )
    return np.broadcast_to(alphas.astype(np.float64), n_targets)


def _least_squares(system: RidgeSystem, targets: Floats) -> _Solution:
    values = system.matrix.dense(
        3,
        "K + alpha I is singular or indefinite, and a least-squares solution",
        "Raise alpha, or use a positive semi-definite kernel.",
        beside=_WORKING_VECTORS * targets.nbytes,
    )
    values *= system.roots
    values *= system.roots[:, np.newaxis]
    values[np.diag_indices_from(values)] += system.alpha
    return _checked(system, targets, least_squares(values, targets.T).T, "lstsq")


def _checked(system: RidgeSystem, targets: Floats, solutions: Floats, solver: str) -> _Solution:
    residual = float(lengths(targets - system.times(solutions)).max())
    return _Solution(solutions, solver, 1, residual)


def _factor_bytes(n_rows: int) -> int:
    return 4 * n_rows * (n_rows + 1000)  # the triangle, its diagonal tiles and the solves' panels
