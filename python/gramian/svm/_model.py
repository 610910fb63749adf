"""A fitted support vector model: what it stores, and how it is evaluated on new samples."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gramian._checks.features import check_features
from gramian._checks.points import count_samples, is_malformed, is_sparse, row_chunks
from gramian._operators.callables import KernelFunction, callable_gram, check_samples, take
from gramian._operators.grams import outer
from gramian._runtime import _core
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian.kernels import Kernel, Linear
from gramian.kernels._base import BoundKernel
from gramian.kernels._centred import weighted_sums
from gramian.svm._packing import freeze, packed

if TYPE_CHECKING:
    from gramian.rkhs._function import Function, Functions

FittedKernel: TypeAlias = Kernel | KernelFunction | Literal["precomputed"]

# Charging each row for the support vectors too cuts the work into about a second for each step of
# the progress bar.
_VECTORS_PER_BYTE = 32
_BYTES_PER_FUNCTION = 500


class SupportVectorModel(BaseEstimator):  # type: ignore[misc]
    """The functions ``Σ dual_coef_[i] k(support_vectors_[i], x) + intercept_``.

    Predictions read the public attributes, and the kernel as it was when they were fitted.
    """

    n_threads: int | None
    verbose: bool | int
    _fitted_kernel: FittedKernel

    # The attribute that is added to, or taken from, the sums over the support vectors.
    _constant_name: ClassVar[str] = "intercept_"

    @property
    def coef_(self) -> Any:
        """The weights of the features, one read-only row for each problem. Linear kernel only."""
        return self._feature_weights("coef_")

    @property
    def function_(self) -> Function | Functions:
        """``Σ dual_coef_[i] k(support_vectors_[i], ·)`` as a `gramian.rkhs.Function`.

        The intercept is left out. For SVDD it is the centre of the ball. With more than two
        classes, it is a tuple with one function for each pair, in the order of `intercept_`.
        """
        from gramian.rkhs._function import Function, Functions  # noqa: PLC0415 (seldom needed)

        self._check_fitted()
        kernel = self._fitted_kernel
        if isinstance(kernel, str):
            raise AttributeError("function_ needs the kernel itself, not kernel='precomputed'.")
        self._check_agreement()
        vectors = self.support_vectors_ if isinstance(kernel, Kernel) else self._support_samples
        if self.dual_coef_.shape[0] == 1:
            return Function(kernel, vectors, self._dense_dual_coef()[0])
        weights = self._coefficients_by_problem()
        weights.eliminate_zeros()
        n_pairs = weights.shape[0]
        require_memory(
            12 * getattr(vectors, "size", 0) * weights.nnz // max(len(self.support_), 1)
            + _BYTES_PER_FUNCTION * n_pairs,
            f"The functions of {n_pairs:,} pairs of classes",
            "Use decision_function, which doesn't need them.",
        )
        return Functions(
            Function(kernel, take(vectors, weights.indices[start:stop]), weights.data[start:stop])
            for start, stop in itertools.pairwise(weights.indptr)
        )

    def _feature_weights(self, name: str) -> Any:
        """Return ``Σ dual_coef_[i] support_vectors_[i]`` for each problem, as attribute `name`."""
        self._check_fitted()
        if self._fitted_kernel != Linear():
            raise AttributeError(f"{name} exists only for a model fitted with kernel='linear'.")
        self._check_agreement()
        vectors, weights = self.support_vectors_, self._coefficients_by_problem()
        if is_sparse(vectors):
            entries = int(np.diff(vectors.indptr)[weights.indices].sum())
            # The product and its sorted copy, and the sort that finds the columns in use.
            n_bytes = 32 * min(entries, weights.shape[0] * vectors.shape[1]) + 48 * vectors.nnz
        else:
            n_bytes = 8 * weights.shape[0] * vectors.shape[1] + 24 * vectors.size
        require_memory(n_bytes, name, "Use decision_function, which doesn't need it.")
        coef = weighted_sums(weights, vectors)
        return freeze(_as_public_csr(coef) if is_sparse(coef) else coef)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "support_vectors_" in state:
            freeze(self.support_vectors_)

    def _store_support(
        self, X: Any, support: NDArray[np.intp], dual_coef: NDArray[np.float64]
    ) -> None:
        """Keep the training rows `support` and their coefficients, in scikit-learn's layout."""
        kernel = self._fitted_kernel
        self.shape_fit_ = getattr(X, "shape", None) or (len(X),)
        self.support_ = support.astype(np.int32)
        self.dual_coef_: Any = dual_coef
        self._support_samples = None
        vectors: Any
        if not isinstance(kernel, Kernel):
            vectors = np.empty((0, 0))
            self._support_samples = take(X, support) if callable(kernel) else None
        elif is_sparse(X):
            vectors = _as_public_csr(X[support].astype(np.float64, copy=False))
            # Zeros are stored too, so that dual_coef_.data has every coefficient.
            n_rows, n_vectors = dual_coef.shape
            layout = np.tile(np.arange(n_vectors), n_rows), np.arange(n_rows + 1) * n_vectors
            self.dual_coef_ = _as_public_csr((dual_coef.ravel(), *layout), dual_coef.shape)
        else:
            vectors = np.ascontiguousarray(X[support], dtype=np.float64)
        self.support_vectors_ = freeze(vectors)

    def _dense_dual_coef(self) -> NDArray[np.float64]:
        values = self.dual_coef_
        return np.asarray(values.toarray() if is_sparse(values) else values, np.float64)

    def _coefficients_by_problem(self) -> Any:
        """Return a CSR matrix with a row for each problem and a column for each support vector."""
        return sparse.csr_array(self._dense_dual_coef())

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        return {"dual_coef_": (1, n_vectors), "intercept_": (1,), "n_support_": (1,)}

    def _check_fitted(self) -> None:
        if not hasattr(self, "_fitted_kernel"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _check_agreement(self) -> None:
        """Refuse a model whose attributes were altered so that they disagree."""
        if faults := self._disagreements():
            raise ValueError(
                f"The fitted attributes of this {type(self).__name__} were altered and disagree: "
                f"{'; '.join(faults)}. Fit it again."
            )

    def _can_start_a_fit(self) -> bool:
        """Tell whether there is a whole solution, from which a warm start can go on."""
        return hasattr(self, "support_") and not self._disagreements()

    def _disagreements(self) -> list[str]:
        n_vectors = len(self.support_)
        expected = self._expected_shapes(n_vectors)
        if isinstance(self._fitted_kernel, Kernel):
            expected["support_vectors_"] = (n_vectors, self.n_features_in_)
        faults = [
            f"{name} has shape {np.shape(getattr(self, name))}, not {shape}"
            for name, shape in expected.items()
            if np.shape(getattr(self, name)) != shape
        ]
        faults += [
            f"{name} is a malformed sparse matrix"
            for name in ("dual_coef_", "support_vectors_", "_support_samples")
            if is_malformed(getattr(self, name))
        ]
        counts, support = np.asarray(self.n_support_), np.asarray(self.support_)
        if counts.sum() != n_vectors or (counts < 0).any():
            faults.append(f"n_support_ doesn't count the {n_vectors} entries of support_")
        if n_vectors and not 0 <= support.min() <= support.max() < self.shape_fit_[0]:
            faults.append("support_ points outside the training rows")
        if not np.isfinite(getattr(self, self._constant_name)).all():
            faults.append(f"{self._constant_name} is not finite")
        return faults

    def _check_queries(self, X: Any) -> Any:
        """Check the model, and return the samples that it is asked about."""
        self._check_fitted()
        self._check_agreement()
        return check_input(self, self._fitted_kernel, X, reset=False)

    def _kernel_sums(self, X: Any) -> NDArray[np.float64]:
        """Return ``Σ dual_coef_[i] k(support_vectors_[i], x)`` of a single problem's model."""
        dual_coef = self._dense_dual_coef()
        return self._evaluate(
            X, lambda gram, threads: _core.combine(gram, dual_coef, threads=threads)[:, 0]
        )

    def _evaluate(
        self,
        X: Any,
        reduce: Callable[[_core.Gram, int], NDArray[Any]],
        *,
        width: int | None = None,
        dtype: type = np.float64,
        work_bytes_per_row: int = 0,
    ) -> NDArray[Any]:
        """Return one value for each checked sample, or `width` values, a chunk at a time.

        ``reduce(gram, threads)`` gets the support vectors as rows and the chunk as columns.
        """
        n_rows, threads = count_samples(X), thread_count(self.n_threads)
        if width is not None:
            require_memory(
                8 * n_rows * width + chunk_bytes(n_rows * (work_bytes_per_row + 8 * width)),
                f"{n_rows:,} x {width:,} decision values",
                "Pass fewer rows at a time, or use predict, which needs no such array.",
            )
        result: NDArray[Any] = np.empty(n_rows if width is None else (n_rows, width), dtype)
        against = self._support_gram(threads)
        chunks = self._chunks(X, work_bytes_per_row + 8 * (width or 1))
        title = f"{type(self).__name__} prediction"
        for rows in with_row_bar(chunks, title, n_rows, verbose=bool(self.verbose)):
            is_whole = rows.stop - rows.start == n_rows  # slicing a sparse matrix copies it
            result[rows] = reduce(against(X if is_whole else take(X, rows)), threads)
        return result

    def _chunks(self, X: Any, extra_bytes_per_row: int) -> Iterable[slice]:
        if self.verbose:
            extra_bytes_per_row += len(self.support_) // _VECTORS_PER_BYTE
        if _is_function(self._fitted_kernel):
            X = np.empty((count_samples(X), 0))  # the core bounds the blocks that it asks for
        return row_chunks(X, extra_bytes_per_row)

    def _support_gram(self, threads: int) -> Callable[[Any], _core.Gram]:
        kernel = self._fitted_kernel
        if isinstance(kernel, Kernel):
            return packed(self, kernel, self.support_vectors_, lambda: self._pack(kernel, threads))
        if callable(kernel):
            return lambda queries: callable_gram(kernel, self._support_samples, queries)
        return lambda values: _core.stored_gram(values[:, self.support_].T)

    def _pack(self, kernel: Kernel, threads: int) -> BoundKernel:
        """Bind the kernel, less the terms that cancel because each problem's weights sum to 0."""
        centred, tilts, height = kernel._centre(self.support_vectors_)
        against = centred._bind(self.support_vectors_, threads)
        if not height:
            return against
        return lambda X: _core.sum_gram(against(X), outer(tilts, np.ones(count_samples(X))))


def check_input(estimator: object, kernel: object, X: Any, *, reset: bool) -> Any:
    """Check `X` as this kind of kernel reads it: features, kernel values or arbitrary samples."""
    if _is_function(kernel):
        return check_samples(X)
    return check_features(estimator, X, reset=reset, accept_sparse=kernel != "precomputed")


def _is_function(kernel: object) -> bool:
    return callable(kernel) and not isinstance(kernel, Kernel)


def _as_public_csr(values: Any, shape: tuple[int, ...] | None = None) -> Any:
    """Return the kind of CSR matrix that scikit-learn is configured to return."""
    wants_array = get_config().get("sparse_interface") == "sparray"
    kind: Any = sparse.csr_array if wants_array else sparse.csr_matrix
    return kind(values, shape=shape)
