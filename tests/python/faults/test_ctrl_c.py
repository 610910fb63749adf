"""A real SIGINT ends every long call, and what was called goes on working."""

import gc
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gramian import KernelPCA, KernelRidge, linalg
from gramian.io import read_libsvm, read_libsvm_model
from gramian.io._libsvm import text
from gramian.kernels import RBF, Matern, Sigmoid
from gramian.rkhs import Function, check_mercer, mercer_expansion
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

pytestmark = pytest.mark.usefixtures("no_foreign_finalisers")

# In seconds of this process's CPU time, which other processes don't stretch.
DELAY, PATIENCE = 0.05, 3


def costly(n_terms):
    terms = [Matern(0.5 + term / n_terms) for term in range(n_terms)]
    while len(terms) > 1:
        terms = [left + right for left, right in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]


@pytest.fixture(autouse=True)
def like_a_terminal_on_two_cpus():
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with threadpool_limits(2):
        yield
    signal.signal(signal.SIGINT, handler)


@contextmanager
def stopped_by_ctrl_c():
    start, is_over, others = time.process_time(), threading.Event(), set(threading.enumerate())

    def press():
        while not is_over.wait(0.005):
            if time.process_time() > start + DELAY:
                signal.raise_signal(signal.SIGINT)
                return

    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        try:
            threading.Thread(target=press).start()
            yield
        finally:
            is_over.set()
    for thread in set(threading.enumerate()) - others:
        thread.join()
    assert time.process_time() - start < DELAY + PATIENCE


def test_a_press_during_a_collection_of_garbage():
    with stopped_by_ctrl_c():
        end = time.process_time() + DELAY + PATIENCE
        while time.process_time() < end:
            gc.collect()


@each_estimator
def test_a_long_fit(name):
    model, X = fitted(name, quick=True), points(name, 7)
    expected, params = answers(model, X), model.get_params(deep=False)
    long = {"kernel": costly(64), "optimize": "sampling" not in name, "n_threads": 2, "tol": 1e-9}
    long |= {"n_inducing": 1000, "n_neighbors": 100, "discount": 0.9999}
    model.set_params(**make(name, **long).get_params(deep=False))
    data = training(name, 10_000 if name.startswith(("GP", "Kernel")) else 100_000)
    with stopped_by_ctrl_c():
        model.fit(*data)
    assert_answers(model.set_params(**params), X, expected)
    assert_answers(model.fit(*training(name)), X, expected)


@pytest.mark.parametrize(
    ("name", "question", "n_queries"),
    [
        ("SVC-probabilities", "predict", 10**6),
        ("SVC-probabilities", "predict_proba", 10**6),
        ("SVR", "predict", 10**6),
        ("SVDD", "score_samples", 10**6),
        ("GPR-exact", "predict", 10**6),
        ("GPR-exact", "std", 10**6),
        ("GPR-exact", "cov", 7000),
        ("GPR-exact", "sample_y", 7000),
        ("GPR-exact", "predict_gradient", 10**6),
        ("GPR-vecchia", "std", 10**6),
        ("GPR-inducing", "std", 10**6),
        ("GPR-student", "quantiles", 10**6),
        ("GPC-vecchia", "predict_proba", 10**6),
        ("GPC-laplace", "predict_proba", 10**6),
        ("GPC-laplace", "cov", 7000),
        ("GPC-inducing", "predict_proba", 10**6),
        ("KernelRidge-cholesky", "predict", 10**6),
        ("KernelPCA-arpack", "transform", 10**6),
        ("KernelQIteration", "q_values", 10**6),
    ],
)
def test_a_long_prediction(name, question, n_queries):
    model = fitted(name, 100, quick=True, kernel=costly(64), n_inducing=100)
    ask, X = questions(model)[question], points(name, n_queries)
    expected = ask(X[:7])
    with stopped_by_ctrl_c():
        ask(X)
    np.testing.assert_equal(ask(X[:7]), expected)


@pytest.mark.parametrize("name", ["GPR-exact", "GPR-vecchia", "GPR-inducing"])
def test_a_long_update(name):
    model = fitted(name, quick=True, kernel=costly(64), n_inducing=1000, n_neighbors=200)
    X = points(name, 7)
    expected, more = model.predict(X, return_std=True), training(name, 10_000, seed=5)
    with stopped_by_ctrl_c():
        model.update(*more)
    np.testing.assert_equal(model.predict(X, return_std=True), expected)


@pytest.mark.parametrize("name", ["GPR-exact", "GPR-vecchia", "GPC-laplace"])
def test_a_long_likelihood(name):
    model = fitted(name, 200, quick=True, kernel=costly(64), n_neighbors=30)
    X = points(name, 7)
    expected = model.predict_latent(X, return_std=True)
    with stopped_by_ctrl_c():
        while True:  # A longer one would need as long a fit.
            model.log_marginal_likelihood(eval_gradient=True)
    np.testing.assert_equal(model.predict_latent(X, return_std=True), expected)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda k, X: k(X[:7000]), id="matrix"),
        pytest.param(lambda k, X: k.matvec(X, X, X[:, 0]), id="matvec"),
        pytest.param(lambda k, X: Function(k, X, X[:, 0])(X), id="function"),
        pytest.param(lambda k, X: Function(k, X, X[:, 0]).norm(), id="norm"),
        pytest.param(lambda k, X: check_mercer(k, X[:7000]), id="check_mercer"),
        pytest.param(lambda k, X: mercer_expansion(k, X, 5), id="mercer_expansion"),
    ],
)
def test_a_long_call_on_a_kernel(call):
    kernel, X = costly(64), points("", 20_000)
    with stopped_by_ctrl_c():
        call(kernel, X)


def test_a_long_factorisation(monkeypatch):
    monkeypatch.setattr(linalg, "_check_finite_and_symmetric", lambda _: None)  # to reach the core
    n = 12_000
    # A Toeplitz matrix, as a view of one row.
    A = np.lib.stride_tricks.sliding_window_view(1 / (1 + np.abs(np.arange(1 - n, n))), n)[::-1]
    with stopped_by_ctrl_c():
        linalg.cholesky(A)


MODEL_HEADER = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1000000\nrho 0\nSV\n"


@pytest.mark.parametrize(
    ("read", "header"),
    [(read_libsvm, ""), (read_libsvm_model, MODEL_HEADER)],
    ids=["data", "model"],
)
def test_a_long_file(read, header, tmp_path, monkeypatch):
    path = tmp_path / "data.txt"
    path.write_text(header + "1 1:0.5 2:0.25\n" * 10**6)
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 16)
    with stopped_by_ctrl_c():
        read(path)


@pytest.mark.parametrize(
    ("routine", "call"),
    [
        ("eigh", lambda X: KernelPCA(kernel="rbf").fit(X)),
        ("eigvalsh", lambda X: check_mercer(RBF(), X)),
        ("lstsq", lambda X: KernelRidge(1e-3, kernel=Sigmoid()).fit(X, X[:, 0])),
    ],
)
def test_ctrl_c_does_not_wait_for_lapack(routine, call, monkeypatch):
    is_released, callers = threading.Event(), []

    def deaf(*_arguments, **_options):
        callers.append(threading.current_thread())
        time.sleep(0.02)  # as LAPACK would, while the caller begins to wait
        signal.raise_signal(signal.SIGINT)
        is_released.wait()

    monkeypatch.setattr(np.linalg, routine, deaf)
    with pytest.raises(KeyboardInterrupt):
        call(points("", 501))
    is_released.set()
    assert callers[0] is not threading.main_thread()
    callers[0].join()
