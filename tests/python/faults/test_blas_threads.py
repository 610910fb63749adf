"""Results don't depend on the threads of NumPy's and SciPy's BLAS, but where the manual says so."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg  # noqa: F401 (which loads SciPy's BLAS)
from numpy.testing import assert_allclose, assert_equal
from threadpoolctl import threadpool_info, threadpool_limits

from gramian import SVC, GaussianProcessClassifier, KernelPCA, KernelRidge
from gramian._runtime.blas import one_blas_thread
from gramian.kernels import RBF
from gramian.rkhs import check_mercer, mercer_expansion
from tests.python.faults.catalogue import answers, make, points, training


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


pytestmark = pytest.mark.skipif(
    {info.get("threading_layer") for info in threadpool_info() if info["user_api"] == "blas"}
    != {"pthreads"},
    reason="the promise is for OpenBLAS, as the wheels of NumPy and SciPy have it",
)


def on_one_and_two_threads(job):
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            yield job(threads)


def fit_and_answer(name, n_rows, n_features=3, n_queries=300, **params):
    def job(threads):
        model = make(name, n_threads=threads, **params).fit(*training(name, n_rows, n_features))
        if hasattr(model, "update"):
            model.update(*training(name, 50, n_features, seed=2))
        return answers(model, points(name, n_queries, n_features, seed=3))

    return job


def far_q_values(threads):
    name = "KernelQIteration"
    model = make(name, n_threads=threads).fit(*training(name, 1500))
    return model.q_values(100 * points(name, 1001))


def clipped_gradient(threads):
    model = GaussianProcessClassifier(RBF(2.0), "threshold", optimize=False, n_threads=threads)
    X, y = training("GPC-ep", 301)
    return model.fit(X, y).log_marginal_likelihood(eval_gradient=True)


def many_probabilities(threads):
    X, model = points("", 600), SVC(probability=True, random_state=0, n_threads=threads)
    return model.fit(X, np.arange(600) % 120).predict_proba(X[:5])


def singular_ridge(n_rows, threads):
    X, y = training("KernelRidge-cg", n_rows, 30)
    with pytest.warns(UserWarning, match="least-squares"):
        return KernelRidge(alpha=0, n_threads=threads).fit(X, y).predict(X)


LINEAR_MEAN = {"n_features": 130, "mean": "linear", "quick": True}
JOBS = {
    "GPR-exact": fit_and_answer("GPR-exact", 701, **LINEAR_MEAN),
    "GPR-vecchia": fit_and_answer("GPR-vecchia", 12_001, 8, mean="linear", quick=True),
    "GPR-inducing": fit_and_answer("GPR-inducing", 12_001, **LINEAR_MEAN),
    "GPC-laplace": fit_and_answer("GPC-laplace", 401, quick=True),
    "GPC-sampling": fit_and_answer("GPC-sampling", 101, quick=True),
    "GPC-inducing": fit_and_answer("GPC-inducing", 12_001, quick=True),
    "GPC-threshold": clipped_gradient,
    "KernelPCA-dense": fit_and_answer("KernelPCA-dense", 500, n_queries=5),
    "KernelPCA-lanczos": fit_and_answer("KernelPCA-arpack", 1200, 20, 5, n_components=64),
    "KernelRidge-lstsq": lambda threads: singular_ridge(500, threads),
    "SVC-probabilities": many_probabilities,
    "KernelQIteration": far_q_values,
    "check_mercer": lambda _: check_mercer(RBF(), points("", 500)).min_eigenvalue,
    "mercer_expansion": lambda _: mercer_expansion(RBF(), points("", 500), 50).eigenvalues,
}


@pytest.mark.parametrize("name", JOBS)
def test_threads_change_no_bit(name):
    assert_equal(*on_one_and_two_threads(JOBS[name]))


@pytest.mark.parametrize(
    "job",
    [
        pytest.param(lambda threads: singular_ridge(501, threads), id="KernelRidge"),
        pytest.param(
            lambda threads: KernelPCA(
                5, kernel="rbf", eigen_solver="dense", n_threads=threads
            ).fit_transform(points("", 501)),
            id="KernelPCA",
        ),
    ],
)
def test_a_large_decomposition_changes_by_rounding_and_only_with_the_threads_of_blas(job):
    on_one, on_two = on_one_and_two_threads(job)
    assert_allclose(on_two, on_one, rtol=0, atol=1e-10)
    with threadpool_limits(1, user_api="blas"):
        assert_equal(job(2), on_one)


def test_a_call_on_another_thread_leaves_the_limit_alone():
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(1) as pool:
        assert one_blas_thread()(blas_threads)() == {1}
        assert pool.submit(one_blas_thread()(blas_threads)).result() == {2}


def test_a_limit_of_the_callers_gives_another_thread_the_same_bits():
    job = JOBS["KernelPCA-dense"]
    expected = job(1)
    with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(1) as pool:
        assert_equal(pool.submit(job, 2).result(), expected)


def test_a_failure_lifts_the_limit():
    with threadpool_limits(2, user_api="blas"):
        with pytest.raises(ValueError, match="NaN"):
            make("GPR-exact").fit([[np.nan]], [0])
        assert blas_threads() == {2}
