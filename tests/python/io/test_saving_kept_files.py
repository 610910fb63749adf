"""Every release opens the files that earlier ones wrote. Never change or remove a kept file."""

import importlib
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

import gramian
from gramian.gp._classification.estimator import _RULES as CLASSIFIER_RULES
from gramian.gp._regression_methods import METHOD_NAMES
from gramian.io._libsvm_estimators import ESTIMATORS
from gramian.io._saved.archive import VERSION
from gramian.io._saved.kernels import KERNELS
from gramian.io._saved.schemas import SCHEMAS
from tests.python.io.saved_models import CASES, KEPT, answers, fitted, unpack

FILES = sorted(KEPT.glob("v*/*.gramian"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_kept_file_gives_its_answers(path):
    found, expected = answers(gramian.load(path)), json.loads(path.with_suffix(".json").read_text())
    assert expected
    for name, values in expected.items():
        if found[name].dtype.kind == "f":
            # A pre-image is the end of an iteration, which stops within 1e-6.
            tolerance = 1e-5 if name == "denoise" else 1e-9
            assert_allclose(found[name], values, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            assert found[name].tolist() == values


def public_classes(base):
    modules = [gramian]
    for name in gramian._SUBMODULES:
        with suppress(ImportError):  # the plots need matplotlib
            modules.append(importlib.import_module(f"gramian.{name}"))
    values = [getattr(module, name) for module in modules for name in module.__all__]
    return {value for value in values if isinstance(value, type) and issubclass(value, base)}


@pytest.fixture(scope="module")
def documents():
    return [unpack(path)[0] for path in (KEPT / f"v{VERSION}").glob("*.gramian")]


def test_every_public_estimator_has_a_schema_and_a_kept_file(documents):
    public = public_classes(BaseEstimator) | set(ESTIMATORS.values())
    assert {schema.kind for schema in SCHEMAS.values()} == public
    assert {document["estimator"] for document in documents} == SCHEMAS.keys()


def test_every_method_of_inference_has_a_kept_file(documents):
    def kept(estimator, field):
        return {each["state"][field] for each in documents if each["estimator"] == estimator}

    assert kept("GaussianProcessRegressor", "method") == set(METHOD_NAMES.values())
    for field in ("method", "inference", "link"):
        options = set(CLASSIFIER_RULES[field].expected.split("'")[1::2]) - {"auto"}
        assert kept("GaussianProcessClassifier", field) == options


def test_every_public_kernel_has_all_its_parameters_in_a_kept_file(documents):
    formats = dict(KERNELS.values())
    for kind in public_classes(gramian.kernels.Kernel) - {gramian.kernels.Kernel}:
        assert set(formats[kind]) == kind().get_params().keys()
    assert all(f'"type": "{name}"' in json.dumps(documents) for name in KERNELS)


def outline(node):
    """Return the names of the fields, without their values."""
    if isinstance(node, dict):
        return {name: outline(value) for name, value in node.items()}
    return (
        [outline(each) for each in node if isinstance(each, dict)] if type(node) is list else None
    )


@pytest.mark.parametrize("case", CASES)
def test_the_fields_change_only_with_the_version(case, tmp_path):
    gramian.save(fitted(case), tmp_path / "model")
    kept = KEPT / f"v{VERSION}" / f"{case}.gramian"
    assert outline(unpack(tmp_path / "model")[0]) == outline(unpack(kept)[0])


def test_numpy_opens_the_arrays_without_pickle():
    path = KEPT / "v1" / "svdd.gramian"
    with np.load(path, allow_pickle=False) as arrays:
        assert (arrays["state/support_vectors"] == gramian.load(path).support_vectors_).all()


def test_the_sums_of_a_machine_are_read_without_scikit_learn():
    code = (
        "import sys\n"
        "from gramian.io._saved.archive import read_archive\n"
        "from gramian.io._saved.support import restore_support\n"
        "with read_archive(sys.argv[1]) as record:\n"
        "    print(restore_support(record.record('state')).n_features, 'sklearn' in sys.modules)"
    )
    command = [sys.executable, "-c", code, KEPT / "v1" / "svdd.gramian"]
    assert subprocess.check_output(command, text=True).split() == ["3", "False"]
