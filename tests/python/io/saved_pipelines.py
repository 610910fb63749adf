"""Small pipelines of every class and option that a file can hold, and what they answer."""

import functools
import json
import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, KernelPCA, KernelRidge, TableEncoder

_random = np.random.RandomState(0)  # whose stream never changes
X = _random.normal(size=(24, 4)) * [1, 10, 100, 1] + [0, 5, 0, -3]
SPARSE = sparse.csr_array(X * (_random.uniform(size=X.shape) < 0.5))
GAPS = np.where(_random.uniform(size=X.shape) < [0.3, 0, 1, 0.2], np.nan, X)
THREE = np.array(["low", "mid", "top"], object)[np.arange(24) % 3]
LABELS = np.c_[X[:, 0] > 0, np.ones(24), X[:, 2] > 0].astype(int)
TABLE = pd.DataFrame(
    {
        "age": GAPS[:, 0],
        "pay": X[:, 1],
        "rooms": np.arange(24) % 4,
        "city": ["Köln"] * 12 + ["Oslo"] * 7 + ["Lima", "Pune", "Pune", np.nan, np.nan],
        "owns": np.arange(24) % 2 == 0,
    }
)
NUMBERS = ["age", "pay"]


def svc():
    return SVC(probability=True, random_state=0)


def filled():
    return make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())


def one_hot(**options):
    return OneHotEncoder(sparse_output=False, **options)


def by_columns(*parts, **options):
    return make_pipeline(make_column_transformer(*parts, **options), svc())


# Each is a model that is not yet fitted, its rows and its targets.
PIPELINES = {
    "table": lambda: (make_pipeline(TableEncoder(), svc()), TABLE, THREE),
    "scalers": lambda: (
        make_pipeline(
            RobustScaler(quantile_range=(10, 90), unit_variance=True),
            MinMaxScaler((-1, 2), clip=True),
            MaxAbsScaler(),
            StandardScaler(with_std=False),
            Normalizer("l1"),
            SVDD(false_alarm_rate=0.1),
        ),
        X,
        None,
    ),
    "sparse": lambda: (
        make_pipeline(
            SimpleImputer(),
            RobustScaler(with_centering=False),
            StandardScaler(with_mean=False),
            OneVsRestClassifier(SVC(kernel="linear")),
        ),
        SPARSE,
        THREE,
    ),
    "nested": lambda: (
        Pipeline(
            [
                ("none", None),
                ("inner", make_pipeline(filled(), "passthrough", KernelPCA(2, kernel="rbf"))),
                ("last", make_pipeline(MinMaxScaler(), KernelRidge())),
            ]
        ),
        GAPS,
        X[:, 0],
    ),
    "names": lambda: (
        by_columns(
            (filled(), pd.Index(NUMBERS, object)),
            (OneHotEncoder(handle_unknown="ignore"), ["city"]),
            ("drop", "owns"),
            (RobustScaler(), []),
            remainder="passthrough",
            sparse_threshold=1,
        ),
        TABLE,
        THREE,
    ),
    "positions": lambda: (
        ColumnTransformer(
            [
                ("slice", filled(), slice(0, 2)),
                ("from_the_end", "passthrough", np.array([-3])),
                ("mask", MaxAbsScaler(), [False, True, False, False]),
                ("all", SimpleImputer(keep_empty_features=True), slice(0, 4, 2)),
            ],
            remainder=SimpleImputer(strategy="median"),
            transformer_weights={"mask": 3},
        ),
        GAPS,
        None,
    ),
    "selectors": lambda: (
        by_columns(
            (filled(), make_column_selector(dtype_include=np.number)),
            (TableEncoder(), make_column_selector("^c", dtype_exclude=[bool, "float64"])),
            (MinMaxScaler(), slice("pay", "rooms")),
            (one_hot(drop="if_binary", dtype=int), TABLE.dtypes == "bool"),
        ).set_output(transform="pandas"),
        TABLE,
        THREE,
    ),
    "columns_in_columns": lambda: (
        make_column_transformer(
            (make_column_transformer((filled(), ["age"]), remainder="passthrough"), NUMBERS),
            (one_hot(), ["city"]),
            verbose_feature_names_out=False,
        ).set_output(transform="pandas"),
        TABLE,
        None,
    ),
    "nothing_kept": lambda: (make_column_transformer(("drop", [0])), X, None),
    "infrequent": lambda: (
        one_hot(min_frequency=3, drop="first", handle_unknown="infrequent_if_exist"),
        TABLE[["city", "rooms", "pay", "owns"]],
        None,
    ),
    "given_categories": lambda: (
        OneHotEncoder(
            categories=[["Pune", "Oslo", "Köln", "Lima", "Kyiv", np.nan], range(5)],
            drop=["Oslo", 2],
            max_categories=4,
            dtype=np.float32,
        ),
        TABLE[["city", "rooms"]],
        None,
    ),
    "filled_text": lambda: (
        by_columns(
            (make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot()), ["city", "rooms"]),
            (make_pipeline(SimpleImputer(strategy="constant"), one_hot()), ["city"]),
            (SimpleImputer(strategy="constant", fill_value=-1.5, add_indicator=True), NUMBERS),
            (SimpleImputer(missing_values=0, strategy="most_frequent"), ["rooms"]),
        ),
        TABLE,
        THREE,
    ),
    "nullable": lambda: (
        make_pipeline(SimpleImputer(missing_values=pd.NA), SVR()),
        TABLE[NUMBERS].astype("Float64"),
        X[:, 0],
    ),
    "each_against_the_rest": lambda: (
        OneVsRestClassifier(make_pipeline(TableEncoder(), svc())),
        TABLE,
        THREE,
    ),
    "two_classes": lambda: (OneVsRestClassifier(svc()), X, X[:, 0] > 0),
    "several_labels": lambda: (
        OneVsRestClassifier(svc()),
        TABLE[["pay", "rooms"]],
        sparse.csr_array(LABELS),
    ),
    "search": lambda: (
        SVCCV(by_columns((filled(), NUMBERS), (TableEncoder(), ["city"])), Cs=[1, 9], cv=2),
        TABLE,
        THREE,
    ),
}
METHODS = ("predict", "predict_proba", "decision_function", "transform")


def quietly(function, *arguments):
    """Call it without scikit-learn's warnings of what some cases are there to have."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipping features|Label .* is present|Found unknown")
        warnings.filterwarnings("ignore", r"\s*The format of the columns of the 'remainder'")
        return function(*arguments)


@functools.cache
def fitted_pipeline(case):
    """Return the model of this case, which callers share and must not change."""
    model, rows, targets = PIPELINES[case]()
    return quietly(model.fit, rows, targets)


def answers(model, case):
    """Return each result's kind and values, and the names of the features."""
    found, rows = {}, PIPELINES[case]()[1]
    for method in filter(lambda name: hasattr(model, name), METHODS):
        result = quietly(getattr(model, method), rows)
        values = result.toarray() if sparse.issparse(result) else np.asarray(result)
        kind = "sparse" if sparse.issparse(result) else type(result).__name__
        found[method] = {"kind": kind, "values": values.tolist()}
        found[method]["columns"] = list(getattr(result, "columns", ()))
    found["names_in"] = list(getattr(model, "feature_names_in_", ()))
    transformer = model[:-1] if isinstance(model, Pipeline) else model
    if hasattr(transformer, "transform") and case != "nested":  # whose None has no names
        found["names_out"] = list(transformer.get_feature_names_out())
    return found


def keep(folder):
    """Write a new folder of every case, with the installed scikit-learn. None is ever replaced."""
    folder.mkdir()
    lines = []
    for case in PIPELINES:
        gramian.save(model := fitted_pipeline(case), folder / f"{case}.gramian")
        lines.append(f'"{case}": {json.dumps(answers(model, case))}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
