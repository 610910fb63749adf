"""ν-support vector regression."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import POSITIVE, SHARE, Rule
from gramian._operators.callables import KernelFunction
from gramian.kernels import Kernel
from gramian.svm._regressor import BaseRegressor


class NuSVR(BaseRegressor):
    """A support vector regressor that finds its own tube, and replaces ``sklearn.svm.NuSVR``.

    It minimises `SVR`'s objective plus ``Cνnε``, over the half-width ε too, where n is the total
    weight. The dual maximises ``Σβᵢyᵢ − ½ΣΣβᵢβⱼk(xᵢ, xⱼ)`` subject to ``Σβᵢ = 0``,
    ``|βᵢ| ≤ C·weightᵢ`` and ``Σ|βᵢ| ≤ Cνn``.

    Parameters
    ----------
    nu : float, default=0.5
        In (0, 1]. At most this share of the weight lies outside the tube and, unless the tube has
        no width, at least this share is on support vectors.
    C : float, default=1.0
        The price of a unit of error beyond the tube.
    kernel, degree, gamma, coef0, shrinking
        As in `SVC`.
    tol : float, default=1e-3
        The KKT gap at which the solver stops, in the units of y.
    cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, function_
        As in `SVR`.
    kkt_gap_, dual_objective_, n_iter_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVR`.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import NuSVR
    >>> x = np.linspace(0, 6, 200)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(scale=0.1, size=200)
    >>> model = NuSVR(nu=0.2).fit(x[:, np.newaxis], y)
    >>> round(len(model.support_) / 200, 1)
    0.2
    """

    _rules: ClassVar[dict[str, Rule]] = BaseRegressor._rules | {"nu": SHARE, "C": POSITIVE}
    _easing = "scale y, lower C or nu,"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: str | Kernel | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_threads: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.max_time = max_time
        self.warm_start = warm_start

    def _tube(self, y: NDArray[np.float64], upper: NDArray[np.float64]) -> dict[str, Any]:
        # ε is the multiplier of Σ(α + α*) = Cνn. With Σ(α − α*) = 0, each kind takes half.
        half = float(self.nu) * upper.sum() / 2
        return {"linear": np.tile(-y, 2), "sums": [half, -half], "group": np.repeat([0, 1], len(y))}
