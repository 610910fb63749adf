"""Kernels: immutable values that every estimator shares, and that combine by ``+`` and ``*``.

Examples
--------
>>> from gramian.kernels import RBF, Linear
>>> kernel = 2 * RBF(length_scale=0.5) + Linear()
>>> kernel([[0.0], [1.0]]).round(3)
array([[2.   , 0.271],
       [0.271, 3.   ]])
"""

from gramian.kernels._base import Constant, Kernel, Product, Sum
from gramian.kernels._chordal import Chordal
from gramian.kernels._dot_product import Linear, Polynomial, Sigmoid
from gramian.kernels._periodic import Periodic
from gramian.kernels._ramp import Ramp
from gramian.kernels._stationary import RBF, Laplacian, Matern, RationalQuadratic
from gramian.kernels._table import Effects, Interactions
from gramian.kernels._tanimoto import Tanimoto

__all__ = [
    "RBF",
    "Chordal",
    "Constant",
    "Effects",
    "Interactions",
    "Kernel",
    "Laplacian",
    "Linear",
    "Matern",
    "Periodic",
    "Polynomial",
    "Product",
    "Ramp",
    "RationalQuadratic",
    "Sigmoid",
    "Sum",
    "Tanimoto",
]
