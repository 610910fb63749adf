"""The model that a search hands to its scorers."""

from __future__ import annotations

from typing import Any, Self

from gramian._runtime.types import Floats
from gramian.svm._pairs import PairFit, PairProblem
from gramian.svm._solver import Solver
from gramian.svm._svc import SVC

_SIGMOIDS = ("probA_", "probB_")


class Candidate(SVC):
    """An `SVC` that does only the work that its scores need.

    It fits its probabilities when they are first asked for. If it is told its decision values on
    the test rows, it doesn't compute them again.
    """

    is_hard_margin = False  # whether no α is at its bound
    _X_test: Any = None

    @classmethod
    def like(cls, svc: SVC) -> Self:
        """Return an unfitted one with the same parameters."""
        return cls(**svc.get_params(deep=False))

    @property
    def has_probabilities(self) -> bool:
        """Whether they have been fitted."""
        return len(vars(self).get("probA_", ())) > 0

    def remember(self, X_test: Any, decisions: Floats) -> None:
        """Keep the ``decision_function`` of two classes on this very object, which is valid."""
        self._X_test, self._test_sums = X_test, decisions - self.intercept_

    def __getattr__(self, name: str) -> Any:
        if name in _SIGMOIDS and "_postponed" in vars(self):
            super()._fit_probabilities(*self.__dict__.pop("_postponed"))
        return object.__getattribute__(self, name)

    @classmethod
    def _public_name(cls) -> str:
        return SVC._public_name()

    def _fit_probabilities(self, problem: PairProblem, fit: PairFit, solver: Solver) -> None:
        del self.probA_, self.probB_
        self._postponed = problem, fit, solver

    def _disagreements(self) -> list[str]:
        return []  # nothing has been altered, and a look at the sigmoids would fit them

    def _check_queries(self, X: Any) -> Any:
        return X if X is self._X_test else super()._check_queries(X)

    def _kernel_sums(self, X: Any) -> Floats:
        return self._test_sums if X is self._X_test else super()._kernel_sums(X)
