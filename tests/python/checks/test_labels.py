"""Labels are encoded a chunk at a time, so that Ctrl-C is heard in between."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gramian._checks.labels import _CHUNK_ROWS, encode_labels

N = 3 * _CHUNK_ROWS + 5


@pytest.mark.parametrize("dtype", [int, float, str, object])
def test_classes_that_first_occur_late_take_their_sorted_place(dtype):
    numbers = np.random.default_rng(0).integers(3, 9, N)
    numbers[[_CHUNK_ROWS, -1]] = 10, 1
    y = numbers.astype(str).astype(dtype)
    classes, labels = encode_labels(y, N)
    assert_array_equal(classes, np.unique(y), strict=True)
    assert_array_equal(classes[labels], y)


@pytest.mark.parametrize(
    ("last", "message"), [(None, "missing labels"), (np.nan, "missing labels"), (1, "mixes types")]
)
def test_a_bad_label_in_the_last_chunk_is_found(last, message):
    y = np.array(["a", "b"] * _CHUNK_ROWS + [last], dtype=object)
    with pytest.raises(ValueError, match=message):
        encode_labels(y, len(y))


def test_too_many_classes_are_refused_without_reading_on():
    y = np.arange(N).astype(str).astype(object)
    y[-1] = None
    with pytest.raises(ValueError, match="over 20,000 distinct values"):
        encode_labels(y, N)
