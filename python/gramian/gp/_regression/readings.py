"""A regression's rows as the user gives them, checked and copied."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks.arrays import check_non_negative, check_numbers, check_rows
from gramian._checks.errors import InputError
from gramian._runtime.types import Floats, Indices
from gramian.gp._likelihoods import Response
from gramian.gp._likelihoods.counts import Counts


class Known(NamedTuple):
    """What is known of each row beside its point: a variance of noise, and a log exposure."""

    noise: Floats
    offsets: Floats

    @classmethod
    def checked(
        cls, kind: type[Response], n_rows: int, noise: ArrayLike | None, exposure: ArrayLike | None
    ) -> Self:
        """Read the arguments of those names, for a likelihood of this `kind`."""
        if issubclass(kind, Counts) and noise is not None:
            raise InputError(
                f"With likelihood={kind.name!r}, a count's variance follows from its mean, so "
                "leave noise out. If rows differ in their time, area or population, pass that as "
                "exposure=..."
            )
        if not issubclass(kind, Counts) and exposure is not None:
            raise InputError(
                f"exposure is for counts, but likelihood={kind.name!r}. Leave it out, or use "
                "likelihood='poisson' or 'negative_binomial'."
            )
        variances = check_numbers(0 if noise is None else noise, "noise", n_rows, or_one=True)
        check_non_negative(
            variances, "noise", "It is a variance: the square of the row's standard error."
        )
        sizes = check_numbers(1 if exposure is None else exposure, "exposure", n_rows, or_one=True)
        advice = "It multiplies the rate, so a row with none tells nothing. Drop such rows."
        check_rows(sizes, sizes > 0, "exposure must be above 0", advice)
        return cls(variances.copy(), np.log(sizes))


@dataclass(frozen=True, eq=False)
class Readings:
    """Points, their targets (one column for each), and what else is known of each."""

    X: Floats
    Y: Floats
    known: Known

    @classmethod
    def checked(
        cls,
        kind: type[Response],
        X: NDArray[Any],
        y: Floats,
        noise: ArrayLike | None,
        exposure: ArrayLike | None,
    ) -> Self:
        """Copy the finite `X` and `y`, so that the caller's later changes don't affect a model."""
        Y = np.array(y.reshape(len(X), -1), order="C")
        kind.check(Y)
        known = Known.checked(kind, len(X), noise, exposure)
        return cls(np.array(X, np.float64, order="C"), Y, known)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Indices) -> Readings:
        return Readings(self.X[rows], self.Y[rows], Known(*(each[rows] for each in self.known)))

    def of_target(self, column: int) -> Readings:
        """Return the rows with only one of their targets."""
        return Readings(self.X, self.Y[:, [column]], self.known)

    def followed_by(self, more: Readings) -> Readings:
        """Return these rows and then those of `more`."""
        known = Known(*map(np.append, self.known, more.known))
        return Readings(np.vstack([self.X, more.X]), np.vstack([self.Y, more.Y]), known)
