"""ε-support vector regression."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import NON_NEGATIVE, POSITIVE, Rule
from gramian._operators.callables import KernelFunction
from gramian.kernels import Kernel
from gramian.svm._regressor import BaseRegressor


class SVR(BaseRegressor):
    """A support vector regressor, which replaces ``sklearn.svm.SVR``.

    It minimises ``½‖w‖² + C Σ weightᵢ max(0, |yᵢ − f(xᵢ)| − ε)``, by maximising the dual
    ``Σβᵢyᵢ − εΣ|βᵢ| − ½ΣΣβᵢβⱼk(xᵢ, xⱼ)`` subject to ``Σβᵢ = 0`` and ``|βᵢ| ≤ C·weightᵢ``.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        As in `SVC`.
    tol : float, default=1e-3
        The KKT gap at which the solver stops, in the units of y.
    C : float, default=1.0
        The price of a unit of error beyond `epsilon`.
    epsilon : float, default=0.1
        The half-width of the tube within which errors are free, in the units of y.
    shrinking, cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    support_ : ndarray of shape (n_vectors,)
        The positions of the training rows on or outside the tube, whose β is not 0.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_vectors)
        Their β, which is positive where the target is above the function.
    intercept_ : ndarray of shape (1,)
        The constant in the function.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The slope w, for the linear kernel.
    n_support_, kkt_gap_, dual_objective_ : ndarray of shape (1,)
        As in `SVC`.
    n_iter_ : int
        The number of updates of two coefficients.
    function_, support_vectors_, fit_status_, shape_fit_, n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    The flattest line within 0.5 of these points has a slope of 1.5:

    >>> from gramian import SVR
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5, tol=1e-9).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[0], [2]]).round(6)
    array([1.5, 4.5])
    >>> model.support_.tolist()
    [0, 2]
    """

    _rules: ClassVar[dict[str, Rule]] = BaseRegressor._rules | {
        "C": POSITIVE,
        "epsilon": NON_NEGATIVE,
    }
    _easing = "scale y, lower C, raise epsilon"

    def __init__(
        self,
        *,
        kernel: str | Kernel | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_threads: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.max_time = max_time
        self.warm_start = warm_start

    def _tube(self, y: NDArray[np.float64], upper: NDArray[np.float64]) -> dict[str, Any]:
        del upper  # The width is given.
        epsilon = float(self.epsilon)
        return {"linear": np.concatenate([epsilon - y, -epsilon - y]), "sums": [0.0]}
