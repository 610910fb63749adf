import importlib
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gramian


def modules_loaded_by(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_importing_the_package_loads_nothing_heavy():
    assert not modules_loaded_by("import gramian") & {"sklearn", "scipy", "joblib"}


def test_kernels_work_without_scikit_learn():
    loaded = modules_loaded_by("import gramian; (2 * gramian.kernels.RBF())([[0.0], [1.0]])")
    assert "gramian.kernels" in loaded
    assert not loaded & {"sklearn", "pandas"}


def test_every_public_name_resolves_and_is_listed():
    for name in gramian.__all__:
        assert getattr(gramian, name).__name__.endswith(name)
        assert name in dir(gramian)
    assert gramian.SVC is importlib.import_module("gramian.svm").SVC


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="has no attribute 'SVM'"):
        _ = gramian.SVM


def test_the_version_is_the_projects():
    pyproject = (Path(__file__).parents[3] / "pyproject.toml").read_text(encoding="utf-8")
    assert gramian.__version__ == tomllib.loads(pyproject)["project"]["version"]


def test_to_onnx_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"needs onnx\. Install the extra: .*gramian\[onnx\]"):
        gramian.to_onnx(gramian.SVC(), [[0.0]])
