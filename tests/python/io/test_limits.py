"""Input past a stated limit is refused without being held, and input within it is read."""

import gzip
import io
import sys
import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import gramian
from gramian._runtime import memory as _memory
from gramian.cli._ranges import read_scaling
from gramian.io import read_libsvm, read_libsvm_model
from gramian.io._archive import container
from gramian.io._libsvm import text
from tests.python.io.saved_models import pack

HEADER = b"svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\n"
read_model = partial(read_libsvm_model, zero_based=True)

every_place = pytest.mark.parametrize(
    ("read", "start"),
    [
        (read_libsvm, b"1 1:1\n"),
        (read_model, HEADER),
        (read_model, HEADER + b"SV\n"),
        (read_scaling, b"x\n-1 1\n"),
    ],
    ids=["data", "header", "vectors", "ranges"],
)


class Endless(io.RawIOBase):
    """A stream that repeats itself, and fails the test if it is read much further than it may."""

    def __init__(self, start, repeated):
        self.rest = io.BytesIO(start + repeated * (10**6 // len(repeated)))

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.rest.readinto(buffer) or pytest.fail("The reader didn't stop.")


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 64)
    monkeypatch.setattr(text, "_LONGEST_LINE", 1000)
    monkeypatch.setattr(text, "_LONGEST_GAP", 2000)


@pytest.fixture
def feed(monkeypatch):
    def feed_standard_input(start, repeated):
        stream = io.BufferedReader(Endless(start, repeated))
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))

    return feed_standard_input


@every_place
@pytest.mark.parametrize("repeated", [b"1", b" ", b"#", b"\0"])
@pytest.mark.usefixtures("small_limits")
def test_an_endless_line(feed, read, start, repeated):
    feed(start, repeated)
    line = len(start.splitlines()) + 1
    with pytest.raises(ValueError, match=f"line {line}: it is longer than 1,000 characters"):
        read("-")


@every_place
@pytest.mark.parametrize("repeated", [b"\n", b" \r\n", b"# note\n"])
@pytest.mark.usefixtures("small_limits")
def test_endless_lines_without_words(feed, read, start, repeated):
    feed(start, repeated)
    with pytest.raises(ValueError, match="blanks and comments go on for more than 2,000"):
        read("-")


@pytest.mark.parametrize(
    ("read", "start", "repeated", "message"),
    [
        (read_model, HEADER + b"SV\n", b"1 1:1\n", "is 1, but more support vectors follow"),
        (read_scaling, b"x\n-1 1\n", b"1 0 1\n", "line 4: .*each above the last"),
    ],
)
@pytest.mark.usefixtures("small_limits")
def test_endless_rows_end_at_the_first_that_is_wrong(feed, read, start, repeated, message):
    feed(start, repeated)
    with pytest.raises(ValueError, match=message):
        read("-")


@pytest.mark.usefixtures("small_limits")
def test_text_at_the_limits_is_read(tmp_path):
    path, longest = tmp_path / "data", "2 1:3".ljust(1000)
    path.write_text("1 1:1\n" + ("\n" * 2000 + longest + "\n") * 3)
    assert read_libsvm(path)[1].tolist() == [1, 2, 2, 2]
    path.write_text(f"1 1:1\n{longest} \n")
    with pytest.raises(ValueError, match="line 2: it is longer"):
        read_libsvm(path)


@pytest.mark.usefixtures("small_limits")
def test_a_header_may_end_anywhere_in_a_block(tmp_path):
    for n_blank in range(130):
        (tmp_path / "model").write_bytes(b"\n" * n_blank + HEADER + b"SV\n1 1:x\n")
        with pytest.raises(ValueError, match=f"line {n_blank + 7}: feature 1"):
            read_model(tmp_path / "model")


def peak_of_refusal(read, path, error, message):
    tracemalloc.start()
    try:
        with pytest.raises(error, match=message):
            read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("budget", "error", "message", "most"),
    [
        (10**10, ValueError, "longer than 250,000,000", 300e6),
        (10**8, MemoryError, "Line 1 of .*line ends", 30e6),
    ],
)
def test_a_small_file_that_unpacks_to_4_gb(tmp_path, monkeypatch, budget, error, message, most):
    monkeypatch.setattr(_memory, "memory_budget", lambda: budget)
    (tmp_path / "data.gz").write_bytes(gzip.compress(b"1" * 10**7) * 400)
    assert peak_of_refusal(read_libsvm, tmp_path / "data.gz", error, message) < most


@pytest.mark.parametrize("item", ["[],", "{},", "0,", '"a",', '"\\\\",[],'])
def test_a_densely_packed_document(tmp_path, item):
    document = "[" + item * (3 * 10**6 // len(item)) + "0]"
    path = pack(tmp_path / "model", document, {})
    assert peak_of_refusal(gramian.load, path, ValueError, "limit for its size") < 6 * len(document)


def test_a_document_whose_values_dont_fit_memory(tmp_path, monkeypatch):
    path = pack(tmp_path / "model", "[" + "   0,\n" * 10**6 + "0]", {})
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"values of model\.json"):
        gramian.load(path)


def test_an_endless_pipe_is_not_loaded(monkeypatch):
    monkeypatch.setattr(container, "_STREAMED_BYTES", 1000)
    monkeypatch.setattr(_memory, "_UNCHECKED_BYTES", 0)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**5)
    with pytest.raises(MemoryError, match="Loading this model"):
        container._read_members(io.BufferedReader(Endless(container.SIGNATURE, b"\0")))


def test_long_lists_and_names_that_look_like_json_are_within_the_limits(tmp_path):
    X, y = np.arange(8.0)[:, np.newaxis], [0, 1] * 4
    search = gramian.SVCCV(cv=2).fit(X, y).set_params(cv=[([0, 1] * 200_000, [2, 3])])
    gramian.save(search, tmp_path / "search")
    assert gramian.load(tmp_path / "search").cv == search.cv

    labels = np.array(['\\"' + "[{," * 200_000, "b\\"], object)
    gramian.save(gramian.SVC().fit(X, labels[y]), tmp_path / "model")
    assert gramian.load(tmp_path / "model").classes_.tolist() == labels.tolist()


def test_what_would_not_load_is_not_saved(tmp_path):
    search = gramian.SVCCV(cv=2).fit(np.arange(8.0)[:, np.newaxis], [0, 1] * 4)
    with pytest.raises(ValueError, match="limit for its size"):
        gramian.save(search.set_params(cv=[[]] * 200_000), tmp_path / "search")
    assert not list(tmp_path.iterdir())
