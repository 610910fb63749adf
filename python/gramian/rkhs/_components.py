"""Fitted principal components in feature space: the way to their coordinates, and the way back."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array

from gramian._checks.frames import read_numbers
from gramian._checks.points import is_sparse, row_chunks
from gramian._operators.stored import row_products
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.rkhs._estimator import PairwiseEstimator
from gramian.rkhs._preimage import PreimageSearch, bare_kernel


class ComponentModel(PairwiseEstimator):
    """Component j is ``Σᵢ eigenvectors_[i, j] φ(xᵢ) / √eigenvalues_[j]``, from the mean of φ."""

    eigenvalues_: Floats
    eigenvectors_: Floats
    dual_coef_: Floats
    X_transformed_fit_: Floats
    _row_means: Floats  # of the kernel matrix
    _origin: Floats | None  # what the linear kernel's rows are measured from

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
        X = read_numbers(X, "X")
        coordinates = check_array(X, dtype=np.float64, ensure_min_features=0, input_name="X")
        if coordinates.shape[1] != len(self.eigenvalues_):
            raise ValueError(
                f"X must have one column for each of the {len(self.eigenvalues_)} components, as "
                f"transform returns them; got {coordinates.shape[1]}."
            )
        return self._preimages(coordinates, starts=None)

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

    def _shifted(self, X: Any) -> Any:
        return X if self._origin is None else _dense(X) - self._origin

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
            matrix = self._matrix_on(self.X_fit_)
            coordinates = matrix.combine_at(X, axes, verbose=bool(self.verbose))
        else:
            coordinates = self._project_linearly(X)
        coordinates -= np.einsum("ji,i->j", axes, self._row_means)
        return coordinates

    def _directions(self) -> Floats:
        """Return the linear kernel's components in the space of the features, as rows."""
        return self._products(self._axes(), self._shifted(self.X_fit_).T)

    def _products(self, A: Floats, B: Floats) -> Floats:
        return row_products(A, B, thread_count(self.n_threads))

    def _project_linearly(self, X: Any) -> Floats:
        directions = self._directions()
        chunks = row_chunks(X, 8 * X.shape[1])
        return np.vstack([self._products(self._shifted(X[rows]), directions) for rows in chunks])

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
        can_iterate = bare_kernel(self._kernel_on(self.X_fit_)) is not None
        if hasattr(self, "dual_coef_") and (starts is None or not can_iterate):
            matrix = self._matrix_on(self.X_transformed_fit_)
            return matrix.combine_at(coordinates, self.dual_coef_.T, verbose=bool(self.verbose))
        return self._fixed_points(coordinates, starts)

    def _preimage_bytes_per_row(self) -> int:
        return 32 * len(self.eigenvectors_) + 64 * int(self.n_features_in_)

    def _fixed_points(self, coordinates: Floats, starts: Any) -> Floats:
        matrix = self._matrix_on(self.X_fit_)
        kernel = bare_kernel(matrix.kernel)
        if kernel is None:
            raise NotFittedError(
                "Pre-images by iteration need a linear, polynomial, RBF, rational quadratic or "
                "Matérn (nu above 0.5) kernel. For any other but a precomputed one, fit with "
                "fit_inverse_transform=True."
            )
        search = PreimageSearch(kernel, self.X_fit_, matrix.threads)
        axes, fitted = self._axes().T, self._fitted_coordinates()
        # ‖φ(xᵢ) − target‖²/2 is this, less fitted[i]·coordinates, plus what all rows share.
        remoteness = matrix.diagonal() / 2 - self._row_means
        points, n_moving = np.empty((len(coordinates), self.n_features_in_)), 0
        chunks = row_chunks(points, self._preimage_bytes_per_row())
        for rows in with_row_bar(chunks, "Pre-images", len(points), verbose=bool(self.verbose)):
            distances = remoteness - self._products(coordinates[rows], fitted)
            nearest = _dense(self.X_fit_[distances.argmin(axis=1)])
            gammas = 1 / matrix.size + self._products(coordinates[rows], axes)
            first = nearest if starts is None else _dense(starts[rows])
            points[rows], unfinished = search.run(gammas, first, nearest)
            n_moving += unfinished
        if n_moving:
            warnings.warn(
                f"{n_moving:,} of {len(points):,} pre-images were still moving at the limit of "
                "steps. Each is the best point that was reached. Scale the features, or use "
                "fit_inverse_transform=True with inverse_transform.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return points


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if is_sparse(X) else X, np.float64)
