"""The kernels that libsvm and scikit-learn call by a name and a gamma."""

import math

from gramian.kernels._base import Constant, Kernel
from gramian.kernels._dot_product import Linear, Polynomial, Sigmoid
from gramian.kernels._stationary import RBF, Laplacian


def named_kernel(name: str, *, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0) -> Kernel:
    """Return the kernel of this name, which reads only the parameters that it has."""
    match name:
        case "linear":
            return Linear()
        case "poly" | "polynomial":
            return Polynomial(int(degree), float(gamma), float(coef0))
        case "sigmoid":
            return Sigmoid(float(gamma), float(coef0))
        case "rbf":
            return RBF(1 / math.sqrt(gamma) / math.sqrt(2)) if gamma else Constant(1.0)
        case "laplacian":
            return Laplacian(1 / gamma) if gamma else Constant(1.0)
    raise ValueError(f"No kernel is called {name!r}.")
