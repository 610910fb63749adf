"""Kernel principal component analysis."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from gramian._checks import rules
from gramian._checks.points import is_sparse
from gramian._checks.rules import Rule, staged
from gramian._operators.conjugate_gradients import RidgeSystem
from gramian._operators.eigen import leading_eigenpairs
from gramian._runtime.types import Floats
from gramian.kernels import Kernel, Linear
from gramian.rkhs._components import ComponentModel
from gramian.rkhs._ridge_solvers import Options, solve_ridge


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ComponentModel):  # type: ignore[misc]
    """Principal components in a kernel's feature space, with scikit-learn's parameters.

    They come from the leading eigenpairs (λ, v) of the centred kernel matrix, and the training rows
    have the coordinates ``√λ v``. A few components take memory in proportion to the rows.

    Parameters
    ----------
    n_components : int, optional
        By default, all whose eigenvalue is not 0, which needs the whole matrix.
    kernel, gamma, degree, coef0, kernel_params
        As in `KernelRidge`.
    alpha : float, default=1.0
        The ridge of the map that `fit_inverse_transform` learns.
    fit_inverse_transform : bool, default=False
        Whether `inverse_transform` uses scikit-learn's kernel ridge regression from the coordinates
        to the rows, rather than the fixed-point iteration. That serves any kernel.
    eigen_solver : {"auto", "dense", "arpack", "randomized"}, default="auto"
        ``"dense"`` decomposes the whole matrix, as the others do too for many components of few
        rows. ``"arpack"`` and ``"randomized"`` both mean block Lanczos, run to `tol`.
    tol : float, default=0
        The ``‖Kv − λv‖ / λ`` at which block Lanczos stops. 0 means 1e-8.
    max_iter : int, optional
        The most products with the matrix that it may take; by default 300.
    iterated_power : int or "auto", default="auto"
        Has no effect, as `tol` decides.
    remove_zero_eig : bool, default=False
        Whether to drop components whose eigenvalue is 0, rather than give them coordinates of 0.
    random_state : int or RandomState, optional
        The start of block Lanczos. By default it is fixed, so that every fit gives the same result.
    copy_X : bool, default=True
        Whether `X_fit_` is a copy. A precomputed matrix is never copied or changed.
    n_jobs : int, optional
        Has no effect: see `n_threads`.
    n_threads, verbose
        As in `KernelRidge`.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Those of the centred kernel matrix, in falling order.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
        Their unit vectors, each with its largest entry positive.
    X_fit_ : ndarray or sparse matrix of shape (n_samples, n_features)
        The training rows, or the precomputed matrix.
    dual_coef_, X_transformed_fit_ : ndarray
        With `fit_inverse_transform`, the learned map's coefficients and centres.
    gamma_ : float
        The value that `gamma` stood for.
    n_iter_ : int
        The number of products with the matrix. A full decomposition counts as 1.
    n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import KernelPCA
    >>> angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> circle = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> model = KernelPCA(8, kernel="rbf", gamma=2).fit(circle)
    >>> model.transform(circle).shape
    (100, 8)
    >>> model.denoise([[0.9, 1.2]]).round(1)
    array([[0.6, 0.8]])
    """

    _rules: ClassVar[dict[str, Rule]] = ComponentModel._rules | {
        "n_components": rules.NONE | rules.integer(1),
        "alpha": rules.NON_NEGATIVE,
        "fit_inverse_transform": rules.BOOLEAN,
        "eigen_solver": rules.one_of("auto", "dense", "arpack", "randomized"),
        "tol": rules.NON_NEGATIVE,
        "iterated_power": rules.one_of("auto") | rules.integer(0),
        "remove_zero_eig": rules.BOOLEAN,
        "random_state": rules.RANDOM_STATE,
        "copy_X": rules.BOOLEAN,
        "n_jobs": rules.NONE | Rule("an integer", lambda value: isinstance(value, Integral)),
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Kernel | Callable[..., Any] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: Mapping[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: int | np.random.RandomState | None = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        n_threads: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the components. If that fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : ignored

        Returns
        -------
        self
        """
        del y
        with staged(self) as model:
            for name in ("dual_coef_", "X_transformed_fit_"):
                model.__dict__.pop(name, None)
            model._store_training(X, copy=bool(self.copy_X))
            if self.fit_inverse_transform and (
                self.kernel == "precomputed" or is_sparse(model.X_fit_)
            ):
                raise ValueError(
                    "Cannot fit_inverse_transform with a precomputed kernel or a sparse X. Pass "
                    "dense features, or leave it False."
                )
            model.gamma_ = model._kernel_settings["gamma"]
            model._fit_components()
            if self.fit_inverse_transform:
                model._fit_inverse_map()
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """Fit, and return the coordinates of the training samples, at no further cost.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        return self.fit(X, y)._fitted_coordinates()

    def transform(self, X: Any) -> Floats:
        """Return the coordinates of each sample along the components.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        return self._project(self._check_queries(X))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _fit_components(self) -> None:
        X = self.X_fit_
        # Centring the matrix would cancel the digits that centring the rows keeps.
        is_linear = self.kernel in ("linear", Linear()) and not is_sparse(X)
        self._origin = X.mean(axis=0, dtype=np.float64) if is_linear else None
        matrix = self._matrix_on(self._shifted(X))
        n_rows = matrix.size
        most_nonzero = min(X.shape) if is_linear else n_rows
        values, vectors, self._row_means, self.n_iter_ = leading_eigenpairs(
            matrix,
            most_nonzero if self.n_components is None else min(int(self.n_components), n_rows),
            centred=True,
            solver=self.eigen_solver,
            tol=float(self.tol),
            max_iter=self.max_iter,
            random=check_random_state(self.random_state or 0),
            verbose=bool(self.verbose),
        )
        if self.remove_zero_eig or self.n_components is None:
            values, vectors = values[values > 0], vectors[:, values > 0]
        self.eigenvalues_, self.eigenvectors_ = values, vectors

    def _fit_inverse_map(self) -> None:
        """Regress the rows on their coordinates (Bakır, Weston and Schölkopf 2004)."""
        if not len(self.eigenvalues_):
            raise ValueError("There is no component to learn an inverse from: all rows are alike.")
        self.X_transformed_fit_ = self._fitted_coordinates()
        matrix = self._matrix_on(self.X_transformed_fit_)
        system = RidgeSystem(matrix, np.ones(matrix.size), float(self.alpha))
        options = Options("auto", 1e-8, None, bool(self.verbose))
        self.dual_coef_ = solve_ridge(system, self.X_fit_.T, options).coefficients.T
