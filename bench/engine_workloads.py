"""The workloads that probe the SVM engine: latency, flop rate, threads, odd settings and growth."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bench import workloads
from bench.workloads import TaskWorkload, Workload

_PEER = ("scikit-learn",)

ONE_ROW = {
    f"row_{name}": TaskWorkload(
        "one_row", replace(workloads.SVC[name], max_train_rows=5_000, max_test_rows=200), _PEER
    )
    for name in ("ijcnn1", "letter", "reuters")
}


def _small(recipe: Workload) -> TaskWorkload:
    params = {"gamma": recipe.params["gamma"], "sizes": (200, 500, 1_000, 2_000), "Cs": (1, 1_000)}
    recipe = replace(recipe, params=params, max_train_rows=2_000, max_test_rows=500)
    return TaskWorkload("small_fits", recipe, _PEER)


SMALL_FITS = {
    **{f"small_{name}": _small(workloads.SVC[name]) for name in ("ijcnn1", "letter", "reuters")},
    "small_sector": _small(Workload("sector_csr", {"gamma": 1})),
}

GRAM = {
    f"gram_{d}": TaskWorkload("gram", Workload(f"gaussian_{d}", {}, max_test_rows=None), ("NumPy",))
    for d in (54, 784)
}


def _fit(task: str, recipe: Workload, **steps: Any) -> TaskWorkload:
    params = {"estimator": recipe.estimator, **recipe.params}
    return TaskWorkload(task, replace(recipe, params=params, max_test_rows=1, **steps))


SERIAL = {f"serial_{name}": _fit("serial_fit", each) for name, each in workloads.ALL.items()}
GROWTH = {
    f"growth_{n}k": _fit("threaded_fit", workloads.SVC["covtype_100k"], max_train_rows=1_000 * n)
    for n in (30, 100, 300)
}

# Every value is visited, but not every combination. γ is a multiple of "scale".
GRID_SETTINGS = {
    "C = 0.01": {"C": 0.01},
    "C = 0.1, γ / 10": {"C": 0.1, "gamma_factor": 0.1},
    "C = 1, γ × 100": {"C": 1, "gamma_factor": 100},
    "C = 10, γ × 10": {"C": 10, "gamma_factor": 10},
    "C = 100, cache 100": {"C": 100, "cache_size": 100},
    "C = 1,000, γ / 10, cache 200": {"C": 1_000, "gamma_factor": 0.1, "cache_size": 200},
    "C = 10,000, γ / 100": {"C": 10_000, "gamma_factor": 0.01},
    "C = 10,000": {"C": 10_000},
    "linear, C = 1": {"kernel": "linear", "C": 1},
    "linear, C = 100": {"kernel": "linear", "C": 100},
    "cubic, C = 10": {"kernel": "poly", "coef0": 1, "C": 10},
    "unscaled, C = 100": {"scaled": False, "C": 100},
    "unscaled, linear, C = 1": {"scaled": False, "kernel": "linear", "C": 1},
}
GRID = {
    f"grid_{name.removesuffix('_csr')}": TaskWorkload(
        "grid",
        Workload(
            name,
            {"settings": GRID_SETTINGS, "limits": {"gramian": 10, "scikit-learn": 4}},
            max_train_rows=n_rows,
            max_test_rows=min(n_rows, 2_000),
        ),
        _PEER,
    )
    # libsvm would be stopped on nearly every case with more rows of the last two.
    for name, n_rows in [
        ("connect4", 6_000),
        ("sleep", 6_000),
        ("shuttle", 6_000),
        ("usps", 3_000),
        ("sector_csr", 1_000),
    ]
}

# Each of these names selects all of its workloads.
GROUPS = {
    "one_row": ONE_ROW,
    "small_fits": SMALL_FITS,
    "gram": GRAM,
    "serial": SERIAL,
    "grid": GRID,
    "growth": GROWTH,
}
ALL = {name: each for group in GROUPS.values() for name, each in group.items()}
SERIES = ONE_ROW | SMALL_FITS | GRID
