"""Maximisation of a log likelihood over a box of log-parameters, by L-BFGS-B with restarts.

It needs only gradients, so it is the general method. Where an evaluation is dear, two others take
fewer: `_scoring` if the information is known, and `_inducing.climbing` if cheaper versions of the
objective can teach the curvature. They share the restarts and the checks of this module.
"""

import copy
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats

Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]
_Found = TypeVar("_Found", bound=tuple[Any, ...])

# Both tolerances are absolute, since a change of the targets' units shifts a log likelihood.
_GRADIENT_TOLERANCE = 1e-4
_GAIN_TOLERANCE = 1e-5  # over two iterations
_GAIN_THAT_MATTERS = 1e-2  # over the last ten iterations of a search that was cut short
_MAX_ITERATIONS = 500
_MAX_ROUNDS = 4
_NEARBY = math.log(30)


def maximise(
    objective: Objective,
    start: ArrayLike,
    bounds: ArrayLike,
    *,
    n_restarts: int = 0,
    random_state: Any = None,
    verbose: bool = False,
    title: str = "",
    warns: bool = True,
) -> Floats:
    """Return the best point found within `bounds`, of shape (p, 2).

    `objective` returns a value and its gradient. Where it raises `numpy.linalg.LinAlgError` or is
    not finite, the search steps back. The error is passed on only if every start fails.
    """
    box = np.asarray(bounds, dtype=np.float64).reshape(-1, 2)
    first = np.clip(np.asarray(start, dtype=np.float64), box[:, 0], box[:, 1])
    if np.all(box[:, 0] == box[:, 1]):
        return first
    with watched(objective, title, verbose) as counted:
        best = best_of_starts(
            lambda point: _Climb(counted, point, box).run(), first, box, n_restarts, random_state
        )
    if warns and best.was_cut_short:
        warn_of_unfinished_search()
    return best.theta


@contextmanager
def watched(
    objective: Callable[[Floats], _Found], title: str, verbose: bool
) -> Iterator[Callable[[Floats], _Found]]:
    """Yield `objective`, counted on a bar, and raising a `LinAlgError` where it is not finite."""
    with evaluation_bar(title, verbose=verbose) as count:

        def counted(theta: Floats) -> _Found:
            found = objective(theta)
            require_finite(*found)
            count(f"log likelihood {found[0]:.6g}")
            return found

        yield counted


def require_finite(*parts: ArrayLike) -> None:
    """Raise the error from which a search steps back, if part of an evaluation has overflowed."""
    if not all(np.isfinite(part).all() for part in parts):
        raise np.linalg.LinAlgError(
            "The likelihood or its gradient overflows. Rescale the data, or start the kernel's "
            "parameters nearer to the data's scale."
        )


class _Valued(Protocol):
    @property
    def value(self) -> float: ...


_Result = TypeVar("_Result", bound=_Valued)


def best_of_starts(
    climb: Callable[[Floats], _Result],
    start: Floats,
    box: Floats,
    n_restarts: int,
    random_state: Any,
) -> _Result:
    """Climb from `start` and from random points. Pass a `LinAlgError` on only if all fail."""
    results, failures = [], []
    for point in _starts(np.clip(start, *box.T), box, n_restarts, random_state):
        try:
            results.append(climb(point))
        except np.linalg.LinAlgError as error:
            failures.append(error.with_traceback(None))  # whose frames may hold a factor
    if not results:
        raise failures[0]
    return max(results, key=lambda result: result.value)


def warn_of_unfinished_search() -> None:
    """Tell the user that the hyperparameters are not yet the best."""
    warnings.warn(
        "The search for hyperparameters ended while the likelihood was still rising. Fit again "
        "with warm_start=True, or give the kernel better starting values or fewer free ones.",
        ConvergenceWarning,
        stacklevel=4,
    )


def fixed_seed(random_state: Any) -> int:
    """Return the seed of an approximation, which is 0 for None. The state is not advanced."""
    if random_state is None:
        return 0
    return int(copy.deepcopy(check_random_state(random_state)).randint(2**31 - 1))


def _starts(first: Floats, box: Floats, n_restarts: int, random_state: Any) -> Iterator[Floats]:
    """Yield `first`, then points near it and anywhere in turn: most of a wide box is a plateau."""
    yield first
    random = check_random_state(random_state)
    for restart in range(n_restarts):
        reach = math.inf if restart % 2 else _NEARBY
        low, high = np.maximum(box[:, 0], first - reach), np.minimum(box[:, 1], first + reach)
        yield random.uniform(low, high)


class _Climb:
    """The search from one start. `theta`, `value` and `gradient` are those of its best point."""

    def __init__(self, objective: Objective, start: Floats, box: Floats) -> None:
        self._objective, self._box = objective, box
        self.theta = start
        self.value, self.gradient = objective(start.copy())
        self.was_cut_short = False

    def run(self) -> "_Climb":
        """Climb, and start afresh after a breakdown for as long as that gains anything."""
        for _ in range(_MAX_ROUNDS):
            before = self.value
            if self._round() or self.value - before < _GAIN_THAT_MATTERS:
                return self
        self.was_cut_short = True
        return self

    def _round(self) -> bool:
        """Run L-BFGS-B from the best point, and return False if it broke down on the way."""
        # In a box, L-BFGS-B's first step is the whole gradient, which lands in a flat corner.
        # Stretching the variables shortens it to 1 and leaves the later steps as they are.
        stretch = math.sqrt(max(math.hypot(*self.gradient), 1.0))
        origin, history, failed = self.theta, [self.value], False

        def loss(step: Floats) -> tuple[float, Floats]:
            nonlocal failed
            theta = np.clip(origin + step / stretch, self._box[:, 0], self._box[:, 1])
            if np.array_equal(theta, self.theta):
                return -self.value, -self.gradient / stretch
            try:
                value, gradient = self._objective(theta.copy())
            except np.linalg.LinAlgError:
                # Worse than the line's start, so that the step shrinks. Infinity would end it.
                failed = True
                return 1 - history[0], np.zeros_like(step)
            if value > self.value:
                self.theta, self.value, self.gradient = theta, value, gradient
            return -value, -gradient / stretch

        def stop_when_level(intermediate_result: Any) -> None:  # SciPy looks for this name
            history.append(-intermediate_result.fun)
            if len(history) > 2 and history[-1] - history[-3] < _GAIN_TOLERANCE:
                raise StopIteration

        options: Any = {
            "ftol": 1e-14,
            "gtol": _GRADIENT_TOLERANCE / stretch,
            "maxiter": _MAX_ITERATIONS,
            "maxcor": 30,
            "maxls": 10,
        }
        result = optimize.minimize(
            loss,
            np.zeros_like(origin),
            method="L-BFGS-B",
            jac=True,
            bounds=((self._box - origin[:, np.newaxis]) * stretch).tolist(),
            callback=stop_when_level,
            options=options,
        )
        if len(history) > _MAX_ITERATIONS:
            self.was_cut_short = history[-1] - history[-11:][0] > _GAIN_THAT_MATTERS
            return True
        line_search_failed = result.status == 2
        # After an abandoned line search, L-BFGS-B goes on from an older point than the best.
        passed_a_better_point = self.value > history[-1] + _GAIN_THAT_MATTERS
        return not (failed or line_search_failed or passed_a_better_point)
