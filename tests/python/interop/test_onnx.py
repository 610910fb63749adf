"""Exported graphs give, in onnxruntime, what the models do."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, KernelRidge, NuSVC, NuSVR, OneClassSVM, TableEncoder
from gramian import GaussianProcessRegressor as Process
from gramian.kernels import (
    RBF,
    Chordal,
    Constant,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    Ramp,
    RationalQuadratic,
    Sigmoid,
    Tanimoto,
)
from gramian.kernels._stationary import StationaryKernel
from tests.python.tables.samples import LIBRARIES, customers

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.normal(size=(120, 4)), RANDOM.normal(size=(200, 4))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * RANDOM.normal(size=120)
NAMES = np.array(["oak", "ash", "élm", "fir", "yew"])
METHODS = {
    "label": "predict",
    "prediction": "predict",
    "probabilities": "predict_proba",
    "scores": "decision_function",
    "features": "transform",
}
KERNELS = [
    RBF([1, 2, np.inf, 0.5]),
    RBF(0.004, active_dims=[0]),  # so narrow that it takes differences
    Laplacian(3),
    Matern(2, nu=0.5),
    Matern(2, nu=1.5),
    Matern(2, nu=2.5),
    RationalQuadratic(2, alpha=0.7),
    RationalQuadratic(2, alpha=1e12),
    Periodic([1, 2], period=[3, 5], active_dims=[2, 0]),
    Linear(),
    Polynomial(3, 0.3, 1),
    Tanimoto(),
    Ramp(0.2, -0.5, active_dims=[1]) * RBF(2) + Ramp(0, 1e-3, active_dims=[0]),
    Chordal(Matern(200), active_dims=[1, 3]),
    (0.3 * RBF(2) + Linear(active_dims=[1])) * Periodic(period=7) + Constant(0.1) + 0.7 * Linear(),
]


@dataclasses.dataclass(frozen=True, repr=False)
class Cauchy(StationaryKernel):
    def _family(self):
        return {"family": "rational_quadratic", "alpha": 1.0, "scale": np.sqrt(2) * self._scale()}

    def _log_profile(self, s):
        return -np.log1p(s)


class Sorted(Cauchy):
    def _features(self, X):
        return np.sort(X, axis=1)


class Shy(SVC):
    def predict(self, X):
        return np.zeros(len(X))


def classes(n_classes):
    return np.argsort(np.argsort(Y)) * n_classes // len(Y)


def as_input(column, kind):
    if kind == "tensor(string)":
        return column.astype(object).where(column.notna(), "").astype(str).to_numpy(object)
    if column.dtype.kind in "mM":
        origin = pd.Timestamp(0) if column.dtype.kind == "M" else pd.Timedelta(0)
        column = (column - origin) / pd.Timedelta(days=1)
    return column.to_numpy("f" if kind == "tensor(float)" else "d")


def serve(graph, rows):
    onnx.checker.check_model(graph, full_check=True)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(graph.SerializeToString(), options)
    if isinstance(rows, pd.DataFrame):
        feed = {i.name: as_input(rows[i.name], i.type)[:, None] for i in session.get_inputs()}
    else:
        feed = {"X": rows.toarray() if sparse.issparse(rows) else rows}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def check(model, rows, tolerance=1e-10):
    outputs = serve(gramian.to_onnx(model, rows[:1]), rows)
    assert {METHODS[name] for name in outputs} == {m for m in METHODS.values() if hasattr(model, m)}
    for name, served in outputs.items():
        expected = getattr(model, METHODS[name])(rows)
        assert served.shape == expected.shape
        if name == "label":
            assert_array_equal(served, expected)
        else:
            assert np.ptp(expected) > 1000 * tolerance
            assert_allclose(served, expected, rtol=tolerance, atol=tolerance)
    return outputs


@pytest.mark.parametrize("kernel", [*KERNELS, Cauchy(2)], ids=str)
@pytest.mark.filterwarnings("ignore:.*too narrow")
def test_every_kernel_gives_its_sums_and_its_distances(kernel):
    rows = np.vstack([QUERIES, X, np.zeros(4)])
    check(KernelRidge(kernel=kernel).fit(X, Y), rows)
    check(SVDD(kernel=kernel).fit(X), rows)


def test_every_kernel_class_is_tried():
    tried = {type(leaf).__name__ for kernel in KERNELS for leaf in kernel._leaves()}
    elsewhere = {"Kernel", "Sum", "Product", "Chordal", "Sigmoid", "Effects", "Interactions"}
    assert tried | elsewhere == set(gramian.kernels.__all__)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SVC(), classes(2)),
        (SVC(probability=True, random_state=0), classes(2) == 1),
        (SVC(probability=True, random_state=0), NAMES[classes(5)]),
        (SVC(probability=True, random_state=0, class_weight={1: 0}), classes(4)),
        (SVC(kernel="linear", break_ties=True), 2.0 * classes(5)),
        (SVC(kernel=Sigmoid(0.1, -0.2), decision_function_shape="ovo"), classes(4)),
        (NuSVC(), NAMES[classes(3)].astype(object)),
        (SVCCV(cv=2), classes(3)),
        (GridSearchCV(SVR(), {"C": [1, 3]}, cv=2), Y),
        (OneVsRestClassifier(SVC(probability=True, random_state=0)), NAMES[classes(3)]),
        (OneVsRestClassifier(SVC(probability=True, random_state=0)), classes(2)),
        (SVR(kernel="poly"), Y),
        (NuSVR(), Y),
        (OneClassSVM(), None),
        (SVDD(), None),
        (SVDD(false_alarm_rate=0.05), None),
        (OneClassSVM(false_alarm_rate=0.05), None),
        (KernelRidge(kernel="rbf"), np.column_stack([Y, -Y])),
        (Process(RBF(), 0.1, "linear", optimize=False), Y),
        (Process(RBF(), optimize=False, likelihood="student_t"), Y),
        (Process(RBF(), 0.1, "zero", optimize=False, method="inducing", n_inducing=30), Y),
    ],
)
def test_every_model_predicts_alike(model, y, dtype):
    model = clone(model).fit(X, y)
    outputs = check(model, QUERIES.astype(dtype), 1e-10 if dtype is np.float64 else 5e-6)
    assert all(values.dtype == dtype for name, values in outputs.items() if name != "label")


def test_a_batch_may_have_any_number_of_rows():
    model = SVC(probability=True, random_state=0).fit(X, classes(3))
    check(model, np.random.default_rng(1).normal(size=(7001, 4)))
    graph = gramian.to_onnx(model, X)
    assert serve(graph, X[:1])["label"].tolist() == model.predict(X[:1]).tolist()
    assert serve(graph, X[:0])["probabilities"].shape == (0, 3)


def test_a_model_without_support_vectors_is_its_intercept():
    model = SVR(epsilon=100).fit(X, Y)
    assert not len(model.support_)
    assert_array_equal(serve(gramian.to_onnx(model, X), X)["prediction"], model.predict(X))


@pytest.mark.parametrize("kernel", ["linear", "rbf", Periodic(period=9)])
def test_a_model_of_sparse_rows_takes_dense_ones(kernel):
    rows, queries = (sparse.csr_array(each * (each > 0)) for each in (X, QUERIES))
    check(SVC(kernel=kernel).fit(rows, classes(3)), queries)
    check(make_pipeline(MaxAbsScaler(), SVDD(kernel=kernel)).fit(rows), queries)


def test_a_model_from_a_libsvm_file_breaks_ties_in_the_files_order(tmp_path):
    text = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 3\nrho 0 0 0\nlabel 3 1 2\n"
    (tmp_path / "model").write_text(f"{text}nr_sv 1 1 1\nSV\n1 1 0:1\n-1 1 1:1\n-1 -1 2:1 3:1\n")
    model = gramian.io.read_libsvm_model(tmp_path / "model", zero_based=True)
    model.intercept_ += [1, -1, 1]  # so that near 0, each class wins one pair
    assert check(model, np.vstack([np.zeros(4), QUERIES.round()]))["label"][0] == 3


def test_what_the_default_search_finds_in_a_series_is_exported():
    days = 1.7e9 + 86400 * np.arange(150.0)[:, None]
    y = (
        np.arange(150) / 30
        + np.sin(2 * np.pi * np.arange(150) / 12)
        + np.random.default_rng(1).normal(0, 0.05, 150)
    )
    model = Process().fit(days, y)
    assert "Periodic" in repr(model.kernel_)
    check(model, days + 4e6, 1e-7)


def test_targets_keep_their_order_and_scale():
    kernels = [Matern(2), RBF(3) + Linear()]
    check(Process(kernels, [0.1, 0.2], optimize=False).fit(X, np.c_[Y, X[:, 3]]), QUERIES)
    check(Process(RBF()).fit(X[:50], np.c_[Y, 100 * X[:, 3] + Y, 7 * Y][:50]), QUERIES, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "scaler", ["passthrough", StandardScaler(), MinMaxScaler(clip=True), RobustScaler()]
)
@pytest.mark.parametrize(
    "last", [SVC(), SVC(kernel="linear"), SVR(kernel="linear"), SVDD(), SVDD(kernel="linear")]
)
def test_far_from_the_origin_no_digit_is_lost(last, scaler, dtype):
    rows, queries = ((each + 1e5).astype(dtype) for each in (X, QUERIES))
    model = clone(make_pipeline(scaler, last)).fit(rows, classes(3))
    check(model, queries, 1e-9 if dtype is np.float64 else 1e-5)


@pytest.mark.parametrize(
    ("steps", "offset"),
    [
        ([], 0),
        ([], 1000),
        ([StandardScaler()], 0),
        ([StandardScaler()], 1000),
        ([MinMaxScaler(), RobustScaler()], 1000),
        ([TableEncoder()], 0),
    ],
)
@pytest.mark.parametrize("kind", [SVDD, OneClassSVM])
def test_rows_on_the_boundary_stay_inside_when_they_arrive_as_float32(kind, steps, offset):
    rows = np.repeat(X[:12], 20, axis=0) + offset
    model = clone(make_pipeline(*steps, kind(nu=0.05, tol=1e-10))).fit(rows)
    rounded = rows.astype(np.float32)
    assert (model.predict(rows) == 1).all()
    assert (model.predict(rounded) == -1).any()
    for served in (rows, rounded):
        assert (serve(gramian.to_onnx(model, served), served)["label"] == 1).all()
    queries = (QUERIES + offset).astype(np.float32)
    assert_array_equal(
        serve(gramian.to_onnx(model, queries), queries)["label"], model.predict(queries)
    )


def test_a_row_with_nan_has_no_score_and_is_an_outlier():
    rows = np.array([[np.nan, 0, 0, 0], [0, 0, 0, 0]])
    outputs = serve(gramian.to_onnx(SVDD().fit(X), X), rows)
    assert np.isnan(outputs["scores"]).tolist() == [True, False]
    assert outputs["label"].tolist() == [-1, 1]


@pytest.mark.parametrize(
    "steps",
    [
        [PCA(3), StandardScaler(with_mean=False)],
        [Normalizer(), "passthrough"],
        [make_pipeline(FunctionTransformer(np.tanh), MaxAbsScaler())],
    ],
)
def test_other_steps_go_before_the_model(steps):
    check(make_pipeline(*steps, SVC()).fit(X, classes(3)), QUERIES)


@pytest.mark.parametrize(
    "step",
    [
        Binarizer(threshold=0.3),
        GaussianRandomProjection(3, random_state=0),
        IncrementalPCA(2),
        KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
        KBinsDiscretizer(3, strategy="uniform"),
        Normalizer("l1"),
        Normalizer("max"),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        PCA(3, whiten=True),
        PolynomialFeatures((2, 3), interaction_only=True),
        PolynomialFeatures(),
        PowerTransformer(),
        QuantileTransformer(n_quantiles=100),
        SelectKBest(f_regression, k=2),
        SparseRandomProjection(3, random_state=0),
        TruncatedSVD(random_state=0),
        FeatureUnion(
            [("a", PCA(1)), ("b", "passthrough"), ("c", "drop")], transformer_weights={"a": 3}
        ),
    ],
    ids=lambda step: type(step).__name__,
)
def test_scikit_learns_transformers_keep_their_digits_signs_and_ties(step):
    rows, queries = X.round(1), np.vstack([QUERIES.round(1), QUERIES, np.zeros(4)])
    check(model := make_pipeline(step, SVR()).fit(rows, Y), queries)
    assert np.isnan(serve(gramian.to_onnx(model, X), X[:1] * np.nan)["prediction"]).all() != (
        isinstance(step, OrdinalEncoder)  # to which NaN is one more unknown level
    )


@pytest.mark.parametrize(
    "step",
    [
        Binarizer(threshold=1e8),
        KBinsDiscretizer(4, strategy="uniform"),
        PCA(2),
        QuantileTransformer(n_quantiles=20),
    ],
    ids=lambda step: type(step).__name__,
)
def test_scikit_learns_transformers_work_in_float64(step):
    check(make_pipeline(step, SVR()).fit(X + 1e8, Y), QUERIES + 1e8, 1e-6)


@pytest.mark.parametrize(
    ("step", "least"),
    [
        (PowerTransformer("box-cox", standardize=False), 1),
        (TfidfTransformer(), 0),
        (TfidfTransformer(sublinear_tf=True, use_idf=False, norm=None), 0),
        (QuantileTransformer(n_quantiles=50), 0),
    ],
)
def test_scikit_learns_transformers_take_counts(step, least):
    rows, queries = (least + np.abs(each).round() for each in (X, QUERIES))
    check(make_pipeline(step, SVR()).fit(rows, Y), queries)


@pytest.mark.parametrize("step", [OneHotEncoder(), SimpleImputer(missing_values=0.1)])
def test_a_level_in_float32_is_recognised(step):
    rows = (X.round() / 10).astype(np.float32)
    check(make_pipeline(step, SVR()).fit(rows, Y), rows, 1e-6)


def test_an_imputer_of_pandas_missing_value_fills_nan():
    table = pd.DataFrame(np.where(X > 1, np.nan, X), columns=[*"abcd"]).astype("Float64")
    check(make_pipeline(SimpleImputer(missing_values=pd.NA), SVR()).fit(table, Y), table)


def test_text_is_numbered_as_by_an_ordinal_encoder():
    table = pd.DataFrame({"tree": NAMES[classes(5)]}, dtype=object)
    table.loc[::7, "tree"] = np.nan
    step = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=9, encoded_missing_value=-2
    )
    check(make_pipeline(step, SVR()).fit(table, Y), table.replace("oak", "box"))


@pytest.mark.parametrize("first", ["passthrough", SimpleImputer(strategy="most_frequent")])
def test_a_column_of_text_stays_text_though_the_example_has_a_gap_there(first):
    table = pd.DataFrame({"tree": [np.nan, "oak", "ash", "oak"] * 30})
    check(model := make_pipeline(first, OneHotEncoder(), SVR()).fit(table, Y), table)
    with pytest.raises(ValueError, match="'tree' held text in the fit"):
        gramian.to_onnx(model, pd.DataFrame({"tree": [np.nan]}))


@pytest.mark.parametrize("left", [None, ""])
def test_missing_text_that_an_imputer_leaves_is_refused(left):
    table = pd.DataFrame({"tree": ["oak", "ash", "oak", left] * 30}, dtype=object)
    model = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(), SVR())
    with pytest.raises(ValueError, match=f"SimpleImputer fills nan, but left {left!r}"):
        gramian.to_onnx(model.fit(table, Y), table)
    check(model.set_params(simpleimputer__missing_values=left).fit(table, Y), table)


def new_customers():
    table = customers(80, seed=1)[0]
    table.loc[:5, "city"] = ["Oslo", "Quito", None, "Köln", "Lima", "Lima"]
    table.loc[10:20, "joined"] += pd.Timedelta(days=500)
    table.loc[20:30, "age"] *= -1000
    return table


def test_a_raw_table_goes_through_its_encoder():
    table, y = customers(150)
    queries = new_customers()
    queries.loc[40, ["age", "joined"]] = None
    model = make_pipeline(TableEncoder(), SVC(probability=True, random_state=0))
    check(model.fit(table, NAMES[np.digitize(y, [0, 1])]), queries)
    check(model[0], queries)
    graphs = [gramian.to_onnx(model, convert(table[:3])) for convert in LIBRARIES.values()]
    assert all(graph == graphs[0] for graph in graphs)


def test_a_gaussian_process_reads_its_own_table():
    model, queries = Process().fit(*customers(60)), new_customers()
    check(model, queries, 1e-9)
    queries.loc[3, "age"] = None
    means = serve(gramian.to_onnx(model, queries), queries)["prediction"]
    assert np.flatnonzero(np.isnan(means)).tolist() == [3]


def test_scikit_learns_own_steps_read_a_raw_table(tmp_path):
    table, y = customers(150)
    text = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["income", "age"]),
        (make_pipeline(*text), ["city"]),
        (OneHotEncoder(drop="first"), ["shoe", "member"]),
        (TableEncoder(), ["joined"]),
        ("passthrough", ["version"]),
        sparse_threshold=0,
    )
    queries = new_customers()
    queries["city"] = queries["city"].fillna(np.nan)
    check(model := make_pipeline(columns, SVR()).fit(table, y), queries)
    gramian.save(model, tmp_path / "model.gramian")
    check(gramian.load(tmp_path / "model.gramian"), queries)


def test_a_column_may_have_the_name_of_an_output():
    table = pd.DataFrame(X, columns=["label", "scores", "label_", "a b"])
    model = SVC().fit(table, classes(2))
    assert_array_equal(serve(gramian.to_onnx(model, table), table)["label__"], model.predict(table))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(kernel=lambda A, B: A @ B.T), "'<lambda>', which is a Python function"),
        (SVC(kernel=Sorted()), r"the kernel Sorted\(\), as it calls numpy.sort"),
        (KernelRidge(kernel="cosine"), "the kernel 'cosine'"),
        (
            make_pipeline(FunctionTransformer(lambda Z: Z @ X.T), SVC(kernel="precomputed")),
            "<lambda>",
        ),
        (Process(RBF(), 0.1, optimize=False, method="vecchia"), "method='vecchia'"),
        (Process(RBF(), optimize=False, likelihood="poisson"), "likelihood='poisson'"),
        (gramian.GaussianProcessClassifier(RBF(), optimize=False), "GaussianProcessClassifier"),
        (make_pipeline(gramian.KernelPCA(2), SVC()), "KernelPCA"),
        (make_pipeline(Isomap(), SVC()), "Isomap"),
        (make_pipeline(KMeans(2, random_state=0), SVC()), "the step KMeans"),
        (svm.SVC(), r"sklearn's SVC.*gramian\.from_sklearn"),
        (OneVsRestClassifier(SVR()), r"OneVsRestClassifier of SVR\(\)"),
        (Shy(), "Shy, whose methods are its own"),
    ],
)
def test_what_has_no_graph_is_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        gramian.to_onnx(model.fit(X, classes(2)), X)


@pytest.mark.filterwarnings("ignore:Label 1 is present in all")
def test_several_labels_a_row_are_refused():
    model = OneVsRestClassifier(SVC()).fit(X, np.column_stack([classes(2), np.ones(120, int)]))
    with pytest.raises(ValueError, match="OneVsRestClassifier of several labels"):
        gramian.to_onnx(model, X)


def test_slips_are_explained():
    model, table = SVR().fit(X, Y), pd.DataFrame(X, columns=[*"abcd"])
    with pytest.raises(NotFittedError):
        gramian.to_onnx(SVC(), X)
    with pytest.raises(ValueError, match="precomputed"):
        gramian.to_onnx(SVR(kernel="precomputed").fit(X @ X.T, Y), X @ X.T)
    with pytest.raises(ValueError, match="X has 3 features, but SVR is expecting 4"):
        gramian.to_onnx(model, X[:, :3])
    with pytest.raises(ValueError, match="The model comes first"):
        gramian.to_onnx(X, model)
    with pytest.raises(ValueError, match="not a path"):
        gramian.to_onnx(model, "model.onnx")
    with pytest.raises(ValueError, match="has text where"):
        gramian.to_onnx(model, [["a", 1, 2, 3]])
    with pytest.raises(ValueError, match=r"TfidfVectorizer reads.*skl2onnx\.to_onnx"):
        gramian.to_onnx(make_pipeline(TfidfVectorizer(), SVR()).fit(NAMES, Y[:5]), NAMES)
    with pytest.raises(ValueError, match="in that order"):
        gramian.to_onnx(SVR().fit(table, Y), table[[*"bacd"]])


def test_vectors_too_large_for_a_file_are_refused_before_they_are_made_dense():
    rows = sparse.csr_array((Y, (range(120), range(120))), shape=(120, 4_000_000))
    with pytest.raises(ValueError, match="GB of dense vectors"):
        gramian.to_onnx(KernelRidge(kernel="rbf").fit(rows, Y), rows)


def by_skl2onnx(model, rows, **options):
    return list(serve(skl2onnx.to_onnx(model, rows[:1], **options), rows).values())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("opset", [None, 12, 15])
def test_skl2onnx_converts_a_classifier_without_being_told_of_it(dtype, opset):
    class Unseen(SVC):
        pass

    model = make_pipeline(StandardScaler(), Unseen(probability=True, random_state=0))
    model, rows = model.fit(X, NAMES[classes(3)]), QUERIES.astype(dtype)
    for _ in ("before it is registered", "and after"):
        labels, shares = by_skl2onnx(model, rows, target_opset=opset)
        assert_array_equal(labels, model.predict(rows))
        assert_allclose(pd.DataFrame(shares)[model.classes_], model.predict_proba(rows), atol=1e-5)
    shares = by_skl2onnx(model, rows, options={"zipmap": False})[1]
    assert_allclose(shares, model.predict_proba(rows), atol=1e-5)


@pytest.mark.parametrize(
    "last",
    [
        SVC(),
        SVCCV(cv=2),
        SVDD(),
        NuSVR(kernel=KERNELS[-1]),
        Process(Laplacian(), 0.1, optimize=False),
    ],
)
def test_skl2onnx_converts_the_other_models(last):
    model, rows = make_pipeline(StandardScaler(), last).fit(X, classes(2)), QUERIES.astype("f")
    assert_allclose(by_skl2onnx(model, rows)[0].ravel(), model.predict(rows), atol=1e-4)


@pytest.mark.parametrize(
    "wrapper", [OneVsRestClassifier(SVC(probability=True)), CalibratedClassifierCV(SVC(), cv=2)]
)
def test_skl2onnx_converts_its_wrappers_round_a_registered_class(wrapper):
    SVC().onnx_parser()
    shares = by_skl2onnx(wrapper.fit(X, classes(3)), X.astype("f"), options={"zipmap": False})[1]
    assert_allclose(shares, wrapper.predict_proba(X), atol=1e-5)


def test_skl2onnx_keeps_boundary_rows_inside_behind_its_own_scaler():
    rows = np.repeat(X[:12], 20, axis=0)
    model = make_pipeline(StandardScaler(), SVDD(nu=0.05, tol=1e-10)).fit(rows)
    assert (by_skl2onnx(model, rows.astype("f"))[0] == 1).all()


def test_skl2onnx_puts_the_encoder_before_its_own_models():
    table, y = customers(100)
    table = table[["age", "income", "city"]]
    model = make_pipeline(TableEncoder(), PCA(3), KernelRidge()).fit(table, y)
    assert_allclose(by_skl2onnx(model, table)[0].ravel(), model.predict(table), atol=1e-9)
