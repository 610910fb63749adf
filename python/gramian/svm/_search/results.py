"""How a search scores its candidates, and lays out the results as scikit-learn's searches do."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring

from gramian._checks.errors import warn
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record, floats, integers
from gramian.svm._search.folds import Fold
from gramian.svm._search.metadata import Metadata
from gramian.svm._search.paths import Outcome, Scorer
from gramian.svm._svc import SVC

_TIMES = ("mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time")


def is_multimetric(scoring: object) -> bool:
    """Whether `scoring` names several metrics."""
    return isinstance(scoring, Mapping | list | tuple | set)


def named_scorers(svc: SVC, scoring: Any) -> dict[str, Any]:
    """Return scikit-learn's scorers by name. A single one is called "score"."""
    check_scoring(svc, scoring)
    if not is_multimetric(scoring):
        scoring = {"score": scoring}
    elif not isinstance(scoring, Mapping):
        scoring = {name: name for name in scoring}
    return {name: check_scoring(svc, metric) for name, metric in scoring.items()}


def fold_scorers(scoring: Any, scorers: Mapping[str, Any], metadata: Metadata) -> dict[str, Scorer]:
    """Bind each scorer to the test part of a fold, and to its weights if there are any."""
    if scoring in (None, "accuracy"):
        return {"score": partial(_score, _accuracy, "score")}
    for name, scorer in scorers.items():
        if "sample_weight" in metadata.scorers[name] and not _takes_weights(scorer):
            raise ValueError(
                f"scoring={scorer!r} takes no sample_weight, so it can't count the test rows by "
                "their weights. Give it that argument, or fit without weights."
            )
    return {name: partial(_score, scorer, name) for name, scorer in scorers.items()}


def _accuracy(model: SVC, X: Any, y: NDArray[Any], sample_weight: Floats | None = None) -> float:
    """Score checked labels. scikit-learn's own checks would take as long as a quick solve."""
    return float(np.average(model.predict(X) == y, weights=sample_weight))


def _takes_weights(scorer: Callable[..., Any]) -> bool:
    parameters = inspect.signature(scorer).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def _score(scorer: Callable[..., Any], name: str, model: SVC, fold: Fold) -> float:
    try:
        score = scorer(model, fold.X_test, fold.y_test, **fold.score_params[name])
    except AttributeError as error:
        if model.probability or not _needs_probabilities(scorer, model, fold, name):
            raise
        raise ValueError(
            f"scoring={scorer!r} needs probabilities. Give SVCCV an SVC(probability=True)."
        ) from error
    if np.ndim(score) or not isinstance(score, Real | np.ndarray):
        raise ValueError(
            f"scoring must return a number; got {score!r}. For several metrics, pass a dict of "
            "scorers."
        )
    return float(score)


def _needs_probabilities(scorer: Callable[..., Any], model: SVC, fold: Fold, name: str) -> bool:
    """Tell whether a scorer that missed an attribute gets as far as asking for probabilities."""
    try:
        scorer(
            model._copy_with(probability=True), fold.X_test, fold.y_test, **fold.score_params[name]
        )
    except AttributeError as error:
        return isinstance(error, NotFittedError)
    return False


def tabulate(
    candidates: list[dict[str, Any]], outcomes: Sequence[Sequence[Outcome]]
) -> dict[str, Any]:
    """Return ``cv_results_``, given each candidate's outcome on each fold."""
    results: dict[str, Any] = {}

    def summarise(name: str, table: Floats) -> None:
        with np.errstate(invalid="ignore"):  # an infinite score has no spread
            results[f"mean_{name}"], results[f"std_{name}"] = table.mean(axis=1), table.std(axis=1)

    for name in ("fit_time", "score_time"):
        summarise(name, np.array([[getattr(each, name) for each in row] for row in outcomes]))
    results |= _candidate_columns(candidates)
    for name in outcomes[0][0].scores:
        scores = np.array([[each.scores[name] for each in row] for row in outcomes])
        results |= {f"split{i}_test_{name}": column for i, column in enumerate(scores.T)}
        summarise(f"test_{name}", scores)
        results[f"rank_test_{name}"] = _ranks(name, results[f"mean_test_{name}"])
    return results


def describe_results(results: Mapping[str, Any], metrics: list[str], n_folds: int) -> Fields:
    """Return the fields of ``cv_results_``."""
    return {
        "candidates": [
            {name: np.asarray(value).item() for name, value in candidate.items()}
            for candidate in results["params"]
        ],
        "times": {name: floats(results[name]) for name in _TIMES},
        "metrics": [
            {
                "name": name,
                "scores": floats([results[f"split{fold}_test_{name}"] for fold in range(n_folds)]),
                "means": floats(results[f"mean_test_{name}"]),
                "deviations": floats(results[f"std_test_{name}"]),
                "ranks": integers(results[f"rank_test_{name}"]),
            }
            for name in metrics
        ],
    }


def restore_results(state: Record, metrics: list[str], n_folds: int) -> dict[str, Any]:
    """Return the ``cv_results_`` of these fields."""
    records = state.records("candidates")
    state.require(records, "candidates", "at least one")
    searched = records[0].names()
    own = [name.rpartition("__")[2] for name in searched]  # without the name of a pipeline's step
    state.require(own in (["C"], ["C", "gamma"]), "candidates", "values of C and gamma")
    candidates = [{name: record.take(name) for name in searched} for record in records]
    for rule, name in zip((SVC._rules()["C"], SVC._rules()["gamma"]), searched, strict=False):
        is_valid = all(rule.accepts(candidate[name]) for candidate in candidates)
        state.require(is_valid, "candidates", "valid for an SVC")
    times, column, unread = state.record("times"), (len(candidates),), list(metrics)
    results = {name: times.floats(name, column) for name in _TIMES} | _candidate_columns(candidates)
    for metric in state.records("metrics", len(metrics)):
        unread.remove(name := metric.text("name", unread))
        scores = metric.floats("scores", (n_folds, *column), finite=False)
        results |= {f"split{fold}_test_{name}": row for fold, row in enumerate(scores)}
        results[f"mean_test_{name}"] = metric.floats("means", column, finite=False)
        results[f"std_test_{name}"] = metric.floats("deviations", column, finite=False)
        results[f"rank_test_{name}"] = metric.integers("ranks", column, *column).astype(np.int32)
    return results


def _candidate_columns(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in candidates[0]:
        values = [candidate[name] for candidate in candidates]
        dtype = object if any(isinstance(value, str) for value in values) else None
        columns[f"param_{name}"] = np.ma.MaskedArray(np.array(values, dtype), mask=False)
    return columns | {"params": candidates}


def _ranks(name: str, means: Floats) -> NDArray[np.int32]:
    is_missing = np.isnan(means)
    advice = "A fold may lack a class that the metric needs: use fewer folds, or stratify them."
    if is_missing.all():
        raise ValueError(f"Every candidate's mean test {name} is NaN. {advice}")
    if is_missing.any():
        message = f"{is_missing.sum()} candidates' mean test {name} is NaN, and they rank last."
        warn(UserWarning, f"{message} {advice}")
    return rankdata(np.where(is_missing, np.inf, -means), method="min").astype(np.int32)
