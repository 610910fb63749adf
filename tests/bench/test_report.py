from bench.cases.search import SearchComparison
from bench.harness.results import Comparison, Result
from bench.report import report


def finished(seconds, outputs=(1, 1, 1, -1), **fields):
    return Result(seconds, 2, predict_seconds=0.5, peak_mb=1200, outputs=outputs, **fields)


def stopped(seconds):
    return Result(seconds, 1, stopped=True)


def lines_of(**results):
    """Return the report's lines, without the tables' padding."""
    comparisons = {name: Comparison((1000, 5), [1] * 4, each) for name, each in results.items()}
    return [" ".join(line.split()) for line in report(comparisons).splitlines()]


def test_rows_hold_times_ratios_accuracy_and_gap():
    lines = lines_of(a9a={"gramian": finished(2, kkt_gap=9e-4), "libsvm": finished(300)})
    assert lines[2:4] == [
        "| a9a | 1,000 × 5 | gramian | 2.00 s | – | 0.500 s | – | 1,200 MB | 75.00% | 0.000900 |",
        "| a9a | 1,000 × 5 | libsvm | 300 s | 150× | 0.500 s | 1.00× | 1,200 MB | 75.00% | – |",
    ]


def test_a_stopped_peer_makes_its_ratios_lower_bounds():
    lines = lines_of(
        a9a={"gramian": finished(1), "libsvm": stopped(80), "oneDAL": finished(2)},
        w8a={"gramian": finished(1), "libsvm": finished(20), "oneDAL": finished(8)},
    )
    assert "| a9a | 1,000 × 5 | libsvm | over 80 s | over 80.0× | – | – | – | – | – |" in lines
    scope = "the geometric mean over 2 of the 10 SVC workloads"
    assert f"Fit against libsvm: over 40.0×, {scope}. The lowest ratio is 20.0×, on w8a." in lines
    assert f"Fit against oneDAL: 4.00×, {scope}. The lowest ratio is 2.00×, on a9a." in lines


def test_the_headline_is_set_beside_onedal_and_left_out_of_the_means():
    lines = lines_of(covtype={"gramian": finished(60)}, covtype_100k={"oneDAL": finished(240)})
    assert (
        "gramian fits covtype (1,000 rows) in 60.0 s, and oneDAL fits covtype_100k in 240 s: 4.00×."
    ) in lines
    assert not any("geometric mean" in line for line in lines)


def test_detectors_are_compared_on_rows_clear_of_the_boundary():
    ours, theirs = finished(1, [1, -1, 1, -1, 1]), finished(9, [2, -2, -2, -2, -1e-4])
    assert "| 75.00% |" in lines_of(http={"gramian": ours, "libsvm": theirs})[2]


def test_regressors_are_scored_by_rmse():
    assert "| 1.5000 |" in lines_of(kin40k={"gramian": finished(1, [1, 1, 1, 4])})[2]


def test_searches_have_a_table_of_their_own():
    text = report({}, [SearchComparison("ijcnn1_search", (10_000, 22), None, 4, 10, 0.01)])
    row = "| ijcnn1_search | 10,000 × 22 | None | 4.00 s | 10.0 s | 2.50× | 0.01 points |"
    assert " ".join(text.splitlines()[2].split()) == row


def test_probabilities_are_set_beside_the_plain_fit():
    slow = finished(5, n_support=3)
    lines = lines_of(cod_rna={"gramian": finished(2)}, cod_rna_probability={"gramian": slow})
    assert "With probabilities, cod_rna takes 2.50× the plain fit's time." in lines
