"""A covariance's Cholesky factor: the memory that it needs, and its jitter if it is singular."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gramian._checks.errors import warn
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats, Indices

# As shares of the mean prior variance. Any more would change the model, not just its rounding.
JITTERS = (1e-10, 1e-8, 1e-6)
# The diagonal tiles of a factor are stored whole, and the solves need working panels.
_OVERHEAD_BYTES_PER_ROW = 4000


def prior_variances(gram: _core.Gram, threads: int) -> Floats:
    """Return the diagonal. An overflow becomes the kind of error from which a search steps back."""
    try:
        return _core.diagonal(gram, threads=threads)
    except ValueError as overflow:
        raise np.linalg.LinAlgError(*overflow.args) from None


def factorise(
    gram: _core.Gram,
    diagonal: ArrayLike,
    threads: int,
    *,
    leading: _core.Cholesky | None = None,
    progress: Callable[[float, float], object] | None = None,
    sites: Indices | None = None,
) -> tuple[_core.Cholesky, float]:
    """Return the factor of gram + diag(diagonal + jitter), and the jitter, which is usually 0.

    Jitter goes on every row, so `leading` is reused only if none is needed. If the largest jitter
    is not enough, raise `numpy.linalg.LinAlgError`, which is a ValueError. It names a row, or the
    first reading that `sites` puts there.
    """
    n_rows = gram.shape[0]
    variances = prior_variances(gram, threads)
    added = np.broadcast_to(np.asarray(diagonal, dtype=np.float64), n_rows)
    size = float(np.sum(np.abs(variances) / n_rows))
    # A pivot is its diagonal entry less a sum of up to n squares, each of them rounded.
    rounding = 16 * math.sqrt(n_rows) * np.finfo(np.float64).eps * (variances + added)

    for jitter in (0.0, *(size * share for share in JITTERS)):
        if jitter and leading is not None:
            require_exact_memory(n_rows, with_inverse=False)  # the caller counted only new rows
        try:
            factor = _core.Cholesky(
                gram,
                added + jitter,
                leading=None if jitter else leading,
                threads=threads,
                progress=progress,
            )
        except _core.NotPositiveDefiniteError as error:
            row = int(error.args[1])
            continue
        is_lost = factor.diagonal**2 <= rounding
        if not is_lost.any():
            return factor, jitter
        row = int(is_lost.argmax())
        del factor  # or the next attempt would hold two
    named = row if sites is None else int(np.argmax(sites == row))
    raise np.linalg.LinAlgError(explain_indefinite(named, variances[row] + added[row], jitter))


def explain_indefinite(row: int, variance: float, jitter: float, *, place: str = "at") -> str:
    """Return why no jitter mends this row, whose diagonal entry is `variance`."""
    if variance <= 0:
        return (
            f"The covariance matrix is not positive definite: row {row} has the variance "
            f"{variance:.3g}. Add noise, or use a kernel with k(x, x) > 0, such as Matern."
        )
    return (
        f"The covariance matrix is not positive definite {place} row {row}, even with {jitter:.3g} "
        "added to its diagonal. The kernel is not a valid covariance on these points, as happens "
        "with Sigmoid and with a negative coef0. Use another kernel, such as Matern, or more noise."
    )


def warn_of_jitter(jitter: float) -> None:
    """Warn of the jitter that `factorise` added, if any."""
    if jitter > 0:
        warn(
            RuntimeWarning,
            f"The covariance matrix is singular to rounding, so a jitter of {jitter:.3g} was added "
            "to its diagonal. Some rows are identical, or too close for this kernel to tell apart. "
            "Give more noise or let it be learned, or drop the repeated rows.",
        )


def factor_bytes(n_rows: int) -> int:
    """Return the memory of a factor."""
    return 4 * n_rows**2 + _OVERHEAD_BYTES_PER_ROW * n_rows


def require_exact_memory(n_rows: int, *, with_inverse: bool, beside: int = 0) -> None:
    """Raise a MemoryError unless the factor fits, and the inverse that gradients need if asked.

    `beside` counts the other bytes that are needed at the same time.
    """
    alternative = (
        "Use method='inducing' or, for a regression, method='vecchia', whose memory is linear in "
        "the rows. Or use a subset of the rows: half as many take a quarter of the memory."
    )
    if with_inverse:
        alternative += (
            " You can also learn the hyperparameters on a subset, then pass that model's kernel_ "
            "with optimize=False, which takes half the memory."
        )
    require_memory(
        factor_bytes(n_rows) * (2 if with_inverse else 1) + beside,
        f"An exact Gaussian process on {n_rows:,} rows",
        alternative,
    )
