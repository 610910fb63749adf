"""A whole pipeline goes into one file without code, and comes back as it was."""

import copy
import dataclasses
import inspect
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn import config_context, svm
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
)

import gramian
from gramian import SVC, SVCCV, TableEncoder
from gramian.cli import main
from gramian.io._archive import foreign
from tests.python.io.kept_models import KEPT
from tests.python.io.saved_models import pack, unpack
from tests.python.io.saved_pipelines import (
    GAPS,
    PIPELINES,
    TABLE,
    THREE,
    X,
    answers,
    fitted_pipeline,
    quietly,
)
from tests.python.io.test_saving_kept_files import assert_holds, nodes

KEPT_PIPELINES = sorted(KEPT.glob("pipelines-*/*.gramian"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gramian"


def reloaded(model, path):
    gramian.save(model, path)
    return gramian.load(path)


@pytest.mark.parametrize("case", PIPELINES)
def test_it_answers_with_the_same_bits_and_saves_to_the_same_bytes(case, path):
    model = fitted_pipeline(case)
    loaded, content = reloaded(model, path), path.read_bytes()
    assert_equal(answers(loaded, case), answers(model, case))
    gramian.save(loaded, path)
    assert path.read_bytes() == content
    assert type(model).__name__ in quietly(loaded._repr_html_)


@pytest.mark.parametrize("case", PIPELINES)
def test_a_clone_of_it_fits_alike(case, path):
    model = fitted_pipeline(case)
    again = quietly(clone(reloaded(model, path)).fit, *PIPELINES[case]()[1:])
    assert_equal(answers(again, case), answers(model, case))


def public_attributes(value):
    """Return all that the parts of a model show, but for gramian's, which have their own tests."""
    if isinstance(value, BaseEstimator):
        names = [name for name in vars(value) if name[0] != "_" and name != "transformers"]
        is_theirs = type(value).__module__.startswith("sklearn")
        return is_theirs and {name: public_attributes(getattr(value, name)) for name in names}
    if isinstance(value, pd.Index | pd.Series) or type(value).__name__ == "_RemainderColsList":
        value = quietly(list, value)
    if isinstance(value, list | tuple):
        return [public_attributes(each) for each in value]
    return sorted(map(repr, value.items())) if isinstance(value, dict) else repr(value)


@pytest.mark.parametrize("case", sorted(set(PIPELINES) - {"filled_text", "nothing_kept"}))
def test_it_has_the_attributes_that_it_had(case, path):
    model = fitted_pipeline(case)
    assert public_attributes(reloaded(model, path)) == public_attributes(model)


@pytest.mark.parametrize("kept", KEPT_PIPELINES, ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_a_file_from_another_release_of_scikit_learn_answers_as_it_did(kept):
    expected = json.loads((kept.parent / "answers.json").read_text())[kept.stem]
    assert_holds(answers(gramian.load(kept), kept.stem), expected, kept.stem)


def test_every_class_has_a_kept_file():
    kept = nodes([unpack(each)[0] for each in KEPT_PIPELINES])
    assert {node["estimator"] for node in kept if "state" in node} >= foreign.CLASSES.keys()


def test_new_rows_are_treated_as_before(path):
    new = TABLE[:2].assign(city=["Baku", "Lima"], rooms=[9, 0], unused=0).iloc[:, ::-1]
    model = fitted_pipeline("names")
    assert_array_equal(reloaded(model, path).predict_proba(new), model.predict_proba(new))
    with pytest.raises(ValueError, match=r"columns are missing: \{'pay'\}"):
        gramian.load(path).predict(TABLE.drop(columns="pay"))
    with pytest.raises(ValueError, match=r"unknown categories \['Baku'\]"):
        reloaded(fitted_pipeline("given_categories"), path).transform(new[["city", "rooms"]])
    encoder, new = fitted_pipeline("infrequent"), new[["city", "rooms", "pay", "owns"]]
    loaded, encoded = reloaded(encoder, path), quietly(encoder.transform, new)
    assert_array_equal(quietly(loaded.transform, new), encoded)
    assert_array_equal(loaded.inverse_transform(encoded), encoder.inverse_transform(encoded))


def test_a_fit_in_single_precision_keeps_its_bits(path):
    rows = GAPS[:, :2].astype(np.float32)
    model = make_pipeline(SimpleImputer(), clone(fitted_pipeline("scalers")[:-1])).fit(rows)
    assert_array_equal(reloaded(model, path).transform(rows), model.transform(rows), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, object])
def test_an_imputer_keeps_the_type_of_its_rows(dtype, path):
    rows = np.array([[1, 4], [99, 5]], dtype)
    model = SimpleImputer(missing_values=99, strategy="most_frequent", add_indicator=True).fit(rows)
    assert_array_equal(reloaded(model, path).transform(rows), model.transform(rows), strict=True)


def test_a_scaler_goes_on_learning(path):
    scaler = StandardScaler().fit(GAPS[:12, :2])
    loaded = reloaded(scaler, path).partial_fit(GAPS[12:, :2])
    assert_array_equal(loaded.scale_, scaler.partial_fit(GAPS[12:, :2]).scale_)


def test_requests_are_kept_and_global_settings_change_nothing(path):
    weights = np.arange(len(X))
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight="exposure")
        model = make_pipeline(scaler, SVC().set_fit_request(sample_weight=False))
        loaded = reloaded(model.fit(X, THREE), path).fit(X, THREE, exposure=weights)
    assert loaded[0].mean_ == pytest.approx(np.average(X, 0, weights))
    model = fitted_pipeline("names")
    with config_context(transform_output="pandas", enable_metadata_routing=True):
        loaded = reloaded(model, path)
    assert_equal(answers(loaded, "names"), answers(model, "names"))


def test_a_search_keeps_the_output_of_steps_that_it_has_not_fitted(path):
    steps = TableEncoder().set_output(transform="pandas"), SVC()
    search = SVCCV(make_pipeline(*steps), Cs=[1], gammas=[1], cv=2).fit(TABLE, THREE)
    loaded = reloaded(search, path)
    assert loaded.best_params_ == {"svc__C": 1, "svc__gamma": 1}
    assert "city_Oslo" in loaded.fit(TABLE, THREE).best_estimator_[-1].feature_names_in_


def test_a_file_names_no_folder_to_unpickle_from(path, tmp_path):
    model = make_pipeline(StandardScaler(), SVC(), memory=str(tmp_path / "cache")).fit(X, THREE)
    assert reloaded(model, path).memory is None
    document, arrays = unpack(path)
    document["parameters"]["memory"] = "cache"
    with pytest.raises(ValueError, match=r"parameters\.memory is not in the format"):
        gramian.load(pack(path, document, arrays))


def test_an_option_that_one_side_lacks_is_never_dropped_in_silence(path, monkeypatch):
    gramian.save(scaler := StandardScaler(with_mean=False).fit(X), path)
    earlier = inspect.signature(lambda copy=True, with_std=True: (copy, with_std))
    with monkeypatch.context() as patch:
        patch.setattr(StandardScaler, "__signature__", earlier, raising=False)
        document, arrays = unpack(path)
        document["parameters"]["with_mean"] = True
        with pytest.raises(ValueError, match=r"uses with_mean, which scikit-learn \S+ lacks"):
            gramian.load(pack(path, document, arrays))
    layout = dataclasses.replace(foreign._LAYOUTS[StandardScaler], parameters="copy with_std")
    monkeypatch.setitem(foreign._LAYOUTS, StandardScaler, layout)
    with pytest.raises(ValueError, match="parameter with_mean of StandardScaler, which is new"):
        gramian.save(scaler, path)


class OwnScaler(StandardScaler):
    pass


REFUSED = {
    r"not a sklearn\S*\.PCA \(at pca\) or a sklearn\S*\.SVC \(at svc\).*from_sklearn": (
        make_pipeline(PCA(), svm.SVC())
    ),
    r"PowerTransformer \(at columntransformer__remainder\)": make_pipeline(
        make_column_transformer(("drop", [0]), remainder=PowerTransformer()), SVC()
    ),
    r"OwnScaler \(at estimator__ownscaler\)": SVCCV(make_pipeline(OwnScaler(), SVC()), cv=2),
    r"sklearn\S*\.SVC \(at estimator\)": OneVsRestClassifier(svm.SVC()),
    "func holds <ufunc 'tanh'>.*no place for code": make_pipeline(FunctionTransformer(np.tanh)),
    "transformers holds <function.*make_column_selector": make_column_transformer(
        (StandardScaler(), lambda _: [0])
    ),
    "feature_name_combiner holds": OneHotEncoder(feature_name_combiner="{}={}".format),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_anything_else_is_refused_by_name_before_a_byte_is_written(reason, path):
    with pytest.raises(ValueError, match=reason):
        gramian.save(clone(REFUSED[reason]).fit(X, THREE), path)
    assert not list(path.parent.iterdir())


def test_a_step_that_was_swapped_after_the_fit_is_refused_too(path):
    model = make_column_transformer((PCA(), [0, 1])).fit(X).set_params(pca=StandardScaler())
    with pytest.raises(ValueError, match=r"not a sklearn\S*\.PCA"):
        gramian.save(model, path)


def test_dates_as_categories_are_refused(path):
    with pytest.raises(ValueError, match=r"attribute categories_ holds.*TableEncoder"):
        gramian.save(OneHotEncoder().fit(np.array([["2020-01-01"]], "M8[D]")), path)


def test_every_step_must_be_fitted_unless_it_learns_nothing(path):
    last = SVC().fit(X, THREE)
    for steps in [(StandardScaler(), last), (StandardScaler().fit(X), SVC())]:
        with pytest.raises(NotFittedError, match="Pipeline is not fitted"):
            gramian.save(make_pipeline(*steps), path)
    with pytest.raises(ValueError, match="must have steps"):
        gramian.save(Pipeline([]), path)
    model = make_pipeline(Normalizer(), last)
    assert_array_equal(reloaded(model, path).decision_function(X), model.decision_function(X))


def test_the_command_says_how_to_run_it(path, tmp_path, capsys):
    gramian.save(fitted_pipeline("sparse"), path)
    (rows := tmp_path / "rows").write_text("1 1:2\n")
    assert main(["predict", str(rows), str(path), str(tmp_path / "out")])
    assert "'sklearn.Pipeline'" in (message := capsys.readouterr().err)
    assert "gramian.load(path).predict(X)" in message


def places(node, trail=()):
    """Yield the way to every field, outside gramian's own estimators."""
    if isinstance(node, dict) and node.get("estimator") in ("SVC", "SVDD", "TableEncoder"):
        return
    children = enumerate(node) if isinstance(node, list) else ()
    for key, child in node.items() if isinstance(node, dict) else children:
        yield (*trail, key)
        yield from places(child, (*trail, key))


def with_field(document, trail, value):
    parent = document = copy.deepcopy(document)
    for key in trail[:-1]:
        parent = parent[key]
    parent[trail[-1]] = value
    return document


@pytest.mark.parametrize("case", ["names", "scalers", "given_categories", "several_labels"])
def test_a_wrong_field_is_a_value_error_that_names_the_file(case, path):
    gramian.save(fitted_pipeline(case), path)
    (document, arrays), refusals = unpack(path), []
    values = [None, -1, 10**30, "os.system", [], {}, [[]], True]
    trails = list(places(document))
    for turn, trail in enumerate(trails):
        pack(path, with_field(document, trail, values[turn % len(values)]), arrays)
        try:
            gramian.load(path)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > len(trails) / 2
    assert all(each.startswith(f"Can't load '{path}'") for each in refusals)


@pytest.mark.parametrize(
    ("case", "trail", "value", "message"),
    [
        ("positions", ["estimator"], "sklearn.PCA", "estimator must be one of"),
        ("positions", ["state", "parts", 2, "columns"], [7], "a selection among the 4 columns"),
        ("positions", ["state", "parts", 2, "columns"], [0, 1], "fitted to its columns"),
        ("positions", ["feature_names"], ["a"], "a name for each feature"),
        ("given_categories", ["parameters", "dtype", "name"], "os.system", "name must be one of"),
        ("given_categories", ["state", "columns", 1, "dropped"], 5, "integer from 0 to 4"),
        ("infrequent", ["state", "columns", 1, "dropped"], 1, "as the parameter drop says"),
        ("two_classes", ["state", "target"], "multiclass", "models must be a list of 2"),
    ],
)
def test_fields_that_disagree_are_named(case, trail, value, message, path):
    gramian.save(fitted_pipeline(case), path)
    document, arrays = unpack(path)
    with pytest.raises(ValueError, match=message):
        gramian.load(pack(path, with_field(document, trail, value), arrays))
