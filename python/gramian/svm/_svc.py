"""C-support vector classification."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gramian._checks.rules import POSITIVE_OR_INFINITE, Rule
from gramian._operators.callables import KernelFunction
from gramian._runtime import _core
from gramian.kernels import Kernel
from gramian.svm._classifier import BaseClassifier
from gramian.svm._pairs import PairFit, PairProblem, name_pair


class SVC(BaseClassifier):
    """A support vector classifier, which replaces ``sklearn.svm.SVC``.

    For each pair of classes, with y = ±1, it maximises the dual ``Σαᵢ − ½ΣΣαᵢαⱼyᵢyⱼk(xᵢ, xⱼ)``
    subject to ``Σαᵢyᵢ = 0`` and ``0 ≤ αᵢ ≤ C·weightᵢ``. The pairs then vote.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin violation. ``inf`` allows none, and raises ValueError if the classes
        can't be separated.
    kernel : str, Kernel or callable, default="rbf"
        ``"linear"``, ``"poly"``, ``"rbf"``, ``"sigmoid"``, ``"precomputed"``, a kernel from
        `gramian.kernels`, or a function ``k(A, B)`` that returns the matrix between two subsets
        of the samples.
    degree : int, default=3
        The power in ``"poly"``, which is ``(gamma x·z + coef0)^degree``.
    gamma : "scale", "auto" or float, default="scale"
        The factor in ``"poly"``, ``"sigmoid"`` and ``"rbf"``, which is ``exp(−gamma ‖x − z‖²)``.
        ``"auto"`` is 1 / n_features, and ``"scale"`` divides that by the weighted variance of X.
    coef0 : float, default=0.0
        The offset in ``"poly"`` and in ``"sigmoid"``, which is ``tanh(gamma x·z + coef0)``.
    shrinking : bool, default=True
        Whether to set aside samples that seem settled. It changes the time, not the optimum.
    probability : bool, default=False
        Whether to offer `predict_proba`, by Platt scaling on five cross-validation folds. The fit
        takes about five times as long.
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    cache_size : "auto" or float, default="auto"
        The most memory, in MB, for cached kernel values. ``"auto"`` is 1000, or a quarter of the
        available memory if that is less.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class. ``"balanced"`` gives all classes the same total.
    verbose : bool, default=False
        Whether to show a progress bar while fitting, and during long predictions.
    max_iter : int, default=-1
        The most updates of two coefficients, for each pair of classes. -1 sets no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class, or for each pair.
    break_ties : bool, default=False
        Whether tied votes go to the highest decision value, not to the earliest class.
    random_state : int or RandomState, optional
        Draws the folds for `probability`. Nothing else is random.
    n_threads : int, optional
        The number of threads; by default, all that the process may use. Results don't depend on it.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution, wherever the new rows hold its support vectors
        with the same labels. It changes the time, not the optimum.
    max_time : float, optional
        Seconds after which solving stops, with a feasible model and a warning. They cover all
        pairs, and the folds for `probability`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Their pairs are in the order (0, 1), (0, 2), ..., (1, 2), ...
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class's weights.
    support_ : ndarray of shape (n_vectors,)
        The positions of the support vectors among the training rows, grouped by class.
    support_vectors_ : ndarray or sparse matrix of shape (n_vectors, n_features)
        Those rows, read-only. Empty if the kernel is precomputed or a function.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_vectors)
        Each support vector's yα against each of the other classes.
    intercept_ : ndarray of shape (n_pairs,)
        The constant in each decision function.
    coef_ : ndarray or sparse matrix of shape (n_pairs, n_features)
        The normal w of each separating plane, for the linear kernel.
    probA_, probB_ : ndarray of shape (n_pairs,)
        Each pair's sigmoid, as `predict_proba` describes it. Empty unless `probability` is set.
    function_ : Function, or tuple of one for each pair
        The decision function without its intercept, as a `gramian.rkhs.Function`.
    margin_ : ndarray of shape (n_pairs,)
        1/‖w‖: the distance in feature space from the boundary to a decision value of ±1.
    kkt_gap_ : ndarray of shape (n_pairs,)
        The largest violation of the optimality conditions, in float64.
    dual_objective_ : ndarray of shape (n_pairs,)
        The value of the dual.
    n_iter_ : ndarray of shape (n_pairs,)
        The number of updates of two coefficients.
    fit_status_ : int
        0 if every pair reached `tol`, and otherwise 1.
    shape_fit_ : tuple of int
        The shape of the training samples.
    n_features_in_ : int
        Their number of columns, unless the kernel is a function.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of those columns, if they all had strings for names.

    Examples
    --------
    >>> from gramian import SVC
    >>> X, y = [[0, 0], [-1, 1], [4, 0], [5, 1]], ["left", "left", "right", "right"]
    >>> model = SVC(kernel="linear", C=float("inf"), tol=1e-9).fit(X, y)
    >>> model.predict([[1, 3], [3, 3]]).tolist()
    ['left', 'right']
    >>> model.margin_.round(6)
    array([2.])
    """

    _rules: ClassVar[dict[str, Rule]] = BaseClassifier._rules | {"C": POSITIVE_OR_INFINITE}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Kernel | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_threads = n_threads
        self.warm_start = warm_start
        self.max_time = max_time

    def _upper(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        # A row without weight stays out even if C is infinite.
        upper = np.zeros_like(weights)
        with np.errstate(over="ignore"):  # so large a bound is as good as none
            return np.multiply(float(self.C), weights, out=upper, where=weights > 0)

    def _solve_pairs(self, problem: PairProblem) -> PairFit:
        solutions = self._run_pairs(problem)
        self._refuse_inseparable(solutions)
        intercept = -solutions.multipliers[:, 0]
        return PairFit(solutions.coefficients, intercept, solutions, solutions.iterations)

    def _store_pairs(self, X: Any, problem: PairProblem, fit: PairFit) -> None:
        super()._store_pairs(X, problem, fit)
        norm = np.sqrt(np.maximum(fit.solutions.squared_norm, 0))
        self.margin_ = np.divide(1, norm, out=np.full_like(norm, np.inf), where=norm > 0)

    def _refuse_inseparable(self, solutions: _core.Solutions) -> None:
        unbounded = np.flatnonzero(solutions.stop == _core.Stop.UNBOUNDED.value)
        if unbounded.size:
            raise ValueError(
                f"The data can't be separated with C={self.C}: any margin between "
                f"{name_pair(self.classes_, unbounded[0])} is below {_core.min_relative_margin:g} "
                "times the spread of their points in feature space, or is lost in rounding. Use a "
                "finite C or a more flexible kernel."
            )
