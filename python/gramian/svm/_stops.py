"""What to tell the user when the solver stops short of the optimum."""

from __future__ import annotations

import warnings

from sklearn.exceptions import ConvergenceWarning

from gramian import _core

_EASE_THE_PROBLEM = "Scale the features (for example with StandardScaler), lower C or raise tol"
_EXPLANATIONS = {
    _core.Stop.MAX_ITER: ("it reached max_iter={max_iter}", "; or raise max_iter."),
    _core.Stop.MAX_TIME: ("it reached max_time={max_time} seconds", "; or raise max_time."),
    _core.Stop.STALLED: (
        "the gap stopped falling",
        "; or set max_iter or max_time, which lets the solver run until that limit.",
    ),
    _core.Stop.PRECISION: ("float64 can't resolve a gap that small on this problem", "."),
}


def warn_unless_converged(
    solutions: _core.Solutions, *, tol: float, max_iter: int, max_time: float | None
) -> None:
    """Give one ConvergenceWarning for each reason that ended some of the solves early."""
    stops = solutions.stop
    for stop in map(_core.Stop, sorted(set(stops.tolist()) - {_core.Stop.CONVERGED})):
        reason, last_resort = _EXPLANATIONS[stop]
        gaps = solutions.gap[stops == stop]
        where = f" in {gaps.size} of {stops.size} binary problems" if stops.size > 1 else ""
        warnings.warn(
            f"The solver stopped{where} at a KKT gap of {gaps.max():.3g}, short of tol={tol:g}, "
            f"because {reason.format(max_iter=max_iter, max_time=max_time)}. The model is usable "
            f"but not optimal. {_EASE_THE_PROBLEM}{last_resort}",
            ConvergenceWarning,
            stacklevel=5,  # the caller of fit, above the formulation and _record
        )
