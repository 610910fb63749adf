"""What every support vector machine shares: its parameters, and the model that it fits.

A formulation's ``fit`` works on a ``_draft``. It calls ``_check_training`` and ``_training_set``,
gives its quadratic programme to a ``_solver``, and ends with ``_record`` and ``_store_support``.
"""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags

from gramian._checks import rules
from gramian._checks.errors import Message, Parameter
from gramian._checks.features import check_sample_weight
from gramian._checks.points import count_samples, is_malformed, is_sparse
from gramian._estimator import Estimator, parameter
from gramian._operators.callables import KernelFunction, take
from gramian._operators.expansion import AnyKernel, Expansion
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.records import INT32_MAX, Fields, Record, describe_points, floats, integers
from gramian.kernels import Kernel, Linear
from gramian.kernels._centred import weighted_sums
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.rkhs._function import Function, Functions, functions
from gramian.svm._gamma import KERNEL_NAMES, resolve_kernel
from gramian.svm._solver import Solver, has_converged
from gramian.svm._training import TrainingSet, check_input

KERNEL = rules.one_of(*KERNEL_NAMES, "precomputed") | rules.Rule(
    "a kernel such as gramian.kernels.RBF(1.0), or a function k(A, B)",
    lambda value: callable(value) and not isinstance(value, type),
)
_BYTES_PER_FUNCTION = 500


@dataclass(kw_only=True, eq=False, repr=False)
class SupportVectorMachine(Estimator):
    """The functions ``Σ dual_coef_[i] k(support_vectors_[i], x) + intercept_``.

    Predictions read the public attributes, and the kernel as it was when they were fitted.
    """

    kernel: str | Kernel | KernelFunction = parameter("rbf", KERNEL)
    degree: int = parameter(3, rules.integer(0, INT32_MAX))
    gamma: float | str = parameter("scale", rules.one_of("scale", "auto") | rules.NON_NEGATIVE)
    coef0: float = parameter(0.0, rules.FINITE)
    shrinking: bool = parameter(True, rules.BOOLEAN)
    tol: float = parameter(1e-3, rules.POSITIVE)
    cache_size: float | str = parameter("auto", rules.one_of("auto") | rules.POSITIVE)
    verbose: bool | int = parameter(False, rules.VERBOSE)
    max_iter: int = parameter(-1, rules.integer(-1))
    n_threads: int | None = parameter(None, rules.THREADS)
    warm_start: bool = parameter(False, rules.BOOLEAN)
    max_time: float | None = parameter(None, rules.NONE | rules.POSITIVE_OR_INFINITE)

    _stored: Expansion = field(init=False)

    # The change of this formulation's own parameters that makes a hard problem easier.
    _easing: ClassVar[str] = Message("lower ", Parameter("C"))
    # What each problem's coefficients add up to, if that is the same in every fit.
    _coefficient_total: ClassVar[Literal[0, 1] | None] = 0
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
        self._check_agreement()
        whole = self._expansion()
        kernel, vectors = whole.kernel, whole.centres
        if isinstance(kernel, str):
            raise AttributeError("function_ needs the kernel itself, not kernel='precomputed'.")
        if len(whole.weights) == 1:
            return functions(whole)
        weights = self._weights_by_problem()
        n_pairs = weights.shape[0]
        require_memory(
            12 * getattr(vectors, "size", 0) * weights.nnz // max(len(self.support_), 1)
            + _BYTES_PER_FUNCTION * n_pairs,
            f"The functions of {n_pairs:,} pairs of classes",
            "Use decision_function, which doesn't need them.",
        )
        pairs = (
            Expansion(
                kernel, take(vectors, weights.indices[i:j]), weights.data[None, i:j], whole.total
            )
            for i, j in itertools.pairwise(weights.indptr)
        )
        return Functions(cast(Function, functions(pair)) for pair in pairs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stored")

    # Fitting

    def _check_training(self, X: Any, sample_weight: ArrayLike | None) -> tuple[Any, Floats]:
        """Check the parameters, and return the checked samples and their weights."""
        self._check_parameters()
        X = check_input(self, self.kernel, X, reset=True)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"With kernel='precomputed', X must be the square matrix of kernel values between "
                f"the training samples; got shape {X.shape}."
            )
        return X, check_sample_weight(sample_weight, count_samples(X))

    def _training_set(self, X: Any, weights: Floats) -> TrainingSet:
        """Settle the kernel, and pack the samples."""
        kernel = resolve_kernel(self.kernel, X, weights, self.gamma, self.degree, self.coef0)
        return TrainingSet.pack(X, kernel, weights, thread_count(self.n_threads))

    def _solver(self) -> Solver:
        """Return the solver, and start its clock."""
        return Solver(
            float(self.tol),
            int(self.max_iter),
            self.max_time,
            self.cache_size,
            bool(self.shrinking),
            thread_count(self.n_threads),
            time.monotonic(),
            bar=self._bar(),
        )

    def _bar(self, stage: str = "") -> str | None:
        return type(self).__name__ + stage if self.verbose else None

    def _record(self, solutions: _core.Solutions, unit: float = 1.0) -> None:
        """Keep the certificate of solves whose variables were in this `unit`, or warn of it."""
        is_supplied = self.kernel not in KERNEL_NAMES and not isinstance(self.kernel, Kernel)
        self._solver().warn_unless_converged(
            solutions, unit, self._easing, may_be_asymmetric=is_supplied
        )
        self.fit_status_ = 0 if has_converged(solutions) else 1
        self.kkt_gap_ = solutions.gap * unit
        self.dual_objective_ = -solutions.objective * unit**2
        self._store_iterations(solutions.iterations)

    def _store_iterations(self, iterations: Any) -> None:
        self.n_iter_: Any = min(int(iterations[0]), INT32_MAX)

    def _store_solution(self, training: TrainingSet, coefficients: Floats) -> None:
        """Keep the rows of a single problem whose coefficients are not 0."""
        support = np.flatnonzero(coefficients)
        self._store_fitted(training, support, coefficients[np.newaxis, support])

    def _store_fitted(self, training: TrainingSet, support: Indices, dual_coef: Floats) -> None:
        shape = getattr(training.X, "shape", None) or (len(training.X),)
        self._store_support(training.kernel, training.centres(support), support, dual_coef, shape)

    def _store_support(
        self,
        kernel: AnyKernel,
        centres: Any,
        support: Indices,
        dual_coef: Floats,
        shape_fit: tuple[int, ...],
    ) -> None:
        """Keep the support vectors and their coefficients, in scikit-learn's layout."""
        self.shape_fit_, self.support_ = shape_fit, support.astype(np.int32)
        self.n_support_ = np.array([len(support)], np.int32)
        self.dual_coef_: Any = dual_coef
        vectors: Any = np.empty((0, 0))
        if isinstance(kernel, Kernel) and is_sparse(centres):
            vectors = centres = as_public_csr(centres.astype(np.float64, copy=False))
            # Zeros are stored too, so that dual_coef_.data has every coefficient.
            n_rows, n_vectors = dual_coef.shape
            layout = np.tile(np.arange(n_vectors), n_rows), np.arange(n_rows + 1) * n_vectors
            self.dual_coef_ = as_public_csr((dual_coef.ravel(), *layout), dual_coef.shape)
        elif isinstance(kernel, Kernel):
            vectors = centres = np.ascontiguousarray(centres, dtype=np.float64)
        self.support_vectors_ = _freeze(vectors)
        self._stored = Expansion(kernel, centres, dual_coef, self._coefficient_total)

    # Predicting

    def _check_queries(self, X: Any) -> Any:
        """Check the model, and return the samples that it is asked about."""
        self._check_agreement()
        return check_input(self, self._stored.kernel, X, reset=False)

    def _expansion(self, X: Any = None) -> Expansion:
        """Return the sums that the attributes describe, for samples like `X`.

        The packed support vectors are kept from one prediction to the next only while the model
        holds those very vectors, read-only, so they can't go stale.
        """
        del X
        stored, vectors, weights = self._stored, self.support_vectors_, self._dense_dual_coef()
        if isinstance(stored.kernel, str):
            return replace(stored, centres=self.support_, weights=weights)
        is_intact = vectors is stored.centres and not any(
            a.flags.writeable for a in _arrays(vectors)
        )
        if is_intact or not isinstance(stored.kernel, Kernel):
            return replace(stored, weights=weights)
        stored.cache.clear()
        return replace(stored, centres=vectors, weights=weights, cache={})

    def _kernel_sums(self, X: Any) -> Floats:
        """Return ``Σ dual_coef_[i] k(support_vectors_[i], x)`` of a single problem's model."""
        threads, bar = thread_count(self.n_threads), self._bar(" prediction")
        return self._expansion(X)(X, threads, bar=bar)[:, 0]

    def _dense_dual_coef(self) -> Floats:
        values = self.dual_coef_
        return np.asarray(values.toarray() if is_sparse(values) else values, np.float64)

    def _weights_by_problem(self) -> Any:
        """Return a CSR matrix with a row for each problem and a column for each support vector."""
        return sparse.csr_array(self._dense_dual_coef())

    def _feature_weights(self, name: str) -> Any:
        """Return ``Σ dual_coef_[i] support_vectors_[i]`` for each problem, as attribute `name`."""
        self._check_agreement()
        if self._stored.kernel != Linear():
            raise AttributeError(f"{name} exists only for a model fitted with kernel='linear'.")
        vectors, weights = self.support_vectors_, self._weights_by_problem()
        if is_sparse(vectors):
            entries = int(np.diff(vectors.indptr)[weights.indices].sum())
            # The product and its sorted copy, and the sort that finds the columns in use.
            n_bytes = 32 * min(entries, weights.shape[0] * vectors.shape[1]) + 48 * vectors.nnz
        else:
            n_bytes = 8 * weights.shape[0] * vectors.shape[1] + 24 * vectors.size
        require_memory(n_bytes, name, "Use decision_function, which doesn't need it.")
        coef = weighted_sums(weights, vectors)
        return _freeze(as_public_csr(coef) if is_sparse(coef) else coef)

    # The agreement of the attributes

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        return {"dual_coef_": (1, n_vectors), "intercept_": (1,), "n_support_": (1,)}

    def _check_agreement(self) -> None:
        """Refuse a model that is not fitted, or whose attributes were altered and disagree."""
        self._check_fitted()
        if faults := self._disagreements():
            raise ValueError(
                f"The fitted attributes of this {type(self).__name__} were altered and disagree: "
                f"{'; '.join(faults)}. Fit it again."
            )

    def _disagreements(self) -> list[str]:
        n_vectors = len(self.support_)
        expected = self._expected_shapes(n_vectors)
        if isinstance(self._stored.kernel, Kernel):
            expected["support_vectors_"] = (n_vectors, self.n_features_in_)
        faults = [
            f"{name} has shape {np.shape(getattr(self, name))}, not {shape}"
            for name, shape in expected.items()
            if np.shape(getattr(self, name)) != shape
        ]
        faults += [
            f"{name} is a malformed sparse matrix"
            for name in ("dual_coef_", "support_vectors_")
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

    # State

    def _get_state(self) -> Fields:
        self._check_agreement()
        sums = self._expansion()
        if isinstance(sums.kernel, Kernel | str):
            n_features = int(self.shape_fit_[1])
            vectors = None if isinstance(sums.kernel, str) else describe_points(sums.centres)
        else:
            n_features, vectors = None, {"samples": sums.centres, "shape": self.shape_fit_[1:]}
        return {
            "kernel": describe_kernel(sums.kernel),
            "n_features": n_features,
            "n_training_rows": int(self.shape_fit_[0]),
            "support_rows": integers(self.support_),
            "support_vectors": vectors,
            "coefficients": sums.weights,
            "certificate": {
                "converged": not self.fit_status_,
                "iterations": np.atleast_1d(integers(self.n_iter_)),
                "kkt_gaps": floats(self.kkt_gap_),
                "dual_objectives": floats(self.dual_objective_),
            },
        }

    def _set_support(self, state: Record, n_sums: int = 1, n_problems: int = 1) -> None:
        """Read the fields that `_get_state` gives for every machine."""
        n_rows = state.integer("n_training_rows", high=INT32_MAX)
        support = state.positions("support_rows", None, among=n_rows).astype(np.intp)
        kernel = state.take("kernel")
        if callable(kernel):
            centres, shape = (state.take("support_vectors")[name] for name in ("samples", "shape"))
        else:
            self.n_features_in_ = n_features = state.n_features()
            centres, shape = support, (n_features,)
            if isinstance(kernel, str):
                state.text("kernel", ["precomputed"])
                state.require(n_features == n_rows, "n_features", "n_training_rows, if precomputed")
                state.require(not state.has("support_vectors"), "support_vectors", "null")
            else:
                kernel = restore_kernel(state.record("kernel"), n_features)
                centres = state.points("support_vectors", len(support), n_features)
        dual_coef = state.floats("coefficients", (n_sums, len(support)))
        self._store_support(kernel, centres, support, dual_coef, (n_rows, *shape))

        certificate, problems = state.record("certificate"), (n_problems,)
        self.fit_status_ = int(not certificate.boolean("converged"))
        self.kkt_gap_ = certificate.floats("kkt_gaps", problems, finite=False)
        self.dual_objective_ = certificate.floats("dual_objectives", problems, finite=False)
        self._store_iterations(certificate.integers("iterations", problems, high=INT32_MAX))


def _freeze(matrix: Any) -> Any:
    """Make a dense or CSR matrix read-only, and return it."""
    for array in _arrays(matrix):
        array.flags.writeable = False
    return matrix


def _arrays(matrix: Any) -> tuple[Any, ...]:
    return (matrix.data, matrix.indices, matrix.indptr) if is_sparse(matrix) else (matrix,)


def as_public_csr(values: Any, shape: tuple[int, ...] | None = None) -> Any:
    """Return the kind of CSR matrix that scikit-learn is configured to return."""
    wants_array = get_config().get("sparse_interface") == "sparray"
    kind: Any = sparse.csr_array if wants_array else sparse.csr_matrix
    return kind(values, shape=shape)
