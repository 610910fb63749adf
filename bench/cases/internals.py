"""All that the benchmark uses beneath gramian's public API."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import mock

import joblib
import numpy as np


def factoriser(A: Any) -> Callable[[], Any]:
    """Return a call of the core's Cholesky factorisation of `A`, with none of the checks."""
    from gramian._runtime import _core

    gram, zeros, threads = _core.stored_gram(A.T), np.zeros(len(A)), joblib.cpu_count()
    return lambda: _core.Cholesky(gram, zeros, threads=threads)


def solutions_of_fit(model: Any, X: Any, y: Any) -> Any:
    """Fit an SVM, and return the solver's solutions, whose timers no estimator keeps."""
    record = type(model)._record
    with mock.patch.object(type(model), "_record", autospec=True, side_effect=record) as spy:
        model.fit(X, y)
    return spy.call_args.args[1]
