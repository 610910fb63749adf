"""A regression's targets, in groups that each have one posterior.

The targets of a group differ only in scale: each is a multiple s of a column of the posterior's. So
its kernel and its noise are s² times the group's, and one factorisation serves them all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramian._checks.errors import InputError, Parameter
from gramian._operators.expansion import Expansion
from gramian._runtime.types import Floats, Indices
from gramian.gp import _queries as queries
from gramian.gp._conjugate import ConjugatePosterior, ExpandedPosterior
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._factorisation import factor_bytes
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._search import Hyperparameters

# Beyond this, the groups' factors are built one at a time, whenever they are needed.
_MOST_KEPT_BYTES = 1_000_000_000
_SAMPLE_ROWS = 3000


class Group(NamedTuple):
    """Some `columns` of y, and the posterior of those columns divided by their `scales`."""

    columns: Indices
    scales: Floats
    posterior: ConjugatePosterior

    @classmethod
    def unscaled(cls, columns: Iterable[int], posterior: ConjugatePosterior) -> Group:
        """Return the group whose posterior is in the units of y."""
        return cls(np.fromiter(columns, np.intp), np.ones(posterior.data.Y.shape[1]), posterior)

    @property
    def log_likelihood(self) -> float:
        n_contrasts = len(self.posterior.data.readings) - self.posterior.trend.n_terms
        return self.posterior.log_likelihood - n_contrasts * float(np.log(self.scales).sum())

    def alone(self, index: int, at: Hyperparameters[Gaussian], threads: int) -> ConjugatePosterior:
        """Condition on one of the targets, in its own units, `at` these hyperparameters."""
        data, trend, scale = self.posterior.data, self.posterior.trend, self.scales[index]
        return replace(
            self.posterior,
            data=data.with_targets(scale * data.readings.Y[:, [index]]),
            trend=replace(trend, level=scale * trend.level[[index]]),
            jitter=scale**2 * self.posterior.jitter,
        ).with_hyperparameters(at, threads)


@dataclass(frozen=True, eq=False)
class Targets:
    """The groups. If it `is_shared`, one set of hyperparameters stands for all the targets."""

    groups: list[Group]
    is_shared: bool = False

    @classmethod
    def sharing(cls, posterior: ConjugatePosterior) -> Targets:
        """Return the targets of this one posterior."""
        return cls([Group.unscaled(range(posterior.data.Y.shape[1]), posterior)], is_shared=True)

    @classmethod
    def of(cls, groups: Iterable[Group]) -> Targets:
        """Take groups as they are fitted, without holding too many factors."""
        kept: list[Group] = []
        for group in groups:
            kept.append(group)
            if cls(kept)._is_crowded:
                cls(kept).release()
        return cls(kept)

    def __len__(self) -> int:
        return sum(len(group.columns) for group in self.groups)

    def __iter__(self) -> Iterator[Group]:
        for group in self.groups:
            yield group
            if self._is_crowded:
                group.posterior.release()

    @property
    def places(self) -> list[tuple[Group, int]]:
        """Each target's group, and its position there."""
        places = {c: (group, i) for group in self.groups for i, c in enumerate(group.columns)}
        return [places[column] for column in range(len(places))]

    @property
    def hyperparameters(self) -> list[Hyperparameters[Gaussian]]:
        """Each target's, in its own units."""
        return [
            scaled(group.posterior.hyperparameters, group.scales[index] ** 2)
            for group, index in self.places
        ]

    @property
    def noises(self) -> Floats:
        """Each target's variance of noise, in its own units."""
        return self.join(
            each.posterior.hyperparameters.likelihood.noise * each.scales**2 for each in self.groups
        )

    @property
    def posteriors(self) -> list[ConjugatePosterior]:
        """That of each target's group."""
        return [group.posterior for group, _ in self.places]

    @property
    def distinct_hyperparameters(self) -> list[Hyperparameters[Gaussian]]:
        """Those that θ holds, one after another."""
        return self.hyperparameters[:1] if self.is_shared else self.hyperparameters

    @property
    def log_likelihood(self) -> float:
        return sum(group.log_likelihood for group in self.groups)

    @property
    def jitter(self) -> float:
        """The most that any target has."""
        return max(each.posterior.jitter * float(each.scales.max()) ** 2 for each in self.groups)

    @property
    def values(self) -> Floats:
        """The targets of every reading."""
        return self.join(each.posterior.data.readings.Y * each.scales for each in self.groups)

    def join(self, parts: Iterable[Floats], axis: int = -1) -> Floats:
        """Put each group's results side by side, in the order of the targets."""
        first, *others = parts
        if not others:
            return first
        order = np.argsort(np.concatenate([group.columns for group in self.groups]))
        return np.concatenate([first, *others], axis).take(order, axis)

    def release(self) -> None:
        """Free the memory of whatever can be rebuilt."""
        for group in self.groups:
            group.posterior.release()

    def expansions(self) -> list[Expansion]:
        """Return each target's mean of f, in its own kernel. The method must have one."""
        expansions = []
        for (group, index), own in zip(self.places, self.hyperparameters, strict=True):
            assert isinstance(group.posterior, ExpandedPosterior)
            shared = group.posterior.expansion
            weights = shared.weights[[index]] / group.scales[index]
            expansions.append(Expansion(own.kernel, shared.centres, weights))
        return expansions

    def nearest_expansions(self, threads: int) -> list[Expansion]:
        """As `expansions`, but the exact posterior of some rows stands in for one that has none."""

        def expanded(group: Group) -> Group:
            if isinstance(own := group.posterior, ExpandedPosterior):
                return group
            data = own.data[np.random.default_rng(0).permutation(len(own.data))[:_SAMPLE_ROWS]]
            trend = own.trend.within(data.X)
            return group._replace(
                posterior=ExactPosterior.given(data, trend, own.hyperparameters, threads)
            )

        return self.of(map(expanded, self.groups)).expansions()

    def evidence(
        self, at: Sequence[Hyperparameters[Gaussian]] | None, threads: int, *, with_gradient: bool
    ) -> tuple[float, Floats, float]:
        """Return the log likelihood, its gradient if asked, and the most jitter that they took."""
        value, gradients, jitter = 0.0, [np.empty(0)], 0.0
        each = at or self.distinct_hyperparameters
        for own, (group, index) in zip(each, self.places, strict=False):
            posterior = group.posterior
            posterior.require_evidence(own.kernel, threads, with_gradient=with_gradient)
            if not self.is_shared:
                posterior = group.alone(index, own, threads)
            elif at:
                posterior = posterior.with_hyperparameters(own, threads)
            value, jitter = value + posterior.log_likelihood, max(jitter, posterior.jitter)
            if with_gradient:
                gradients.append(posterior.log_likelihood_gradient(threads))
        return value, np.concatenate(gradients), jitter

    def with_rows(self, more: Observations, threads: int) -> Targets:
        """Return the targets given further readings, at the same hyperparameters."""

        def updated(group: Group) -> Group:
            own = more.with_targets(more.Y[:, group.columns] / group.scales)
            return group._replace(posterior=group.posterior.with_rows(own, threads))

        return replace(self.of(map(updated, self)), is_shared=self.is_shared)

    def means(self, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
        """Return the latent means, of shape (queries, targets)."""
        return self.join(
            queries.means(each.posterior, X, threads, verbose=verbose) * each.scales
            for each in self
        )

    def means_and_deviations(
        self, X: NDArray[Any], threads: int, *, verbose: bool
    ) -> tuple[Floats, Floats]:
        """Return those of f, of shape (queries, targets)."""
        pairs = []
        for _, scales, posterior in self:
            means, variances = queries.means_and_variances(posterior, X, threads, verbose=verbose)
            pairs.append((means * scales, np.outer(np.sqrt(variances), scales)))
        return self._join_pairs(pairs)

    def covariances(self, X: NDArray[Any], threads: int) -> Floats:
        """Return those of f, of shape (queries, queries, targets)."""
        n_targets, covariances = len(self), None
        for columns, scales, posterior in self:
            shared = queries.covariance(posterior, X, n_targets, threads)
            if covariances is None:  # only now that its room has been checked
                covariances = np.empty((len(X), len(X), n_targets))
            for column, scale in zip(columns, scales, strict=True):
                np.multiply(shared, scale**2, out=covariances[..., column])
            del shared  # or two would be held
        return np.asarray(covariances)

    def gradients(self, X: NDArray[Any], threads: int, *, verbose: bool) -> tuple[Floats, Floats]:
        """Return those of the latent means and deviations, as (queries, targets, features)."""
        pairs = []
        for group in self:
            of_means, of_deviation = queries.gradients(group.posterior, X, threads, verbose=verbose)
            scales = group.scales[:, np.newaxis]
            pairs.append((of_means * scales, of_deviation[:, np.newaxis] * scales))
        return self._join_pairs(pairs)

    def centred_draws(
        self, X: NDArray[Any], n_draws: int, random: np.random.RandomState, threads: int
    ) -> Floats:
        """Draw functions less their means, of shape (queries, targets, draws)."""
        parts = []
        for _, scales, posterior in self:
            kernel, shape = posterior.hyperparameters.kernel, (len(scales), n_draws)
            parts.append(queries.centred_draws(kernel, posterior, X, shape, random, threads))
            parts[-1] *= scales[:, np.newaxis]
        return self.join(parts, axis=1)

    def leave_one_out(self, threads: int) -> tuple[Floats, Floats]:
        """Return the means and deviations of each reading, given all the others."""
        pairs = []
        for _, scales, posterior in self:
            means, variances = posterior.leave_one_out(threads)
            pairs.append((means * scales, np.outer(np.sqrt(variances), scales)))
        return self._join_pairs(pairs)

    @property
    def _is_crowded(self) -> bool:
        first, n_groups = self.groups[0].posterior, len(self.groups)
        n_bytes = n_groups * factor_bytes(len(first.data))
        return first.method == "exact" and n_groups > 1 and n_bytes > _MOST_KEPT_BYTES

    def _join_pairs(self, pairs: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        firsts, seconds = zip(*pairs, strict=True)
        return self.join(firsts, axis=1), self.join(seconds, axis=1)


def for_each_target(n_targets: int, **parameters: Any) -> list[tuple[Any, ...]]:
    """Return the parameters' values once, or for each target if any has one for each."""
    listed = {k: v for k, v in parameters.items() if isinstance(v, list | tuple) or np.ndim(v)}
    for name, values in listed.items():
        if len(values) != n_targets or n_targets == 1:
            rows = " (one for each row goes to fit, as noise=...)" if name == "noise" else ""
            raise InputError(
                Parameter(name),
                f" must be a single one, or one for each of several targets{rows}; got "
                f"{len(values)} for {n_targets} target(s).",
            )
    return [
        tuple(value[target] if name in listed else value for name, value in parameters.items())
        for target in range(n_targets if listed else 1)
    ]


def scaled(hyperparameters: Hyperparameters[Gaussian], factor: float) -> Hyperparameters[Gaussian]:
    """Return the hyperparameters of a target whose variance is `factor` times as large."""
    if factor == 1:
        return hyperparameters
    likelihood = hyperparameters.likelihood
    noisier = replace(likelihood, noise=float(factor * likelihood.noise))
    return Hyperparameters(hyperparameters.kernel._scaled(float(factor)), noisier)
