"""The fitted state of GaussianProcessClassifier. The factors are left out, and rebuilt on need."""

from __future__ import annotations

from typing import Any

import numpy as np

from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.records import Fields, Record, describe_labels, integers
from gramian.gp import GaussianProcessClassifier
from gramian.gp._exact import fitting
from gramian.gp._exact.latent import GaussianLatent, Latent, SampledLatent
from gramian.gp._exact.model import Model
from gramian.gp._exact.site_posterior import Prior, Sites
from gramian.gp._inducing.latent import InducingModel
from gramian.gp._likelihoods.links import Link, Logistic, Probit, Threshold
from gramian.kernels._state import describe_kernel, restore_kernel

_LINKS: dict[type[Link], str] = {Probit: "probit", Logistic: "logistic", Threshold: "threshold"}
_INFERENCES = {"exact": ["laplace", "ep", "variational", "sampling"], "inducing": ["variational"]}


def describe_classifier(model: GaussianProcessClassifier) -> Fields:
    """Return the state of a classifier."""
    fitted: Any = model._model
    layout: Any = model._layout
    (asked_kernel, _), _, searched, _ = layout
    if isinstance(fitted, InducingModel):
        signs, posterior = fitted.signs, _describe_inducing(fitted)
    else:
        signs = np.array([problem.signs for problem in fitted.problems])
        posterior = {"functions": [_describe_latent(latent) for latent in fitted.latents]}
    return {
        "n_features": int(model.n_features_in_),
        "classes": describe_labels(model.classes_),
        "points": fitted.X,
        "labels": integers(signs[0] > 0 if len(signs) == 1 else signs.argmax(axis=0)),
        "kernel": describe_kernel(fitted.kernel),
        "link": _LINKS[type(fitted.link)],
        "label_noise": getattr(fitted.link, "label_noise", None),
        "request": {"kernel": asked_kernel and describe_kernel(asked_kernel), "searched": searched},
        "method": model.method_,
        "inference": model.inference_,
        "log_marginal_likelihood": float(model.log_marginal_likelihood_value_),
        "effective_sample_size": vars(model).get("effective_sample_size_"),
        "posterior": posterior,
    }


def restore_classifier(model: GaussianProcessClassifier, state: Record) -> None:
    """Give a new classifier its state."""
    model.n_features_in_ = n_features = state.n_features()
    model.classes_ = state.labels("classes")
    X = state.rows("points", n_features)
    labels = state.integers("labels", (len(X),), high=len(model.classes_) - 1).astype(np.intp)
    state.require(len(np.unique(labels)) == len(model.classes_), "labels", "of every class")
    model.kernel_ = kernel = restore_kernel(state.record("kernel"), n_features)
    link = _restore_link(state)
    request = state.record("request")
    asked_kernel = restore_kernel(request.record("kernel")) if request.has("kernel") else None
    model._layout = ((asked_kernel, None), link, request.boolean("searched"), n_features)
    model.method_ = state.text("method", _INFERENCES)
    model.inference_ = state.text("inference", _INFERENCES[model.method_])
    model.log_marginal_likelihood_value_ = state.number("log_marginal_likelihood", finite=False)
    is_sampled = model.inference_ == "sampling"
    if is_sampled:
        model.effective_sample_size_ = state.number("effective_sample_size", finite=False)
    else:
        state.require(not state.has("effective_sample_size"), "effective_sample_size", "null")

    posterior = state.record("posterior")
    n_functions = 1 if len(model.classes_) == 2 else len(model.classes_)
    if model.method_ == "inducing":
        arrays = _restore_inducing(posterior, n_functions, n_features)
        model._model = InducingModel(X, fitting.against_the_rest(labels), kernel, link, *arrays)
        model._model._posteriors_on(thread_count())  # which are small, and test the moments
    else:
        prior, functions = Prior(kernel, X, threads=1), posterior.records("functions", n_functions)
        latents = [_restore_latent(function, prior, is_sampled) for function in functions]
        problems = fitting.pose_problems(model.inference_, link, labels)
        model._model = Model(X, kernel, link, problems, latents)


def _restore_link(state: Record) -> Link:
    name = state.text("link", _LINKS.values())
    if name != "threshold":
        state.require(not state.has("label_noise"), "label_noise", "null with this link")
        return fitting.make_link(name, 0.0)
    label_noise = state.number("label_noise")
    state.require(0 < label_noise < 0.5, "label_noise", "above 0 and below 0.5")
    return fitting.make_link(name, label_noise)


def _describe_latent(latent: Latent) -> Fields:
    fields = {"site_precisions": latent.sites.precision, "site_shifts": latent.sites.shift}
    if isinstance(latent, SampledLatent):
        return fields | {"draws": latent._draw_weights}
    return fields | {"alpha": latent.weights}


def _restore_latent(function: Record, prior: Prior, is_sampled: bool) -> Latent:
    """Return a latent function as it is after pickling. Its constructor would need the factor."""
    rows = prior.variance.shape
    sites = Sites(
        function.floats("site_precisions", rows, low=0), function.floats("site_shifts", rows)
    )
    latent: Latent = object.__new__(SampledLatent if is_sampled else GaussianLatent)
    latent.sites, latent._factor = sites, None
    with np.errstate(over="ignore"):
        if isinstance(latent, SampledLatent):
            latent._draw_weights = function.rows("draws", *rows)
            latent.weights = latent._draw_weights.mean(axis=0)
        elif isinstance(latent, GaussianLatent):
            latent._root = sites.root(prior.variance)
            latent.weights = function.floats("alpha", rows)
    return latent


def _describe_inducing(model: InducingModel) -> Fields:
    return {
        "inducing_points": model.points,
        "moments": model.moments,
        "feature_means": model.coefficients,
        "alpha": model.weights,
    }


def _restore_inducing(
    posterior: Record, n_functions: int, n_features: int
) -> tuple[Floats, Floats, Floats, Floats]:
    points = posterior.rows("inducing_points", n_features)
    shape = (n_functions, len(points))
    return (
        points,
        posterior.floats("moments", (*shape, len(points))),
        posterior.floats("feature_means", shape),
        posterior.floats("alpha", shape),
    )
