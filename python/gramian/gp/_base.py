"""What the regressor and the classifier do alike."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from gramian._checks import rules
from gramian._checks.errors import warn
from gramian._estimator import Estimator, parameter
from gramian._estimator.summary import Summary
from gramian._estimator.table_reading import (
    encoding_of,
    read_queries,
    read_training,
    read_with_gaps,
)
from gramian._operators.expansion import Expansion
from gramian._optimise.deadline import time_limit
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian._tables.encoding import Encoding
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._gaps import Gaps
from gramian.gp._latent import LatentPosterior
from gramian.gp._search import AnyLikelihood, Hyperparameters, Settings

_PREDICTION_NEIGHBORS_PER_NEIGHBOR = 4


@dataclass(kw_only=True, eq=False, repr=False)
class GaussianProcess(Estimator):
    """An estimator whose fit is a `_posterior`, and the `_request` that it answered.

    The request is whatever decides the meaning of θ, which a warm start carries over.
    """

    kernel: Any = parameter(None, positional=True)
    n_neighbors: int = parameter(30, rules.integer(1))
    n_prediction_neighbors: int | None = parameter(None, rules.NONE | rules.integer(1))
    n_inducing: int = parameter(1000, rules.integer(1))
    n_restarts_optimizer: int = parameter(0, rules.integer(0))
    warm_start: bool = parameter(False, rules.BOOLEAN)
    random_state: int | np.random.RandomState | None = parameter(None, rules.RANDOM_STATE)
    n_threads: int | None = parameter(None, rules.THREADS)
    verbose: bool = parameter(False, rules.VERBOSE)
    max_time: float | None = parameter(None, rules.NONE | rules.POSITIVE_OR_INFINITE)

    _encoding: Encoding | None = field(init=False)  # whose codes the points are
    _request: Any = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.kernel is None or encoding_of(self.kernel) is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posterior")

    def summary(self) -> Summary:
        """Say what was found: each component's and each column's share, and the columns' effects.

        Returns
        -------
        gramian.gp.Summary
            Print it, or read its attributes.
        """
        self._check_fitted()
        X, threads = self._posterior.X, thread_count(self.n_threads)
        return Summary(
            self._column_names(), self._encoding, X, *self._latent_mean(threads), threads
        )

    @abstractmethod
    def _latent_mean(self, threads: int) -> tuple[list[Expansion], Callable[[Floats], Floats]]:
        """Return the kernel's part of the latent functions' means, and the whole of them."""

    def _given_names(self) -> list[str]:
        return list(vars(self).get("feature_names_in_", ()))

    def _column_names(self) -> list[str]:
        return self._given_names() or [f"x{position}" for position in range(self.n_features_in_)]

    def _training_rows(self) -> Floats:
        return np.asarray(self._posterior.X)

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        """Hold the searches in the block to `max_time`, and say if that cut them short."""
        with time_limit(self.max_time) as deadline:
            yield
        if deadline.was_reached:
            warn(
                ConvergenceWarning,
                f"max_time={self.max_time} seconds ended the search for hyperparameters, at the "
                "best that it had found. To go on, raise max_time, or fit with warm_start=True.",
            )

    def _settings(
        self,
        initial: Hyperparameters[AnyLikelihood],
        last: ConjugatePosterior | LatentPosterior | None,
    ) -> Settings[AnyLikelihood]:
        """Return what the method is told. A warm start carries on from the `last` posterior."""
        predicting = _PREDICTION_NEIGHBORS_PER_NEIGHBOR * self.n_neighbors
        return Settings(
            initial,
            searches=bool(self.optimize) and initial.theta.size > 0,
            previous=last.hyperparameters.theta if last else None,
            earlier=(last.hyperparameters.kernel, len(last.X)) if last else None,
            n_restarts=self.n_restarts_optimizer,
            random_state=self.random_state,
            seed=_fixed_seed(self.random_state),
            threads=thread_count(self.n_threads),
            verbose=bool(self.verbose),
            n_inducing=int(self.n_inducing),
            n_neighbors=int(self.n_neighbors),
            n_prediction_neighbors=int(self.n_prediction_neighbors or predicting),
        )

    def _adopt(self, posterior: ConjugatePosterior | LatentPosterior, **attributes: Any) -> None:
        shown = {
            "kernel_": posterior.hyperparameters.kernel,
            "method_": posterior.method,
            "log_marginal_likelihood_value_": posterior.log_likelihood,
        }
        shown |= attributes
        # One step, which Ctrl-C can't split.
        self.__dict__.update(shown, kernel_=self._named(shown["kernel_"]), _posterior=posterior)

    def _named(self, kernel: Any) -> Any:
        """Return a kernel, or each target's, that prints the names of the columns."""
        if isinstance(kernel, tuple):
            return tuple(map(self._named, kernel))
        return kernel._with_names(self._given_names())

    def _check_queries(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Gaps:
        """Return the points, with their gaps in the columns that had none in the fit."""
        self._check_fitted()
        if return_std and return_cov:
            raise ValueError(
                "Ask for return_std or return_cov, not both. The deviations are the square roots "
                "of the covariance's diagonal."
            )
        if self.n_features_in_ != (n_features := self._posterior.X.shape[1]):
            raise ValueError(
                f"n_features_in_ was altered to {self.n_features_in_!r}, but the model was fitted "
                f"on {n_features} feature(s). Restore it, or fit again."
            )
        if self._encoding is None and self._request.kernel is None:  # as the default kernel allows
            points, blanks = read_with_gaps(self, X, self._posterior.X)
        else:
            points = read_queries(self, X, self._encoding)
            blanks = self._encoding.blanks(seen=False) if self._encoding else None
        gaps = Gaps(points, blanks, self._training_rows())
        if return_cov:
            gaps.refuse("return_cov", self._column_names)
        return gaps

    def _check_training(self, X: ArrayLike) -> NDArray[Any]:
        points, self._encoding = read_training(self, X, self.kernel)
        return points

    def _get_state(self) -> Fields:
        encoding = None if self._posterior.hyperparameters.kernel._encoding() else self._encoding
        return {
            "encoding": encoding and encoding.get_state(),
            "n_features": int(self.n_features_in_),
        }

    def _set_document(self, document: Record) -> None:
        super()._set_document(document)
        if self.__sklearn_is_fitted__():  # The names come after the state.
            self.kernel_ = self._named(vars(self)["kernel_"])

    def _restore_encoding(self, state: Record) -> None:
        """Take the kernel's encoding, or else the one that was stored beside it."""
        own = Encoding.from_state(state.record("encoding")) if state.has("encoding") else None
        suits = own is None or len(own.columns) == self.n_features_in_
        state.require(suits, "encoding", "of n_features columns")
        self._encoding = self._posterior.hyperparameters.kernel._encoding() or own


def at_theta(
    fitted: Sequence[Hyperparameters[AnyLikelihood]], theta: ArrayLike | None
) -> Sequence[Hyperparameters[AnyLikelihood]]:
    """Return the `fitted` hyperparameters, or those at the user's `theta`, one after another."""
    if theta is None:
        return fitted
    values, ends = np.asarray(theta, np.float64), np.cumsum([len(each.theta) for each in fitted])
    if values.shape != (ends[-1],) or not np.all(np.abs(values) < 700):  # exp overflows at 710
        likelihood = fitted[0].likelihood
        own = "noise" if likelihood.name == "gaussian" else "likelihood"
        noise = f", and then of the {own}" if likelihood.theta.size else ""
        targets = ", for each target in turn" if len(fitted) > 1 else ""
        raise ValueError(
            f"theta must hold {ends[-1]} numbers between -700 and 700: the logarithms of the free "
            f"parameters of kernel_{noise}{targets}; got {theta!r}."
        )
    return [each.at(own) for each, own in zip(fitted, np.split(values, ends[:-1]), strict=True)]


def _fixed_seed(random_state: Any) -> int:
    """Return the seed of an approximation, which is 0 for None. The state is not advanced."""
    if random_state is None:
        return 0
    return int(copy.deepcopy(check_random_state(random_state)).randint(2**31 - 1))
