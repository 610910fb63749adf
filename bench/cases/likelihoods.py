"""Gaussian processes of counts, labels, prices and uneven noise. A job fits and scores."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, special, stats

from bench.cases.raw_tables import TableRecipe
from bench.harness.datasets import Rows
from bench.harness.markdown import MEMORY, UNKNOWN, comparison_table, memory_cells
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload

_NU, _LENGTH_SCALE, _GRID, _TEST_ROWS = 1.5, 0.05, 2048, 20_000
_NEIGHBOURS = 20  # GPBoost's default


@dataclass(frozen=True)
class MapRecipe(Recipe):
    """Counts or labels at random places in the unit square, from a Matérn field of variance 1."""

    def load(self, _folder: Path) -> tuple[Rows, Rows]:
        """Return the training and the test rows, which are the same for any number of those."""
        random, n_rows = np.random.default_rng(0), _TEST_ROWS + self.max_train_rows
        # The field is periodic over twice the square.
        frequencies = 2 * np.pi * np.fft.fftfreq(_GRID, 2 / _GRID)
        squares = frequencies**2 + frequencies[:, np.newaxis] ** 2
        spectrum = (2 * _NU / _LENGTH_SCALE**2 + squares) ** -(_NU + 1)
        noise = np.fft.fft2(random.standard_normal((_GRID, _GRID)))
        field = np.fft.ifft2(noise * np.sqrt(spectrum / spectrum.mean())).real
        *X, chance = random.random((n_rows, 3)).T
        f = ndimage.map_coordinates(field, np.array(X) * _GRID / 2, order=1)
        are_counts = self.dataset == "counts"
        y = stats.poisson.ppf(chance, np.exp(f)) if are_counts else chance < special.ndtr(f)
        rows = Rows(np.column_stack(X), y.astype(float))
        return rows[_TEST_ROWS:], rows[:_TEST_ROWS]


@dataclass(frozen=True)
class SpikeRecipe(Recipe):
    """80 smooth rows with noise 0.05, of which 4 are off by 10. The test rows are noise-free."""

    def load(self, _folder: Path) -> tuple[Rows, Rows]:
        """Return the training and the test rows."""
        random = np.random.default_rng(0)
        X = random.random((1080, 3))
        rows = Rows(X, np.sin(3 * X[:, 0]) + np.cos(2 * X[:, 1]) * X[:, 2])
        errors = random.normal(0, 0.05, 80) + np.append([10, -10, 10, 10], np.zeros(76))
        return Rows(X[:80], rows.y[:80] + errors), rows[80:]


def _job(fit: Callable[[], Any], score: Callable[[Any], Any], test: Rows) -> Job:
    def run() -> tuple[Any, Any]:
        model = fit()
        return model, score(model)

    def describe(value: tuple[Any, Any]) -> dict[str, Any]:
        model, densities = value
        findings = {"log_loss": -float(np.mean(densities)), "method": vars(model).get("method_")}
        if hasattr(model, "predict_quantiles"):
            findings["outputs"] = model.predict(test.X).tolist()
            findings["least_quantile"] = float(model.predict_quantiles(test.X, [0.001]).min())
        return findings

    return Job(run, describe)


def _ours(train: Rows, test: Rows, likelihood: str, as_peer: bool = False) -> Job:
    from gramian import GaussianProcessClassifier, GaussianProcessRegressor
    from gramian.kernels import Matern

    params = {}
    if as_peer:
        params = {"kernel": Matern(nu=_NU), "method": "vecchia", "n_neighbors": _NEIGHBOURS}
    if likelihood == "probit":
        return _job(
            lambda: GaussianProcessClassifier(**params).fit(train.X, train.y),
            lambda model: np.log(np.choose(test.y.astype(int), model.predict_proba(test.X).T)),
            test,
        )
    return _job(
        lambda: GaussianProcessRegressor(likelihood=likelihood, **params).fit(train.X, train.y),
        lambda model: model.log_predictive_density(test.X, test.y),
        test,
    )


def _gpboost(train: Rows, test: Rows, likelihood: str, **_ours_alone: Any) -> Job:
    import gpboost

    def fit() -> Any:
        model = gpboost.GPModel(
            gp_coords=train.X,
            cov_function="matern",
            cov_fct_shape=_NU,
            gp_approx="vecchia",
            num_neighbors=_NEIGHBOURS,
            likelihood="bernoulli_probit" if likelihood == "probit" else likelihood,
        )
        model.fit(train.y, np.ones((len(train), 1)))
        return model

    def score(model: Any) -> Any:
        ones = np.ones((len(test), 1))
        found = model.predict(
            gp_coords_pred=test.X, X_pred=ones, predict_var=True, predict_response=False
        )
        if likelihood == "probit":
            return special.log_ndtr((2 * test.y - 1) * found["mu"] / np.sqrt(1 + found["var"]))
        nodes, weights = special.roots_hermitenorm(64)
        rates = np.exp(found["mu"] + np.sqrt(found["var"]) * nodes[:, np.newaxis])
        return np.log(weights @ stats.poisson.pmf(test.y, rates) / weights.sum())

    return _job(fit, score, test)


def _negative_binomial_glm(train: Rows, test: Rows, **_ours_alone: Any) -> Job:
    import pandas as pd
    from statsmodels.api import NegativeBinomial

    design = pd.get_dummies(pd.concat([train.X, test.X]), drop_first=True).assign(constant=1)
    seen, unseen = np.split(design.to_numpy(float), [len(train)])

    def score(result: Any) -> Any:
        size, means = 1 / result.params[-1], result.predict(unseen)
        return stats.nbinom.logpmf(test.y, size, size / (size + means))

    return _job(lambda: NegativeBinomial(train.y, seen).fit(disp=0, maxiter=500), score, test)


def _on_a_map(kind: str, n_rows: int, *, as_peer: bool, with_peer: bool = False) -> Workload:
    params = {"likelihood": "poisson" if kind == "counts" else "probit", "as_peer": as_peer}
    peers = {"GPBoost": _gpboost} if with_peer else {}
    return Workload(MapRecipe(kind, params, max_train_rows=n_rows), {"gramian": _ours} | peers)


def _motorcycle(likelihood: str) -> Workload:
    return Workload(Recipe("mcycle", {"likelihood": likelihood}, ""), {"gramian": _ours})


def _as_price(rows: Rows) -> Rows:
    return Rows(rows.X, np.exp(rows.y))


def _incomes(likelihood: str) -> Workload:
    recipe = TableRecipe("wages", {"likelihood": likelihood}, derive=_as_price, max_train_rows=2000)
    return Workload(recipe, {"gramian": _ours})


KINDS = ("counts", "labels")
WORKLOADS = {
    "spikes": Workload(SpikeRecipe("", {"likelihood": "student_t"}), {"gramian": _ours}),
    "mcycle_gaussian": _motorcycle("gaussian"),
    "mcycle": _motorcycle("heteroscedastic"),
    "incomes_gaussian": _incomes("gaussian"),
    "incomes": _incomes("lognormal"),
    "visits": Workload(
        TableRecipe("visits", {"likelihood": "negative_binomial"}, subfolder="counts"),
        {"gramian": _ours, "statsmodels": _negative_binomial_glm},
    ),
    **{f"map_{kind}": _on_a_map(kind, 100_000, as_peer=True, with_peer=True) for kind in KINDS},
    **{f"map_{kind}_1m": _on_a_map(kind, 1_000_000, as_peer=True) for kind in KINDS},
    **{f"default_map_{kind}": _on_a_map(kind, 100_000, as_peer=False) for kind in KINDS},
}
GROUPS = {"likelihoods": list(WORKLOADS)}


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield each library's time and mean log density."""
    headings = [*MEMORY, "Method", "Log density"]
    yield from comparison_table(comparisons, WORKLOADS, "Likelihood workload", headings, _cells)


def _cells(_name: str, _comparison: Comparison, result: Result) -> list[str]:
    return [*memory_cells(result), result.method or UNKNOWN, f"{-result.log_loss:.4f}"]
