"""Kernel principal component analysis.

Component j is ``Σᵢ eigenvectors_[i, j] φ(xᵢ) / √eigenvalues_[j]``, from the mean of φ.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from gramian._checks import rules
from gramian._checks.arrays import check_finite
from gramian._checks.errors import InputError, warn
from gramian._checks.points import as_dense, is_sparse, row_chunks
from gramian._checks.rules import Rule
from gramian._checks.targets import as_floats
from gramian._estimator import parameter
from gramian._operators.eigen import leading_eigenpairs
from gramian._operators.stored import row_products
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, floats
from gramian.kernels import Kernel, Linear
from gramian.rkhs._estimator import PairwiseEstimator
from gramian.rkhs._preimage import FixedPointIteration, bare_kernel
from gramian.rkhs._ridge import KernelRidge

_INTEGER = Rule("an integer", lambda value: isinstance(value, Integral))


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PairwiseEstimator):  # type: ignore[misc]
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

    n_components: int | None = parameter(None, rules.NONE | rules.integer(1), positional=True)
    alpha: float = parameter(1.0, rules.NON_NEGATIVE)
    fit_inverse_transform: bool = parameter(False, rules.BOOLEAN)
    eigen_solver: str = parameter("auto", rules.one_of("auto", "dense", "arpack", "randomized"))
    tol: float = parameter(0, rules.NON_NEGATIVE)
    iterated_power: int | str = parameter("auto", rules.one_of("auto") | rules.integer(0))
    remove_zero_eig: bool = parameter(False, rules.BOOLEAN)
    random_state: int | np.random.RandomState | None = parameter(None, rules.RANDOM_STATE)
    copy_X: bool = parameter(True, rules.BOOLEAN)
    n_jobs: int | None = parameter(None, rules.NONE | _INTEGER)

    eigenvalues_: Floats = field(init=False)
    eigenvectors_: Floats = field(init=False)
    _row_means: Floats = field(init=False)  # of the kernel matrix
    _origin: Floats | None = field(init=False)  # what the linear kernel's rows are measured from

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
        with self._draft() as model:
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
            model.gamma_ = model._kernel_numbers["gamma"]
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

    def denoise(self, X: Any) -> Floats:
        """Project each sample on the components, and return the point that is nearest to that.

        It is ``inverse_transform(transform(X))``, but the fixed-point iteration starts from the
        sample itself, and is used even with `fit_inverse_transform` if the kernel allows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        X = self._check_queries(X)
        return self._preimages(self._project(X), starts=X)

    def inverse_transform(self, X: Any) -> Floats:
        """Return the points whose images in feature space are nearest to these coordinates.

        For the linear kernel that is PCA's reconstruction. Otherwise it is the fixed point of Mika
        et al. (1999), a local optimum that is reached from the nearest training row, or with
        `fit_inverse_transform` the learned map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        self._check_agreement()
        coordinates = as_floats(X, "X")  # With no components, it has no columns.
        if coordinates.shape[1:] != self.eigenvalues_.shape or not len(coordinates):
            raise InputError(
                f"X must have rows with one column for each of the {len(self.eigenvalues_)} "
                f"components, as transform returns them; got shape {coordinates.shape}."
            )
        check_finite(coordinates, "X")
        return self._preimages(coordinates, starts=None)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _is_linear(self) -> bool:
        """Tell whether this is plain PCA, of rows that can be centred."""
        return self._kernel in ("linear", Linear()) and not is_sparse(self.X_fit_)

    def _fit_components(self) -> None:
        X, is_linear = self.X_fit_, self._is_linear()
        # Centring the matrix would cancel the digits that centring the rows keeps.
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
        shared = ("kernel", "degree", "coef0", "kernel_params", "alpha", "n_threads", "verbose")
        ridge = KernelRidge(gamma=self.gamma_, **{name: getattr(self, name) for name in shared})
        self.dual_coef_ = ridge.fit(self.X_transformed_fit_, self.X_fit_).dual_coef_

    def _shifted(self, X: Any) -> Any:
        return X if self._origin is None else as_dense(X) - self._origin

    def _fitted_coordinates(self) -> Floats:
        return self.eigenvectors_ * np.sqrt(self.eigenvalues_)

    def _axes(self) -> Floats:
        """Return each component's coefficients on the φ(xᵢ), as a row. A null one has zeros."""
        roots = np.sqrt(np.where(self.eigenvalues_ > 0, self.eigenvalues_, np.inf))
        # They sum to 0 already, but a small eigenvalue would magnify the rounding of that sum.
        return np.ascontiguousarray(
            ((self.eigenvectors_ - self.eigenvectors_.mean(axis=0)) / roots).T
        )

    def _project(self, X: Any) -> Floats:
        axes = self._axes()
        if not len(axes):
            return np.empty((X.shape[0], 0))
        if self._origin is None:
            coordinates = self._evaluate(self._expansion(self.X_fit_, axes), X)
        else:
            directions = self._directions()
            chunks = (self._shifted(X[rows]) for rows in row_chunks(X, 8 * X.shape[1]))
            coordinates = np.vstack([self._products(chunk, directions) for chunk in chunks])
        coordinates -= np.einsum("ji,i->j", axes, self._row_means)
        return coordinates

    def _directions(self) -> Floats:
        """Return the linear kernel's components in the space of the features, as rows."""
        return self._products(self._axes(), self._shifted(self.X_fit_).T)

    def _products(self, A: Floats, B: Floats) -> Floats:
        return row_products(A, B, thread_count(self.n_threads))

    def _preimages(self, coordinates: Floats, starts: Any) -> Floats:
        n_rows, n_features = len(coordinates), self.n_features_in_
        require_memory(
            8 * n_rows * n_features + chunk_bytes(n_rows * self._preimage_bytes_per_row()),
            f"{n_rows:,} points of {n_features:,} features",
            "Pass fewer rows at a time.",
        )
        if self._origin is not None:
            points = self._products(coordinates, self._directions().T)
            points += self._origin
            return points
        kernel = bare_kernel(self._kernel_on(self.X_fit_))
        if hasattr(self, "dual_coef_") and (starts is None or kernel is None):
            learned_map = self._expansion(self.X_transformed_fit_, self.dual_coef_.T)
            return self._evaluate(learned_map, coordinates)
        if kernel is None:
            raise NotFittedError(
                "Pre-images by iteration need a linear, polynomial, RBF, rational quadratic or "
                "Matérn (nu above 0.5) kernel. For any other but a precomputed one, fit with "
                "fit_inverse_transform=True."
            )
        return self._fixed_points(kernel, coordinates, starts)

    def _preimage_bytes_per_row(self) -> int:
        return 32 * len(self.eigenvectors_) + 64 * int(self.n_features_in_)

    def _fixed_points(self, kernel: Kernel, coordinates: Floats, starts: Any) -> Floats:
        matrix = self._matrix_on(self.X_fit_)
        iteration = FixedPointIteration(kernel, self.X_fit_, matrix.threads)
        axes, fitted = self._axes().T, self._fitted_coordinates()
        # ‖φ(xᵢ) − target‖²/2 is this, less fitted[i]·coordinates, plus what all rows share.
        remoteness = matrix.diagonal() / 2 - self._row_means
        points, n_moving = np.empty((len(coordinates), self.n_features_in_)), 0
        chunks = row_chunks(points, self._preimage_bytes_per_row())
        for rows in with_row_bar(chunks, "Pre-images", len(points), verbose=bool(self.verbose)):
            distances = remoteness - self._products(coordinates[rows], fitted)
            nearest = as_dense(self.X_fit_[distances.argmin(axis=1)])
            gammas = 1 / matrix.size + self._products(coordinates[rows], axes)
            first = nearest if starts is None else as_dense(starts[rows])
            points[rows], unfinished = iteration.run(gammas, first, nearest)
            n_moving += unfinished
        if n_moving:
            warn(
                ConvergenceWarning,
                f"{n_moving:,} of {len(points):,} pre-images were still moving at the limit of "
                "steps. Each is the best point that was reached. Scale the features, or use "
                "fit_inverse_transform=True with inverse_transform.",
            )
        return points

    def _expected_shapes(self, n_rows: int) -> dict[str, tuple[int, ...]]:
        count, n_features = np.size(self.eigenvalues_), self.n_features_in_
        shapes = {
            "eigenvalues_": (count,),
            "eigenvectors_": (n_rows, count),
            "_row_means": (n_rows,),
        }
        if self._origin is not None:
            shapes["_origin"] = (n_features,)
        if hasattr(self, "dual_coef_"):
            shapes |= {"dual_coef_": (n_rows, n_features), "X_transformed_fit_": (n_rows, count)}
        return super()._expected_shapes(n_rows) | shapes

    def _get_state(self) -> Fields:
        inverse_map = None
        if hasattr(self, "dual_coef_"):
            inverse_map = {
                "centres": floats(self.X_transformed_fit_),
                "coefficients": floats(self.dual_coef_),
            }
        return super()._get_state() | {
            "eigenvalues": floats(self.eigenvalues_),
            "eigenvectors": floats(self.eigenvectors_),
            "row_means": self._row_means,
            "origin": self._origin,
            "inverse_map": inverse_map,
            # scikit-learn has no public way to read what `set_output` was told.
            "output": vars(self).get("_sklearn_output_config", {}).get("transform"),
        }

    def _set_state(self, state: Record) -> None:
        super()._set_state(state)
        n_rows, n_features = self.X_fit_.shape
        self.gamma_ = self._kernel_numbers["gamma"]
        self.eigenvalues_ = state.floats("eigenvalues", (None,), low=0)
        by_component = (n_rows, len(self.eigenvalues_))
        self.eigenvectors_ = state.floats("eigenvectors", by_component)
        self._row_means = state.floats("row_means", (n_rows,))
        self._origin = state.floats("origin", (n_features,)) if state.has("origin") else None
        state.require(self._is_linear() or self._origin is None, "origin", "null with this kernel")
        if state.has("inverse_map"):
            inverse_map = state.record("inverse_map")
            state.require(self._kernel != "precomputed", "inverse_map", "null")
            self.X_transformed_fit_ = inverse_map.floats("centres", by_component)
            self.dual_coef_ = inverse_map.floats("coefficients", (n_rows, n_features))
        if state.has("output"):
            self.set_output(transform=state.text("output", ["default", "pandas", "polars"]))
