"""SVCCV warns of a useless model or too narrow a grid, and only then."""

import re
import warnings

import numpy as np
import pytest
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import SVC, SVCCV
from tests.oracles import blobs

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 2))
y = np.where(X[:, 0] + 0.5 * RANDOM.normal(size=300) > 0.6, "rare", "usual")


def advice(*args, data=(X, y), **params):
    with warnings.catch_warnings(record=True, action="always") as caught:
        SVCCV(*args, **{"cv": 3} | params).fit(*data)
    assert all(each.category is UserWarning and each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught]


def peak_at(C, gamma):
    """Return a score that falls with the distance from these values."""
    return lambda model, *_: -np.abs(np.log([model.C / C, model.gamma / gamma])).sum() - 1


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "roc_auc", "neg_log_loss"])
def test_unscaled_features_give_a_constant_and_scaled_ones_do_not(scoring):
    svc = SVC(probability=True, random_state=0)
    params = {"Cs": [1], "gammas": [0.5], "scoring": scoring, "data": (X * 1e5, y)}
    (message,) = advice(svc, **params)
    assert "no better than a constant" in message
    assert "StandardScaler" in message
    assert not advice(make_pipeline(StandardScaler(), svc), **params)


def test_the_constant_is_the_best_for_the_metric_and_the_weights():
    def constant(*data, **params):
        (message,) = advice(Cs=[1e-6], gammas=[1], data=data, **params)
        return pytest.approx(float(re.search(r"ignores X scores (\S+)\.", message)[1]), abs=1e-3)

    is_rare, weights = y == "rare", np.where(y == "rare", 100, 1)
    assert constant(X, y) == 1 - is_rare.mean()
    assert constant(X, is_rare, scoring="f1") == 2 * is_rare.mean() / (1 + is_rare.mean())
    assert constant(X, y, weights) == np.average(is_rare, weights=weights)


@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(10)])
def test_the_constant_does_not_learn_the_held_out_class_from_its_absence(cv):
    labels = np.repeat([0, 1], 20)
    points = X[:40] + 2 * labels[:, None]
    assert not advice(Cs=[1], gammas=[0.2], cv=cv, data=(points, labels))


def test_a_metric_that_refuses_a_constant_does_not_end_the_search():
    def precision(truth, predicted):
        return int(((truth == predicted) & (truth == "rare")).sum()) / (len(set(predicted)) - 1)

    assert not advice(Cs=[1], gammas=[1], scoring=make_scorer(precision))


@pytest.mark.parametrize(
    ("peak", "expected"),
    [
        ((1, 1), []),
        ((100, 1), ["C=10 is the largest of Cs.*Extend Cs, for example with 100 and 1000"]),
        ((1, 1e-3), ["gamma=0.1 is the smallest of gammas.*with 0.01 and 0.001"]),
        ((1e-3, 100), ["C=0.1 is the smallest", "gamma=10 is the largest"]),
    ],
)
def test_each_edge_that_wins_is_named_with_the_way_out(peak, expected):
    pipeline = make_pipeline(StandardScaler(), SVC())
    messages = advice(pipeline, Cs=[10, 0.1, 1], gammas=[0.1, 10, 1], scoring=peak_at(*peak))
    assert all(re.search(*each) for each in zip(expected, messages, strict=True))


def test_an_edge_is_found_by_a_real_score_and_the_deciding_metric():
    params = {"Cs": [1e-3, 1e-2, 1], "gammas": [0.5]}
    (message,) = advice(**params)
    assert "C=1 is the largest" in message
    scoring = {"real": "accuracy", "planted": peak_at(1e-2, 0.5)}
    assert advice(scoring=scoring, refit="real", **params) == [message]
    for refit in ("planted", False, lambda _: 2):
        assert not advice(scoring=scoring, refit=refit, **params)


def test_an_edge_that_merely_ties_is_no_cause():
    assert not advice(Cs=[0.1, 1, 10], gammas=[0.1, 1], scoring=lambda m, *_: 2 - (m.C > 5))


def test_an_edge_with_nothing_beyond_it_is_no_cause():
    apart = blobs(n_features=20, spread=0.3)
    assert not advice(Cs=[1e-3, 1e3], gammas=[0.05], scoring=peak_at(1e6, 1), data=apart)
    assert not advice(Cs=[1, np.inf], gammas=[0.05], scoring=lambda m, *_: -1 / m.C, data=apart)
    assert not advice(Cs=[1], gammas=[0, 1], scoring=lambda m, *_: -m.gamma)
    assert not advice(Cs=[1, 2], gammas=[1], scoring=lambda m, *_: m.C / 2)  # a perfect score
    assert not advice(Cs=[1], gammas=["scale", 100])
