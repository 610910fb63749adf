"""The sums Σᵢ aᵢ k(xᵢ, x) of a support vector machine in a file. Free of scikit-learn."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramian._checks.points import Matrix
from gramian.kernels import Kernel


class Support(NamedTuple):
    """A kernel, the support vectors (None if it is precomputed), and scikit-learn's ``dual_coef_``.

    `rows` are the vectors' positions among the `n_training_rows` of the fit.
    """

    kernel: Kernel | Literal["precomputed"]
    vectors: Matrix | None
    coefficients: NDArray[np.float64]
    rows: NDArray[np.integer]
    n_training_rows: int
    n_features: int
