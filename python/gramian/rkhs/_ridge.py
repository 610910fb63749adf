"""Kernel ridge regression."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from gramian._checks import rules
from gramian._checks.features import check_sample_weight
from gramian._checks.targets import check_targets
from gramian._estimator import parameter
from gramian._operators.conjugate_gradients import RidgeSystem
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, floats
from gramian.kernels import Kernel
from gramian.rkhs._estimator import PairwiseEstimator
from gramian.rkhs._function import Function, Functions, functions
from gramian.rkhs._ridge_solvers import Options, solve_ridge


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
        options = Options(self.solver, float(self.tol), self.max_iter, bool(self.verbose))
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
            solutions.append(solve_ridge(system, targets[cells], options))
            coefficients[cells] = solutions[-1].coefficients
        if not np.isfinite(coefficients).all():
            raise ValueError("The coefficients overflow. Scale y down, or raise alpha.")
        worst = max(solutions, key=lambda solution: solution.residual)
        self.solver_, self.residual_ = worst.solver, worst.residual
        self.n_iter_ = max(solution.n_iter for solution in solutions)
        return coefficients.T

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
