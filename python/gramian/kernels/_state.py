"""A model's kernel as a field of its state."""

from typing import Any

from gramian._state.records import Record
from gramian.kernels._base import Kernel


def describe_kernel(kernel: object) -> Any:
    """Return the fields of a kernel object. A name, a function or None stands for itself."""
    return kernel._get_state() if isinstance(kernel, Kernel) else kernel


def restore_kernel(record: Record, n_features: int | None = None) -> Kernel:
    """Return the kernel of these fields, which must suit points of `n_features` if it is given."""
    try:
        kernel = Kernel._from_state(record)
        if n_features is not None:
            kernel._check_width(n_features)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"Its kernel is not valid: {error}") from error
    return kernel
