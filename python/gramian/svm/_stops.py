"""What to tell the user when the solver stops short of the optimum."""

from __future__ import annotations

import warnings

from sklearn.exceptions import ConvergenceWarning

from gramian._runtime import _core

_EXPLANATIONS = {
    _core.Stop.MAX_ITER: ("it reached max_iter={max_iter}", "; or raise max_iter."),
    _core.Stop.MAX_TIME: ("it reached max_time={max_time} seconds", "; or raise max_time."),
    _core.Stop.STALLED: (
        "the gap stopped falling",
        "; or set max_iter or max_time, which lets the solver run until that limit.",
    ),
    _core.Stop.PRECISION: ("float64 can't resolve a gap that small on this problem", "."),
}
# The solver reads both triangles of the matrix, so their disagreement looks like one of these.
_SIGNS_OF_ASYMMETRY = (_core.Stop.STALLED, _core.Stop.PRECISION)
_CHECK_SYMMETRY = " Check too that the kernel is symmetric: k(a, b) must equal k(b, a)."


def has_converged(solutions: _core.Solutions) -> bool:
    """Tell whether every solve reached the tolerance."""
    return bool((solutions.stop == _core.Stop.CONVERGED.value).all())


def warn_unless_converged(
    solutions: _core.Solutions,
    *,
    tol: float,
    unit: float = 1.0,
    max_iter: int,
    max_time: float | None,
    easing: str = "lower C",
    may_be_asymmetric: bool = False,
) -> None:
    """Give one ConvergenceWarning for each reason that ended some of the solves early.

    The solver measured its gaps and `tol` in this `unit`. The message gives them as ``kkt_gap_``.
    """
    stops = solutions.stop
    for stop in map(_core.Stop, sorted(set(stops.tolist()) - {_core.Stop.CONVERGED})):
        reason, last_resort = _EXPLANATIONS[stop]
        gaps, gap_error = (
            solutions.gap[stops == stop.value],
            solutions.gap_error[stops == stop.value].max(),
        )
        goal = f"tol={tol:g}" if unit == 1 else f"the {tol * unit:.3g} that tol={tol:g} stands for"
        if gaps.max() > tol:
            verdict = f"short of {goal}"
        else:
            verdict = f"which may be off by {gap_error * unit:.2g}, too much to certify {goal}"
        where = f" in {gaps.size} of {stops.size} binary problems" if stops.size > 1 else ""
        symmetry = _CHECK_SYMMETRY if may_be_asymmetric and stop in _SIGNS_OF_ASYMMETRY else ""
        warnings.warn(
            f"The solver stopped{where} at a KKT gap of {gaps.max() * unit:.3g}, {verdict}, "
            f"because {reason.format(max_iter=max_iter, max_time=max_time)}. Check the model's "
            "predictions before you rely on them. Scale the features (for example with "
            f"StandardScaler), {easing} or raise tol{last_resort}{symmetry}",
            ConvergenceWarning,
            stacklevel=5,  # the caller of fit, above the formulation and _record
        )
