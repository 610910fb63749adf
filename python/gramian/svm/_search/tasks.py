"""How a search is cut into tasks, and how they share the processors and the memory.

Small solves gain less from more threads than from running side by side, so the tasks run on
threads of this process unless joblib has workers to offer.
"""

from __future__ import annotations

import dataclasses
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeAlias

import joblib
import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from gramian._checks.points import count_samples
from gramian._runtime.memory import memory_budget
from gramian._runtime.progress import fit_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.workers import run_on_threads
from gramian.kernels import Kernel
from gramian.svm._search.folds import Fold
from gramian.svm._search.paths import Outcome, Resources, Scorer, useful_matrix_bytes, walk_paths
from gramian.svm._solver import AUTO_CACHE_BYTES, MEGABYTE
from gramian.svm._svc import SVC
from gramian.svm._training import working_bytes

_Paths: TypeAlias = list[list[Outcome]]
_Task: TypeAlias = Callable[[Resources], _Paths]

_JOBLIB_VERBOSITY = 10  # a line now and then, with the tasks that are done


def search(
    svc: SVC,
    folds: Sequence[Fold],
    Cs: Sequence[float],
    gammas: Sequence[float | str],
    scorers: Mapping[str, Scorer],
    n_jobs: int | None,
) -> list[list[Outcome]]:
    """Return the outcomes on the folds, for each pair of C and γ. γ varies fastest."""
    # A bar for each solve would be hundreds of them, from several threads at once.
    verbose, svc = bool(svc.verbose), clone(svc).set_params(verbose=False)
    X, _ = clone(svc)._check_training(folds[0].X, None)
    typical = clone(svc).set_params(gamma=gammas[len(gammas) // 2])
    matrix_bytes = useful_matrix_bytes(typical, X)
    matrices = _share_of_memory(svc, 1).matrix_bytes // matrix_bytes if matrix_bytes else 0
    jobs = joblib.effective_n_jobs(n_jobs)
    workers = jobs if jobs > 1 else _local_workers(svc, X, matrices)

    # Folds go together only to share a stored matrix, and only as far as all workers stay busy.
    are_alike = matrices > 0 and all(fold.X is folds[0].X for fold in folds)
    groups = min(math.ceil(workers / len(gammas)), len(folds)) if are_alike else len(folds)
    places, tasks = [], []
    for column, gamma in reversed(list(enumerate(gammas))):  # narrow kernels, the slowest, first
        model = clone(svc).set_params(gamma=gamma)
        for group in np.array_split(range(len(folds)), len(folds) if gamma == "scale" else groups):
            places.append((column, group.tolist()))
            tasks.append(partial(walk_paths, model, [folds[i] for i in group], Cs, scorers))

    workers = min(workers, len(tasks))
    if jobs > 1:
        parallel = Parallel(n_jobs, verbose=_JOBLIB_VERBOSITY) if verbose else Parallel(n_jobs)
        results = parallel(delayed(_run_as_job)(task, svc, workers) for task in tasks)
    else:
        with fit_bar("SVCCV", len(folds) * len(Cs) * len(gammas), verbose=verbose) as count_fit:
            results = _run_locally(tasks, svc, workers, count_fit)
    paths = {
        (column, fold): path
        for (column, group), result in zip(places, results, strict=True)
        for fold, path in zip(group, result, strict=True)
    }
    return [
        [paths[column, fold][row] for fold in range(len(folds))]
        for row in range(len(Cs))
        for column in range(len(gammas))
    ]


def _local_workers(svc: SVC, X: Any, matrices: int) -> int:
    """Count the tasks that can run at once, given how many useful matrices fit in memory."""
    if not isinstance(svc.kernel, str | Kernel):
        return 1  # the user's function may not be safe on threads
    packed_entries = 0 if svc.kernel == "precomputed" else int(X.size)
    work_bytes = working_bytes(count_samples(X), packed_entries)
    workers = min(thread_count(svc.n_threads), memory_budget() // 4 // work_bytes)
    return max(min(workers, matrices or workers), 1)


def _share_of_memory(svc: SVC, sharers: int, threads: int = 1) -> Resources:
    """Divide the memory among the tasks that run at once. A given cache_size caps all of it."""
    half = memory_budget() // 2 // sharers
    if isinstance(svc.cache_size, str):
        return Resources(threads, min(half // 2, AUTO_CACHE_BYTES), half, False)
    cap = int(min(float(svc.cache_size) * MEGABYTE / sharers, half))
    return Resources(threads, cap, cap, matrix_shares_cache=True)


def _run_as_job(task: _Task, svc: SVC, workers: int) -> _Paths:
    """Run on one of joblib's workers, which may be on another machine."""
    cpus = joblib.cpu_count()
    neighbours = min(workers, cpus)
    threads = min(thread_count(svc.n_threads), cpus // neighbours)
    return task(_share_of_memory(svc, neighbours, threads))


def _run_locally(
    tasks: Sequence[_Task], svc: SVC, workers: int, count_fit: Callable[[], None]
) -> list[_Paths]:
    resources = _share_of_memory(svc, workers, thread_count(svc.n_threads) // workers)
    resources = dataclasses.replace(resources, count_fit=count_fit)
    if workers == 1:
        return [task(resources) for task in tasks]

    abandoned, config = threading.Event(), get_config()

    def give_up_if_abandoned(*_progress: float) -> None:  # Ctrl-C reaches only the main thread
        if abandoned.is_set():
            raise CancelledError

    resources = dataclasses.replace(resources, watcher=give_up_if_abandoned)

    def run(task: _Task) -> _Paths:
        with config_context(**config):  # each thread has its own
            return task(resources)

    try:
        return run_on_threads((partial(run, task) for task in tasks), workers)
    finally:
        abandoned.set()
