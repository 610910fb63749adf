"""A fitted ball in feature space: the distance from its centre, and the alarms that it raises."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gramian._checks.frames import read_numbers
from gramian._checks.points import count_samples, is_sparse, refuse_other_than_numbers, row_chunks
from gramian._checks.rules import PROPER_SHARE
from gramian._operators.callables import callable_gram
from gramian._runtime import _core
from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.threads import thread_count
from gramian.kernels import RBF, Kernel, Linear
from gramian.kernels._base import BoundKernel
from gramian.kernels._stationary import StationaryKernel
from gramian.svm._detector import ROUNDING, BaseDetector
from gramian.svm._packing import packed
from gramian.svm._rbf_mixture import RBFMixture

# Above this, the terms that have underflowed can't have changed a digit of a sum.
_SMALLEST_EXACT_SUM = 1e-200


class BallModel(BaseDetector):
    """The ball round ``a = Σ dual_coef_[i] φ(support_vectors_[i])``."""

    offset_: float
    radius_: float
    _total: float
    _squared_centre_norm: float
    _constant_name = "offset_"

    @property
    def center_(self) -> NDArray[np.float64]:
        """The centre of the ball, of shape (n_features,). Linear kernel only."""
        centre = self._feature_weights("center_")
        return np.array(centre.toarray()[0] if is_sparse(centre) else centre[0])

    @property
    def coef_(self) -> NoReturn:
        # A ball has no normal. A docstring would list this on the API page.
        raise AttributeError("SVDD has no coef_. With kernel='linear', it has center_.")

    def score_samples(self, X: Any, *, diagonal: ArrayLike | None = None) -> NDArray[np.float64]:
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
        if diagonal is not None and self._fitted_kernel != "precomputed":
            raise ValueError("diagonal is only for kernel='precomputed'. Leave it out.")
        kernel, squared_norm = self._fitted_kernel, self._squared_centre_norm
        if isinstance(kernel, Kernel):
            kernel, _, squared_norm = self._packed_ball(kernel, thread_count(self.n_threads))
        own = self._diagonal(kernel, X, diagonal)
        return np.minimum(2 * self._kernel_sums(X) - own - squared_norm, 0)

    def decision_function(
        self, X: Any, *, diagonal: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Return ``score_samples(X) − offset_``, which is negative for an outlier.

        Parameters
        ----------
        X, diagonal
            As in `score_samples`.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``R² − ‖φ(x) − a‖²``, unless `calibrate` has moved the offset.
        """
        return self.score_samples(X, diagonal=diagonal) - self.offset_

    def predict(self, X: Any, *, diagonal: ArrayLike | None = None) -> NDArray[np.intp]:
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
        interpolated. The ball and `radius_` stay as they are, and `fit` resets the offset.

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
        PROPER_SHARE.check("false_alarm_rate", false_alarm_rate)
        rate, scores = float(false_alarm_rate), self.score_samples(X_normal, diagonal=diagonal)
        if (len(scores) + 1) * rate < 1 - 1e-12:
            raise ValueError(
                f"false_alarm_rate={rate:g} needs at least {np.ceil(1 / rate) - 1:,.0f} rows in "
                f"X_normal; got {len(scores):,}. Pass more rows, or raise the rate."
            )
        offset = float(np.quantile(scores, rate, method="weibull"))
        # Equal rows score alike only to rounding, and those on the ball only to the tolerance.
        rounding = ROUNDING * abs(offset)
        thickness = 0 if self.fit_status_ else 4 * float(self.kkt_gap_[0]) / self._total
        tied = np.count_nonzero(np.abs(scores - offset) <= rounding)
        if tied > 1 and 0 <= offset + self.radius_**2 <= thickness + 4 * rounding:
            offset = -(self.radius_**2)
        offset -= rounding
        flagged = np.count_nonzero(scores < offset)
        if tied > 1 and flagged < rate * len(scores) / 2:
            warnings.warn(
                f"Only {flagged:,} of {len(scores):,} rows of X_normal are flagged, far below "
                f"false_alarm_rate={rate:g}, because {tied:,} have the same score. Unless they are "
                "duplicates, the distance has saturated: lower gamma, or raise the rate.",
                UserWarning,
                stacklevel=2,
            )
        self.offset_ = offset
        return self

    def anomaly_score(self, X: Any) -> NDArray[np.float64]:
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

    def explain(self, X: Any) -> NDArray[np.float64]:
        """Return each feature's share of the distance to the support vectors. RBF kernel only.

        Feature j gets ``Σᵢ αᵢk(xᵢ, x) (xⱼ − xᵢⱼ)²``, in length scales, divided by the total of all
        features. So the support vectors count by their part in `anomaly_score`'s sum, except that
        known anomalies are left out: the distance is from what is normal.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Each row sums to 1, or is 0 if the sample is at no distance.
        """
        kernel, X = self._require_rbf("explain"), self._check_queries(X)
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
        return shares

    def _require_rbf(self, method: str) -> RBF:
        self._check_fitted()
        if not isinstance(self._fitted_kernel, RBF):
            raise ValueError(
                f"{method} needs kernel='rbf' with gamma above 0, or a plain RBF object, but the "
                f"model was fitted with {self._fitted_kernel!r}. Rank samples by score_samples."
            )
        return self._fitted_kernel

    def _support_gram(self, threads: int) -> Callable[[Any], _core.Gram]:
        kernel = self._fitted_kernel
        if isinstance(kernel, Kernel):
            return self._packed_ball(kernel, threads)[1]
        return super()._support_gram(threads)

    def _packed_ball(self, kernel: Kernel, threads: int) -> tuple[Kernel, BoundKernel, float]:
        """Return the kernel centred on the ball, which keeps its distances, and ‖a‖² under it."""

        def pack() -> tuple[Kernel, BoundKernel, float]:
            centred, _, height = kernel._centre(self.support_vectors_)
            against, alpha = centred._bind(self.support_vectors_, threads), self._dense_dual_coef()
            if not height and kernel != Linear():
                return centred, against, self._squared_centre_norm
            sums = _core.combine(against(None), alpha, threads=threads)
            return centred, against, float((alpha.T * sums).sum())

        return packed(self, kernel, self.support_vectors_, pack)

    def _diagonal(self, kernel: Any, X: Any, given: ArrayLike | None) -> NDArray[np.float64]:
        """Return k(x, x) for each checked sample."""
        threads = thread_count(self.n_threads)
        if isinstance(kernel, StationaryKernel):
            return np.ones(count_samples(X))
        if isinstance(kernel, Kernel):
            grams = (kernel._bind(X[rows], threads)(None) for rows in row_chunks(X))
            return np.concatenate([_core.diagonal(gram, threads=threads) for gram in grams])
        if callable(kernel):
            return _core.diagonal(callable_gram(kernel, X, X), threads=threads)
        return _check_diagonal(given, len(X))

    def _expected_shapes(self, n_vectors: int) -> dict[str, tuple[int, ...]]:
        return {"dual_coef_": (1, n_vectors), "offset_": (), "n_support_": (1,)}


def _check_diagonal(diagonal: ArrayLike | None, n_samples: int) -> NDArray[np.float64]:
    if diagonal is None:
        raise ValueError(
            "With kernel='precomputed', the distance needs each sample's kernel value with itself. "
            "Pass them as diagonal=, or one number if they are all the same."
        )
    expected = f"diagonal must be a finite number, or {n_samples} of them, one for each row of X"
    diagonal = read_numbers(diagonal, "diagonal")
    refuse_other_than_numbers(diagonal, "diagonal")
    try:
        values = np.asarray(diagonal, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from error
    if values.shape not in ((), (n_samples,)):
        raise ValueError(f"{expected}; got shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError(f"{expected}; got NaN or infinity.")
    return values
