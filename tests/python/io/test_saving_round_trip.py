"""A loaded model is the saved one: in its state, its answers and whatever it goes on to do."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context, decomposition, model_selection, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import kernels as theirs
from sklearn.metrics import f1_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, KernelPCA, KernelRidge, NuSVC, NuSVR, OneClassSVM
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.io._archive.values import SKLEARN_KERNELS, SPLITTERS
from gramian.kernels import RBF, Kernel, Linear
from gramian.rl import KernelQIteration
from tests.python.io.saved_models import (
    BINARY,
    CASES,
    QUERIES,
    SPARSE,
    THREE,
    TWO_Y,
    X,
    Y,
    answers,
    fitted,
    points,
    unpack,
)


@pytest.fixture
def reload(tmp_path):
    def save_and_load(model):
        gramian.save(model, tmp_path / "model")
        return gramian.load(tmp_path / "model")

    return save_and_load


def assert_same(ours, theirs, place="model"):
    """Compare objects to the last attribute, so that a schema can't forget a new one."""
    if isinstance(ours, float):  # NumPy's or Python's
        assert_array_equal(ours, theirs, place)
        return
    assert type(ours) is type(theirs), place
    if isinstance(ours, np.ndarray):
        assert_array_equal(ours, theirs, place, strict=True)
    elif sparse.issparse(ours):
        assert_same(ours.toarray(), theirs.toarray(), place)
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), place
        for key in ours:
            assert_same(ours[key], theirs[key], f"{place}.{key}")
    elif isinstance(ours, list | tuple):
        assert_same(dict(enumerate(ours)), dict(enumerate(theirs)), place)
    elif isinstance(ours, np.random.RandomState):
        assert_same(ours.get_state(), theirs.get_state(), place)
    elif hasattr(ours, "__dict__") and not isinstance(ours, Kernel | type):
        assert_same(ours.__getstate__(), theirs.__getstate__(), place)
    else:
        assert ours == theirs, place


@pytest.mark.parametrize("case", CASES)
def test_state_and_answers_come_back_to_the_bit(case, reload):
    model = copy.copy(fitted(case))
    loaded = reload(model)
    assert_same(loaded, model)
    assert_same(answers(loaded), answers(model))
    assert_same(answers(pickle.loads(pickle.dumps(loaded))), answers(model))
    assert_same(clone(loaded), clone(model))


@pytest.mark.parametrize("case", CASES)
def test_saving_a_loaded_model_gives_the_same_bytes(case, reload, tmp_path):
    gramian.save(reload(fitted(case)), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


WIDE = points(400)


def fixed(noise, length_scale=1.0):
    return Regressor(RBF(length_scale), noise, optimize=False).fit(WIDE, WIDE[:, 0])


CORNERS = {
    "no support vector": lambda: SVR(epsilon=10).fit(X, Y),
    "no sparse support vector": lambda: SVR(epsilon=10).fit(SPARSE, Y),
    "a class of no weight": lambda: NuSVC(nu=0.2, class_weight={"low": 0}).fit(X, THREE),
    "gamma of 0": lambda: SVC(gamma=0).fit(X, THREE),
    "float labels": lambda: SVC().fit(X, BINARY * np.float32(3)),
    "huge labels": lambda: SVC().fit(X, BINARY + np.uint64(2**64 - 2)),
    "labels like fields": lambda: SVC().fit(X, pd.Series(np.where(BINARY, "inf", '{"array": 1}'))),
    "a changed kernel": lambda: SVC().fit(X, THREE).set_params(kernel="linear", C=5),
    "a linear ball": lambda: SVDD(C=np.inf, kernel="linear").fit(X),
    "a search without refit": lambda: SVCCV(Cs=[1], cv=2, refit=False).fit(X, THREE),
    "a search without gamma": lambda: SVCCV(SVC(kernel=Linear()), Cs=[1], cv=2).fit(X, THREE),
    "default regressor": lambda: Regressor().fit(X, Y),
    "one row": lambda: Regressor(mean="zero").fit(X[:1], Y[:1, None]),
    "two updates": lambda: fixed(0.1).update(X, Y).update(WIDE + 1, WIDE[:, 0]),
    "vecchia's update": lambda: copy.copy(fitted("gp_regressor_vecchia")).update(QUERIES, Y[:5]),
    "an inducing update": lambda: copy.copy(fitted("gp_regressor_inducing")).update(X[:2], Y[:2]),
    "no noise": lambda: Regressor(RBF(0.3), 0, "zero", False, "vecchia").fit(X, TWO_Y),
    "a refitted libsvm model": lambda: copy.copy(fitted("libsvm_svc")).fit(X, THREE),
    "an inducing step": lambda: Classifier(
        RBF(), "threshold", optimize=False, method="inducing"
    ).fit(X, BINARY),
    "sparse ridge": lambda: KernelRidge(kernel="cosine", solver="cg").fit(SPARSE, Y),
    "dense components": lambda: KernelPCA(3, kernel="rbf", eigen_solver="dense").fit(WIDE),
    "lanczos": lambda: KernelPCA(3, kernel="rbf", eigen_solver="arpack").fit(WIDE),
    "a strided view": lambda: KernelPCA(2, copy_X=False).fit(np.asfortranarray(WIDE)[::2]),
    "no component": lambda: KernelPCA(kernel="rbf").fit(np.ones((3, 3))),
    "one action": lambda: KernelQIteration(discount=0.5).fit(X, [b"go"] * len(X), Y, X),
}


@pytest.mark.parametrize("corner", CORNERS)
def test_unusual_models_come_back_too(corner, reload):
    model = CORNERS[corner]()
    loaded = reload(model)
    assert_same(loaded, model)
    assert_same(answers(loaded), answers(model))


@pytest.mark.parametrize(
    ("model", "y", "change"),
    [
        (SVC(), THREE, {"C": 2}),
        (NuSVC(nu=0.3), THREE, {"nu": 0.35}),
        (SVR(), Y, {"C": 2}),
        (NuSVR(), Y, {"C": 2}),
        (OneClassSVM(), None, {"nu": 0.45}),
        (SVDD(0.3), None, {"nu": 0.35}),
        (Regressor(), Y, {}),
        (Regressor(theirs.RBF() + theirs.WhiteKernel()), Y, {}),
        (Classifier(RBF()), BINARY, {}),
    ],
)
def test_a_warm_fit_goes_exactly_as_it_would_have(model, y, change, reload):
    model = clone(model).set_params(warm_start=True)
    model.fit(X[:20], y if y is None else y[:20]).set_params(**change)
    loaded = reload(model).fit(X, y)
    assert_same(loaded, model.fit(X, y))
    cold = answers(clone(model).fit(X, y))
    assert any((values != cold[name]).any() for name, values in answers(loaded).items())


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("gp_")])
def test_a_gaussian_process_rebuilds_its_factor_for_everything(case, reload):
    model = copy.copy(fitted(case))
    loaded = reload(model)
    assert_same(
        loaded.log_marginal_likelihood(eval_gradient=True),
        model.log_marginal_likelihood(eval_gradient=True),
    )
    if isinstance(model, Regressor):
        assert_same(loaded.loo_predict(return_std=True), model.loo_predict(return_std=True))
        assert_same(loaded.predict_gradient(QUERIES), model.predict_gradient(QUERIES))
        assert_same(loaded.sample_y(QUERIES), model.sample_y(QUERIES))
        more = points(3, 70), model.predict(points(3, 71))
        assert_same(answers(loaded.update(*more)), answers(model.update(*more)))


def test_a_factor_that_an_update_gave_jitter_is_rebuilt_to_the_bit(reload):
    model = fixed(0, length_scale=0.1).update(QUERIES + 0.1, Y[:5])
    with pytest.warns(RuntimeWarning, match="jitter"):
        model.update(WIDE[:1], WIDE[:1, 0])
    model.update(points(30, 0.3), np.zeros(30))
    assert_same(answers(reload(model)), answers(model))


def test_the_file_of_a_gaussian_process_is_linear_in_its_rows(tmp_path):
    gramian.save(fixed(0.1), tmp_path / "model")
    assert max(array.size for array in unpack(tmp_path / "model")[1].values()) == WIDE.size


def test_a_ball_explains_and_calibrates(reload):
    model = copy.copy(fitted("svdd"))
    loaded = reload(model)
    assert_same(loaded.explain(QUERIES), model.explain(QUERIES))
    assert loaded.calibrate(X, 0.3).offset_ == model.calibrate(X, 0.3).offset_


def test_a_search_scores_by_its_metric(reload):
    search = SVCCV(Cs=[0.1], cv=2, scoring="f1_macro").fit(X, THREE)
    assert reload(search).score(X, THREE) == f1_score(THREE, search.predict(X), average="macro")


def test_billions_of_sparse_features_stay_sparse(reload):
    wide = sparse.csr_matrix(([1.0, 2.0], [0, 2 * 10**9], [0, 1, 2]), shape=(2, 2**31 - 1))
    model = SVC(gamma=1).fit(wide, [0, 1])
    assert_array_equal(reload(model).decision_function(wide), model.decision_function(wide))


def test_metadata_requests_are_kept(reload):
    with config_context(enable_metadata_routing=True):
        model = SVR().set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
    routing = reload(model.fit(X, Y)).get_metadata_routing()
    assert routing.fit.requests == {"sample_weight": "w"}
    assert routing.score.requests == {"sample_weight": False}


def used_random_state():
    random = np.random.RandomState(1)
    random.standard_normal()  # which leaves a spare value
    return random


def splitter(name):
    required = {"p": 2, "n_groups": 2, "test_fold": [0, 1, -1], "n_splits": 3}
    return getattr(model_selection, name)(
        **{k: required[k] for k in required if k in SPLITTERS[name]}
    )


SCIKIT_KERNEL = (
    theirs.ConstantKernel(2, "fixed") * theirs.RBF(np.ones(3), (1e-3, np.inf)) ** 2
    + theirs.Matern(nu=np.inf) * theirs.RationalQuadratic() * theirs.ExpSineSquared()
    + theirs.DotProduct()
    + theirs.PairwiseKernel(metric="poly", pairwise_kernels_kwargs={"degree": 2})
    + theirs.WhiteKernel()
)


@pytest.mark.parametrize(
    ("case", "name", "value"),
    [
        ("svc", "random_state", used_random_state()),
        ("svc", "class_weight", {1: 2, "1": 0.5, 2.5: np.float32(3), np.str_("a"): 1, False: 1}),
        ("svc", "class_weight", {"array": 1}),
        ("svc", "C", np.float64("inf")),
        ("svc", "degree", np.uint8(2)),
        ("svc", "shrinking", np.False_),
        ("svc", "max_iter", 10**30),
        ("svccv", "Cs", range(1, 9, 2)),
        ("svccv", "gammas", np.array(["scale", 0.1], object)),
        ("svccv", "scoring", {"f1_macro", "accuracy"}),
        ("svccv", "scoring", {"f1_macro": "f1_macro", "accuracy": "accuracy"}),
        ("svccv", "cv", [(np.arange(3), [4, 5])]),
        *(("svccv", "cv", splitter(name)) for name in SPLITTERS),
        ("gp_regressor_exact", "kernel", SCIKIT_KERNEL),
    ],
)
def test_parameters_keep_their_values_and_types(case, name, value, reload):
    kept = getattr(reload(copy.copy(fitted(case)).set_params(**{name: value})), name)
    assert_same(kept, value)
    assert type(kept) is type(value)


def test_every_argument_of_scikit_learns_kernels_is_in_the_format():
    parts = [part for part in SCIKIT_KERNEL.get_params().values() if hasattr(part, "get_params")]
    found = {type(part).__name__: set(part.get_params(deep=False)) for part in parts}
    assert found == {name: set(arguments) for name, arguments in SKLEARN_KERNELS.items()}


def dot(A, B):
    return A @ B.T


class OwnSVC(SVC):
    pass


class OwnFolds(model_selection.KFold):
    pass


def search(**options):
    return SVCCV(**{"Cs": [1], "gammas": [1], "cv": 2} | options).fit(X, BINARY)


REFUSED = {
    "parameter kernel holds <function dot": lambda: SVC(kernel=dot).fit(X, THREE),
    "kernel <function dot": lambda: SVC(kernel=dot).fit(X, THREE).set_params(kernel="rbf"),
    "no place for code": lambda: KernelRidge(kernel=dot).fit(X, Y),
    "not a .*OwnSVC": lambda: OwnSVC().fit(X, THREE),
    "parameter scoring": lambda: search(scoring=make_scorer(f1_score)),
    "scoring has been changed": lambda: search(scoring="f1").set_params(scoring="recall"),
    "parameter refit": lambda: search(refit=lambda _: 0),
    "for a generator": lambda: search(cv=model_selection.KFold(2).split(X)),
    "for a OwnFolds": lambda: search(cv=OwnFolds(2)),
    "for a RandomState": lambda: search(
        estimator=SVC(random_state=np.random.RandomState(np.random.PCG64(0)))
    ),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_code_is_refused_with_the_route_to_take_and_the_old_file_stays(reason, tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match=f"{reason}.*joblib.dump"):
        gramian.save(REFUSED[reason](), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("model", "ending"),
    [
        (model_selection.GridSearchCV(SVC(), {"C": [1]}), "Or save its best_estimator_, .*"),
        (model_selection.GridSearchCV(make_pipeline(SVC()), {"svc__C": [1]}), "Or save its .*"),
        (model_selection.GridSearchCV(make_pipeline(svm.SVC()), {"svc__C": [1]}), "run code."),
        (CalibratedClassifierCV(SVC(), cv=2), r"Or fit SVC\(probability=True\), .*"),
        (CalibratedClassifierCV(make_pipeline(SVC()), cv=2), "run code."),
        (svm.SVC(), r"Convert the model with gramian\.from_sklearn\(model\), .*"),
        (decomposition.KernelPCA(), "Or fit gramian.KernelPCA in its place."),
    ],
)
def test_a_wrapper_is_offered_only_the_ways_that_work(model, ending, tmp_path):
    with pytest.raises(ValueError, match=rf"joblib.dump\(model, path\).* {ending}$"):
        gramian.save(model.fit(X, THREE), tmp_path / "model")


def test_joblib_keeps_a_calibrated_pipeline(tmp_path):
    model = make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(kernel=dot), cv=2))
    joblib.dump(model.fit(X, THREE), tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_what_would_not_load_is_not_saved(tmp_path):
    path, model = tmp_path / "model", SVR().fit(X, Y)
    with pytest.raises(NotFittedError, match="Call fit before saving"):
        gramian.save(SVR(), path)
    with pytest.raises(ValueError, match=r"save\(model, path\)"):
        gramian.save(path, model)
    with pytest.raises(ValueError, match="must be a fitted estimator; got <class"):
        gramian.save(SVR, path)
    with pytest.raises(ValueError, match=r"Can't save this SVR\. C must be"):
        gramian.save(copy.copy(model).set_params(C=-1), path)
    model.dual_coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="coefficients must be finite"):
        gramian.save(model, path)
    assert not path.exists()
