"""libsvm's data and model files."""

from gramian.io._libsvm.data import read_libsvm
from gramian.io._libsvm_files import read_libsvm_model, write_libsvm_model

__all__ = ["read_libsvm", "read_libsvm_model", "write_libsvm_model"]
