"""Functions in a reproducing kernel Hilbert space."""

from gramian.rkhs._function import Function

__all__ = ["Function"]
