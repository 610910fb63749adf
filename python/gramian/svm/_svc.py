"""C-support vector classification."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramian._checks import rules
from gramian._checks.errors import InputError, Message, Parameter
from gramian._estimator import parameter
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, floats
from gramian.svm._classifier import Classifier
from gramian.svm._pairs import PairFit, PairProblem, name_pair
from gramian.svm._solver import Solver, stopped_by


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class SVC(Classifier):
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
        takes several times as long.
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

    C: float = parameter(1.0, rules.POSITIVE_OR_INFINITE)

    def _upper(self, weights: Floats) -> Floats:
        # A row without weight stays out even if C is infinite.
        upper = np.zeros_like(weights)
        with np.errstate(over="ignore"):  # so large a bound is as good as none
            return np.multiply(float(self.C), weights, out=upper, where=weights > 0)

    def _solve_pairs(self, problem: PairProblem, solver: Solver) -> PairFit:
        solutions = problem.solve(solver, self._upper(problem.weights))
        if (unbounded := np.flatnonzero(stopped_by(solutions, _core.Stop.UNBOUNDED))).size:
            raise InputError(
                Message("The data can't be separated with ", Parameter("C", self.C)),
                f": any margin between {name_pair(self.classes_, unbounded[0])} is below "
                f"{_core.min_relative_margin:g} times the spread of their points in feature space, "
                "or is lost in rounding. ",
                Message("Use a finite ", Parameter("C"), " or a more flexible kernel."),
            )
        intercept = -solutions.multipliers[:, 0]
        return PairFit(solutions.coefficients, intercept, solutions, solutions.iterations)

    def _fit_pairs(self, problem: PairProblem, solver: Solver) -> PairFit:
        fit = super()._fit_pairs(problem, solver)
        norm = np.sqrt(np.maximum(fit.solutions.squared_norm, 0))
        self.margin_ = np.divide(1, norm, out=np.full_like(norm, np.inf), where=norm > 0)
        return fit

    def _get_state(self) -> Fields:
        return super()._get_state() | {"margins": floats(self.margin_)}

    def _set_state(self, state: Record) -> None:
        super()._set_state(state)
        self.margin_ = state.floats("margins", self.intercept_.shape, finite=False)
