"""Our kernels as fields of a saved model. Free of scikit-learn."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gramian import kernels
from gramian._state.records import Fields, Record
from gramian.kernels import Kernel
from gramian.kernels._composite import Product, Sum
from gramian.kernels._elementary import FamilyKernel

_OPTIONS = ("active_dims", "fixed", "bounds")
# Each name in a file, with its class and the fields that are that class's arguments.
KERNELS: dict[str, tuple[type[Kernel], tuple[str, ...]]] = {
    "constant": (kernels.Constant, ("value", *_OPTIONS)),
    "linear": (kernels.Linear, _OPTIONS),
    "polynomial": (kernels.Polynomial, ("degree", "gamma", "coef0", *_OPTIONS)),
    "sigmoid": (kernels.Sigmoid, ("gamma", "coef0", *_OPTIONS)),
    "rbf": (kernels.RBF, ("length_scale", *_OPTIONS)),
    "laplacian": (kernels.Laplacian, ("length_scale", *_OPTIONS)),
    "matern": (kernels.Matern, ("length_scale", "nu", *_OPTIONS)),
    "rational_quadratic": (kernels.RationalQuadratic, ("length_scale", "alpha", *_OPTIONS)),
    "periodic": (kernels.Periodic, ("length_scale", "period", *_OPTIONS)),
    "sum": (Sum, ("k1", "k2")),
    "product": (Product, ("k1", "k2")),
}
_NAME_OF: dict[type, str] = {kind: name for name, (kind, _) in KERNELS.items()}

USE_JOBLIB = (
    "Use joblib.dump(model, path) and joblib.load(path), but load only files that you trust, since "
    "those run code."
)


def describe_kernel(kernel: object) -> Any:
    """Return the fields of a kernel object. A name, a function or None stands for itself."""
    name = _NAME_OF.get(type(kernel))
    if name is None:
        return kernel
    return {"type": name} | {field: _plain(getattr(kernel, field)) for field in KERNELS[name][1]}


def restore_kernel(record: Record, n_features: int | None = None) -> Kernel:
    """Return the kernel of these fields, which must suit points of `n_features` if it is given."""
    kind, fields = KERNELS[record.text("type", KERNELS)]
    arguments: Fields
    if kind in (Sum, Product):
        arguments = {part: restore_kernel(record.record(part), n_features) for part in fields}
    else:
        arguments = {field: record.take(field) for field in fields}
        arguments["fixed"] = record.texts("fixed")
    try:
        kernel = kind(**arguments)
        if n_features is not None and isinstance(kernel, FamilyKernel):
            kernel._check_width(n_features)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"Its kernel is not valid: {error}") from error
    return kernel


def _plain(value: Any) -> Any:
    if isinstance(value, Kernel):
        return describe_kernel(value)
    if isinstance(value, Mapping):
        return {name: list(interval) for name, interval in value.items()}
    return list(value) if isinstance(value, tuple) else value
