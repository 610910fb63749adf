"""scikit-learn's other transformers of numbers, each as its formula in float64.

skl2onnx's converters are no substitute. Some work in float32 alone, and some compute another
function, as for ``Normalizer("max")`` on negative values.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import (
    KBinsDiscretizer,
    Normalizer,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
)
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from gramian._checks.points import as_dense
from gramian.interop._onnx.graph import refusal
from gramian.interop._onnx.scalers import scale
from gramian.interop._onnx.tensor import Array

_EPSILON = np.finfo(np.float64).eps
_NEARLY_ZERO = 1e-100  # an exponent at which a power transform is its limit, the logarithm


def _principal_components(step: Any, X: Array) -> Array:
    deviations = np.maximum(np.sqrt(step.explained_variance_), _EPSILON) if step.whiten else 1.0
    return _projected(step, X - step.mean_) / deviations


def _projected(step: Any, X: Array) -> Array:
    return X @ as_dense(step.components_).T


def _normalised(step: Any, X: Array) -> Array:
    match step.norm:
        case None:
            return X
        case "l1":
            norms = abs(X).sum(axis=1)
        case "l2":
            norms = np.sqrt(np.square(X).sum(axis=1))
        case _:
            norms = abs(X).max(axis=1)
    return X / np.where(norms < 10 * _EPSILON, 1.0, norms)[:, np.newaxis]


def _tfidf(step: TfidfTransformer, X: Array) -> Array:
    counts = np.where(X == 0, 0.0, 1 + np.log(X)) if step.sublinear_tf else X
    return _normalised(step, counts * step.idf_ if step.use_idf else counts)


def _monomials(step: PolynomialFeatures, X: Array) -> Array:
    """Multiply as many columns for each as the highest degree has, filling up with one of ones."""
    degrees = step.powers_.sum(axis=1)
    powers = np.column_stack([step.powers_, max(degrees.max(), 1) - degrees])
    factors = np.array([np.repeat(np.arange(len(each)), each) for each in powers])
    padded = np.column_stack([X, np.zeros_like(X[:, 0]) + 1])
    return functools.reduce(np.multiply, (padded[:, each] for each in factors.T))


def _powers(step: PowerTransformer, X: Array) -> Array:
    def power(logarithms: Array, exponents: Array) -> Array:
        exponents = np.where(exponents == 0, _NEARLY_ZERO, exponents.astype(np.float64))
        return np.expm1(exponents * logarithms) / exponents

    if step.method == "box-cox":
        X = power(np.log(X), step.lambdas_)
    else:
        sizes = np.log1p(abs(X))
        X = np.where(X < 0, -power(sizes, 2 - step.lambdas_), power(sizes, step.lambdas_))
    return scale(step._scaler, X) if step.standardize else X


def _ranks(step: QuantileTransformer, X: Array) -> Array:
    if step.output_distribution != "uniform":
        raise refusal("a QuantileTransformer to the normal distribution", "Use PowerTransformer.")
    columns, shares = [], step.references_
    for x, quantiles in zip(X.T, step.quantiles_.T, strict=True):
        # A quantile that repeats is a jump, and its own rank is halfway up, except at the ends.
        knots, first, counts = np.unique(quantiles, return_index=True, return_counts=True)
        below, above = shares[first], shares[first + counts - 1]
        ranks = ((x[:, np.newaxis] > knots) * (above - below)).sum(axis=1)
        if len(knots) > 1:
            ranks = ranks + np.interp(x, knots, np.cumsum([0, *(below[1:] - above[:-1])]))
        ranks = ranks + (np.equal.outer(x, knots) * (above - below) / 2).sum(axis=1)
        columns.append(np.where(x == knots[0], 0.0, np.where(x == knots[-1], 1.0, ranks)))
    return keeping_nan(np.column_stack(columns), X)


def _bins(step: KBinsDiscretizer, X: Array) -> Array:
    blocks = []
    for x, edges in zip(X.T, step.bin_edges_, strict=True):
        cells, starts = x[:, np.newaxis], np.append(-np.inf, edges[1:-1])
        bins = ((cells >= starts) * 1.0).sum(axis=1, keepdims=True) - 1
        codes = bins if step.encode == "ordinal" else bins == np.arange(len(starts))
        blocks.append(keeping_nan(codes, cells))
    return np.hstack(blocks)


def keeping_nan(values: Array, X: Array) -> Array:
    """Return `values` as floats, with NaN where `X` has it, which a comparison would hide."""
    return np.where(np.isnan(X), X, values)


FORMULAS = {
    GaussianRandomProjection: _projected,
    IncrementalPCA: _principal_components,
    KBinsDiscretizer: _bins,
    Normalizer: _normalised,
    PCA: _principal_components,
    PolynomialFeatures: _monomials,
    PowerTransformer: _powers,
    QuantileTransformer: _ranks,
    SparseRandomProjection: _projected,
    TfidfTransformer: _tfidf,
    TruncatedSVD: _projected,
}
