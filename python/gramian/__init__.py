"""Fast, exact kernel methods that fit scikit-learn.

Estimators and submodules are imported on first use, so ``import gramian`` is quick and doesn't
load scikit-learn.
"""

import importlib
import typing

# threadpoolctl limits only the libraries that are already loaded, so this import can't wait.
from gramian._runtime import threads as _threads  # noqa: F401
from gramian._runtime.build_info import build_info
from gramian._runtime.version import __version__ as __version__
from gramian._state.released_pickles import modules as _released_modules

_released_modules.install()

__all__ = [
    "SVC",
    "SVCCV",
    "SVDD",
    "SVR",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "InputError",
    "InputTypeError",
    "KernelPCA",
    "KernelRidge",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "TableEncoder",
    "build_info",
    "from_sklearn",
    "io",
    "kernels",
    "linalg",
    "load",
    "patch_sklearn",
    "rkhs",
    "rl",
    "save",
    "svmutil",
    "to_onnx",
    "to_sklearn",
    "unpatch_sklearn",
]

# `plot` is not in __all__, or __dir__, since ``import *`` and help must work without matplotlib.
_SUBMODULES = ("gp", "io", "kernels", "linalg", "plot", "rkhs", "rl", "svm", "svmutil")
_NAMES_IN = {
    "gramian._checks.errors": ("InputError", "InputTypeError"),
    "gramian._estimator.table_encoder": ("TableEncoder",),
    "gramian.gp": ("GaussianProcessClassifier", "GaussianProcessRegressor"),
    "gramian.interop._onnx": ("to_onnx",),
    "gramian.interop._sklearn.conversion": ("from_sklearn", "to_sklearn"),
    "gramian.interop._sklearn.patch": ("patch_sklearn", "unpatch_sklearn"),
    "gramian.io._archive.saving": ("load", "save"),
    "gramian.rkhs._pca": ("KernelPCA",),
    "gramian.rkhs._ridge": ("KernelRidge",),
    "gramian.svm": ("SVC", "SVCCV", "SVDD", "SVR", "NuSVC", "NuSVR", "OneClassSVM"),
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names}

if typing.TYPE_CHECKING:
    from gramian import io, kernels, linalg, rkhs, rl, svmutil
    from gramian import plot as plot
    from gramian._checks.errors import InputError, InputTypeError
    from gramian._estimator.table_encoder import TableEncoder
    from gramian.gp import GaussianProcessClassifier, GaussianProcessRegressor
    from gramian.interop._onnx import to_onnx
    from gramian.interop._sklearn.conversion import from_sklearn, to_sklearn
    from gramian.interop._sklearn.patch import patch_sklearn, unpatch_sklearn
    from gramian.io._archive.saving import load, save
    from gramian.rkhs._pca import KernelPCA
    from gramian.rkhs._ridge import KernelRidge
    from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f"gramian.{name}")
        if name in _MODULE_OF:
            return getattr(importlib.import_module(_MODULE_OF[name]), name)
        raise AttributeError(f"module 'gramian' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBMODULES, "__version__"} - {"plot"})
