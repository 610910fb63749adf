"""The theory of kernels as tools: functions in their Hilbert space, and Mercer's theorem.

Examples
--------
>>> from gramian import SVC
>>> model = SVC(kernel="linear", C=100).fit([[0, 0], [4, 0]], ["left", "right"])
>>> round(1 / model.function_.norm(), 6)  # the margin
2.0
"""

from gramian.rkhs._function import Function, Functions
from gramian.rkhs._mercer import MercerCheck, MercerExpansion, check_mercer, mercer_expansion

__all__ = [
    "Function",
    "Functions",
    "MercerCheck",
    "MercerExpansion",
    "check_mercer",
    "mercer_expansion",
]
