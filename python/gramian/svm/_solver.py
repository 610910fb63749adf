"""The core's solver with an estimator's settings, and what to say when it stops short."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from gramian._checks.errors import InPython, Message, Parameter, warn
from gramian._runtime import _core
from gramian._runtime.memory import memory_budget
from gramian._runtime.progress import gap_bar

MEGABYTE = 2**20
AUTO_CACHE_BYTES = 1000 * MEGABYTE
SCALE_THE_FEATURES = Message(
    "Scale the features (", InPython("for example with StandardScaler", "with gramian scale"), ")"
)

# Their whole matrix takes 16 MB, and reading the memory budget would slow their fit.
_FEW_ROWS = 1400
# On so few rows float32 saves no time, and would spoil the round numbers of a worked example.
_HANDFUL_OF_ROWS = 16
_LARGEST_COUNT = 2**62  # as good as no limit, and it fits the core's integers

_EXPLANATIONS = {
    _core.Stop.MAX_ITER: ("it reached max_iter={0.max_iter}", "; or raise max_iter"),
    _core.Stop.MAX_TIME: ("it reached max_time={0.max_time} seconds", "; or raise max_time"),
    _core.Stop.STALLED: (
        "the gap stopped falling",
        "; or set max_iter or max_time, which lets the solver run until that limit",
    ),
    _core.Stop.PRECISION: ("float64 can't resolve a gap that small on this problem", ""),
}
# scikit-learn's warning at that limit, which programs filter by how it begins.
_TERMINATED_EARLY = (
    "Solver terminated early (max_iter={0.max_iter}).  Consider pre-processing your data with "
    "StandardScaler or MinMaxScaler. "
)
# The solver reads both triangles of the matrix, so their disagreement looks like one of these.
_SIGNS_OF_ASYMMETRY = (_core.Stop.STALLED, _core.Stop.PRECISION)
_CHECK_SYMMETRY = " Check too that the kernel is symmetric: k(a, b) must equal k(b, a)."


@dataclass(frozen=True)
class Solver:
    """The settings of all the solves of one fit, which share `max_time` from when it `began`."""

    tol: float
    max_iter: int
    max_time: float | None
    cache_size: float | str
    shrinking: bool
    threads: int
    began: float  # on the clock of time.monotonic
    bar: str | None = None  # the title of a progress bar
    # Without a bar, this hears of the progress, and may end a solve by raising an exception.
    watcher: Callable[[float, float], object] | None = None
    is_cache_budgeted: bool = False  # whether `cache_size` is already known to fit in memory
    max_work: float = math.inf  # about the multiply-adds after which a solve counts as stalled

    def run(
        self, method: Callable[..., _core.Solutions], gram: _core.Gram, **programme: Any
    ) -> _core.Solutions:
        """Give a programme to `_core.solve` or `_core.solve_pairs`."""
        if self.watcher:
            self.watcher(0.0, math.inf)
        settings = self.settings(gram)
        with gap_bar(self.bar or "", self.tol, verbose=bool(self.bar)) as show:
            progress = show or self.watcher
            solutions = method(
                gram, **programme, settings=settings, threads=self.threads, progress=progress
            )
            if show and has_converged(solutions):
                show(1.0, solutions.gap.max())
        return solutions

    def settings(self, gram: _core.Gram) -> _core.Settings:
        """Return the core's settings for a solve that starts now."""
        return _core.Settings(
            tol=self.tol,
            max_iter=min(self.max_iter, _LARGEST_COUNT),
            max_time=self.seconds_left(),
            max_work=self.max_work,
            cache_bytes=self.cache_bytes(gram.shape[0]),
            shrinking=self.shrinking,
            float32_descent=gram.shape[0] > _HANDFUL_OF_ROWS,
        )

    def seconds_left(self) -> float:
        """Return what remains of `max_time`."""
        if self.max_time is None:
            return math.inf
        return max(self.began + float(self.max_time) - time.monotonic(), 0.0)

    def cache_bytes(self, n_rows: int) -> int:
        """Return the cache's cap. The core reserves it whole, so even a given size must fit."""
        if isinstance(self.cache_size, str):
            wanted, share_of_budget = AUTO_CACHE_BYTES, 1 / 4
        else:
            wanted = int(min(float(self.cache_size) * MEGABYTE, _LARGEST_COUNT))
            share_of_budget = 3 / 4
        if n_rows <= _FEW_ROWS or self.is_cache_budgeted:
            return wanted
        return min(wanted, int(share_of_budget * memory_budget()))

    def warn_unless_converged(
        self, solutions: _core.Solutions, unit: float, easing: str, *, may_be_asymmetric: bool
    ) -> None:
        """Give one ConvergenceWarning for each reason that ended some of the solves early.

        The solver measured its gaps and `tol` in this `unit`, and the message gives them as
        ``kkt_gap_`` does. `easing` is the change of parameters that makes the problem easier.
        """
        stops, goal = solutions.stop, Message(Parameter("tol", f"{self.tol:g}"))
        if unit != 1:
            goal = Message(f"the {self.tol * unit:.3g} that ", goal, " stands for")
        for stop in map(_core.Stop, sorted(set(stops.tolist()) - {_core.Stop.CONVERGED})):
            reason, last_resort = _EXPLANATIONS[stop]
            ended = stopped_by(solutions, stop)
            gap, error = solutions.gap[ended].max(), solutions.gap_error[ended].max()
            where = f" in {ended.sum()} of {stops.size} binary problems" if stops.size > 1 else ""
            uncertain = f"which may be off by {error * unit:.2g}, too much to certify "
            warn(
                ConvergenceWarning,
                InPython(_TERMINATED_EARLY.format(self) if stop == _core.Stop.MAX_ITER else ""),
                f"The solver stopped{where} at a KKT gap of {gap * unit:.3g}, ",
                Message("short of " if gap > self.tol else uncertain, goal),
                f", because {reason.format(self)}. Check the model's predictions before you rely "
                "on them. ",
                Message(SCALE_THE_FEATURES, ", ", easing, " or raise ", Parameter("tol")),
                InPython(last_resort),
                "." + _CHECK_SYMMETRY * (may_be_asymmetric and stop in _SIGNS_OF_ASYMMETRY),
            )


def stopped_by(solutions: _core.Solutions, stop: _core.Stop) -> NDArray[np.bool_]:
    """Tell which solves ended for this reason."""
    return np.asarray(solutions.stop == stop.value)  # NumPy drops a Ctrl-C while it probes an enum


def has_converged(solutions: _core.Solutions) -> bool:
    """Tell whether every solve reached the tolerance."""
    return bool(stopped_by(solutions, _core.Stop.CONVERGED).all())
