"""Time SVCCV and GridSearchCV on one grid, and compare their scores."""

import pytest

from bench.cases import search
from bench.cases.search import SearchComparison
from bench.harness.timing import timed


@pytest.mark.parametrize("n_jobs", search.N_JOBS)
@pytest.mark.parametrize("workload", search.RECIPES)
def test_search(benchmark, runner, workload, n_jobs):
    train = runner.search_rows(workload)
    ours, theirs = (
        search.build(name, workload, train.X, n_jobs) for name in ("SVCCV", "GridSearchCV")
    )
    for each in (ours, theirs):  # neither should pay for starting the workers
        each.fit(train.X[:200], train.y[:200])

    def seconds(each):
        return timed(lambda: each.fit(train.X, train.y))[0]

    benchmark.group = workload
    times = benchmark.pedantic(seconds, args=(ours,)), seconds(theirs)
    apart = search.points_apart(ours, theirs)
    runner.add_search(SearchComparison(workload, train.X.shape, n_jobs, *times, apart))
    benchmark.extra_info = vars(runner.searches[-1])
    assert round(apart, 9) <= 0.1
