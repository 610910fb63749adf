"""The size of a kernel's values on some points."""

from gramian._runtime.types import Floats
from gramian.kernels._base import Kernel


def typical_variance(kernel: Kernel, X: Floats) -> float:
    """Return the mean size of k(x, x), or 1 if that is 0."""
    return kernel._typical_variance(X)
