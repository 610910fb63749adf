"""A kernel is stored as plain state, under its public name."""

import dataclasses
import json
import pickle
import pickletools

import pytest

from gramian import kernels
from gramian._state.migrations import VERSION
from gramian._state.records import Record
from gramian.kernels import RBF, Linear, Matern
from gramian.kernels._state import describe_kernel, restore_kernel
from tests.python.kernels.formulas import KERNELS

WITH_BOUNDS = Matern([1, 2], active_dims=[2, 0], bounds={"length_scale": [0.5, 4]})


@dataclasses.dataclass(frozen=True, repr=False)
class Unpublished(RBF):
    pass


@pytest.mark.parametrize("kernel", [*KERNELS, WITH_BOUNDS], ids=str)
def test_the_state_is_json(kernel):
    assert restore_kernel(Record(json.loads(json.dumps(describe_kernel(kernel))))) == kernel


@pytest.mark.parametrize("kernel", [*KERNELS, WITH_BOUNDS], ids=str)
def test_a_pickle_names_only_the_public_class(kernel):
    operations = pickletools.genops(pickle.dumps(kernel, protocol=2))
    names = {argument for operation, argument, _ in operations if operation.name == "GLOBAL"}
    assert names == {f"gramian.kernels {type(kernel).__name__}"}


def test_every_kernel_goes_by_the_public_module():
    assert {getattr(kernels, name).__module__ for name in kernels.__all__} == {"gramian.kernels"}


def test_a_parameter_that_the_state_lacks_takes_its_default():
    state = {"type": "sum", "k1": {"type": "matern", "length_scale": 2}, "k2": {"type": "linear"}}
    assert restore_kernel(Record(state)) == Matern(2) + Linear()


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"type": "os.system"}, "type must be one of"),
        ({"type": "stationary_kernel"}, "type must be one of"),
        ({"type": "sum", "k1": {"type": "linear"}}, "k2 is missing"),
        ({"type": "sum", "k1": {"type": "linear"}, "k2": 1}, "k2 must be a kernel"),
        ({"type": "rbf", "length_scale": {"type": "linear"}}, "length_scale must be"),
        ({"type": "rbf", "active_dims": [3]}, "names column 3"),
    ],
)
def test_a_bad_state_is_refused(state, message):
    with pytest.raises(ValueError, match=message):
        restore_kernel(Record(state), n_features=3)


def test_a_pickle_of_a_later_release_is_refused():
    pickled = RBF().__getstate__()
    (document,) = pickled.values()
    document["state"]["skew"] = 1.0
    with pytest.raises(ValueError, match="skew is not in the format"):
        object.__new__(RBF).__setstate__(pickled)
    document["version"] = VERSION + 1
    with pytest.raises(ValueError, match="Upgrade gramian"):
        object.__new__(RBF).__setstate__(pickled)


def test_a_pickle_keeps_a_subclass():
    kernel = 2 * Unpublished(3.0)
    assert pickle.loads(pickle.dumps(kernel)) == kernel != 2 * RBF(3.0)
