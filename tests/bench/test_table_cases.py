"""The raw tables, on a generated one."""

import pytest

from bench.harness.datasets import MissingDataError
from bench.harness.results import Comparison, Result
from bench.report import report
from bench.runner import WORKLOADS
from tests.python.tables.samples import customers


@pytest.mark.parametrize("library", ["gramian", "CatBoost"])
@pytest.mark.parametrize(("has_classes", "most_loss"), [(False, 0.7), (True, 0.5)])
def test_a_table_is_read_and_scored(library, has_classes, most_loss, tmp_path):
    pytest.importorskip(library.lower())
    workload, (table, y) = WORKLOADS["table_credit"], customers(200)
    with pytest.raises(MissingDataError):
        workload.recipe.load(tmp_path)
    (tmp_path / "tables").mkdir()
    table = table.assign(y=y > 0.5 if has_classes else y)
    table.to_csv(tmp_path / "tables" / "credit.csv.gz", index=False)
    train, test = workload.recipe.load(tmp_path)
    assert (train.X.shape, test.X.shape) == ((150, 8), (50, 8))
    job = workload.prepare(library, train, test)
    assert 0 < Result(1, 1, **job.describe(job.run())).loss < most_loss


def test_the_report_has_the_geometric_means():
    def comparison(loss, seconds):
        ours = Result(1, 1, loss=loss, processor_seconds=seconds)
        theirs = Result(1, 1, loss=1, processor_seconds=2)
        return Comparison((9, 9), [], {"gramian": ours, "CatBoost": theirs})

    text = report({"table_ames": comparison(0.25, 2), "table_vote": comparison(1, 8)})
    assert "| Geometric mean | 0.500 | 2.00 |" in " ".join(text.split())
