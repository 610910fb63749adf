"""The features of the polynomial kernel.

With u = (√coef0, √gamma x), the kernel is (u·v)^d = Σ d!/(p₀! p₁! …) Π (uᵢvᵢ)^pᵢ, summed over the
powers p that add up to d. So each feature is a monomial of u, times the root of that coefficient.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import Matrix
from gramian._runtime.memory import require_memory

_MOST_DIGITS = 18


def weighted_monomials(X: Matrix, degree: int, gamma: float, coef0: float) -> NDArray[np.float64]:
    """Return the features of each validated row, with the monomials in lexicographic order."""
    n_rows, n_variables = X.shape[0], X.shape[1] + (coef0 > 0)
    _require_room(n_rows, n_variables, degree)
    if degree == 0:
        return np.ones((n_rows, 1))
    values = X if isinstance(X, np.ndarray) else X.toarray()
    with np.errstate(over="ignore", invalid="ignore"):
        variables = math.sqrt(gamma) * values.astype(np.float64)
        if coef0 > 0:
            variables = np.insert(variables, 0, math.sqrt(coef0), axis=1)
        features = variables**degree if n_variables == 1 else _expand(variables, degree)
    if not np.isfinite([features.min(), features.max()]).all():
        raise ValueError("The features overflow. Scale X, or lower gamma or the degree.")
    return features


def _expand(variables: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """Raise the degree by steps: a variable multiplies the monomials that have no earlier one."""
    n_rows, n_variables = variables.shape
    features = variables
    # Each monomial's first variable, and that variable's power.
    firsts, powers = np.arange(n_variables), np.ones(n_variables)
    for step in range(2, degree + 1):
        starts = np.searchsorted(firsts, np.arange(n_variables))
        counts = len(firsts) - starts
        longer, new_powers = np.empty((n_rows, counts.sum())), np.empty(counts.sum())
        for variable, (start, end) in enumerate(zip(starts, counts.cumsum(), strict=True)):
            into = slice(end - counts[variable], end)
            new_powers[into] = np.where(firsts[start:] == variable, powers[start:] + 1, 1)
            np.multiply(features[:, start:], variables[:, [variable]], out=longer[:, into])
        longer *= np.sqrt(step / new_powers)
        features, firsts, powers = longer, np.repeat(np.arange(n_variables), counts), new_powers
    return features


def _require_room(n_rows: int, n_variables: int, degree: int) -> None:
    alternative = "Lower the degree, or use the kernel itself, which needs no features."
    logarithm = (
        math.lgamma(n_variables + degree) - math.lgamma(n_variables) - math.lgamma(degree + 1)
    )
    if (digits := logarithm / math.log(10)) > _MOST_DIGITS:  # even counting them could take long
        raise MemoryError(f"The map would have about 10^{digits:.0f} features. {alternative}")
    count = math.comb(n_variables + degree - 1, degree)
    previous = count * degree // max(n_variables + degree - 1, 1)
    require_memory(
        8 * ((n_rows + 4) * (count + previous) + 2 * n_rows * n_variables),
        f"The {count:,} features of {n_rows:,} rows",
        alternative,
    )
