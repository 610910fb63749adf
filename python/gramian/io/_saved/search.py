"""The fitted state of SVCCV: its table of results, its choice, and the refitted SVC."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import clone

from gramian._state.records import Fields, Record, describe_labels, floats, integers
from gramian.io._saved.estimators import Schema, describe_estimator, restore_estimator
from gramian.io._saved.svms import describe_classifier, restore_classifier
from gramian.io._saved.values import describe_value, restore_value
from gramian.kernels._state import USE_JOBLIB
from gramian.svm import SVC, SVCCV
from gramian.svm._search_scores import is_multimetric, named_scorers

SVC_SCHEMA = Schema(SVC, describe_classifier, restore_classifier, SVC._rules)

_TIMES = ("mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time")


def describe_search(model: SVCCV) -> Fields:
    """Return the state of a search."""
    results, fitted = model.cv_results_, vars(model)
    scorers = model.scorer_ if model.multimetric_ else {"score": model.scorer_}
    # Scorers are code, so they are made again from `scoring`. They print all that defines them.
    if _printed(scorers) != _printed(_scorers(model)):
        raise ValueError(
            "scoring has been changed since the search was fitted, so its scorer_ can't be made "
            f"again. Set it back, fit again, or save best_estimator_ alone. {USE_JOBLIB}"
        )
    folds = range(model.n_splits_)
    metrics = [
        {
            "name": name,
            "scores": floats([results[f"split{fold}_test_{name}"] for fold in folds]),
            "means": floats(results[f"mean_test_{name}"]),
            "deviations": floats(results[f"std_test_{name}"]),
            "ranks": integers(results[f"rank_test_{name}"]),
        }
        for name in scorers
    ]
    refitted = None
    if "best_estimator_" in fitted:
        best = describe_estimator(model.best_estimator_, {"SVC": SVC_SCHEMA})
        refitted = {"model": best, "seconds": float(model.refit_time_)}
    return {
        "classes": describe_labels(model.classes_),
        "n_folds": model.n_splits_,
        "candidates": [
            {name: describe_value(value, f"{name}s") for name, value in candidate.items()}
            for candidate in results["params"]
        ],
        "times": {name: floats(results[name]) for name in _TIMES},
        "metrics": metrics,
        "best_index": fitted.get("best_index_"),
        "best_score": fitted.get("best_score_"),
        "refitted": refitted,
    }


def restore_search(model: SVCCV, state: Record) -> None:
    """Give a new search its state."""
    model.classes_, model.n_splits_ = state.labels("classes"), state.integer("n_folds", low=1)
    scorers = _scorers(model)
    model.multimetric_ = is_multimetric(model.scoring)
    model.scorer_ = scorers if model.multimetric_ else scorers["score"]
    if model.multimetric_ and isinstance(model.refit, str) and model.refit not in scorers:
        raise ValueError(f"refit={model.refit!r} is not among the metrics of scoring.")
    model.cv_results_ = _restore_results(state, list(scorers), model.n_splits_)
    candidates = model.cv_results_["params"]
    if state.has("best_index"):
        model.best_index_ = state.integer("best_index", high=len(candidates) - 1)
        model.best_params_ = candidates[model.best_index_]
    if state.has("best_score"):
        model.best_score_ = state.number("best_score", finite=False)
    if state.has("refitted"):
        refitted = state.record("refitted")
        best = restore_estimator(refitted.record("model"), {"SVC": SVC_SCHEMA})
        has_classes = np.array_equal(getattr(best, "classes_", []), model.classes_)
        refitted.require(has_classes, "model", "fitted, with the search's classes")
        model.best_estimator_, model.refit_time_ = best, refitted.number("seconds", low=0)


def _restore_results(state: Record, names: list[str], n_folds: int) -> dict[str, Any]:
    """Lay out ``cv_results_``."""
    records = state.records("candidates")
    state.require(records, "candidates", "at least one")
    searched = ["C", "gamma"] if "gamma" in records[0].names() else ["C"]
    candidates = [{name: restore_value(record, name) for name in searched} for record in records]
    times, column = state.record("times"), (len(candidates),)
    results: dict[str, Any] = {name: times.floats(name, column) for name in _TIMES}
    for name in searched:
        values = [candidate[name] for candidate in candidates]
        state.require(all(map(SVC._rules[name].accepts, values)), "candidates", "valid for an SVC")
        dtype = object if any(isinstance(value, str) for value in values) else None
        results[f"param_{name}"] = np.ma.MaskedArray(np.array(values, dtype), mask=False)
    results["params"] = candidates
    for metric in state.records("metrics", len(names)):
        names.remove(name := metric.text("name", names))
        scores = metric.floats("scores", (n_folds, *column), finite=False)
        results |= {f"split{fold}_test_{name}": row for fold, row in enumerate(scores)}
        results[f"mean_test_{name}"] = metric.floats("means", column, finite=False)
        results[f"std_test_{name}"] = metric.floats("deviations", column, finite=False)
        results[f"rank_test_{name}"] = metric.integers("ranks", column, *column).astype(np.int32)
    return results


def _scorers(model: SVCCV) -> dict[str, Any]:
    try:
        return named_scorers(clone(model._template()), model.scoring)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"scoring={model.scoring!r} is not valid: {error}") from error


def _printed(scorers: dict[str, Any]) -> dict[str, str]:
    return {name: repr(scorer) for name, scorer in scorers.items()}
