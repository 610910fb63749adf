"""A job that is larger than the memory budget is refused before it starts, or done in less."""

import numpy as np
import pytest

from gramian import KernelPCA, linalg
from gramian._runtime import memory as _memory
from gramian.kernels import RBF, Polynomial
from gramian.rkhs import check_mercer
from tests.python.faults.catalogue import (
    answers,
    assert_answers,
    each_estimator,
    fitted,
    make,
    points,
    questions,
    training,
)

BUDGET = 20_000_000
REFUSAL = r"would take [\d.,]+ [MGT]B of memory, but only 20.0 MB is available\. [A-Z].*\.$"


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr(_memory, "_available_memory", lambda: BUDGET)


@each_estimator
def test_a_fit_is_refused_and_the_old_model_stays(name):
    model, X = fitted(name, quick=True), points(name, 5)
    expected = answers(model, X)
    with pytest.raises(MemoryError, match=REFUSAL):
        model.fit(*training(name, 300_000))
    assert_answers(model, X, expected)


@pytest.mark.parametrize(
    "name", ["GPR-exact", "GPR-vecchia", "GPR-inducing", "GPC-ep", "GPC-sampling", "GPC-inducing"]
)
def test_a_joint_distribution_is_refused(name):
    offered = questions(fitted(name, quick=True))
    for question in offered.keys() & {"cov", "sample_y"}:
        with pytest.raises(MemoryError, match=REFUSAL):
            offered[question](points(name, 3000))


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(RBF(), id="matrix"),
        pytest.param(Polynomial(30).feature_map, id="feature_map"),
        pytest.param(lambda X: check_mercer(RBF(), X), id="check_mercer"),
        pytest.param(KernelPCA(kernel="rbf").fit, id="all components"),
        pytest.param(lambda _: linalg.cholesky(np.broadcast_to(1.0, (3000, 3000))), id="cholesky"),
    ],
)
def test_a_quadratic_call_is_refused(call):
    with pytest.raises(MemoryError, match=REFUSAL):
        call(points("", 3000))


@pytest.mark.parametrize(
    "name", ["SVC", "NuSVR", "SVDD", "SVCCV", "KernelRidge-cg", "KernelPCA-arpack"]
)
def test_a_matrix_beyond_the_budget_is_done_without(name, monkeypatch):
    data, X = training(name, 2000, n_features=30), points(name, 20, n_features=30)
    model = make(name, tol=1e-6)
    question = next(q for q in ("decision_function", "transform", "predict") if hasattr(model, q))
    frugal = getattr(model.fit(*data), question)(X)
    monkeypatch.undo()
    np.testing.assert_allclose(frugal, getattr(model.fit(*data), question)(X), atol=1e-4)
