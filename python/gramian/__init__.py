"""Fast, exact kernel methods that fit scikit-learn.

Estimators and submodules are imported on first use, so ``import gramian`` is quick and doesn't
load scikit-learn.
"""

import importlib
import typing

# threadpoolctl limits only the libraries that are already loaded, so this import can't wait.
from gramian import _threads  # noqa: F401
from gramian._isa import build_info

__version__ = "0.1.0"
__all__ = [
    "SVC",
    "SVCCV",
    "SVDD",
    "SVR",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "build_info",
    "kernels",
    "linalg",
]

_SUBMODULES = ("gp", "kernels", "linalg", "svm")
_MODULE_OF = dict.fromkeys(
    ("SVC", "SVCCV", "SVDD", "SVR", "NuSVR", "OneClassSVM", "NuSVC"), "gramian.svm"
) | dict.fromkeys(("GaussianProcessClassifier", "GaussianProcessRegressor"), "gramian.gp")

if typing.TYPE_CHECKING:
    from gramian import kernels, linalg
    from gramian.gp import GaussianProcessClassifier, GaussianProcessRegressor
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
    return sorted({*__all__, *_SUBMODULES, "__version__"})
