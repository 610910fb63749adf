"""Kernels on latitude and longitude against the haversine formula, alone and in every model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import gramian
from gramian import SVC, SVR, GaussianProcessRegressor, KernelPCA
from gramian.gp._vecchia.neighbours import Neighbours
from gramian.io import write_libsvm_model
from gramian.kernels import (
    RBF,
    Chordal,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    RationalQuadratic,
)
from gramian.kernels._theta import prepare_kernel, theta_bounds
from gramian.rl import KernelQIteration
from tests.python.kernels import everywhere
from tests.python.kernels.formulas import as_dense, assert_close, formula

RADIUS = 6371.0088


def chords(X, Y):
    """Return the distances by the haversine formula, which keeps its digits for near places."""
    X, Y = as_dense(X)[:, np.newaxis], as_dense(Y)
    north, east = np.moveaxis(X - Y, -1, 0)
    east = np.where(np.abs(east) > 180, X[..., 1] % 360 - Y[:, 1] % 360, east)
    cosines = np.cos(np.radians(X[..., 0])) * np.cos(np.radians(Y[:, 0]))
    north, east = np.sin(np.radians([north, east]) / 2)
    return 2 * RADIUS * np.sqrt(north**2 + cosines * east**2)


def oracle_of(inner):
    def oracle(X, Y):
        distances = chords(X, Y)
        return formula(inner, distances.reshape(-1, 1), [[0]]).reshape(distances.shape)

    return oracle


def globe(n_rows, seed):
    heights, turns = np.random.default_rng(seed).uniform(-1, 1, (2, n_rows))
    return np.column_stack([np.degrees(np.arcsin(heights)), 180 * turns])


def climate(places):
    latitudes, longitudes = np.radians(places[:, :2].T)
    return np.cos(latitudes) * np.cos(longitudes - 3) + np.sin(2 * latitudes) / 2


X, QUERIES = globe(60, 1), np.vstack([globe(7, 2), [[10, 180], [89.9, 40]]])
Y = climate(X) + np.random.default_rng(0).normal(0, 0.1, len(X))
INNER = 2 * Matern(4000, nu=2.5) + 0.3 * RBF(1500) * RationalQuadratic(2500, alpha=2)
KERNEL, ORACLE = Chordal(INNER), oracle_of(INNER)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(
    "inner", [RBF(3000), Matern(900, nu=0.5), RationalQuadratic(500), INNER + Constant()], ids=str
)
def test_it_equals_its_formula(inner, store):
    kernel, oracle = Chordal(inner), oracle_of(inner)
    assert_close(kernel(store(X), store(QUERIES)), oracle(X, QUERIES))
    assert_close(kernel.matvec(store(X), QUERIES, np.eye(9)), oracle(X, QUERIES))
    assert_close(kernel.diag(store(X)), oracle(X, X).diagonal())


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_small_types_are_computed_in_float64(dtype):
    places = X.astype(dtype)
    assert_close(KERNEL(places), ORACLE(places, places))


def test_it_takes_its_columns_and_combines_with_kernels_on_others():
    rows = np.column_stack([Y, X[:, 1], X[:, 0]])
    kernel = 3 * Chordal(INNER, active_dims=[2, 1]) * RBF(active_dims=[0]) + Constant()
    assert_close(kernel(rows), 3 * ORACLE(X, X) * formula(RBF(), rows[:, :1]) + 1)


@pytest.mark.parametrize(
    "names",
    [
        [[12, 180], [12, -180], [12, 540], [12, 180 + 360e9]],
        [[-33, 350.5], [-33, -9.5]],
        [[90, 0], [90, 77], [90, -180]],
        [[-90, 13], [-90, 200]],
    ],
)
def test_all_names_of_a_place_are_one_point(names):
    assert_array_equal(Chordal(Matern(1e-9, nu=0.5))(names), np.ones((len(names), len(names))))


@pytest.mark.parametrize("centre", [(0, 0), (48.86, 2.35), (-17, 180), (89.9999, 0), (-89.9999, 0)])
def test_places_metres_apart_keep_their_digits_among_far_ones(centre):
    spreads = [1e-5, 1e-5 / np.cos(np.radians(centre[0]))]  # about a metre
    near = centre + spreads * np.random.default_rng(0).normal(size=(30, 2))
    near[:, 1] -= 360 * (near[:, 1] > 180)
    inner, places = Matern(0.002, nu=0.5), np.vstack([near, X])
    expected = oracle_of(inner)(places, places)
    assert 0.2 < np.median(expected[:30, :30]) < 0.8
    # A float64 resolves a longitude of 180° to 3 nm.
    assert_allclose(Chordal(inner)(places), expected, rtol=0, atol=5e-9)


@pytest.mark.parametrize(
    "inner",
    [
        RBF([1, 2]),
        RBF(active_dims=[0, 1]),
        Laplacian(),
        Periodic(),
        Linear(),
        RBF() + 2 * Laplacian(),
        Chordal(RBF()),
    ],
    ids=str,
)
def test_a_kernel_with_no_meaning_on_the_sphere_is_refused(inner):
    with pytest.raises(ValueError, match="Chordal needs a kernel of the Euclidean distance"):
        Chordal(inner)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Chordal("rbf"), "kernel must be a kernel from gramian.kernels"),
        (lambda: Chordal(RBF(), [0, 1, 2]), "active_dims must be two columns"),
        (lambda: Chordal(RBF(), [1, 1]), "active_dims must be a list of different"),
        (lambda: Chordal(RBF(), [0, 2])(X), "names column 2"),
        (lambda: KERNEL(np.ones((4, 3))), r"have 3 column.*active_dims=\[0, 1\]"),
        (lambda: KERNEL(X[:, ::-1]), r"may be swapped.*active_dims=\[1, 0\]"),
        (lambda: KERNEL(X, [[-90.001, 0]]), "column 0 holds -90.001"),
    ],
)
def test_bad_input_is_refused(use, message):
    with pytest.raises(ValueError, match=message):
        use()


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_a_gaussian_process_refuses_swapped_columns(method):
    model = everywhere.regressor(Chordal(RBF()), method, len(X))
    with pytest.raises(ValueError, match="may be swapped"):
        model.fit(X[:, ::-1], Y)
    with pytest.raises(ValueError, match="may be swapped"):
        model.fit(X, Y).predict(X[:, ::-1])


def test_it_is_a_value_with_nested_parameters():
    kernel = Chordal(2 * RBF(5), active_dims=[3, 1])
    assert eval(repr(kernel), vars(gramian.kernels)) == kernel
    model = clone(SVR(kernel=kernel)).set_params(kernel__kernel__k2__length_scale=7)
    assert model.kernel == Chordal(2 * RBF(7), active_dims=(3, 1))


@pytest.mark.parametrize("degrees", [1e-4, 0.1, 30])
@pytest.mark.parametrize("centre", [(0, 0), (-17, 180), (55, 100)])
def test_an_omitted_length_starts_at_the_datas_kilometres(centre, degrees):
    places = centre + degrees * np.random.default_rng(0).uniform(-1, 1, (200, 2))
    places[:, 1] -= 360 * (places[:, 1] > 180)
    start = prepare_kernel(Chordal(RBF()), places, variance=1.0, optimize=True)
    distances = np.sort(chords(places, places), axis=1)
    spacing, typical = np.median(distances[:, 1]), np.median(distances)
    assert spacing < start.kernel.k2.length_scale < typical
    low, high = np.exp(theta_bounds(start)[1])
    assert low < spacing < distances.max() < high


@pytest.mark.parametrize("kind", everywhere.MACHINES)
def test_support_vector_machines(kind, tmp_path):
    # Around the date line. On the whole globe, every place would lie on a ball's boundary.
    rows, queries = (np.column_stack([Z[:, 0] / 5, Z[:, 1] / 10 % 360 - 180]) for Z in (X, QUERIES))
    model = everywhere.check_machine(kind, KERNEL, ORACLE, rows, Y, queries)
    everywhere.check_storing(model, queries, tmp_path / "model")


def test_kernel_ridge(tmp_path):
    model = everywhere.check_ridge(KERNEL, ORACLE, X, Y, QUERIES)
    everywhere.check_storing(model, QUERIES, tmp_path / "model")


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_regression(method, tmp_path):
    kernel = Chordal(INNER, active_dims=[2, 0]) * RBF(2.0, active_dims=[1])

    def oracle(A, B):
        return ORACLE(A[:, [2, 0]], B[:, [2, 0]]) * formula(RBF(2.0), A[:, [1]], B[:, [1]])

    rows, queries = (np.column_stack([Z[:, 1], np.cos(Z[:, 0]), Z[:, 0]]) for Z in (X, QUERIES))
    model = everywhere.check_regression(method, kernel, oracle, rows, Y, queries, step=1e-4)
    everywhere.check_storing(model, queries, tmp_path / "model")


@pytest.mark.parametrize("method", everywhere.METHODS)
def test_learning(method):
    kernel = Chordal(Matern(nu=2.5) + RationalQuadratic(2000, fixed="length_scale"))
    model = everywhere.regressor(kernel, method, len(X)).fit(X, Y)
    everywhere.check_gradient_of_the_evidence(model)
    assert 2000 < model.kernel_.kernel.k1.k2.length_scale < 30_000
    assert model.score(globe(100, 4), climate(globe(100, 4))) > 0.95


@pytest.mark.parametrize("method", ["exact", "inducing"])
def test_classification(method, tmp_path):
    rows, queries = globe(100, 5), globe(100, 6)
    model = everywhere.check_classification(
        method, Chordal(Matern()), rows, climate(rows), queries, climate(queries)
    )
    everywhere.check_storing(model, queries, tmp_path / "model")


def test_vecchias_neighbours_are_the_nearest_on_the_sphere():
    places = globe(400, 7)
    terms = Neighbours(KERNEL, places, 1).terms(5, 1)
    late = terms.rows >= 5
    earlier = np.where(np.tri(400, k=-1), chords(places, places), np.inf)
    nearest = np.argsort(earlier[terms.rows[late]], axis=1)[:, :5]
    assert_array_equal(np.sort(terms.neighbours[late]), np.sort(nearest))


def test_vecchia_predicts_across_the_date_line():
    places = np.random.default_rng(0).uniform([-5, -180], [5, 170], (300, 2))
    options = {"noise": 0.01, "optimize": False, "mean": "zero"}
    model = GaussianProcessRegressor(Chordal(RBF(100)), method="vecchia", **options)
    model.fit(np.vstack([places, [0, -179.99]]), np.append(np.zeros(300), 1))
    assert model.predict([[0, 179.99]]) > 0.9


@pytest.mark.parametrize("length", [2000, 5])  # at 5 km, every weight underflows
def test_q_iteration_averages_by_the_chord(length, tmp_path):
    model = KernelQIteration(kernel=Chordal(RBF(length)), discount=0).fit(X, 0 * Y, Y, X)
    logs = -((chords(QUERIES, X) / length) ** 2) / 2
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    assert_allclose(model.q_values(QUERIES)[:, 0], weights @ Y / weights.sum(axis=1), atol=1e-9)
    everywhere.check_storing(model, QUERIES, tmp_path / "model")


def test_what_cannot_use_it_says_so(tmp_path):
    with pytest.raises(ValueError, match=r"the kernel Chordal\("):
        write_libsvm_model(SVC(kernel=KERNEL).fit(X, Y > 0), tmp_path / "model")
    with pytest.raises(ValueError, match="fit_inverse_transform=True"):
        KernelPCA(2, kernel=Chordal(RBF(3000))).fit(X).denoise(QUERIES)
