"""What users have stored: saved files and pickles, beside all that each model did at the time.

``saved/v1`` was written by release 0.1.0 (commit 6fd6229), with NumPy 2.4, SciPy 1.17 and
scikit-learn 1.9. Each later version of the format adds its folder, as ``keep("v2")`` did. A kept
file is never replaced. Only public names appear here, so that any release can be the writer.
"""

import copy
import dataclasses
import json
import pickle
from collections.abc import Mapping
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.gaussian_process import kernels as theirs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, KernelPCA, KernelRidge, NuSVC, NuSVR, OneClassSVM
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels import (
    RBF,
    Constant,
    Kernel,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    Sigmoid,
)
from gramian.rkhs import Function, check_mercer, mercer_expansion
from gramian.rl import KernelQIteration
from tests.python.io.saved_models import (
    BINARY,
    CASES,
    EVERY_KERNEL,
    FRAME,
    QUERIES,
    SPARSE,
    THREE,
    TWO_Y,
    X,
    Y,
    answers,
    points,
    rows_for,
)

KEPT = Path(__file__).with_name("saved")
MORE = points(3, 70)


# The kept pickles name these, so they must stay in this module.
class OwnSVC(SVC):
    def __init__(self, *, C=1.0, colour="red"):
        super().__init__(C=C)
        self.colour = colour

    def fit(self, X, y):
        self.n_rows_ = len(X)
        return super().fit(X, y)


class OwnRegressor(Regressor):
    pass


def overlap(a, b, power=1):
    """A kernel of two single samples."""
    return np.minimum(np.abs(a), np.abs(b)).sum() ** power


def with_note(model):
    model.note = {"author": "Ada", "rows": [1, 2]}
    return model


def with_requests(model):
    with config_context(enable_metadata_routing=True):
        return model.set_fit_request(sample_weight="w").set_score_request(sample_weight=False)


def pipeline(model):
    return make_pipeline(StandardScaler(), model)


def kernels():
    return [
        *(RBF(), Laplacian(), Matern(), RationalQuadratic(), Periodic()),
        *(Constant(), Linear(), Polynomial(), Sigmoid()),
        RBF([1, 2], active_dims=[0, 2], bounds={"length_scale": (0.1, 10)}),
        Laplacian(2, active_dims=[1], fixed=["length_scale"]),
        Matern([1, 2, 3], nu=2.5, bounds={"length_scale": (0.5, np.inf)}),
        RationalQuadratic(2, 3, active_dims=[2, 0], fixed=["alpha"], bounds={"alpha": (1, 5)}),
        Periodic(2, 3, active_dims=[0], fixed=["length_scale"], bounds={"period": (2, 4)}),
        Constant(2, fixed=["value"]),
        Linear(active_dims=[1, 2]),
        Polynomial(2, 0.5, 2, active_dims=[0, 1], fixed=["coef0"], bounds={"gamma": (0.1, 1)}),
        Sigmoid(0.1, -1, active_dims=[2], fixed=["gamma"]),
        RBF() + Linear(),
        RBF() * Linear(),
        EVERY_KERNEL,
    ]


_FIXED = {"kernel": 2 * RBF(1.5), "optimize": False}
_SAMPLING = {"inference": "sampling", "n_draws": 100, "random_state": 0}
_WEIGHTS = np.linspace(0, 2, len(X))
_SEARCH = {"Cs": [1, 10], "gammas": [0.5], "cv": 2}
SAVED = CASES | {
    "svc_linear": lambda: SVC(kernel="linear", probability=True, random_state=0).fit(X + 3, BINARY),
    "svc_weighted": lambda: SVC(class_weight="balanced", decision_function_shape="ovo").fit(
        X.astype(np.float32), THREE, _WEIGHTS
    ),
    "svc_changed_after_fit": lambda: SVC().fit(X, THREE).set_params(kernel="linear", C=5),
    "nu_svc_sparse": lambda: NuSVC(nu=0.3, probability=True, random_state=0).fit(SPARSE, THREE),
    "svr_linear": lambda: SVR(kernel="linear").fit(X + 3, Y),
    "svr_requests": lambda: with_requests(SVR(kernel="sigmoid")).fit(X, Y),
    "svr_no_support": lambda: SVR(epsilon=10).fit(X, Y),
    "one_class_svm_linear": lambda: OneClassSVM(kernel="linear").fit(X + 1),
    "one_class_svm_precomputed": lambda: OneClassSVM(kernel="precomputed").fit(RBF()(X)),
    "svdd_linear": lambda: SVDD(0.2, kernel="linear").fit(X + 0.5),
    "svdd_linear_calibrated": lambda: (
        SVDD(0.2, kernel=Linear()).fit(X + 0.5).calibrate(points(20, 50), 0.2)
    ),
    "svdd_linear_sparse": lambda: SVDD(0.2, kernel="linear").fit(SPARSE),
    "svdd_polynomial": lambda: SVDD(C=0.2, kernel=Polynomial(2)).fit(FRAME),
    "svdd_precomputed": lambda: SVDD(0.3, kernel="precomputed").fit(RBF()(X)),
    "svccv_one_metric": lambda: SVCCV(scoring="f1_macro", **_SEARCH).fit(X, THREE),
    "svccv_no_refit": lambda: SVCCV(refit=False, **_SEARCH).fit(X, BINARY),
    "gp_regressor_default": lambda: Regressor().fit(FRAME, Y),
    "gp_regressor_fixed": lambda: Regressor(noise=0, mean="zero", **_FIXED).fit(X, Y[:, None]),
    "gp_regressor_composed": lambda: Regressor(
        RBF(active_dims=[0, 1]) * Periodic(period=3, fixed=["period"]) + Linear()
    ).fit(X, Y),
    "gp_regressor_pooled_groups": lambda: Regressor(RBF()).fit(
        np.vstack([X, X]), np.vstack([TWO_Y, TWO_Y + TWO_Y[::-1] * [0.02, 1]]) * [1, 100]
    ),
    "gp_regressor_vecchia_updated": lambda: (
        Regressor(mean="linear", method="vecchia", n_neighbors=4)
        .fit(X, TWO_Y, noise=_WEIGHTS / 100)
        .update(points(2, 30), TWO_Y[:2])
    ),
    "gp_regressor_inducing_updated": lambda: (
        Regressor(mean="linear", method="inducing", n_inducing=6)
        .fit(X, TWO_Y, noise=_WEIGHTS / 100)
        .update(points(2, 30), TWO_Y[:2])
    ),
    "gp_classifier_default": lambda: Classifier().fit(FRAME, THREE),
    "gp_classifier_ep_logistic": lambda: Classifier(theirs.RBF(), "logistic").fit(X, BINARY),
    "gp_classifier_ep_threshold": lambda: Classifier(link="threshold", **_FIXED).fit(X, BINARY),
    "gp_classifier_sampling_classes": lambda: Classifier(
        link="logistic", **_SAMPLING, **_FIXED
    ).fit(X[:6], [0, 1, 2] * 2),
    "gp_classifier_inducing_learned": lambda: Classifier(
        RBF(), "logistic", method="inducing", n_inducing=5
    ).fit(X, BINARY),
    "gp_regressor_table": lambda: Regressor().fit(FRAME.mask(FRAME > 0.9), Y),
    "table_encoder": lambda: gramian.TableEncoder().fit(FRAME.mask(FRAME > 0.9)),
    "kernel_ridge_linear": lambda: KernelRidge().fit(FRAME, Y, _WEIGHTS),
    "kernel_ridge_cosine": lambda: KernelRidge(kernel="cosine", solver="cg").fit(SPARSE, Y),
    "kernel_ridge_power": lambda: KernelRidge(kernel="poly", degree=1.5, coef0=2).fit(X, Y),
    "kernel_ridge_chi2": lambda: KernelRidge(kernel="chi2", gamma=0.5).fit(np.abs(X), Y),
    "kernel_ridge_precomputed": lambda: KernelRidge(kernel="precomputed").fit(RBF()(X), Y),
    "kernel_pca_sparse": lambda: KernelPCA(2, kernel="rbf", eigen_solver="arpack").fit(SPARSE),
    "kernel_pca_cosine": lambda: KernelPCA(2, kernel="cosine", fit_inverse_transform=True).fit(X),
    "kernel_pca_precomputed": lambda: KernelPCA(2, kernel="precomputed").fit(RBF()(X)),
    "kernel_q_iteration_episodes": lambda: KernelQIteration(Laplacian(0.5), 0.9).fit(
        FRAME, BINARY.astype(int), Y, FRAME[::-1], Y > 1
    ),
}
_COUNTS = np.round(2 * np.exp(Y))
LIKELIHOODS = {  # which version 1 had not
    "gp_student_t": lambda: Regressor(likelihood="student_t").fit(X, TWO_Y, _WEIGHTS / 100),
    "gp_heteroscedastic": lambda: Regressor(likelihood="heteroscedastic").fit(FRAME, Y),
    "gp_lognormal": lambda: Regressor(RBF(), likelihood="lognormal").fit(X, np.exp(Y)),
    "gp_poisson": lambda: Regressor(
        RBF(), likelihood="poisson", method="vecchia", n_neighbors=4
    ).fit(np.vstack([X, X]), np.append(_COUNTS, _COUNTS + 1), exposure=np.linspace(1, 2, 48)),
    "gp_negative_binomial": lambda: Regressor(
        RBF(), likelihood="negative_binomial", method="inducing", n_inducing=6
    ).fit(X, _COUNTS),
    "gp_classifier_vecchia": lambda: Classifier(RBF(), method="vecchia", n_neighbors=4).fit(
        X, THREE
    ),
}
SAVED |= LIKELIHOODS
ONLY_PICKLED = {
    "svc_callable": lambda: SVC(kernel=rbf_kernel).fit(X, THREE),
    "svdd_callable": lambda: SVDD(0.3, kernel=rbf_kernel).fit(X),
    "kernel_ridge_callable": lambda: KernelRidge(kernel=overlap, kernel_params={"power": 2}).fit(
        X, Y
    ),
    "kernel_pca_callable": lambda: KernelPCA(2, kernel=rbf_kernel, fit_inverse_transform=True).fit(
        X
    ),
    "svc_subclass": lambda: OwnSVC(C=2, colour="blue").fit(X, THREE),
    "gp_regressor_subclass": lambda: with_note(OwnRegressor(RBF()).fit(X, Y)),
    "svr_with_note": lambda: with_note(SVR().fit(X, Y)),
    "svccv_pipeline": lambda: SVCCV(
        pipeline(SVC()), scoring=["accuracy", "f1_macro"], refit="accuracy", **_SEARCH
    ).fit(X, THREE),
    "unfitted": lambda: [
        *(SVC(C=2), NuSVC(nu=0.3), with_note(SVR(kernel=RBF(2))), NuSVR(nu=0.3)),
        *(OneClassSVM(nu=0.2), SVDD(0.2), SVCCV(SVC(tol=0.01), **_SEARCH)),
        *(Regressor(Matern()), Classifier(link="logistic"), KernelRidge(2), KernelPCA(2)),
        KernelQIteration(discount=0.5),
    ],
    "kernels": kernels,
    "function": lambda: Function(RBF(2), X[:4], Y[:4]),
    "function_sparse": lambda: SVR().fit(SPARSE, Y).function_,
    "functions": lambda: KernelRidge(kernel="rbf").fit(X, TWO_Y).function_,
    "functions_of_other_kernels": lambda: [
        KernelRidge(**options).fit(np.abs(X), Y).function_
        for options in (
            {"kernel": "cosine"},
            {"kernel": "chi2", "gamma": 0.5},
            {"kernel": "poly", "degree": 1.5},
            {"kernel": overlap},
            {"kernel": rbf_kernel},
        )
    ],
    "mercer_checks": lambda: [check_mercer(RBF(), X), check_mercer(Sigmoid(2, -1), X)],
    "mercer_expansion": lambda: mercer_expansion(RBF(), X, 2),
}
DUMPED = {  # by joblib, with this compression
    "pipeline": (lambda: pipeline(SVC(probability=True, random_state=0)).fit(FRAME, THREE), 0),
    "pipeline_compressed": (
        lambda: make_pipeline(KernelPCA(2, kernel="rbf"), Regressor(RBF())).fit(X, Y),
        3,
    ),
}


def describe(value):
    """Return all that shows of a value through public names, in the types of JSON."""
    match value:
        case np.ndarray() | np.generic():
            return describe(value.tolist())
        case None | bool() | int() | float() | str():
            return value
        case Mapping():
            return {str(key): describe(each) for key, each in value.items()}
        case list() | tuple() | range():
            return [describe(each) for each in value]
        case np.random.RandomState():
            return copy.deepcopy(value).randint(1000, size=3).tolist()
    if sparse.issparse(value):
        value = {"sparse": value.toarray()}
    else:
        value = {"class": type(value).__name__} | _fields(value)
    return describe(value)


def _fields(value):
    match value:
        case Kernel():
            return {"repr": repr(value), "parameters": value.get_params(), "K": value(X[:2], MORE)}
        case Function():
            kernel = repr(value.kernel) if isinstance(value.kernel, Kernel) else None
            values = value(
                np.abs(QUERIES[:, : value.centres.shape[1]])
            )  # chi2 takes no negative entry
            return {"kernel": kernel, "centres": value.centres.shape, "values": values}
        case BaseEstimator() if not type(value).__module__.startswith("sklearn"):
            names = [name for name in dir(value) if name.endswith("_") and name[0] != "_"]
            found = {
                name: getattr(value, name) for name in [*names, "note"] if hasattr(value, name)
            }
            return {"parameters": value.get_params(deep=False)} | found
        case _ if hasattr(value, "steps"):
            return dict(value.steps)
        case theirs.Kernel() | BaseCrossValidator():
            return {"repr": repr(value)}
    is_record = dataclasses.is_dataclass(value)
    return dataclasses.asdict(value) if is_record else {"name": getattr(value, "__name__", None)}


def behaviour(model):
    """Return what a model shows, what it answers, and what it does next. It is left unchanged."""
    model = copy.copy(model)
    found = {"shows": describe(model)}
    if not hasattr(model, "n_features_in_"):
        return found
    if isinstance(model, SVDD):
        return found | describe(_of_a_ball(model))
    if getattr(model, "kernel", None) == "chi2":
        return found | describe({"predict": model.predict(np.abs(QUERIES))})
    if getattr(model, "kernel", None) == "precomputed" and isinstance(model, KernelPCA):
        return found | describe({"transform": model.transform(rows_for(model, QUERIES))})
    return found | describe(answers(model) | _of_its_own_methods(model))


def _of_its_own_methods(model):
    found, queries = {}, rows_for(model, QUERIES)
    if hasattr(model, "predict_log_proba"):
        found["predict_log_proba"] = model.predict_log_proba(queries)
    if isinstance(model, SVCCV) and model.refit:
        found["score"] = model.score(rows_for(model, X), THREE)
    if isinstance(model, SVR):
        found["requests"] = model.get_metadata_routing().fit.requests
    if isinstance(model, KernelPCA):
        found["output"] = type(model.transform(queries)).__name__, model.get_feature_names_out()
    if isinstance(model, Regressor | Classifier):
        found["gradient"] = gradient = model.log_marginal_likelihood(eval_gradient=True)[1]
        found["evidence_elsewhere"] = model.log_marginal_likelihood(np.zeros_like(gradient))
    if isinstance(model, Regressor):
        found["predict_std"] = model.predict(queries, return_std=True)[1]
        found["predict_gradient"] = model.predict_gradient(queries)
        found["loo_predict"] = model.loo_predict(return_std=True, relearn=False)
        more = rows_for(model, MORE)
        targets, likelihood = model.predict(more) + 0.1, getattr(model, "likelihood", "gaussian")
        known = {"exposure": 1} if likelihood == "poisson" else {}
        if likelihood != "gaussian":
            found["quantiles"] = model.predict_quantiles(queries, [0.1, 0.9])
            targets = np.ceil(targets)
        found["updated"] = model.update(more, targets, **known).predict(queries, True)
    return found


def _of_a_ball(model):
    is_precomputed = model.kernel == "precomputed"
    queries, normal = rows_for(model, QUERIES), rows_for(model, points(20, 80))
    diagonal = {"diagonal": np.ones(len(QUERIES))} if is_precomputed else {}
    methods = ("predict", "decision_function", "score_samples")
    found = {name: getattr(model, name)(queries, **diagonal) for name in methods}
    if model.kernel == "rbf":
        found["anomaly_score"] = model.anomaly_score(queries)
        found["explain"] = model.explain(queries)
    if not is_precomputed:
        found["calibrated"] = model.calibrate(normal, 0.3).decision_function(queries)
    return found


def keep(name, only=None):
    """Write a new folder of every case, or of `only` some, with the installed release."""
    folder = KEPT / name
    (files := folder / "files").mkdir(parents=True)
    (pickles := folder / "pickles").mkdir()
    models = {case: make() for case, make in (only or SAVED | ONLY_PICKLED).items()}
    for case, model in models.items():
        (pickles / f"{case}.pickle").write_bytes(pickle.dumps(model))
        if case in SAVED:
            gramian.save(model, files / f"{case}.gramian")
    for case, (make, compress) in ({} if only else DUMPED).items():
        models[case] = make()
        joblib.dump(models[case], pickles / f"{case}.joblib", compress)
    lines = [f'"{case}": {json.dumps(behaviour(model))}' for case, model in models.items()]
    (folder / "behaviour.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
