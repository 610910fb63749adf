"""Every release opens, whole, what earlier ones stored. Never change or remove a kept file."""

import dataclasses
import functools
import importlib
import inspect
import json
import pickle
import pkgutil
import re
import subprocess
import sys
import zlib
from contextlib import suppress
from importlib.metadata import version

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from packaging.version import Version
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import dump_svmlight_file

import gramian
from gramian._checks import rules
from gramian._estimator import Estimator, parameter
from gramian.kernels import RBF, Kernel
from gramian.kernels._parameters import parameter as kernel_parameter
from tests.python.io.kept_models import KEPT, SAVED, behaviour, describe
from tests.python.io.saved_models import (
    BINARY,
    CASES,
    FRAME,
    QUERIES,
    SPARSE,
    THREE,
    TWO_Y,
    X,
    Y,
    answers,
    fitted,
    unpack,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

FILES, PICKLES = sorted(KEPT.glob("v*/files/*")), sorted(KEPT.glob("v*/pickles/*"))
OLDEST_READERS = {
    "numpy._core": ("numpy", "1.26.1"),
    "numpy.random": ("numpy", "2"),
    "sklearn.metrics._scorer": ("scikit-learn", "1.9"),
}
# These are the ends of iterations, which stop within 1e-6.
ITERATED = re.compile(
    r"\.denoise|^gp_classifier\w*\.(gradient|evidence_elsewhere)|^gp_(?!regressor)\w*\.updated"
)


def each_of(paths):
    return pytest.mark.parametrize("path", list(paths), ids=lambda p: f"{p.parts[-3]}-{p.name}")


@functools.cache
def read_json(path):
    return json.loads(path.read_text())


def recorded(path):
    return read_json(path.parents[1] / "behaviour.json")[path.stem]


def reopen(path):
    if path.suffix == ".gramian":
        return gramian.load(path)
    stream = zlib.decompress(path.read_bytes()) if "compressed" in path.stem else path.read_bytes()
    for module, (library, oldest) in OLDEST_READERS.items():
        if module.encode() in stream and Version(version(library)) < Version(oldest):
            pytest.skip(f"{library} before {oldest} can't use a later one's pickles of {module}")
    return joblib.load(path) if path.suffix == ".joblib" else pickle.loads(stream)


def assert_holds(found, expected, place):
    """Compare descriptions. A later release may show more, such as a new parameter."""
    if isinstance(expected, dict):
        assert expected.keys() <= found.keys(), place
        for name, each in expected.items():
            assert_holds(found[name], each, f"{place}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, each in enumerate(expected):
            assert_holds(found[index], each, f"{place}[{index}]")
    elif isinstance(expected, float):
        tolerance = 1e-5 if ITERATED.search(place) else 1e-9
        assert found == pytest.approx(expected, tolerance, tolerance, nan_ok=True), place
    else:
        assert (found, type(found)) == (expected, type(expected)), place


@each_of(FILES + PICKLES)
def test_it_shows_answers_and_goes_on_as_it_did(path):
    assert_holds(behaviour(reopen(path)), recorded(path), path.stem)


@each_of(FILES + PICKLES)
def test_it_can_be_pickled_again(path):
    assert_holds(behaviour(pickle.loads(pickle.dumps(reopen(path)))), recorded(path), path.stem)


@each_of(path for path in FILES + PICKLES if path.stem in SAVED)
def test_it_can_be_saved_again(path, tmp_path):
    gramian.save(reopen(path), tmp_path / "model")
    assert_holds(behaviour(gramian.load(tmp_path / "model")), recorded(path), path.stem)


@each_of(path for path in FILES + PICKLES if "parameters" in recorded(path)["shows"])
def test_a_clone_has_its_parameters(path):
    parameters = describe(clone(reopen(path)))["parameters"]
    assert_holds(parameters, recorded(path)["shows"]["parameters"], path.stem)


@each_of(path for path in PICKLES if path.stem == "unfitted")
def test_an_unfitted_estimator_can_be_fitted(path):
    for model in reopen(path):
        data = (X, THREE, Y, X) if hasattr(model, "q_values") else (X, BINARY)
        assert_equal(answers(model.fit(*data)), answers(clone(model).fit(*data)))


@pytest.fixture
def add_parameter(monkeypatch):
    """Give a class the parameter `novelty`, as one more line in its declaration would."""

    def add(kind, declaration, **options):
        fields = [("novelty", float, declaration)]
        later = dataclasses.make_dataclass("Later", fields, bases=(kind,), kw_only=True, **options)
        for name in ("__dataclass_fields__", "__init__", "novelty"):
            monkeypatch.setattr(kind, name, getattr(later, name), raising=False)
        forget_declarations()

    def forget_declarations():
        Estimator._rules.cache_clear()
        Kernel._declarations.cache_clear()

    yield add
    forget_declarations()


@each_of(path for path in FILES + PICKLES if path.stem in CASES)
def test_a_new_parameter_of_the_estimator_takes_its_default(path, add_parameter):
    add_parameter(type(reopen(path)), parameter(7.0, rules.POSITIVE), eq=False, repr=False)
    model = reopen(path)
    assert model.get_params()["novelty"] == vars(model)["novelty"] == 7
    assert_holds(behaviour(model), recorded(path), path.stem)


@each_of(path for path in FILES + PICKLES if path.stem in ("kernel_pca", "gp_classifier_ep"))
def test_a_new_parameter_of_a_kernel_takes_its_default(path, add_parameter):
    add_parameter(RBF, kernel_parameter(7.0, rules.POSITIVE), frozen=True, repr=False)
    model = reopen(path)
    assert model.kernel.get_params()["novelty"] == vars(model.kernel)["novelty"] == 7
    for name, values in describe(answers(model)).items():
        assert_holds(values, recorded(path)[name], f"{path.stem}.{name}")


TRAINED_ON = {
    "svc": (FRAME, THREE),
    "nu_svc": (X, THREE),
    "svr_linear": (X + 3, Y),
    "nu_svr": (SPARSE, Y),
    "one_class_svm": (X,),
    "svdd_polynomial": (FRAME,),
    "gp_regressor_default": (FRAME, Y),
    "gp_regressor_exact": (X, TWO_Y),
    "gp_regressor_inducing": (X, Y),
    "gp_regressor_vecchia": (X, Y),
    "gp_classifier_ep": (X, BINARY),
    "gp_classifier_inducing_learned": (X, BINARY),
}


@each_of(path for path in FILES + PICKLES if path.stem in TRAINED_ON)
def test_it_gives_a_warm_start(path):
    model = reopen(path).set_params(warm_start=True)
    rows = np.arange(len(X) - 1) if path.stem.startswith("gp_") else np.r_[: len(X), :3]
    data = [part.iloc[rows] if part is FRAME else part[rows] for part in TRAINED_ON[path.stem]]
    warm, cold = answers(model.fit(*data)), answers(clone(model).fit(*data))
    name = next(name for name in ("decision_function", "predict_proba", "predict") if name in warm)
    assert (warm[name] != cold[name]).any()
    assert_allclose(warm[name], cold[name], atol=0.05)


@pytest.mark.parametrize("case", ["svdd", "svdd_linear"])
def test_the_command_predicts_from_it_without_scikit_learn(case, tmp_path):
    path, rows, labels = (
        KEPT / "v1" / "files" / f"{case}.gramian",
        tmp_path / "in",
        tmp_path / "out",
    )
    dump_svmlight_file(QUERIES, np.ones(len(QUERIES)), str(rows))
    code = (
        "import sys; from gramian.cli import main\n"
        "sys.exit(main(sys.argv[1:]) or 'sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "predict", rows, path, labels], check=True)
    assert np.loadtxt(labels).tolist() == recorded(path)["predict"]


def test_numpy_opens_the_arrays_without_pickle():
    path = KEPT / "v1" / "files" / "svdd.gramian"
    with np.load(path, allow_pickle=False) as arrays:
        assert (arrays["state/support_vectors"] == gramian.load(path).support_vectors_).all()


def public_classes(base):
    modules = [gramian]
    for found in pkgutil.iter_modules(gramian.__path__):
        if not found.name.startswith("_"):
            with suppress(ImportError):  # the plots need matplotlib
                modules.append(importlib.import_module(f"gramian.{found.name}"))
    values = [getattr(module, name) for module in modules for name in module.__all__]
    return {value for value in values if isinstance(value, type) and issubclass(value, base)}


@pytest.fixture(scope="module")
def models():
    return [gramian.load(path) for path in FILES]


def test_every_public_estimator_has_a_kept_file(models):
    assert {type(model) for model in models} == public_classes(BaseEstimator)


@pytest.mark.parametrize(
    ("kind", "name", "attribute"),
    [
        (gramian.GaussianProcessRegressor, "method", "method_"),
        (gramian.GaussianProcessRegressor, "likelihood", "likelihood"),
        (gramian.GaussianProcessClassifier, "method", "method_"),
        (gramian.GaussianProcessClassifier, "inference", "inference_"),
        (gramian.GaussianProcessClassifier, "link", "link"),
    ],
)
def test_every_method_of_inference_has_a_kept_file(kind, name, attribute, models):
    with pytest.raises(ValueError, match=name) as refusal:
        kind(**{name: None}).fit(X, BINARY)
    options = set(re.findall(r"'(\w+)'", str(refusal.value))) - {"auto"}
    assert {getattr(model, attribute) for model in models if type(model) is kind} == options


def nodes(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if type(node) is list else ():
        yield from nodes(child)


def test_every_public_kernel_has_all_its_parameters_in_a_kept_file():
    kept = list(nodes([unpack(path)[0] for path in FILES]))
    for kind in public_classes(gramian.kernels.Kernel) - {gramian.kernels.Kernel}:
        fields = {"type", *inspect.signature(kind).parameters}
        names = {node["type"].replace("_", "") for node in kept if node.keys() == fields}
        assert kind.__name__.lower() in names


def assert_same_fields(found, kept, place=""):
    """Compare the names of the fields. An estimator or a kernel may have gained a parameter."""
    if isinstance(kept, dict):
        may_grow = place.endswith(".parameters") or "active_dims" in kept
        assert found.keys() >= kept.keys() if may_grow else found.keys() == kept.keys(), place
        for name, each in kept.items():
            assert_same_fields(found[name], each, f"{place}.{name}")
    elif isinstance(kept, list):
        assert isinstance(found, list), place
        objects = ([each for each in side if isinstance(each, dict)] for side in (found, kept))
        for one, other in zip(*objects, strict=True):
            assert_same_fields(one, other, place)
    else:
        assert not isinstance(found, dict | list), place


@pytest.mark.parametrize("case", CASES)
def test_the_fields_change_only_with_the_version(case, tmp_path):
    gramian.save(fitted(case), tmp_path / "model")
    document = unpack(tmp_path / "model")[0]
    kept = KEPT / f"v{document['version']}" / "files" / f"{case}.gramian"
    assert_same_fields(document, unpack(kept)[0])
