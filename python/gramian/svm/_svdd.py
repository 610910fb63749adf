"""Support vector data description: Tax and Duin's smallest ball round most of the samples."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from gramian._checks import rules
from gramian._checks.arrays import check_numbers
from gramian._checks.errors import InputError, InPython, Message, Parameter, warn
from gramian._checks.frames import labelled_like
from gramian._checks.points import is_sparse
from gramian._estimator import parameter
from gramian._operators.callables import KernelFunction
from gramian._runtime import _core
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian.kernels import RBF, Kernel, Linear
from gramian.svm._boundary import ROUNDING, Boundary, BoundaryProblem
from gramian.svm._false_alarms import FALSE_ALARM_RATE, AlarmFolds
from gramian.svm._gamma import KERNEL_NAMES, MEAN_CRITERIA, mean_criterion_gamma
from gramian.svm._machine import KERNEL, SupportVectorMachine
from gramian.svm._rbf_mixture import RBFMixture
from gramian.svm._training import TrainingSet
from gramian.svm._warm_start import previous_coefficients

_DEFAULT_NU = 0.1
_ROUNDING = 1e-12  # C = 1/n is recognised although 1/C needn't be n
_FLOAT32_ROUNDING = 1e-6  # of a precomputed kernel
_FEW_VECTORS = 30  # even a wide kernel may need so many to hold its boundary
_SUM_ROUNDING = 1e-6  # of stored coefficients
# Above this, the terms that have underflowed can't have changed a digit of a sum.
_SMALLEST_EXACT_SUM = 1e-200

_C, _NU = Parameter("C"), Parameter("nu")
_GAMMA = rules.one_of("scale", "auto", *MEAN_CRITERIA) | rules.NON_NEGATIVE


@dataclass(eq=False, repr=False)
class _OutlierPrice:
    """The two ways to set the price of an outlier. As SVDD's last base, they lead its arguments."""

    nu: float | None = parameter(None, rules.NONE | rules.SHARE, positional=True)
    C: float | None = parameter(None, rules.NONE | rules.POSITIVE_OR_INFINITE, positional=True)

    def _nu_times_n(self, signed_weights: Floats) -> float:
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


@public("gramian")
@dataclass(kw_only=True, eq=False, repr=False)
class SVDD(OutlierMixin, SupportVectorMachine, _OutlierPrice):  # type: ignore[misc]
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
    false_alarm_rate : float, optional
        The share of new normal samples for `predict` to flag, such as 0.02. `fit` then sets
        `offset_` by the scores of ten held-out folds, and leaves the ball as it is. It needs at
        least ``1 / false_alarm_rate − 1`` normal samples.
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
        The score below which a sample is an outlier: −R², unless `false_alarm_rate` or `calibrate`
        has moved it.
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
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> detector = SVDD(gamma=0.1, false_alarm_rate=0.01).fit(train)
    >>> detector.predict([[0, 0, 0], [0, 40, 0]]).tolist()
    [1, -1]
    >>> detector.explain([[0, 40, 0]]).round(2)
    array([[0., 1., 0.]])
    """

    kernel: str | Kernel | KernelFunction = parameter("rbf", KERNEL, positional=True)
    gamma: float | str = parameter("scale", _GAMMA, positional=True)
    false_alarm_rate: float | None = parameter(None, FALSE_ALARM_RATE)

    offset_: float = field(init=False)
    radius_: float = field(init=False)
    gamma_: float | None = field(init=False)
    _total: float = field(init=False)  # νn
    _squared_centre_norm: float = field(init=False)

    _easing = Message(
        Message("lower ", Parameter("gamma"), " or ", Parameter("degree")),
        Message(", raise ", _NU, " (or lower ", _C, ")"),
    )
    _coefficient_total = 1
    _constant_name = "offset_"

    @property
    def center_(self) -> Floats:
        """The centre of the ball, of shape (n_features,). Linear kernel only."""
        centre = self._feature_weights("center_")
        return np.array(centre.toarray()[0] if is_sparse(centre) else centre[0])

    @property
    def coef_(self) -> NoReturn:
        # A ball has no normal. A docstring would list this on the API page.
        raise AttributeError("SVDD has no coef_. With kernel='linear', it has center_.")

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
            folds = AlarmFolds.deal(X, normal_weights, self.false_alarm_rate)
            training, model.gamma_ = self._training_set_and_gamma(X, normal_weights)
            diagonal = _core.diagonal(training.gram, threads=thread_count(self.n_threads))
            problem = BoundaryProblem(training, signed_weights, total, diagonal, diagonal / 2)
            alpha, solver = previous_coefficients(self, X), model._solver()
            boundary = problem.solve(solver, None if alpha is None else alpha * self._total)
            boundary.record(model)
            model._store_solution(training, boundary.beta / total)
            model._store_ball(boundary, training, diagonal, float(normal_weights.sum()))
            if folds:
                threshold = folds.threshold(problem, boundary, solver)
                model.offset_ = 2 * threshold - boundary.squared_norm
            else:
                model._warn_of_false_alarms(normal_weights)
        return self

    def fit_predict(self, X: Any, y: object = None, **fit_params: Any) -> Indices:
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

    def score_samples(self, X: Any, *, diagonal: ArrayLike | None = None) -> Floats:
        """Return ``−‖φ(x) − a‖²``, the negated squared distance from the centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The samples. With ``kernel="precomputed"``, their kernel values against all of the
            training samples.
        diagonal : float or array-like of shape (n_samples,), optional
            Each sample's k(x, x). It is required with ``kernel="precomputed"``, and only then.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._check_queries(X)
        ball, threads = self._expansion(), thread_count(self.n_threads)
        if diagonal is not None and ball.kernel != "precomputed":
            raise ValueError("diagonal is only for kernel='precomputed'. Leave it out.")
        own = _check_diagonal(diagonal, len(X)) if ball.kernel == "precomputed" else None
        return -ball.squared_distances(
            X, self._squared_centre_norm, threads, diagonal=own, bar=self._bar(" prediction")
        )

    def decision_function(self, X: Any, *, diagonal: ArrayLike | None = None) -> Floats:
        """Return ``score_samples(X) − offset_``, which is negative for an outlier.

        Parameters
        ----------
        X, diagonal
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``R² − ‖φ(x) − a‖²``, unless `false_alarm_rate` or `calibrate` has moved the offset.
        """
        return self.score_samples(X, diagonal=diagonal) - self.offset_

    def predict(self, X: Any, *, diagonal: ArrayLike | None = None) -> Indices:
        """Return -1 where the decision function is negative, and 1 for a normal sample.

        Parameters
        ----------
        X, diagonal
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.where(self.decision_function(X, diagonal=diagonal) < 0, -1, 1)

    def calibrate(
        self, X_normal: Any, false_alarm_rate: float = 0.01, *, diagonal: ArrayLike | None = None
    ) -> Self:
        """Move `offset_` so that `predict` flags a chosen share of new normal samples.

        Of m scores in rising order, it takes the one at rank ``false_alarm_rate * (m + 1)``,
        interpolated. The ball and `radius_` stay as they are. The next `fit` resets the offset: for
        a rate that lasts, set the parameter `false_alarm_rate`.

        Parameters
        ----------
        X_normal : array-like or sparse matrix of shape (m, n_features)
            Normal samples that `fit` hasn't seen, at least ``1 / false_alarm_rate − 1`` of them.
        false_alarm_rate : float, default=0.01
            The share to flag, between 0 and 1.
        diagonal
            As in `score_samples`.

        Returns
        -------
        self
        """
        rules.PROPER_SHARE.check("false_alarm_rate", false_alarm_rate)
        rate, scores = float(false_alarm_rate), self.score_samples(X_normal, diagonal=diagonal)
        if (len(scores) + 1) * rate < 1 - 1e-12:
            raise ValueError(
                f"false_alarm_rate={rate:g} needs at least {np.ceil(1 / rate) - 1:,.0f} rows in "
                f"X_normal; got {len(scores):,}. Pass more rows, or raise the rate."
            )
        offset = float(np.quantile(scores, rate, method="weibull"))
        # Equal rows score alike only to rounding, and those on the ball only to the tolerance.
        rounding = ROUNDING * abs(offset)
        norm = self._expansion().squared_norm(
            self._squared_centre_norm, thread_count(self.n_threads)
        )
        gap = 0 if self.fit_status_ else float(self.kkt_gap_[0]) / self._total
        thickness = 4 * (gap + ROUNDING * (abs(norm) + self.radius_**2))
        tied = np.count_nonzero(np.abs(scores - offset) <= rounding)
        if tied > 1 and 0 <= offset + self.radius_**2 <= thickness:
            offset = -(self.radius_**2)
        offset -= rounding
        flagged = np.count_nonzero(scores < offset)
        if tied > 1 and flagged < rate * len(scores) / 2:
            warn(
                UserWarning,
                f"Only {flagged:,} of {len(scores):,} rows of X_normal are flagged, far below "
                f"false_alarm_rate={rate:g}, because {tied:,} have the same score. Unless they are "
                "duplicates, the distance has saturated: lower gamma, or raise the rate.",
            )
        self.offset_ = offset
        return self

    def anomaly_score(self, X: Any) -> Floats:
        """Return ``−log Σαᵢk(xᵢ, x)``, which is higher for less normal samples. RBF kernel only.

        It ranks samples as the distance from the centre does, but where that saturates, it goes on
        growing like γ times the squared distance to the nearest support vector.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            Where known anomalies, whose α is negative, cancel the sum, it is the largest float.
        """
        kernel, X = self._require_rbf("anomaly_score"), self._check_queries(X)
        sums = self._kernel_sums(X)
        scores = -np.log(np.maximum(sums, _SMALLEST_EXACT_SUM))
        far = np.flatnonzero(sums <= _SMALLEST_EXACT_SUM)
        if far.size:
            mixture = RBFMixture(kernel, self.support_vectors_, self._dense_dual_coef()[0])
            for chunk in mixture.chunks(X, by_feature=False):
                rows = far[slice(*np.searchsorted(far, [chunk.start, chunk.stop]))]
                if rows.size:
                    scores[rows] = mixture.negative_log(X[rows])
        return scores

    def explain(self, X: Any) -> Any:
        """Return each feature's share of the distance to the support vectors. RBF kernel only.

        Feature j gets ``Σᵢ αᵢk(xᵢ, x) (xⱼ − xᵢⱼ)²``, in length scales, divided by the total of all
        features. So the support vectors count by their part in `anomaly_score`'s sum, except that
        known anomalies are left out: the distance is from what is normal.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray or data frame of shape (n_samples, n_features)
            Each row sums to 1, or is 0 if the sample is at no distance. A data frame gives one of
            its own kind, with its column names and its index.
        """
        given, kernel, X = X, self._require_rbf("explain"), self._check_queries(X)
        require_memory(
            (n_bytes := 8 * math.prod(X.shape)) + chunk_bytes(n_bytes * len(self.support_)),
            f"The shares of {X.shape[1]:,} features in {X.shape[0]:,} rows",
            "Explain fewer rows at a time, such as the alarms alone.",
        )
        alpha = self._dense_dual_coef()[0]
        mixture = RBFMixture(kernel, self.support_vectors_[alpha > 0], alpha[alpha > 0])
        shares, chunks = np.zeros(X.shape), mixture.chunks(X, by_feature=True)
        for rows in with_row_bar(
            chunks, "SVDD explanation", len(shares), verbose=bool(self.verbose)
        ):
            mixture.shares(X[rows], out=shares[rows])
        return labelled_like(given, shares)

    def _require_rbf(self, method: str) -> RBF:
        self._check_fitted()
        if not isinstance(kernel := self._stored.kernel, RBF):
            raise ValueError(
                f"{method} needs kernel='rbf' with gamma above 0, or a plain RBF object, but the "
                f"model was fitted with {kernel!r}. Rank samples by score_samples."
            )
        return kernel

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        return {"dual_coef_": (1, n_vectors), "offset_": (), "n_support_": (1,)}

    # Fitting

    def _training_set_and_gamma(self, X: Any, weights: Floats) -> tuple[TrainingSet, float | None]:
        """Pack the samples, and return the γ in use too, if there is one."""
        if self.kernel not in KERNEL_NAMES or self.kernel == "linear":
            return self._training_set(X, weights), None
        gamma = self.gamma
        if gamma in MEAN_CRITERIA:
            gamma = mean_criterion_gamma(str(gamma), str(self.kernel), X, weights)
        training = self._copy_with(gamma=gamma)._training_set(X, weights)
        kernel: Any = training.kernel
        if isinstance(gamma, str) and self.kernel == "rbf":
            scale: float = 1 / kernel.length_scale
            return training, scale * scale / 2
        return training, float(kernel.gamma if isinstance(gamma, str) else gamma)

    def _store_ball(
        self, boundary: Boundary, training: TrainingSet, diagonal: Floats, n: float
    ) -> None:
        squared_radius = boundary.squared_norm - 2 * boundary.level if self._total < n else 0.0
        if squared_radius < -_FLOAT32_ROUNDING * np.abs(diagonal).max():
            raise InputError(
                f"The squared radius is {squared_radius:.3g}, so the kernel is not positive "
                "semi-definite on X and gives no distances. Use another, such as ",
                InPython("kernel='rbf'.", "-t 2."),
            )
        tilt = float((boundary.beta * training.tilts).sum()) / self._total
        self._squared_centre_norm = boundary.squared_norm + 2 * tilt + training.centring.height
        self.offset_ = -max(squared_radius, 0.0) - 2 * boundary.slack
        self.radius_ = math.sqrt(-self.offset_) if self._total < n else 0.0

    def _warn_of_false_alarms(self, normal_weights: Floats) -> None:
        """Warn of a ball without a radius, or of many support vectors, whose share is the rate."""
        n, weights = normal_weights.sum(), normal_weights[self.support_]
        if self._total == n:
            warn(
                UserWarning,
                Message("With ", _C, f" at most 1/n = {1 / n:.3g}, or ", Parameter("nu", 1)),
                ", the centre is the mean and the radius is 0, so every other point is an outlier.",
                Message(" Raise ", _C),
                InPython(", lower nu, or set false_alarm_rate.", " or lower -n."),
            )
        if self.fit_status_ or self._stored.kernel == Linear():
            return
        # The normal rows' α also make up for the negative ones of known anomalies.
        nu = self._total * np.maximum(self._dense_dual_coef(), 0).sum() / n
        share = weights.sum() / n
        if np.count_nonzero(weights) > _FEW_VECTORS and share > min(3 * nu + 0.05, nu + 0.4):
            warn(
                UserWarning,
                f"{share:.0%} of the normal rows are support vectors, far more than the {nu:.1%} ",
                Message("that ", _NU, " or ", _C, " calls for, "),
                "and up to as many new normal rows will be flagged. The kernel is too narrow: ",
                Message("lower ", Parameter("gamma"), InPython(" (or take a wider kernel)")),
                ", or add rows.",
            )

    # State

    def _get_state(self) -> Fields:
        return super()._get_state() | {
            "squared_centre_norm": float(self._squared_centre_norm),
            "radius": float(self.radius_),
            "offset": float(self.offset_),
            "nu_times_n": float(self._total),
            "gamma": self.gamma_,
        }

    def _set_state(self, state: Record) -> None:
        self._set_support(state)
        with np.errstate(over="ignore", invalid="ignore"):
            error, size = abs(self._stored.weights.sum() - 1), np.abs(self._stored.weights).sum()
        state.require(error <= _SUM_ROUNDING * size < np.inf, "coefficients", "1 in total")
        self._squared_centre_norm = state.number("squared_centre_norm")
        self.radius_, self.offset_ = state.number("radius", low=0), state.number("offset")
        self._total = state.number("nu_times_n", low=sys.float_info.min)
        self.gamma_ = state.number("gamma", low=0, finite=False) if state.has("gamma") else None


def _check_anomalies(anomalies: ArrayLike | None, weights: Floats) -> NDArray[np.bool_]:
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


def _check_diagonal(diagonal: ArrayLike | None, n_samples: int) -> Floats:
    if diagonal is None:
        raise ValueError(
            "With kernel='precomputed', the distance needs each sample's kernel value with itself. "
            "Pass them as diagonal=, or one number if they are all the same."
        )
    return check_numbers(diagonal, "diagonal", n_samples, or_one=True)
