"""`max_time` ends every search at its best point so far. The clock here counts evaluations."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from gramian import GaussianProcessClassifier, GaussianProcessRegressor, _optimise
from gramian._optimise import Evaluation, Options, Stop, Summary, deadline, maximise
from gramian._optimise.lbfgsb import lbfgsb
from gramian.kernels import Matern
from tests.python.gp.regression_oracle import waves

X, Y = waves(200, n_targets=2)
MODELS = [
    *(GaussianProcessRegressor(method=each) for each in ("exact", "vecchia", "inducing")),
    *(GaussianProcessClassifier(method=each) for each in ("exact", "vecchia", "inducing")),
    *(GaussianProcessRegressor(likelihood=each) for each in ("student_t", "heteroscedastic")),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@pytest.fixture
def clock(monkeypatch):
    clock, require_finite = SimpleNamespace(now=0), _optimise.require_finite

    def tick(*parts):
        clock.now += 1
        require_finite(*parts)

    monkeypatch.setattr(_optimise, "require_finite", tick)
    for module in (_optimise, deadline):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    return clock


def fit(model, y=Y[:, 0], **options):
    is_classifier = isinstance(model, GaussianProcessClassifier)
    return clone(model).set_params(n_inducing=30, **options).fit(X, y > 3 if is_classifier else y)


@each_model
@pytest.mark.parametrize("kernel", [None, Matern()], ids=str)
def test_no_evaluation_begins_after_the_limit(model, kernel, clock):
    with pytest.warns(ConvergenceWarning, match="max_time=3 seconds"):
        fitted = fit(model, kernel=kernel, max_time=3, n_restarts_optimizer=10**9)
    assert 1 <= clock.now <= 3
    assert fitted.score(X, Y[:, 0] > 3 if hasattr(fitted, "classes_") else Y[:, 0]) > 0.7


@each_model
@pytest.mark.usefixtures("clock")
def test_more_time_gives_a_better_model(model):
    with pytest.warns(ConvergenceWarning, match="max_time"):
        none, some = (fit(model, kernel=Matern([1, 1, 1]), max_time=each) for each in (1, 4))
    assert none.log_marginal_likelihood() < some.log_marginal_likelihood()


@each_model
def test_ample_time_changes_nothing(model):
    ample, unlimited = (fit(model, kernel=Matern(), max_time=each) for each in (1e6, None))
    assert ample.kernel_ == unlimited.kernel_


@pytest.mark.parametrize("noise", [None, 0.01])
def test_several_targets_share_the_time(noise, clock):
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = fit(MODELS[0], Y * [1, 2], kernel=Matern(3.0), noise=noise, max_time=8)
    assert clock.now <= 8
    assert all(kernel.k2.length_scale != 3 for kernel in model.kernel_)


def test_the_best_point_is_kept_and_not_the_last(clock):
    def maximiser(objective, _start, _box):
        for theta in (0.0, 2.0, 5.0, 1.0):
            objective(np.array([theta]))

    def objective(theta):
        return Evaluation(-float((theta[0] - 1.5) ** 2), -2 * (theta - 1.5))

    box = np.array([[-9.0, 9.0]])
    with deadline.time_limit(3):
        best = maximise(objective, maximiser, Summary.start([0.0], box), Options(box))
    assert best.stop is Stop.OUT_OF_TIME
    assert_array_equal(best.theta, [2.0])
    with deadline.time_limit(3):  # which is too little for an evaluation that is known to be long
        maximise(objective, lbfgsb, best._replace(seconds=5), Options(box))
    assert clock.now == 3


@pytest.mark.parametrize(
    ("method", "stages"),
    [
        ("exact", ["Each target's noise", "Hyperparameters", "Trying more noise", "Factorising"]),
        ("vecchia", ["Hyperparameters", "Conditioning"]),
        ("inducing", ["Hyperparameters", "Inducing points", "Correcting the noise"]),
    ],
)
def test_verbose_names_the_stages(method, stages, capsys):
    fit(GaussianProcessRegressor(Matern(), method=method, verbose=True), Y)
    shown = capsys.readouterr().err
    assert [stage for stage in stages if stage not in shown] == []


@pytest.mark.usefixtures("clock")
def test_the_warning_points_at_the_users_line():
    with pytest.warns(ConvergenceWarning, match="max_time") as caught:
        GaussianProcessRegressor(max_time=1).fit(X, Y[:, 0])
    assert {each.filename for each in caught} == {__file__}
