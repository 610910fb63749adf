"""What a fit works out before its search: the kernel's form, where to start, and the prior."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

from gramian._optimise import Prior
from gramian._optimise.deadline import share_of_time
from gramian.gp._defaults.candidates import Candidate, total
from gramian.gp._defaults.choice import choose, chosen_before, has_few_rows, tied_or_free
from gramian.gp._defaults.pilots import Pilot
from gramian.gp._defaults.starts import best_start
from gramian.gp._search import Hyperparameters, Settings
from gramian.kernels import Kernel


def find_start(given: Kernel | None, pilot: Pilot) -> Settings[Any]:
    """Return the pilot's settings, with a start and a prior for the `given` kernel or a chosen one.

    A given kernel gets no prior, unless it has a value for each column and the rows are few.
    """
    settings = pilot.settings
    start = Hyperparameters(settings.initial.kernel, pilot.likelihood)
    needs_shrinking = has_few_rows(pilot) and _has_values_by_column(start.kernel)
    if settings.earlier and not needs_shrinking:
        kernel, n_rows = settings.earlier
        if given is not None:
            return _starting_at(start, None, pilot, settings)
        # The form is chosen again whenever the number of rows passes a power of two.
        is_alike = n_rows.bit_length() == len(pilot.X).bit_length()
        if is_alike and (chosen := chosen_before(kernel, pilot)):
            return _starting_at(replace(start, kernel=chosen.kernel), chosen.prior, pilot, settings)

    if settings.previous is not None and len(settings.previous) == len(start.theta):
        start = replace(start, kernel=start.at(settings.previous).kernel)
    settings = replace(settings, previous=None)
    with share_of_time(1 / 2):
        start = best_start(given, start, pilot)
        if given is None:
            fit = choose(start, pilot)
        elif needs_shrinking:
            fit = tied_or_free(partial(_about, settings.initial.kernel, start.kernel), start, pilot)
        else:
            return _starting_at(start, None, pilot, settings)
    chosen = total(fit.terms)
    start = Hyperparameters(chosen.kernel, fit.likelihood)
    return _starting_at(start, chosen.prior, pilot, settings)


def _starting_at(
    start: Hyperparameters[Any], prior: Prior | None, pilot: Pilot, settings: Settings[Any]
) -> Settings[Any]:
    initial = settings.initial
    kernel = initial.kernel if start.kernel is initial.kernel else pilot.prepared(start.kernel)
    initial = Hyperparameters(kernel, initial.likelihood.at(start.likelihood.theta))
    return replace(settings, initial=initial, prior=prior, steps=initial.safe_steps(pilot.X))


def _about(given: Kernel, start: Kernel, spread: float) -> Candidate:
    """Return `start`, with the ratios of its per-column values drawn towards the given ones."""
    return replace(Candidate.of(given, spread, width=math.inf), kernel=start)


def _has_values_by_column(kernel: Kernel) -> bool:
    return any(free.sum() > 1 for leaf in kernel._leaves() for free in leaf._free().values())
