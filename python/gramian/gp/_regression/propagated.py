"""The regression whose likelihood is not Gaussian. Each target is fitted alone, by its sites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gramian._optimise.deadline import share_of_time
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods import Propagated, Response
from gramian.gp._likelihoods.predictive import Predictive
from gramian.gp._regression import Regression
from gramian.gp._regression.readings import Known, Readings
from gramian.gp._regression.target import Target
from gramian.gp._search import Hyperparameters
from gramian.gp._targets import Group, Targets
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.state import POSTERIORS
from gramian.gp._trend import Trend


@dataclass(frozen=True, eq=False)
class PropagatedRegression(Regression):
    """`each` has what was found for one column of the rows' targets."""

    kind: type[Propagated]
    _readings: Readings
    each: list[Target]

    @classmethod
    def fit(
        cls,
        kind: type[Propagated],
        readings: Readings,
        trend: Trend,
        fitter: Fitter,
        earlier: Self | None = None,
    ) -> Self:
        fitted, n_targets = [], readings.Y.shape[1]
        for column in range(n_targets):
            request = fitter.requests[column % len(fitter.requests)]
            last = earlier.each[column] if earlier and len(earlier.each) == n_targets else None
            with share_of_time(1 / (n_targets - column)):
                alone = replace(fitter, requests=[request])
                fitted.append(Target.fit(kind, readings.of_target(column), trend, alone, last))
            fitter = replace(fitter, method=fitted[0].posterior.method)
        return cls(kind, readings, fitted)

    @classmethod
    def from_state(cls, kind: type[Propagated], state: Record) -> Self:
        X = state.rows("points", state.n_features())
        Y = state.floats("targets", (len(X), *state.target_axis())).reshape(len(X), -1)
        kind.check(Y)
        noise, offsets = state.floats("row_noise", (len(X),), 0), state.floats("offsets", (len(X),))
        method, records = state.text("method", POSTERIORS), state.records("functions", Y.shape[1])
        each = [Target.from_state(kind, record, method, X) for record in records]
        return cls(kind, Readings(X, Y, Known(noise, offsets)), each)

    def get_state(self, shape: tuple[int, ...]) -> Fields:
        X, Y, known = self._readings.X, self._readings.Y, self._readings.known
        return {
            "points": X,
            "n_targets": shape[0] if shape else None,
            "targets": Y.reshape(len(Y), *shape),
            "row_noise": known.noise,
            "offsets": known.offsets,
            "method": self.each[0].posterior.method,
            "functions": [target.get_state() for target in self.each],
        }

    @cached_property
    def targets(self) -> Targets:  # type: ignore[override]  # It is never assigned.
        groups = [Group.unscaled([i], target.posterior) for i, target in enumerate(self.each)]
        return Targets(groups, is_shared=len(groups) == 1)

    @property
    def X(self) -> Floats:
        return self._readings.X

    @property
    def readings(self) -> Readings:
        return self._readings

    @property
    def hyperparameters(self) -> list[Hyperparameters[Any]]:
        return [
            Hyperparameters(target.posterior.hyperparameters.kernel, target.likelihood)
            for target in self.each
        ]

    @property
    def attributes(self) -> list[dict[str, float]]:
        return [target.likelihood.attributes for target in self.each]

    @property
    def log_likelihood(self) -> float:
        return sum(target.log_evidence for target in self.each)

    def evidence(
        self, at: Sequence[Hyperparameters[Any]] | None, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats]:
        found = [
            target.propagation(rows, threads).evaluate(own, with_gradient=with_gradient)
            for (target, rows), own in zip(self._with_rows, at or self.hyperparameters, strict=True)
        ]
        return sum(each.value for each in found), np.concatenate([each.gradient for each in found])

    def with_rows(self, more: Readings, threads: int) -> Self:
        each = [
            target.with_rows(rows, more.of_target(column), threads)
            for column, (target, rows) in enumerate(self._with_rows)
        ]
        return type(self)(self.kind, self._readings.followed_by(more), each)

    def _left_out(self, threads: int) -> list[Predictive[Response]]:
        functions = (target.propagation(rows, threads) for target, rows in self._with_rows)
        return [each.factors.predictive(each.cavities) for each in functions]

    @property
    def _with_rows(self) -> list[tuple[Target, Readings]]:
        return [(target, self._readings.of_target(i)) for i, target in enumerate(self.each)]

    def _likelihoods_at(self, gaps: Gaps, threads: int) -> list[Response]:
        return [target.likelihood_at(gaps, threads) for target in self.each]
