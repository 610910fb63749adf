"""Every library's frames and series mean the same, wherever they are passed."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gramian import (
    SVC,
    SVCCV,
    SVDD,
    SVR,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    InputError,
    KernelPCA,
    KernelRidge,
    linalg,
    plot,
)
from gramian._checks.features import check_features
from gramian._checks.frames import as_frame, read_numbers
from gramian.kernels import RBF
from gramian.rkhs import Function, check_mercer
from gramian.rl import KernelQIteration

N = 24
X = np.random.default_rng(0).normal(size=(N, 2))
y = (X[:, 0] > 0).astype(int)
WEIGHTS = 1.0 + np.arange(N) % 3
WORDS = np.array(["no", "yes"])[y].tolist()

# Each library starts from the same Arrow data.
FRAME_AND_SERIES = {
    "pandas": (pa.Table.to_pandas, lambda column: column.to_pandas()),
    "pandas on Arrow": (
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda column: column.to_pandas(types_mapper=pd.ArrowDtype),
    ),
    "polars": (pl.from_arrow, pl.from_arrow),
    "pyarrow": (lambda table: table, lambda column: pa.chunked_array([column])),
    "pyarrow in one piece": (lambda table: table.to_batches()[0], lambda column: column),
}
NOT_NUMBERS = {
    "instants": pa.array(np.arange(N).astype("datetime64[s]")),
    "zoned instants": pa.array(range(N), pa.timestamp("us", "UTC")),
    "dates": pa.array([dt.date(2020, 1, 1 + day) for day in range(N)]),
    "times": pa.array([dt.time(hour) for hour in range(N)]),
    "durations": pa.array(range(N), pa.duration("ms")),
    "categories": pa.array(y.astype(str)).dictionary_encode(),
    "digits": pa.array(y.astype(str)),
    "lists": pa.array(X.tolist()),
}
WITH_A_NULL = {
    type(value).__name__: pa.array([value] * 3 + [None] + [value] * (N - 4))
    for value in (1.0, 1, True)
}
MODELS = [
    SVC(),
    SVR(),
    SVDD(),
    SVCCV(Cs=[1], gammas=[1], cv=2),
    KernelRidge(),
    KernelPCA(2),
    GaussianProcessRegressor(),
    GaussianProcessClassifier(),
]


@pytest.fixture(params=FRAME_AND_SERIES)
def library(request):
    return request.param


@pytest.fixture
def frame(library):
    return lambda **columns: FRAME_AND_SERIES[library][0](pa.table(columns))


@pytest.fixture
def series(library):
    return lambda values: FRAME_AND_SERIES[library][1](pa.array(values))


def outputs(model, X):
    methods = ("decision_function", "predict_proba", "predict", "transform")
    return next(getattr(model, name) for name in methods if hasattr(model, name))(X)


def learn_q(**changes):
    batch = {"states": X, "actions": y, "rewards": WEIGHTS, "next_states": X[::-1], "dones": y}
    return KernelQIteration().fit(**batch | changes)


def uses_of_points(points):
    return [
        lambda: SVC().fit(points, y),
        lambda: SVC().fit(X, y).predict(points),
        lambda: KernelRidge().fit(points, y),
        lambda: GaussianProcessRegressor(RBF(), 1, optimize=False).fit(X, y).predict(points),
        lambda: RBF()(points),
        lambda: KernelPCA(2).fit(X).inverse_transform(points),
        lambda: RBF()(X, points),
        lambda: learn_q(next_states=points),
        lambda: plot.decision_boundary(SVC().fit(X, y), points, ax=Figure().subplots()),
    ]


def uses_of_numbers(values):
    gram = RBF()(X)
    return [
        ("y", lambda: SVR().fit(X, values)),
        ("y", lambda: KernelRidge().fit(X, values)),
        ("y", lambda: GaussianProcessRegressor().fit(X, values)),
        ("sample_weight", lambda: SVC().fit(X, y, values)),
        ("sample_weight", lambda: SVCCV().fit(X, y, values)),
        ("sample_weight", lambda: KernelRidge().fit(X, y, values)),
        ("noise", lambda: GaussianProcessRegressor().fit(X, y, noise=values)),
        ("v", lambda: RBF().matvec(X, X, values)),
        ("diagonal", lambda: SVDD(kernel="precomputed").fit(gram).predict(gram, diagonal=values)),
        ("coefficients", lambda: Function(RBF(), X, values)),
        ("rewards", lambda: learn_q(rewards=values)),
        ("dones", lambda: learn_q(dones=values)),
    ]


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("kind", NOT_NUMBERS)
def test_what_is_no_number_is_refused_by_name(frame, series, kind):
    points = frame(size=X[:, 0], odd=NOT_NUMBERS[kind])
    for use in uses_of_points(points):
        with pytest.raises(ValueError, match=r"Column 'odd' of [XY] holds .* not numbers"):
            use()
    for name, use in uses_of_numbers(series(NOT_NUMBERS[kind])):
        with pytest.raises(ValueError, match=f"^{name} holds .* not numbers"):
            use()
    with pytest.raises(ValueError, match="Column 'odd' of y holds"):
        KernelRidge().fit(X, points)
    with pytest.raises(ValueError, match="Column 'odd' of A holds"):
        linalg.cholesky(points)


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("kind", WITH_A_NULL)
def test_nulls_are_refused_by_name(frame, series, kind):
    for use in uses_of_points(frame(size=X[:, 0], odd=WITH_A_NULL[kind])):
        with pytest.raises(ValueError, match=r"Column 'odd' of [XY] has missing .* row 3"):
            use()
    for name, use in uses_of_numbers(series(WITH_A_NULL[kind])):
        with pytest.raises(ValueError, match=f"^{name} has missing .* row 3"):
            use()


@pytest.mark.parametrize("dtype", ["datetime64[D]", "timedelta64[s]"])
def test_an_array_of_dates_gives_no_weights(dtype):
    with pytest.raises(ValueError, match=r"sample_weight holds .* Convert"):
        SVC().fit(X, y, np.arange(N).astype(dtype))


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, 0], pa.uint8()),
        pa.array([1, 0], pa.float32()),
        pa.array([True, False]),
        pa.array([Decimal("1.0"), Decimal("0.0")]),
    ],
    ids=lambda column: str(column.type),
)
def test_every_kind_of_number_is_read(frame, series, column):
    for values, expected in [
        (frame(a=[0.1, 2], b=column), [[0.1, 1], [2, 0]]),
        (frame(a=column, b=column), [[1, 1], [0, 0]]),
        (series(column), [1, 0]),
    ]:
        numbers = read_numbers(values, "X")
        assert numbers.dtype.kind in "biuf"
        assert_array_equal(numbers, expected)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_frame_gives_the_model_of_its_array_and_keeps_its_names(frame, series, model):
    points = frame(a=X[:, 0], b=X[:, 1])
    fitted = clone(model).fit(points, series(y))
    assert_allclose(outputs(fitted, points), outputs(clone(model).fit(X, y), X), atol=1e-6)
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        outputs(fitted, frame(b=X[:, 1], a=X[:, 0]))


def test_a_search_cuts_a_frame_for_its_transformers(frame):
    search = SVCCV(make_pipeline(StandardScaler(), SVC()), cv=2, scoring="roc_auc")
    expected = clone(search).fit(X, y).cv_results_["mean_test_score"]
    search.fit(frame(a=X[:, 0], b=X[:, 1]), y)
    assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_weights_and_groups_may_be_series(series):
    search = SVCCV(Cs=[1], gammas=[1], cv=GroupKFold(2), scoring="roc_auc")
    groups = ["a", "b"] * (N // 2)
    expected = clone(search).fit(X, y, WEIGHTS, groups)
    search.fit(X, y, series(WEIGHTS), series(groups))
    assert search.best_score_ == expected.best_score_
    assert_array_equal(search.decision_function(X), expected.decision_function(X))


@pytest.mark.parametrize(
    "labels",
    [pa.array(WORDS), pa.array(WORDS).dictionary_encode(), pa.array(y), pa.array(y == 1)],
    ids=["text", "categories", "integers", "booleans"],
)
def test_labels_may_be_of_any_kind_but_not_missing(series, labels):
    values = labels.to_pylist()
    assert SVC(C=100).fit(X, series(labels)).predict(X).tolist() == values
    assert learn_q(actions=series(labels)).actions_.tolist() == sorted(set(values))

    holed = series(labels.take(pa.array([0, 1, 2, None, *range(4, N)])))
    for name, use in [
        ("y", lambda: SVC().fit(X, holed)),
        ("y", lambda: GaussianProcessClassifier().fit(X, holed)),
        ("y", lambda: plot.decision_boundary(SVC().fit(X, y), X, holed, ax=Figure().subplots())),
        ("groups", lambda: SVCCV(cv=GroupKFold(2)).fit(X, y, groups=holed)),
        ("actions", lambda: learn_q(actions=holed)),
    ]:
        with pytest.raises(ValueError, match=f"^{name} has missing .* row 3"):
            use()


def test_a_kernel_compares_the_names_of_any_two_frames(frame):
    points = frame(a=X[:, 0], b=X[:, 1])
    assert_allclose(RBF()(points, pd.DataFrame(X, columns=["a", "b"])), RBF()(X))
    with pytest.raises(ValueError, match="'a' where Y has 'b'"):
        RBF()(points, frame(b=X[:, 1], a=X[:, 0]))


@pytest.mark.parametrize("make", [SVC, lambda kernel: SVCCV(SVC(kernel=kernel), Cs=[1], cv=2)])
def test_a_kernel_function_gets_frames_with_their_columns_in_order(frame, library, make):
    def first_column_and_word(A, B):
        A, B = as_frame(A), as_frame(B)
        assert library.startswith(str(A.implementation))
        return np.outer(A[:, 0], B[:, 0]) + np.equal.outer(A["w"].to_numpy(), B["w"].to_numpy())

    model = make(kernel=first_column_and_word).fit(frame(a=X[:, 0], b=X[:, 1], w=WORDS), y)
    gram = np.outer(X[:, 0], X[:, 0]) + np.equal.outer(y, y)
    assert_allclose(
        model.decision_function(frame(b=X[:, 1], w=WORDS, a=X[:, 0])),
        SVC(kernel="precomputed").fit(gram, y).decision_function(gram),
        atol=1e-9,
    )


def test_a_kernel_function_takes_a_series_of_text(series):
    model = SVC(kernel=lambda A, B: np.equal.outer(np.asarray(A), np.asarray(B)))
    assert_array_equal(model.fit(series(WORDS), y).predict(series(WORDS)), y)


def test_functions_on_frames_and_series_add_up(frame, series):
    def product(A, B):
        assert type(A) is type(B)
        return np.outer(*(read_numbers(each, "X").reshape(len(each), -1)[:, 0] for each in (A, B)))

    f = Function(product, frame(a=[1.0], b=[9.0]), [1])
    g = Function(product, frame(b=[9.0], a=[2.0]), [1])
    assert_allclose((f + g)(frame(a=[10.0], b=[0.0])), [30])
    f, g = (Function(product, series([centre]), [1]) for centre in (1.0, 2.0))
    assert_allclose((f + g)(series([10.0])), [30])


def test_a_kernel_of_two_samples_gets_the_rows_of_a_frame(frame):
    seen = set()

    def product(a, b):
        result = float(a[0] * b[0] + a[1] * b[1])
        seen.add(tuple(a))
        return result

    check_mercer(product, frame(a=X[:, 0], b=X[:, 1]))
    assert seen >= set(map(tuple, X))


def test_pictures_name_their_axes_and_leave_out_missing_observations(frame, series):
    points = frame(a=X[:, 0], b=X[:, 1])
    model = SVC().fit(points, WORDS)
    ax = plot.decision_boundary(model, points, series(WORDS), ax=Figure().subplots(), resolution=9)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")

    line = frame(a=X[:, 0])
    process = GaussianProcessRegressor().fit(line, X[:, 1])
    ax = plot.gaussian_process(process, line, series(WITH_A_NULL["int"]), ax=Figure().subplots())
    assert ax.get_xlabel() == "a"
    assert np.flatnonzero(np.isnan(ax.lines[-1].get_ydata())).tolist() == [3]
    with pytest.raises(ValueError, match=r"y holds .* not numbers"):
        plot.gaussian_process(process, line, series(NOT_NUMBERS["durations"]), ax=ax)


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(ValueError, match=r"lazy frame.*collect"):
        SVC().fit(pl.LazyFrame({"a": X[:, 0]}), y)


def test_a_frame_of_one_block_is_not_copied():
    points = pd.DataFrame(X)
    assert np.shares_memory(check_features(BaseEstimator(), points, reset=True), points.to_numpy())


def test_a_frame_of_sparse_columns_stays_sparse():
    points = pd.DataFrame(np.eye(3)).astype(pd.SparseDtype(float, 0))
    assert check_features(BaseEstimator(), points, reset=True).nnz == 3
    assert_allclose(RBF()(points), RBF()(np.eye(3)))


@pytest.mark.parametrize("bare", [pd.Categorical, pd.CategoricalIndex])
def test_bare_categories_are_no_targets_or_weights(bare):
    X, numbers = np.arange(6.0)[:, None], [1, 2, 3, 1, 2, 3]
    for arguments in ((bare(numbers),), (numbers, bare(numbers))):
        with pytest.raises(InputError, match="Categorical values, not numbers"):
            SVR().fit(X, *arguments)
    assert SVC().fit(X, bare(numbers)).classes_.tolist() == [1, 2, 3]


def test_integers_that_numpy_lacks_are_read():
    X, y = np.arange(6)[:, None], [1, 2, 3, 1, 2, 3]
    frame = pl.DataFrame({"count": pl.Series(X[:, 0], dtype=getattr(pl, "Int128", pl.Int64))})
    assert (SVR().fit(frame, y).predict(frame) == SVR().fit(X, y).predict(X)).all()


@pytest.mark.parametrize("kind", [SVR, KernelRidge, SVC])
def test_a_score_reads_targets_and_weights_as_fit_does(kind):
    X, y = np.arange(6.0)[:, None], np.array([1, 2, 3, 1, 2, 3])
    model, days = kind().fit(X, y), pl.Series(y).cast(pl.Date)
    with pytest.raises(InputError, match="sample_weight holds Date"):
        model.score(X, y, days)
    if kind is not SVC:
        with pytest.raises(InputError, match="y holds Date"):
            model.score(X, days)
