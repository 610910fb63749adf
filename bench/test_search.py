"""Time SVCCV and GridSearchCV on one grid, and compare their scores."""

import time

import pytest

from bench import search, workloads
from bench.search import SearchComparison


@pytest.mark.parametrize("n_jobs", search.N_JOBS)
@pytest.mark.parametrize("workload", workloads.SEARCH)
def test_search(benchmark, runner, workload, n_jobs):
    train = runner.search_rows(workload)
    ours, theirs = (search.build(name, train.X, n_jobs) for name in ("SVCCV", "GridSearchCV"))
    for each in (ours, theirs):  # neither should pay for starting the workers
        each.fit(train.X[:200], train.y[:200])

    def seconds(each):
        start = time.perf_counter()
        each.fit(train.X, train.y)
        return time.perf_counter() - start

    benchmark.group = workload
    times = benchmark.pedantic(seconds, args=(ours,)), seconds(theirs)
    apart = search.points_apart(ours, theirs)
    runner.add_search(SearchComparison(workload, train.X.shape, n_jobs, *times, apart))
    benchmark.extra_info = vars(runner.searches[-1])
    assert round(apart, 9) <= 0.1
