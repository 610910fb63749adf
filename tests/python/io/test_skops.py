"""skops, which is how MLflow stores a model, needs to trust no more than public names."""

import importlib

import pytest
from numpy.testing import assert_equal

from gramian.kernels import Kernel
from tests.python.io import saved_pipelines
from tests.python.io.kept_models import KEPT, behaviour, describe
from tests.python.io.test_saving_kept_files import each_of, public_classes, reopen

skops = pytest.importorskip("skops.io")

# The kept files hold every public estimator and kernel, as other tests ensure.
FILES = sorted(KEPT.glob("v2*/files/*"))


def is_public(name):
    module, _, member = name.rpartition(".")
    return "._" not in name and member in importlib.import_module(module).__all__


def through_skops(model):
    content = skops.dumps(model)
    asked = skops.get_untrusted_types(data=content)
    assert [name for name in asked if name.startswith("gramian") and not is_public(name)] == []
    return skops.loads(content, trusted=asked), asked


@each_of(FILES)
def test_an_estimator_comes_back_whole(path):
    loaded, asked = through_skops(model := reopen(path))
    assert f"{type(model).__module__}.{type(model).__name__}" in asked
    assert_equal(behaviour(loaded), behaviour(model))


def kernels_in(model):
    for kernel in (getattr(model, name, None) for name in ("kernel", "kernel_")):
        if isinstance(kernel, Kernel):
            yield kernel
            yield from (part for part in kernel.get_params().values() if isinstance(part, Kernel))


def test_every_kernel_comes_back_under_its_own_name():
    kernels = {type(kernel): kernel for path in FILES for kernel in kernels_in(reopen(path))}
    assert kernels.keys() >= public_classes(Kernel) - {Kernel}
    for kind, kernel in kernels.items():
        loaded, asked = through_skops(kernel)
        assert asked == [f"gramian.kernels.{kind.__name__}"]
        assert loaded == kernel
        assert describe(loaded) == describe(kernel)


def test_a_pipeline_needs_the_names_of_its_two_steps():
    loaded, asked = through_skops(model := saved_pipelines.fitted_pipeline("table"))
    assert asked == ["gramian.SVC", "gramian.TableEncoder"]
    assert_equal(saved_pipelines.answers(loaded, "table"), saved_pipelines.answers(model, "table"))
