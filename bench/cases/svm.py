"""The fits and batch predictions of SVC, SVDD and SVR, beside libsvm and oneDAL."""

from __future__ import annotations

import importlib
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import UNKNOWN, comparison_table, fit_time, rounded, times
from bench.harness.optimality import true_gap, true_regression_gap
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import MAX_REPEATS, Timer, fastest, peak_mb, timed
from bench.harness.workload import Recipe, Workload

PEER_CACHE_MB = 2000
_MODULES = {
    "gramian": "gramian",
    "libsvm": "sklearn.svm",
    "liblinear": "sklearn.svm",
    "oneDAL": "sklearnex.svm",
    "upstream": "bench.cases.upstream_libsvm",
}
_TRUE_GAPS = {"SVC": true_gap, "SVR": true_regression_gap}

# Three quick fits can all fall in one slow spell of a shared machine.
QUICK_SECONDS = 2.0
MAX_QUICK_REPEATS = 10


class FitJob:
    """An SVM's fit and prediction: gramian's with its defaults, a peer's with a big cache."""

    def __init__(
        self, estimator: str, library: str, train: Rows, test: Rows, **params: Any
    ) -> None:
        dtype = np.float32 if library == "oneDAL" else np.float64
        self.X, self.X_test = (rows.X.astype(dtype, copy=False) for rows in (train, test))
        self.y = train.y
        module = importlib.import_module(_MODULES[library])
        if library == "gramian":
            self.model = getattr(module, estimator)(**params)
        elif library == "liblinear":
            self.model = module.LinearSVC(C=params["C"], loss="hinge", random_state=0)
        else:
            name = "OneClassSVM" if estimator == "SVDD" else estimator
            self.model = getattr(module, name)(cache_size=PEER_CACHE_MB, **params)
        self.predict = self.model.decision_function if estimator == "SVDD" else self.model.predict
        self.true_gap = _TRUE_GAPS.get(estimator) if library == "gramian" else None

    def measure(self, time_first: Timer, threads: int) -> Result:
        """Return the best times, with the memory of the first fit and prediction."""
        fit, predict = partial(self.model.fit, self.X, self.y), partial(self.predict, self.X_test)
        first_fit, _ = time_first(fit)
        first_predict, outputs = timed(predict)
        result = Result(first_fit, threads, peak_mb=peak_mb(), outputs=outputs.tolist())
        result.predict_seconds = fastest(predict, first_predict)
        most = MAX_QUICK_REPEATS if first_fit < QUICK_SECONDS else MAX_REPEATS
        result.fit_seconds = fastest(fit, first_fit, most=most)
        result.n_support = len(getattr(self.model, "support_", ()))  # liblinear keeps none
        if self.true_gap:
            result.kkt_gap = self.true_gap(self.model, self.X, self.y)
        return result


def fits(recipe: Recipe, *peers: str) -> Workload:
    """Return the workload in which gramian and these peers fit a recipe."""
    return Workload(
        recipe, {each: partial(FitJob, recipe.estimator, each) for each in ("gramian", *peers)}
    )


def _covtype(params: dict[str, Any], **steps: Any) -> Recipe:
    return Recipe("covtype", params, positive_label=2, **steps)


SVC = {
    "ijcnn1": Recipe("ijcnn1", {"C": 32, "gamma": 2}),
    "a9a": Recipe("a9a", {"C": 32, "gamma": 2**-7}),
    "w8a": Recipe("w8a", {"C": 8, "gamma": 2**-5}),
    "skin": Recipe("skin", {"C": 1, "gamma": 8}, scaling="range"),
    "cod_rna": Recipe("cod_rna", {"C": 32, "gamma": 2}, train_on_test_file=True, scaling="range"),
    "covtype_100k": _covtype({"C": 32, "gamma": 32}, scaling="range", max_train_rows=100_000),
    "covtype_wide": _covtype({"C": 1, "gamma": 1 / 54}, scaling="standard", max_train_rows=100_000),
    "letter": Recipe("letter", {"C": 16, "gamma": 16}, scaling="range"),
    "fashion": Recipe("fashion", {"C": 10, "gamma": 0.01}),
    "reuters": Recipe("reuters_csr", {"C": 10, "gamma": 1}),
}
HEADLINE = {"covtype": _covtype({"C": 32, "gamma": 32}, scaling="range", max_test_rows=None)}
SVDD = {
    name: Recipe(f"anomaly_{dataset}", params, "SVDD", scaling="standard", max_test_rows=20_000)
    for name, dataset, params in [
        ("shuttle_anomaly", "shuttle", {"nu": 0.1, "gamma": 1 / 9}),
        ("creditcard", "creditcard", {"nu": 0.02, "gamma": 1 / 30}),
        ("http", "http", {"nu": 0.02, "gamma": 1 / 3}),
    ]
}
SVR = {
    name: Recipe(name, {"C": 10, "gamma": "scale"}, "SVR", scaling="standard")
    for name in ("protein", "kin40k")
}

WORKLOADS = {
    **{name: fits(recipe, "libsvm", "oneDAL") for name, recipe in SVC.items()},
    **{name: fits(recipe) for name, recipe in HEADLINE.items()},
    **{name: fits(recipe, "libsvm") for name, recipe in (SVDD | SVR).items()},
}
# One row shows how upstream differs from scikit-learn's copy.
WORKLOADS["ijcnn1"] = fits(SVC["ijcnn1"], "libsvm", "oneDAL", "upstream")

# No peer is given the headline's 464,809 rows. It is set beside this smaller case instead.
HEADLINE_BASELINE = ("covtype_100k", "oneDAL")

# Those on which every peer ends within about a minute.
QUICK = ("ijcnn1", "w8a", "skin", "letter", "reuters", "shuttle_anomaly")


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield a table for each estimator, and the summary ratios."""
    for estimator, names, score in [
        ("SVC", SVC | HEADLINE, "Accuracy"),
        ("SVDD", SVDD, "Labels as libsvm's"),
        ("SVR", SVR, "RMSE"),
    ]:
        headings = ["Predict", "Ratio", "Peak memory", score, "True KKT gap"]
        yield from comparison_table(
            comparisons, names, f"{estimator} workload", headings, _cells, "Fit"
        )
    yield from _geometric_means(comparisons, "Fit", "fit_seconds")
    yield from _geometric_means(comparisons, "Batch prediction", "predict_seconds")
    yield from _headline(comparisons)


def _cells(name: str, comparison: Comparison, result: Result) -> list[str]:
    ours = comparison.results.get("gramian", result)
    return [
        f"{rounded(result.predict_seconds)} s",
        UNKNOWN if ours is result else times(result.predict_seconds / ours.predict_seconds),
        f"{result.peak_mb:,.0f} MB",
        _score(WORKLOADS[name].recipe.estimator, comparison, result),
        UNKNOWN if result.kkt_gap is None else f"{result.kkt_gap:.6f}",
    ]


def _score(estimator: str, comparison: Comparison, result: Result) -> str:
    if estimator == "SVC":
        return f"{scores.accuracy(result.outputs, comparison.test_targets):.2f}%"
    if estimator == "SVR":
        return f"{scores.rmse(result.outputs, comparison.test_targets):.4f}"
    libsvm = comparison.results.get("libsvm")
    if libsvm is None or libsvm is result or libsvm.stopped:
        return UNKNOWN
    return f"{scores.agreement(result.outputs, libsvm.outputs):.2f}%"


def _geometric_means(comparisons: Comparisons, title: str, field: str) -> Iterator[str]:
    svc = {name: each.results for name, each in comparisons.items() if name in SVC}
    for peer in ("libsvm", "oneDAL"):
        ratios = {
            name: getattr(results[peer], field) / getattr(results["gramian"], field)
            for name, results in svc.items()
            if peer in results and "gramian" in results and getattr(results[peer], field)
        }
        if ratios:
            stopped = {name for name in ratios if svc[name][peer].stopped}
            mean = times(statistics.geometric_mean(ratios.values()), bool(stopped))
            lowest = min(ratios, key=ratios.get)
            yield (
                f"{title} against {peer}: {mean}, the geometric mean over {len(ratios)} of the "
                f"{len(SVC)} SVC workloads. The lowest ratio is "
                f"{times(ratios[lowest], lowest in stopped)}, on {lowest}."
            )


def _headline(comparisons: Comparisons) -> Iterator[str]:
    baseline, peer = HEADLINE_BASELINE
    if baseline not in comparisons or peer not in comparisons[baseline].results:
        return
    theirs = comparisons[baseline].results[peer]
    for name in HEADLINE.keys() & comparisons:
        ours = comparisons[name].results["gramian"]
        yield (
            f"gramian fits {name} ({comparisons[name].train_shape[0]:,} rows) in "
            f"{fit_time(ours)}, and {peer} fits {baseline} in {fit_time(theirs)}: "
            f"{times(theirs.fit_seconds / ours.fit_seconds, theirs.stopped)}."
        )
