"""Support vector data description: Tax and Duin's smallest ball round most of the samples."""

from __future__ import annotations

import math
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks import rules
from gramian._checks.rules import Rule
from gramian._operators.callables import KernelFunction
from gramian._runtime import _core
from gramian._runtime.threads import thread_count
from gramian.kernels import Kernel, Linear
from gramian.svm._ball import BallModel
from gramian.svm._bandwidth import MEAN_CRITERIA, kernel_and_gamma
from gramian.svm._detector import Boundary

_DEFAULT_NU = 0.1
_ROUNDING = 1e-12  # C = 1/n is recognised although 1/C needn't be n
_FLOAT32_ROUNDING = 1e-6  # of a precomputed kernel
_FEW_VECTORS = 30  # even a wide kernel may need so many to hold its boundary


class SVDD(BallModel):
    """An outlier detector that encloses the normal samples in a small ball in feature space.

    It minimises ``R² + CΣ weightᵢ ξᵢ`` subject to ``‖φ(xᵢ) − a‖² ≤ R² + ξᵢ`` and ``ξᵢ ≥ 0``. The
    centre is ``a = Σαᵢφ(xᵢ)``, where α maximises the dual ``Σαᵢk(xᵢ, xᵢ) − ΣΣαᵢαⱼk(xᵢ, xⱼ)``
    subject to ``Σαᵢ = 1`` and ``0 ≤ αᵢ ≤ C·weightᵢ``. A known anomaly pays for lying inside the
    ball instead, and its α is negative. Below, n is the total weight of the normal samples.

    Parameters
    ----------
    nu : float, optional
        In (0, 1]; it stands for ``C = 1/νn``. Without known anomalies, at most this share of the
        weight lies outside the ball, and at least this share is on support vectors. It is 0.1 if
        neither `nu` nor `C` is given.
    C : float, optional
        The price of a violation, instead of `nu`. 1 or more gives the smallest enclosing ball.
        1/n or less gives the mean as the centre and a radius of 0, with a warning.
    kernel, degree, coef0
        As in `SVC`.
    gamma : "scale", "auto", "mean", "modified_mean" or float, default="scale"
        As in `SVC`. For ``"rbf"``, the two mean criteria choose it from n and the variances of
        the features. ``"mean"`` gives the narrower kernel. No rule looks at known anomalies.
    tol : float, default=1e-3
        As in `OneClassSVM`. Squared distances are then right to about ``2 tol / max(1, νn)``.
    shrinking, cache_size, verbose, max_iter, n_threads, max_time
        As in `SVC`.
    warm_start : bool, default=False
        Whether `fit` starts from the last solution. It changes the time, not the optimum.

    Attributes
    ----------
    radius_ : float
        R, rounded up by what the gap leaves uncertain, so that the rows on the ball are inside. If
        there are none, R² is the midpoint of its optimal values.
    offset_ : float
        The score below which a sample is an outlier: −R², until `calibrate` moves it.
    center_ : ndarray of shape (n_features,)
        The centre, for the linear kernel.
    function_ : Function
        The centre, for any kernel but a precomputed one, as a `gramian.rkhs.Function`.
    gamma_ : float or None
        The value that `gamma` stood for, or None if the kernel makes no use of it.
    support_ : ndarray of shape (n_vectors,)
        The positions of the training rows whose α is not 0.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_vectors)
        Their α, which sum to 1.
    kkt_gap_, dual_objective_ : ndarray of shape (1,)
        The certificate, in `OneClassSVM`'s units. The objective is (νn)²/2 times the dual above.
    support_vectors_, n_support_, n_iter_, fit_status_, shape_fit_
        As in `OneClassSVM`.
    n_features_in_, feature_names_in_
        As in `SVC`.

    Examples
    --------
    The smallest circle round a right triangle has the hypotenuse as its diameter:

    >>> from gramian import SVDD
    >>> circle = SVDD(C=1, kernel="linear", tol=1e-9).fit([[0, 0], [6, 0], [0, 8]])
    >>> circle.center_.round(6), round(circle.radius_, 6)
    (array([3., 4.]), 5.0)

    A detector that flags 1% of normal samples, and blames the right feature:

    >>> import numpy as np
    >>> train, held_out = np.random.default_rng(0).normal(size=(2, 1000, 3))
    >>> detector = SVDD(gamma=0.1).fit(train).calibrate(held_out, false_alarm_rate=0.01)
    >>> detector.predict([[0, 0, 0], [0, 40, 0]]).tolist()
    [1, -1]
    >>> detector.explain([[0, 40, 0]]).round(2)
    array([[0., 1., 0.]])
    """

    gamma_: float | None

    _rules: ClassVar[dict[str, Rule]] = BallModel._rules | {
        "nu": rules.NONE | rules.SHARE,
        "C": rules.NONE | rules.POSITIVE_OR_INFINITE,
        "gamma": rules.one_of("scale", "auto", *MEAN_CRITERIA) | rules.NON_NEGATIVE,
    }
    _easing = "lower gamma or degree, raise nu (or lower C)"

    def __init__(
        self,
        nu: float | None = None,
        C: float | None = None,
        kernel: str | Kernel | KernelFunction = "rbf",
        gamma: float | str = "scale",
        *,
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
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
        self.tol = tol
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.max_time = max_time
        self.warm_start = warm_start

    def fit(
        self,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        anomalies: ArrayLike | None = None,
    ) -> Self:
        """Find the ball. If that fails or is interrupted, the detector stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training samples. With ``kernel="precomputed"``, their square kernel matrix.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            How often each sample counts. A sample of weight 0 is left out.
        anomalies : array-like of bool of shape (n_samples,), optional
            True for the samples that are known to be bad, and should lie outside the ball.

        Returns
        -------
        self
        """
        del y
        with self._draft() as model:
            X, weights = model._check_training(X, sample_weight)
            signed_weights = np.where(_check_anomalies(anomalies, weights), -weights, weights)
            normal_weights = np.maximum(signed_weights, 0)
            model._total = total = self._nu_times_n(signed_weights)
            model.gamma_ = None
            gram = model._training_gram(X, normal_weights)
            diagonal = _core.diagonal(gram, threads=thread_count(self.n_threads))
            alpha = self._previous_solution(X)
            start = None if alpha is None else alpha * self._total
            boundary = model._solve(gram, signed_weights, total, start, diagonal, diagonal / 2)
            model._store_solution(X, boundary.beta / total)
            model._store_ball(boundary, diagonal, float(normal_weights.sum()))
            model._warn_if_narrow(normal_weights)
        return self

    def fit_predict(self, X: Any, y: object = None, **fit_params: Any) -> NDArray[np.intp]:
        """Fit, and return -1 for the training samples outside the ball and 1 for the others.

        Parameters
        ----------
        X, y, **fit_params
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self.fit(X, y, **fit_params)
        return self.predict(X, diagonal=np.diagonal(X) if self.kernel == "precomputed" else None)

    def _nu_times_n(self, signed_weights: NDArray[np.float64]) -> float:
        """Return νn, which is 1/C, but at most n."""
        n = float(np.maximum(signed_weights, 0).sum())
        if self.C is None:
            total = n * (_DEFAULT_NU if self.nu is None else float(self.nu))
        elif self.nu is not None:
            raise ValueError(
                f"nu={self.nu} and C={self.C} both set the price of an outlier, as C = 1/(nu n). "
                "Give one of them, and leave the other None."
            )
        elif math.isfinite(self.C):
            total = 1 / float(self.C)
        elif signed_weights.min() < 0:
            raise ValueError(
                "C=inf can't be used with anomalies, since there may be no ball that holds every "
                "normal row and no anomaly. Give a finite C."
            )
        else:  # any C at which no α can reach its bound gives the same ball
            total = min(1.0, float(signed_weights[signed_weights > 0].min())) / 2
        return n if total >= n * (1 - _ROUNDING) else total

    def _named_kernel(self, name: str, X: Any, sample_weight: NDArray[np.float64]) -> Kernel:
        kernel, self.gamma_ = kernel_and_gamma(
            name, X, sample_weight, gamma=self.gamma, degree=self.degree, coef0=self.coef0
        )
        return kernel

    def _store_ball(self, boundary: Boundary, diagonal: NDArray[np.float64], n: float) -> None:
        squared_radius = boundary.squared_norm - 2 * boundary.level
        if self._total == n:
            squared_radius = 0.0
            warnings.warn(
                f"With C at most 1/n = {1 / n:.3g}, or nu=1, the centre is the mean and the radius "
                "is 0, so every other point is an outlier. Raise C, lower nu, or call calibrate.",
                UserWarning,
                stacklevel=3,
            )
        if squared_radius < -_FLOAT32_ROUNDING * np.abs(diagonal).max():
            raise ValueError(
                f"The squared radius is {squared_radius:.3g}, so the kernel is not positive "
                "semi-definite on X and gives no distances. Use another, such as kernel='rbf'."
            )
        tilts, height = self._centring
        tilt = float((boundary.beta * tilts).sum()) / self._total
        self._squared_centre_norm = boundary.squared_norm + 2 * tilt + height
        self.offset_ = -max(squared_radius, 0.0) - 2 * boundary.slack
        self.radius_ = math.sqrt(-self.offset_) if self._total < n else 0.0

    def _warn_if_narrow(self, normal_weights: NDArray[np.float64]) -> None:
        """Warn of a large share of support vectors, which estimates the rate of false alarms."""
        if self.fit_status_ or self._fitted_kernel == Linear():
            return
        n, weights = normal_weights.sum(), normal_weights[self.support_]
        # The normal rows' α also make up for the negative ones of known anomalies.
        nu = self._total * np.maximum(self._dense_dual_coef(), 0).sum() / n
        share = weights.sum() / n
        if np.count_nonzero(weights) > _FEW_VECTORS and share > min(3 * nu + 0.05, nu + 0.4):
            warnings.warn(
                f"{share:.0%} of the normal rows are support vectors, far more than the {nu:.1%} "
                "that nu or C calls for, and up to as many new normal rows will be flagged. The "
                "kernel is too narrow: lower gamma (or raise the length scale), or add rows.",
                UserWarning,
                stacklevel=3,
            )


def _check_anomalies(
    anomalies: ArrayLike | None, weights: NDArray[np.float64]
) -> NDArray[np.bool_]:
    if anomalies is None:
        return np.zeros(len(weights), bool)
    mask = np.asarray(anomalies)
    expected = f"anomalies must be a mask of {len(weights)} booleans, True for each known bad row"
    if mask.shape != weights.shape:
        raise ValueError(
            f"{expected} of X; got shape {mask.shape}. Stack the bad rows onto X, and mark them."
        )
    if not set(mask.tolist()) <= {False, True}:
        raise ValueError(f"{expected}. From labels such as ±1, make one with anomalies=(y == -1).")
    mask = mask.astype(bool)
    if not weights[~mask].any():
        raise ValueError("anomalies marks every row that has weight. Add some normal rows to X.")
    return mask
