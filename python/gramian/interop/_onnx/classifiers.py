"""The labels, scores and probabilities of classifiers, as graphs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gramian._operators.one_against_one import opponents, pair_numbers
from gramian.interop._onnx.expansion import sums
from gramian.interop._onnx.graph import refusal
from gramian.interop._onnx.tensor import Array, fold
from gramian.svm._classifier import Classifier, _scores
from gramian.svm._platt import LEAST_PROBABILITY, classes_with_weight

Outputs = dict[str, Array]


def one_against_one(model: Classifier, X: Array) -> Outputs:
    """Return what `predict`, `predict_proba` and `decision_function` do."""
    values, n_classes = _pair_values(model, X), len(model.classes_)
    # The value of each class against each other one, which is positive if it wins.
    classes = np.arange(n_classes)
    others = opponents(classes, n_classes)
    signs = np.where(classes < others, 1.0, -1.0) * (-1 if n_classes == 2 else 1)
    leads = signs * values[:, pair_numbers(classes, n_classes)]

    def votes(wins_draws: NDArray[np.bool_]) -> Array:
        return np.where(leads == 0, wins_draws * 1.0, (leads > 0) * 1.0).sum(axis=1)

    scores = _scores(votes(classes < others), leads.sum(axis=1))
    if model.break_ties and n_classes > 2:
        winners = scores.argmax(axis=1)
    else:  # A model from a libsvm file breaks ties in the file's order of classes.
        listed = getattr(model, "_libsvm", None)
        ranks = np.argsort(listed["label_order"]) if listed else classes
        winners = (n_classes * votes(ranks > ranks[others]) - ranks).argmax(axis=1)
    outputs = {"label": _labels(model.classes_, winners)}
    if model.probability and len(model.probA_):
        outputs["probabilities"] = _probabilities(model, values)
    if n_classes == 2:
        return outputs | {"scores": values[:, 0]}
    return outputs | {"scores": values if model.decision_function_shape == "ovo" else scores}


def one_against_rest(model: Any, each: list[Outputs]) -> Outputs:
    """Join the outputs of the classifiers in scikit-learn's ``OneVsRestClassifier``."""
    scores = np.column_stack([outputs["scores"] for outputs in each])
    is_binary = len(each) == 1
    winners = (scores[:, 0] > 0).astype(np.int64) if is_binary else scores.argmax(axis=1)
    joined = {"label": _labels(model.classes_, winners)}
    if "probabilities" in each[0]:
        shares = np.column_stack([outputs["probabilities"][:, 1] for outputs in each])
        shares = np.hstack([1 - shares, shares]) if is_binary else shares
        joined["probabilities"] = shares / shares.sum(axis=1, keepdims=True)
    return joined | {"scores": scores[:, 0] if is_binary else scores}


def label_values(classes: NDArray[Any]) -> NDArray[Any]:
    """Return the classes as booleans, int64, float64 or strings."""
    values = np.array(classes.tolist())
    dtypes = {"b": np.bool_, "i": np.int64, "f": np.float64, "U": np.object_}
    if classes.dtype.kind in "mM" or values.dtype.kind not in dtypes:
        raise refusal(f"labels of type {classes.dtype}", "Use integers or strings.")
    return values.astype(dtypes[values.dtype.kind])


def _labels(classes: NDArray[Any], positions: Array) -> Array:
    return positions.beside(label_values(classes))[positions]


def _pair_values(model: Classifier, X: Array) -> Array:
    pairs = model._pairs(None)
    weights, counts, intercepts = pairs._layout
    ends, n_classes = np.cumsum(counts), len(counts)
    first, second = np.triu_indices(n_classes, 1)

    def by_pair(K: Array) -> Array:
        """Sum each class's vectors against each other class, and then add a pair's two halves."""
        blocks = map(slice, ends - counts, ends)
        halves = np.hstack([K[:, block] @ weights[:, block].T for block in blocks])
        width = n_classes - 1
        return halves[:, first * width + second - 1] + halves[:, second * width + first]

    return sums(pairs.expansion, X, by_pair) + intercepts


def _probabilities(model: Classifier, values: Array) -> Array:
    """Solve the system of `class_probabilities`."""
    A, B, n_classes = model.probA_, model.probB_, len(model.classes_)
    exponents = (-A if n_classes == 2 else A) * values + B
    wins = np.clip(expit(-exponents), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    both = np.hstack([wins, 1 - wins])
    if n_classes == 2:
        return both
    # Where in `both` each class has its chance against each other one.
    first, second = np.triu_indices(n_classes, 1)
    places, eye = np.zeros((n_classes, n_classes), np.int64), np.eye(n_classes)
    places[first, second], places[second, first] = np.arange(2 * len(first)).reshape(2, -1)
    r, transposed = (both[:, each] * (1 - eye) for each in (places, places.T))
    system = 1 - r * transposed + eye * np.square(transposed).sum(axis=2, keepdims=True)
    present = classes_with_weight(A, B, n_classes)
    p = _solve_for_ones(system[:, present, present]) @ eye[present]
    p = np.maximum(p, np.finfo(np.float64).eps)
    return p / p.sum(axis=1, keepdims=True)


def _solve_for_ones(systems: Array) -> Array:
    """Eliminate as Gauss and Jordan do. The matrices are positive definite, so need no pivoting."""
    size = systems.shape[1]
    eye = systems.beside(np.eye(size))

    def eliminate(k: Array, augmented: Array) -> Array:
        row, column = augmented[:, k], augmented[:, :, k]
        scaled = row / row[:, k, np.newaxis]
        return augmented - (column - eye[k])[:, :, np.newaxis] * scaled[:, np.newaxis]

    ones = np.zeros_like(systems[:, :, :1]) + 1
    return fold(eliminate, size, np.concatenate([systems, ones], axis=2))[:, :, size]
