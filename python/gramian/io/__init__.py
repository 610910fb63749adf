"""libsvm's data and model files.

Names are imported on first use, so reading data doesn't load scikit-learn.
"""

import importlib
import typing

__all__ = [
    "LibsvmNuSVC",
    "LibsvmNuSVR",
    "LibsvmOneClassSVM",
    "LibsvmSVC",
    "LibsvmSVR",
    "read_libsvm",
    "read_libsvm_model",
    "write_libsvm_model",
]

_MODULE_OF = dict.fromkeys(__all__, "estimators") | {
    "read_libsvm": "data",
    "write_libsvm_model": "export",
}

if typing.TYPE_CHECKING:
    from gramian.io._libsvm.data import read_libsvm
    from gramian.io._libsvm.estimators import (
        LibsvmNuSVC,
        LibsvmNuSVR,
        LibsvmOneClassSVM,
        LibsvmSVC,
        LibsvmSVR,
        read_libsvm_model,
    )
    from gramian.io._libsvm.export import write_libsvm_model
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'gramian.io' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gramian.io._libsvm.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
