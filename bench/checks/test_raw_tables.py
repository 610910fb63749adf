"""What must hold of the Gaussian processes on raw tables, whatever their speed."""

import pytest
from scipy.stats import gmean

from bench.cases.raw_tables import GROUPS, ratios

MOST_LOSS = {"tables_1k": 0.99, "tables": 1.02}


# Each runs with its group's last workload, and only if the others have run too.
@pytest.mark.parametrize(("group", "workload"), [(g, names[-1]) for g, names in GROUPS.items()])
def test_the_mean_loss_beside_catboosts(runner, group, workload):
    runner.both(workload, "CatBoost")
    found = ratios(runner.comparisons, group)
    if len(found) < len(GROUPS[group]):
        pytest.skip(f"not all of {group} ran")
    assert gmean([loss for loss, _ in found.values()]) <= MOST_LOSS[group]
