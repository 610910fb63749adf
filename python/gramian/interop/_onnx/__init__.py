"""Fitted models as ONNX graphs. Only this module can be imported without the extra ``onnx``."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, X: Any) -> ModelProto:
    """Export a fitted model as an ONNX graph, which a runtime serves without this package.

    The graph computes the kernel in float64, even if its input is float32. Its outputs are
    ``label``, ``probabilities`` and ``scores`` for a classifier or a detector, and ``prediction``
    for a regressor. Each has the shape that the model's own method gives it.

    Parameters
    ----------
    model : estimator or Pipeline
        An SVM, `SVDD`, `SVCCV`, `KernelRidge` or `GaussianProcessRegressor`, alone or at the end of
        a pipeline.
    X : array-like, sparse matrix or data frame
        An example of the input, of which only the columns and their types matter. An array becomes
        one dense input, ``X``. A frame becomes an input of shape (n, 1) for each column.

    Returns
    -------
    onnx.ModelProto

    Raises
    ------
    ValueError
        If a step or a kernel can't be exported, which the message names.
    ImportError
        Without the extra: ``pip install "gramian[onnx]"``.
    """
    if not find_spec("onnx"):
        raise ImportError('to_onnx needs onnx. Install the extra: pip install "gramian[onnx]"')
    from gramian.interop._onnx.export import export  # noqa: PLC0415

    return export(model, X)
