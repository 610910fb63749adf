"""The slow corners that every grid search visits, and linear kernels beside liblinear."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from bench.cases.svm import SVC, fits
from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import UNKNOWN, comparison_table, times
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.workload import Recipe

_covtype = partial(Recipe, "covtype", positive_label=2, scaling="standard")
_PLATT = {"probability": True, "random_state": 0}

LARGE_C = {
    "covtype_c1000": _covtype({"C": 1000}, max_train_rows=30_000),
    "covtype_c32768": _covtype({"C": 32768, "gamma": 2**-9}, max_train_rows=30_000),
    "covtype_cubic": _covtype({"kernel": "poly", "coef0": 1, "C": 10}, max_train_rows=30_000),
    "cod_rna_c32768": Recipe("cod_rna", {"C": 32768, "gamma": 2}, scaling="range"),
    "sleep_c1000": Recipe("sleep", {"C": 1000}, scaling="standard", max_train_rows=30_000),
    "california_c1000": Recipe("california", {"C": 1000}, "SVR", scaling="standard"),
    "protein_c1000": Recipe("protein", {"C": 1000}, "SVR", scaling="standard"),
}

_PLAIN = ("cod_rna", "ijcnn1", "letter")
PROBABILITIES = {
    f"{name}_probability": replace(SVC[name], params=SVC[name].params | _PLATT) for name in _PLAIN
}

LINEAR = {
    "linear_covtype": _covtype({"kernel": "linear", "C": 1}),
    "linear_large_c": _covtype({"kernel": "linear", "C": 100}, max_train_rows=100_000),
}
LINEAR_SPARSE = {
    f"linear_{name}_c{C:g}": Recipe(dataset, {"kernel": "linear", "C": C})
    for name, dataset in [("reuters", "reuters_csr"), ("sector", "sector_csr"), ("w8a", "w8a")]
    for C in (0.1, 10, 1000)
}


def _with_a_year(rows: Rows) -> Rows:
    years = 1987 + np.arange(len(rows))[:, None] % 2
    return Rows(sparse.hstack([rows.X, years], format="csr"), rows.y)


UNSCALED = {"reuters_dated": replace(SVC["reuters"], derive=_with_a_year)}

GROUPS = {
    "large_c": list(LARGE_C),
    "unscaled": ["reuters", *UNSCALED],
    "linear": list(LINEAR),
    "linear_sparse": list(LINEAR_SPARSE),
    "probabilities": [*_PLAIN, *PROBABILITIES],
}
WORKLOADS = {
    **{name: fits(recipe) for name, recipe in (LARGE_C | UNSCALED | PROBABILITIES).items()},
    **{name: fits(recipe, "liblinear") for name, recipe in (LINEAR | LINEAR_SPARSE).items()},
}


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield one table of all the corners, and what probabilities cost beside the plain fit."""
    headings = ["Peak memory", "Support vectors", "Accuracy or RMSE", "True KKT gap"]
    yield from comparison_table(comparisons, WORKLOADS, "Slow corner", headings, _cells, "Fit")
    for pair in zip(_PLAIN, PROBABILITIES, strict=True):
        if all(name in comparisons and "gramian" in comparisons[name].results for name in pair):
            plain, slow = (comparisons[name].results["gramian"].fit_seconds for name in pair)
            yield f"With probabilities, {pair[0]} takes {times(slow / plain)} the plain fit's time."


def _cells(name: str, comparison: Comparison, result: Result) -> list[str]:
    if WORKLOADS[name].recipe.estimator == "SVR":
        score = f"{scores.rmse(result.outputs, comparison.test_targets):.4f}"
    else:
        score = f"{scores.accuracy(result.outputs, comparison.test_targets):.2f}%"
    gap = UNKNOWN if result.kkt_gap is None else f"{result.kkt_gap:.6f}"
    support = f"{result.n_support:,}" if result.n_support else UNKNOWN
    return [f"{result.peak_mb:,.0f} MB", support, score, gap]
