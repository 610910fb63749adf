"""With scikit-learn's metadata routing, SVCCV shares out its arguments as GridSearchCV does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, get_config
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metadata_routing import get_routing_for_object

import gramian
from gramian import SVC, SVCCV
from tests.oracles import blobs

X, y = blobs(60, n_classes=2)
WEIGHTS, COSTS = np.random.default_rng(0).uniform(0.1, 5, (2, 60))
GROUPS = np.arange(60) // 5

needs_auto_requests = pytest.mark.skipif(
    "enable_metadata_auto_requests" not in get_config(), reason="needs scikit-learn 1.10"
)


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def margin(y, decisions, sample_weight=None, power=1):
    return np.average(np.tanh(decisions * (2 * y - 1)) ** power, weights=sample_weight)


def scorer(**requests):
    result = make_scorer(margin, response_method="decision_function")
    return result.set_score_request(**requests) if requests else result


def svc(weights):
    return SVC(tol=1e-9).set_fit_request(sample_weight=weights)


def both_searches(estimator, **options):
    prefix = "" if isinstance(estimator, SVC) else "svc__"
    options = {"cv": 3} | options
    grid = {f"{prefix}C": [1, 10], f"{prefix}gamma": [0.3]}
    return (
        SVCCV(estimator, Cs=[1, 10], gammas=[0.3], **options),
        GridSearchCV(estimator, grid, **options),
    )


def assert_alike(searches, **metadata):
    ours, theirs = (search.fit(X, y, **metadata) for search in searches)
    for name in (name for name in theirs.cv_results_ if name.startswith("split")):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name], atol=1e-6)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)
    return ours, theirs


@pytest.mark.parametrize(
    ("scaled", "fitted", "scored"),
    [(True, True, True), (True, False, False), (False, True, False), (False, False, True)],
)
def test_weights_go_to_the_parts_that_request_them(scaled, fitted, scored):
    pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=scaled), svc(fitted))
    searches = both_searches(pipeline, scoring=scorer(sample_weight=scored))
    assert_alike(searches, sample_weight=WEIGHTS)


def test_each_part_may_have_metadata_of_its_own():
    scoring = {"a": scorer(sample_weight="costs", power=True), "b": scorer(sample_weight="counts")}
    searches = both_searches(svc("counts"), scoring=scoring, refit="a")
    ours, theirs = assert_alike(searches, counts=WEIGHTS, costs=COSTS.tolist(), power=3)
    expected = margin(y, theirs.decision_function(X), COSTS, power=3)
    assert ours.score(X, y, costs=COSTS, power=3) == pytest.approx(expected, abs=1e-6)


def test_groups_and_weights_reach_a_nested_search():
    searches = both_searches(svc(True), scoring=scorer(sample_weight=True), cv=GroupKFold(2))
    params = {"groups": GROUPS, "sample_weight": WEIGHTS}
    ours, theirs = (cross_val_score(s, X, y, cv=GroupKFold(2), params=params) for s in searches)
    assert_allclose(ours, theirs, atol=1e-6)


def test_metadata_that_nothing_requests_is_refused():
    with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
        SVCCV(svc(None), scoring=scorer(sample_weight=True)).fit(X, y, WEIGHTS)
    with pytest.raises(TypeError, match="costs"):
        SVCCV().fit(X, y, costs=COSTS)
    with config_context(enable_metadata_routing=False), pytest.raises(TypeError, match="routing"):
        SVCCV().fit(X, y, costs=COSTS)


def test_a_saved_search_keeps_the_requests_of_its_svc(tmp_path):
    search = SVCCV(svc("counts"), Cs=[1], gammas=[1]).fit(X, y, counts=WEIGHTS)
    gramian.save(search, tmp_path / "search")
    assert gramian.load(tmp_path / "search").get_metadata_routing().consumes("fit", ["counts"])


@needs_auto_requests
def test_a_search_routes_weights_without_being_asked():
    searches = both_searches(make_pipeline(StandardScaler(), SVC(tol=1e-9)), scoring=scorer())
    assert_alike(searches, sample_weight=WEIGHTS)


@needs_auto_requests
@pytest.mark.parametrize(
    "name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "SVDD", "KernelRidge", "SVCCV"]
)
def test_estimators_request_weights_as_scikit_learns_do(name):
    assert get_routing_for_object(getattr(gramian, name)()).consumes("fit", ["sample_weight"])
