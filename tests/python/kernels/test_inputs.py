"""Bad points and vectors get an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gramian.kernels import RBF, Constant, Linear, Periodic

GOOD = np.ones((3, 2))


def frame_with(column):
    return pd.DataFrame({"size": [1.0, 2.0], "odd": column})


@pytest.mark.parametrize("kernel", [RBF(), Constant()], ids=repr)
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1.0, 2.0], r"two dimensions.*\(2,\).*reshape"),
        (1.0, "two dimensions"),
        (np.ones((2, 2, 2)), "two dimensions"),
        (np.ones((0, 2)), "at least one row"),
        (sparse.csr_array((2, 0)), "at least one row and one column"),
        ([[1.0, 2.0], [3.0]], "rectangular"),
        ([[1.0, {}]], "real numbers"),
        ([["1", "2"]], "real numbers"),
        ([[1j, 2]], "real numbers.*complex"),
        (sparse.csr_array([[1j, 2]]), "real numbers.*complex"),
        (np.zeros((2, 2), dtype="datetime64[s]"), "datetime.*Convert them to numbers"),
        ([[1.0, np.nan]], "NaN"),
        ([[1.0, None]], "NaN or a missing value"),
        (np.array([[1, -np.inf]], dtype=np.float32), "infinity"),
        (sparse.lil_array([[0, np.nan]]), "NaN"),
        (sparse.csr_array(([1e308, 1e308], [1, 1], [0, 2])), "infinity"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (frame_with(pd.array([1, None], dtype="Int64")), "missing value"),
        (frame_with(["1", "2"]), "Column 'odd'"),
        (frame_with(pd.Categorical([1, 2])), "Column 'odd'.*Categorical"),
        (frame_with(pd.to_datetime(["2020-01-01", "2020-01-02"])), "Column 'odd'.*Datetime"),
    ],
)
def test_bad_points(kernel, bad, message):
    for name, evaluate in [
        ("X", kernel),
        ("X", kernel.diag),
        ("Y", lambda Y: kernel(GOOD, Y)),
        ("X", lambda X: kernel.matvec(X, GOOD, np.ones(3))),
    ]:
        with pytest.raises(ValueError, match=message) as refusal:
            evaluate(bad)
        assert name in str(refusal.value).split()


@pytest.mark.parametrize(
    ("v", "message"),
    [
        (np.ones(3), r"one row per point of Y.*\(2,\)"),
        (1.0, "one row per point of Y"),
        (np.ones((2, 0)), "one row per point of Y"),
        (np.ones((2, 1, 1)), "one row per point of Y"),
        ([1.0, np.nan], "v contains NaN"),
        ([1.0, 1j], "v must hold real numbers"),
        (sparse.eye(2), "v must be dense"),
    ],
)
def test_bad_vectors(v, message):
    with pytest.raises(ValueError, match=message):
        RBF().matvec(GOOD, GOOD[:2], v)


def test_widths_must_agree_even_where_the_active_columns_exist():
    with pytest.raises(ValueError, match="X has 2 and Y has 3"):
        Linear(active_dims=[0])(GOOD, np.ones((3, 3)))


def test_named_columns_must_agree():
    X = frame_with([3.0, 4.0])
    with pytest.raises(ValueError, match="X has the column 'size' where Y has 'odd'"):
        Linear()(X, X[["odd", "size"]])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (RBF([1, 2, 3]), "length_scale has values for 3 .* the points have 2"),
        (RBF([1]), "length_scale has values for 1 .* the points have 2"),
        (Linear() + Periodic(period=[1, 2, 3]), "period has values for 3 .* the points have 2"),
        (Linear(active_dims=[0, 2]), "names column 2, but the points have only columns 0 to 1"),
    ],
)
def test_a_kernel_must_fit_the_width(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(GOOD)


def test_a_matrix_beyond_the_budget_is_refused_and_the_alternative_works(monkeypatch):
    monkeypatch.setattr("gramian._runtime.memory.memory_budget", lambda: 10**8)
    X = np.zeros((5000, 1))
    with pytest.raises(MemoryError, match=r"5,000 x 5,000 .* 200.0 MB .* 100.0 MB .*matvec"):
        RBF()(X)
    assert RBF().matvec(X, None, RBF().diag(X)) == pytest.approx(5000, rel=1e-12)
