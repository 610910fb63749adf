"""What the measurements find."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypedDict


class Case(TypedDict):
    """One short case of a series. A fit stopped at the limit has that limit as its time."""

    seconds: float
    stopped: bool
    converged: bool
    accuracy: float | None


@dataclass
class Result:
    """What one measurement found. A job stopped at the limit has that limit as its time.

    `added_mb` is how far the timed call raised the memory above what the process held before it.
    The fields after it are findings, of which each job sets a few. `outputs` are the test rows'
    predictions, or a detector's decision values.
    """

    fit_seconds: float
    threads: int
    stopped: bool = False
    peak_mb: float | None = None
    added_mb: float | None = None
    log_determinant: float | None = None
    log_likelihood: float | None = None
    gradient: list[float] | None = None
    outputs: list[float] | None = None
    deviations: list[float] | None = None
    method: str | None = None
    log_loss: float | None = None
    least_quantile: float | None = None
    loss: float | None = None  # the log loss, or the RMSE
    scores: dict[str, tuple[float, float]] | None = None  # by series: relative RMSE, and coverage
    processor_seconds: float | None = None
    residual: float | None = None
    eigenvalues: list[float] | None = None
    # The least squared error of de-noising, and the number of components that gave it.
    best_kernel: tuple[float, int] | None = None
    best_linear: tuple[float, int] | None = None
    file_mb: float | None = None
    digest: str | None = None
    predict_seconds: float | None = None
    kkt_gap: float | None = None
    n_support: int | None = None
    serial_share: float | None = None
    cases: dict[str, Case] | None = None


@dataclass
class Comparison:
    """The libraries' results on one workload."""

    train_shape: tuple[int, int]
    test_targets: Any
    results: dict[str, Result] = field(default_factory=dict)


Comparisons = dict[str, Comparison]  # by workload
