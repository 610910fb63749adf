"""The attributes of the release's objects, as the version 1 state that its `save` wrote.

Each function takes what it reads out of the `old` attributes. What is left belongs to a user, a
subclass or scikit-learn. What the release couldn't save takes the form that it has today.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gramian._checks.points import is_sparse
from gramian._state.records import Fields, describe_labels, describe_points, floats, integers
from gramian._state.released_pickles import modules

_KERNEL_TYPES = {
    **{name: name.lower() for name in ("Constant", "Linear", "Polynomial", "Sigmoid", "Periodic")},
    **{name: name.lower() for name in ("RBF", "Laplacian", "Matern", "Sum", "Product")},
    "RationalQuadratic": "rational_quadratic",
}
_TIMES = ("mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time")


def estimator_document(name: str, attributes: Fields) -> tuple[Fields, Fields]:
    """Return the document of an estimator of this public class, and its other attributes."""
    old = dict(attributes)
    sign_of_a_fit, describe = _ESTIMATORS[name.removeprefix("Libsvm")]
    state = describe(old) if sign_of_a_fit in old else None
    if state and name.startswith("Libsvm"):
        state["libsvm"] = _libsvm_header(old.pop("_libsvm_header", None))
    names = old.pop("feature_names_in_", None)
    document = {
        "version": 1,
        "estimator": name,
        "parameters": {key: value for key, value in old.items() if "_" not in (key[0], key[-1])},
        "feature_names": None if names is None else list(names),
        "state": state,
    }
    return document, old


def function_state(old: Fields) -> Fields:
    """Return the state of a `Function`."""
    kernel = old["_kernel"]
    if type(kernel).__module__ == modules.__name__:
        kernel = _pairwise_function(type(kernel).__name__, vars(kernel))
    centres, coefficients = old["_centres"], old["_coefficients"]
    return {
        "version": 1,
        "kernel": kernel,
        "centres": centres,
        "coefficients": coefficients,
        "total": None,
    }


def _pairwise_function(name: str, old: Mapping[str, Any]) -> Fields:
    if name == "_UserKernel":
        return {
            "formula": old["function"],
            "params": old["params"],
            "takes_rows": old["takes_rows"],
        }
    formula = {"_Cosine": "cosine", "_Power": "power", "_ChiSquared": "chi2"}[name]
    params = {key: value for key, value in old.items() if key != "threads"}
    return {"formula": formula, "params": params, "takes_rows": False}


def kernel_document(kind: type, attributes: Fields) -> Fields:
    """Return the document of a kernel of this class, without the limits of its last fit."""
    fields = {name: _plain(value) for name, value in attributes.items() if name != "_limits"}
    state = {"type": _kernel_type(kind)} | fields
    return {"version": 1, "estimator": kind.__name__, "state": state, "limits": []}


def _drop(old: Fields, *names: str) -> None:
    """Forget attributes that follow from the state."""
    for name in names:
        old.pop(name, None)


def _kernel(kernel: Any) -> Any:
    """Describe one of our kernels, which pickle has already restored. Leave anything else."""
    kind = type(kernel)
    if not any(base.__module__ == "gramian.kernels" for base in kind.__mro__):
        return kernel
    return kernel_document(kind, vars(kernel))["state"]


def _kernel_type(kind: type) -> str | type:
    """Return the name of one of our classes. A user's subclass stands for itself."""
    return _KERNEL_TYPES[kind.__name__] if kind.__module__ == "gramian.kernels" else kind


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: list(interval) for name, interval in value.items()}
    return list(value) if isinstance(value, tuple) else _kernel(value)


# Support vector machines


def _machine(old: Fields) -> Fields:
    kernel, samples = old.pop("_fitted_kernel"), old.pop("_support_samples")
    n_rows, *shape = old.pop("shape_fit_")
    vectors, coefficients = old.pop("support_vectors_"), old.pop("dual_coef_")
    if samples is not None:
        vectors = {"samples": samples, "shape": tuple(shape)}
    else:
        vectors = None if isinstance(kernel, str) else describe_points(vectors)
    _drop(old, "n_support_")
    return {
        "kernel": _kernel(kernel),
        "n_features": shape[0] if samples is None else None,
        "n_training_rows": n_rows,
        "support_rows": integers(old.pop("support_")),
        "support_vectors": vectors,
        "coefficients": floats(coefficients.toarray() if is_sparse(coefficients) else coefficients),
        "certificate": {
            "converged": not old.pop("fit_status_"),
            "iterations": np.atleast_1d(integers(old.pop("n_iter_"))),
            "kkt_gaps": old.pop("kkt_gap_"),
            "dual_objectives": old.pop("dual_objective_"),
        },
    }


def _nu_svc(old: Fields) -> Fields:
    sigmoids = {"slopes": floats(old.pop("probA_")), "offsets": floats(old.pop("probB_"))}
    return {
        "classes": describe_labels(old.pop("classes_")),
        "class_weights": floats(old.pop("class_weight_")),
        "vectors_per_class": integers(old["n_support_"]),
        "intercepts": floats(old.pop("intercept_")),
        "sigmoids": sigmoids if len(sigmoids["slopes"]) else None,
        "upper_bounds": old.pop("_support_upper"),
        "pair_scales": old.pop("_pair_scales"),
    } | _machine(old)


def _svc(old: Fields) -> Fields:
    return _nu_svc(old) | {"margins": old.pop("margin_")}


def _svr(old: Fields) -> Fields:
    return _machine(old) | {"intercept": old.pop("intercept_")[0], "C": old.pop("_fitted_C")}


def _one_class(old: Fields) -> Fields:
    _drop(old, "offset_")
    return _machine(old) | {"intercept": old.pop("intercept_")[0]}


def _svdd(old: Fields) -> Fields:
    return _machine(old) | {
        "squared_centre_norm": old.pop("_squared_centre_norm"),
        "radius": old.pop("radius_"),
        "offset": old.pop("offset_"),
        "nu_times_n": old.pop("_total"),
        "gamma": old.pop("gamma_"),
    }


def _libsvm_header(header: Fields | None) -> Fields | None:
    if not header:
        return None
    if "label" in header:
        return {"label_order": floats(header["label"])}
    marks = header.get("prob_density_marks")
    return {
        "laplace_scale": header.get("probA", [None])[0],
        "density_marks": None if marks is None else floats(marks),
    }


def _svccv(old: Fields) -> Fields:
    results, scorer, n_folds = old.pop("cv_results_"), old.pop("scorer_"), old.pop("n_splits_")
    metrics = [
        {
            "name": name,
            "scores": floats([results[f"split{fold}_test_{name}"] for fold in range(n_folds)]),
            "means": results[f"mean_test_{name}"],
            "deviations": results[f"std_test_{name}"],
            "ranks": integers(results[f"rank_test_{name}"]),
        }
        for name in (scorer if old.pop("multimetric_") else ["score"])
    ]
    refitted = None
    if "best_estimator_" in old:
        refitted = {"model": old.pop("best_estimator_"), "seconds": old.pop("refit_time_")}
    _drop(old, "best_params_")
    return {
        "classes": describe_labels(old.pop("classes_")),
        "n_folds": n_folds,
        "candidates": results["params"],
        "times": {name: results[name] for name in _TIMES},
        "metrics": metrics,
        "best_index": old.pop("best_index_", None),
        "best_score": old.pop("best_score_", None),
        "refitted": refitted,
        "scorer": scorer,
    }


# Gaussian processes. Their named tuples are read by position, and other parts through `vars`.


def _gp_regressor(old: Fields) -> Fields:
    posterior, method = vars(old.pop("_posterior")), old.pop("method_")
    data, trend, learned = (vars(posterior[part]) for part in ("data", "trend", "hyperparameters"))
    (asked_kernel, white), asked_noise, optimize, _ = old.pop("_layout")
    target_shape = old.pop("_target_shape")
    _drop(old, "kernel_", "noise_")
    return {
        "n_features": old.pop("n_features_in_"),
        "n_targets": target_shape[0] if target_shape else None,
        "points": data["X"],
        "targets": data["Y"].reshape(len(data["X"]), *target_shape),
        "row_noise": data["row_noise"],
        "kernel": _kernel(learned["kernel"]),
        "noise": learned["noise"],
        "noise_bounds": _plain(learned["noise_bounds"]),
        "mean": {
            "has_constant": trend["has_intercept"],
            "columns": integers(trend["dims"]),
            "centres": trend["centre"],
            "spreads": trend["spread"],
            "levels": trend["level"],
        },
        "request": {
            "kernel": _kernel(asked_kernel),
            "white_noise": white and {"level": white[0], "bounds": _plain(white[1])},
            "noise": asked_noise,
            "optimize": optimize,
        },
        "method": method,
        "log_marginal_likelihood": old.pop("log_marginal_likelihood_value_"),
        "jitter": posterior["_jitter"],
        "posterior": _regression_posterior(method, posterior),
    }


def _regression_posterior(method: str, old: Mapping[str, Any]) -> Fields:
    if method == "exact":
        solution = zip(("alpha", "beta", "Q", "G", "R_inverse"), old["_solution"], strict=False)
        return dict(solution) | {"stages": integers(old["stages"])}
    if method == "vecchia":
        return {
            "n_neighbors": old["sizes"][0],
            "n_prediction_neighbors": old["sizes"][1],
            "order": integers(old["order"]),
            "beta": old["beta"],
            "beta_spread": old["beta_spread"],
        }
    return dict(zip(("moments", "remainder", "penalty"), old["sums"], strict=True)) | {
        "inducing_points": old["points"],
        "n_inducing": old["n_inducing"],
        "seed": old["seed"],
        "feature_means": old["means"],
        "alpha": old["weights"],
    }


def _gp_classifier(old: Fields) -> Fields:
    model, method = vars(old.pop("_model")), old.pop("method_")
    (asked_kernel, _), _, searched, _ = old.pop("_layout")
    if method == "inducing":
        signs = model["signs"]
        posterior = {
            "inducing_points": model["points"],
            "moments": model["moments"],
            "feature_means": model["coefficients"],
            "alpha": model["weights"],
        }
    else:
        signs = np.array([vars(problem)["signs"] for problem in model["problems"]])
        posterior = {"functions": [_latent(vars(latent)) for latent in model["latents"]]}
    _drop(old, "kernel_")
    return {
        "n_features": old.pop("n_features_in_"),
        "classes": describe_labels(old.pop("classes_")),
        "points": model["X"],
        "labels": integers(signs[0] > 0 if len(signs) == 1 else signs.argmax(axis=0)),
        "kernel": _kernel(model["kernel"]),
        "link": type(model["link"]).__name__.lower(),
        "label_noise": getattr(model["link"], "label_noise", None),
        "request": {"kernel": _kernel(asked_kernel), "searched": searched},
        "method": method,
        "inference": old.pop("inference_"),
        "log_marginal_likelihood": old.pop("log_marginal_likelihood_value_"),
        "effective_sample_size": old.pop("effective_sample_size_", None),
        "posterior": posterior,
    }


def _latent(old: Fields) -> Fields:
    sites = dict(zip(("site_precisions", "site_shifts"), old["sites"], strict=True))
    if "_draw_weights" in old:
        return sites | {"draws": old["_draw_weights"]}
    return sites | {"alpha": old["weights"]}


# The other estimators


def _pairwise(old: Fields) -> Fields:
    settings = old.pop("_kernel_settings")
    return {
        "n_features": old.get("n_features_in_"),
        "kernel": _kernel(settings["kernel"]),
        "gamma": settings["gamma"],
        "degree": settings["degree"],
        "coef0": settings["coef0"],
        "points": describe_points(old.pop("X_fit_")),
        "iterations": old.pop("n_iter_"),
        "kernel_params": settings["params"],
    }


def _ridge(old: Fields) -> Fields:
    coefficients = old.pop("dual_coef_")
    return _pairwise(old) | {
        "n_targets": coefficients.shape[1] if coefficients.ndim == 2 else None,
        "coefficients": coefficients,
        "solver": old.pop("solver_"),
        "residual": old.pop("residual_"),
    }


def _pca(old: Fields) -> Fields:
    inverse_map = None
    if "dual_coef_" in old:
        centres, coefficients = old.pop("X_transformed_fit_"), old.pop("dual_coef_")
        inverse_map = {"centres": centres, "coefficients": coefficients}
    _drop(old, "gamma_")
    return _pairwise(old) | {
        "eigenvalues": old.pop("eigenvalues_"),
        "eigenvectors": old.pop("eigenvectors_"),
        "row_means": old.pop("_row_means"),
        "origin": old.pop("_origin"),
        "inverse_map": inverse_map,
        "output": old.get("_sklearn_output_config", {}).get("transform"),
    }


def _q_iteration(old: Fields) -> Fields:
    return {
        "kernel": _kernel(old.pop("kernel_")),
        "n_features": old.pop("n_features_in_"),
        "actions": describe_labels(old.pop("actions_")),
        "states": old.pop("states_"),
        "action_of_pair": integers(old.pop("action_indices_")),
        "counts": integers(old.pop("counts_")),
        "targets": old.pop("targets_"),
        "error_bound": old.pop("error_bound_"),
        "iterations": old.pop("n_iter_"),
    }


# An attribute that only a fitted one had, and how to describe it then.
_ESTIMATORS: dict[str, tuple[str, Callable[[Fields], Fields]]] = {
    "SVC": ("_fitted_kernel", _svc),
    "NuSVC": ("_fitted_kernel", _nu_svc),
    "SVR": ("_fitted_kernel", _svr),
    "NuSVR": ("_fitted_kernel", _svr),
    "OneClassSVM": ("_fitted_kernel", _one_class),
    "SVDD": ("_fitted_kernel", _svdd),
    "SVCCV": ("cv_results_", _svccv),
    "GaussianProcessRegressor": ("_layout", _gp_regressor),
    "GaussianProcessClassifier": ("_layout", _gp_classifier),
    "KernelRidge": ("_kernel_settings", _ridge),
    "KernelPCA": ("_kernel_settings", _pca),
    "KernelQIteration": ("targets_", _q_iteration),
}
