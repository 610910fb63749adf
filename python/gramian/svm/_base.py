"""The steps of a fit that every support vector machine shares.

A formulation's ``fit`` works on a ``_draft``. It calls ``_check_training``, ``_training_gram``,
``_run`` on its quadratic programme, ``_record`` and ``_store_support``.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from gramian._checks import rules
from gramian._checks.features import check_sample_weight
from gramian._checks.points import count_samples
from gramian._checks.rules import Rule, check_parameters, staged
from gramian._estimator.undeclared import KernelEstimator
from gramian._operators.callables import KernelFunction, callable_gram
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget, require_memory
from gramian._runtime.progress import gap_bar
from gramian._runtime.threads import thread_count
from gramian.kernels import Kernel
from gramian.svm._model import SupportVectorModel, check_input
from gramian.svm._named_kernels import KERNEL_NAMES, named_kernel
from gramian.svm._packing import forget
from gramian.svm._stops import has_converged, warn_unless_converged

MEGABYTE = 2**20
AUTO_CACHE_BYTES = 1000 * MEGABYTE
# Their whole matrix takes 16 MB, and reading the memory budget would slow their fit.
_FEW_ROWS = 1400
_WORK_BYTES_PER_ENTRY = 20  # packed copies of X in float32 and float64, and their active part
_WORK_BYTES_PER_ROW = 600  # for the two variables of a regression
_LARGEST_COUNT = 2**62  # as good as no limit, and it fits the core's integers
_INT32_MAX = 2**31 - 1


class BaseSVM(SupportVectorModel, KernelEstimator):
    """The parameters, checks and solver settings of every formulation."""

    kernel: str | Kernel | KernelFunction
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    tol: float
    cache_size: float | str
    max_iter: int
    max_time: float | None
    warm_start: bool

    # The change of this formulation's own parameters that makes a hard problem easier.
    _easing: ClassVar[str] = "lower C"
    # What a progress bar says after the class's name, on a copy that solves a side problem.
    _stage = ""
    # During a fit, the tilts and the height that its Gram leaves out of the kernel.
    _centring: tuple[Any, float] = (0.0, 0.0)
    _rules: ClassVar[dict[str, Rule]] = {
        "kernel": rules.one_of(*KERNEL_NAMES, "precomputed")
        | Rule(
            "a kernel such as gramian.kernels.RBF(1.0), or a function k(A, B)",
            lambda value: callable(value) and not isinstance(value, type),
        ),
        "degree": rules.integer(0, _INT32_MAX),
        "gamma": rules.one_of("scale", "auto") | rules.NON_NEGATIVE,
        "coef0": rules.FINITE,
        "shrinking": rules.BOOLEAN,
        "tol": rules.POSITIVE,
        "cache_size": rules.one_of("auto") | rules.POSITIVE,
        "verbose": rules.BOOLEAN | rules.integer(0),
        "max_iter": rules.integer(-1),
        "max_time": rules.NONE | rules.POSITIVE_OR_INFINITE,
        "warm_start": rules.BOOLEAN,
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """Yield a `staged` copy to fit, and free the old model's packing once it is replaced."""
        with staged(self) as draft:
            yield draft
            draft.__dict__.pop("_centring", None)
        forget(self)

    def _copy_with(self, **attributes: Any) -> Self:
        """Return a shallow copy, fitted as far as this one is, with some attributes changed."""
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | attributes
        return twin

    def _check_training(
        self, X: Any, sample_weight: ArrayLike | None
    ) -> tuple[Any, NDArray[np.float64]]:
        """Check the parameters, and return the checked samples and their weights."""
        check_parameters(self, self._rules)
        X = check_input(self, self.kernel, X, reset=True)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"With kernel='precomputed', X must be the square matrix of kernel values between "
                f"the training samples; got shape {X.shape}."
            )
        return X, check_sample_weight(sample_weight, count_samples(X))

    def _training_gram(self, X: Any, sample_weight: NDArray[np.float64]) -> _core.Gram:
        """Settle the kernel, and return its matrix on the training samples."""
        kernel = self.kernel
        if kernel == "precomputed":
            self._fitted_kernel = "precomputed"
            is_viewed = X.dtype in (np.float32, np.float64) and X.flags.aligned
            _require_working_memory(len(X), copied_bytes=0 if is_viewed else 8 * X.size)
            return _core.stored_gram(X if is_viewed else X.astype(np.float64))
        if isinstance(kernel, str):
            kernel = self._named_kernel(kernel, X, sample_weight)
        self._fitted_kernel = kernel
        if isinstance(kernel, Kernel):
            _require_working_memory(X.shape[0], packed_entries=X.size)
            centred, tilts, height = kernel._centre(X, sample_weight)
            self._centring = tilts, height
            return centred._bind(X, thread_count(self.n_threads))(None)
        _require_working_memory(count_samples(X))
        return callable_gram(kernel, X, X)

    def _named_kernel(self, name: str, X: Any, sample_weight: NDArray[np.float64]) -> Kernel:
        return named_kernel(
            name, X, sample_weight, gamma=self.gamma, degree=self.degree, coef0=self.coef0
        )

    def _run(
        self, solver: Callable[..., _core.Solutions], gram: _core.Gram, **problem: Any
    ) -> _core.Solutions:
        """Give a problem to one of the core's solvers, with this estimator's settings."""
        settings = _core.Settings(
            tol=float(self.tol),
            max_iter=min(int(self.max_iter), _LARGEST_COUNT),
            max_time=math.inf if self.max_time is None else float(self.max_time),
            cache_bytes=self._cache_bytes(gram),
            shrinking=bool(self.shrinking),
        )
        threads = thread_count(self.n_threads)
        title = type(self).__name__ + self._stage
        with gap_bar(title, float(self.tol), verbose=bool(self.verbose)) as progress:
            solutions = solver(
                gram, **problem, settings=settings, threads=threads, progress=progress
            )
            if progress and has_converged(solutions):
                progress(1.0, solutions.gap.max())
        return solutions

    def _cache_bytes(self, gram: _core.Gram) -> int:
        # The core reserves its cache in one piece, so even a size that was asked for must fit,
        # with room left for the rest of the solver.
        if isinstance(self.cache_size, str):
            wanted, share_of_budget = AUTO_CACHE_BYTES, 1 / 4
        else:
            wanted = int(min(float(self.cache_size) * MEGABYTE, _LARGEST_COUNT))
            share_of_budget = 3 / 4
        if gram.shape[0] <= _FEW_ROWS:
            return wanted
        return min(wanted, int(share_of_budget * memory_budget()))

    def _record(self, solutions: _core.Solutions, unit: float = 1.0) -> None:
        """Keep the certificate of each solve, and warn about those that stopped early.

        The solver's variables, and so its gap and `tol`, were measured in this `unit`.
        """
        warn_unless_converged(
            solutions,
            tol=float(self.tol),
            unit=unit,
            max_iter=self.max_iter,
            max_time=self.max_time,
            easing=self._easing,
            may_be_asymmetric=not isinstance(self._fitted_kernel, Kernel),
        )
        self.fit_status_ = 0 if has_converged(solutions) else 1
        self.n_iter_: Any = np.minimum(solutions.iterations, _INT32_MAX).astype(np.int32)
        self.kkt_gap_ = solutions.gap * unit
        self.dual_objective_ = -solutions.objective * unit**2


def working_bytes(n_rows: int, packed_entries: int) -> int:
    """Return the memory that a fit takes beside its cache."""
    return _WORK_BYTES_PER_ROW * n_rows + _WORK_BYTES_PER_ENTRY * packed_entries


def _require_working_memory(n_rows: int, *, packed_entries: int = 0, copied_bytes: int = 0) -> None:
    require_memory(
        working_bytes(n_rows, packed_entries) + copied_bytes,
        f"A fit on {n_rows:,} rows",
        "Fit on fewer rows or features, or pass a sparse matrix if X is mostly zeros.",
    )
