import bz2
import gzip
import io
import locale
import lzma
import math
import re
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from gramian._runtime import memory as _memory
from gramian.io import read_libsvm

PLAIN = b"1 1:0.5 3:-2\n-1 2:4\n"
X_PLAIN, Y_PLAIN = [[0, 0.5, 0, -2], [0, 0, 4, 0]], [1, -1]
CODECS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")

    def read_content(content, name="data.txt", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_libsvm(folder / name, **options)

    return read_content


def assert_plain(X, y):
    assert (X.format, X.dtype, X.has_canonical_format) == ("csr", np.float64, True)
    assert (X.toarray().tolist(), y.tolist()) == (X_PLAIN, Y_PLAIN)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        b"+1 1:+.5 3:-2.\n-1.0 +2:0.4E+1\n",
        b" 1\t1:0.5 \t 3:-2  \n-1\t2:4\t\n",
        b"1 1:  0.5 3: -2\n-1 2:\t4\n",
        PLAIN.replace(b"\n", b"\r\n"),
        PLAIN.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + PLAIN,
        b"# caf\xe9\n\n1 1:0.5 3:-2 # 4:1\n  \n-1 2:4#\n\n# end",
        b"1 qid:7 1:0.5 3:-2\n-1 qid:q8 2:4\n",
        b"1 3:-2 001:0.5\n-1 2:4",
    ],
)
def test_spellings_of_one_file(read, content):
    assert_plain(*read(content))


@pytest.mark.parametrize("suffix", CODECS)
def test_compression(read, suffix):
    packed = CODECS[suffix].compress(PLAIN)
    assert_plain(*read(packed, f"data{suffix}"))
    for damaged in (packed[:-9], PLAIN, packed[:12] + bytes(20) + packed[32:]):
        with pytest.raises(ValueError, match=f"data{suffix} is cut short, damaged or not really"):
            read(damaged, f"data{suffix}")
    with pytest.raises(ValueError, match="give a compressed file its extension"):
        read(packed)


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN)))
    assert_plain(*read_libsvm("-"))
    assert not sys.stdin.closed


def test_rows_without_features(read):
    X, y = read("3\n4 # none\n")
    assert (X.toarray().tolist(), y.tolist()) == ([[0], [0]], [3, 4])


def test_an_index_is_the_same_column_in_every_file(read):
    assert read("1 0:7 2:5")[0].toarray().tolist() == [[7, 0, 5]]
    assert read("1 2:5")[0].toarray().tolist() == [[0, 0, 5]]
    assert read("1 2:5", n_features=4)[0].toarray().tolist() == [[0, 0, 5, 0]]
    assert read("1 2:5", n_features=3, zero_based=False)[0].toarray().tolist() == [[0, 5, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features": 3}, "line 3: index 5 doesn't fit n_features=3. The file needs 6"),
        ({"zero_based": False}, "line 4: index 0 has no column"),
        ({"zero_based": "auto"}, "zero_based must be True or False"),
        ({"n_features": 2.5}, "n_features must be"),
    ],
)
def test_options_that_dont_fit(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("1 1:1\n2\n3 5:1\n4 0:1\n", **options)


def test_a_huge_index_costs_no_memory(read):
    tracemalloc.start()
    X, _ = read("1 2000000000:3\n2 2147483646:4")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (X.shape, X[0, 2_000_000_000]) == ((2, 2**31 - 1), 3)
    assert peak < 20e6


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,0.5,2", "CSV"),
        ("1;0,5;2", "CSV"),
        ("label,height,weight", "CSV"),
        ("1\t0.5\t2", "table without indices"),
        ("1 1:0.5, 2:3", "parted by commas"),
        ("1,3 1:0.5", "multi-label"),
        ("1 1:0,5", "feature 1's value '0,5' has a decimal comma"),
        ("21,6 1:0,5", "the label '21,6' has a decimal comma"),
        ("1 4:1 2:1 04:3", "index 4 is repeated"),
        ("1 2:1 2:1", "index 2 is repeated"),
        ("1 2:nan", "is NaN"),
        ("NaN 2:1", "the label 'NaN' is NaN"),
        ("1 2:-inf", "is infinite"),
        ("1 2:1e999", "too large"),
        ("1 2:0x10", "not a number"),
        ("1 2:1e", "not a number"),
        ("1 2:", "no number follows '2:'"),
        ("1 2: 3:4", "no number follows '2:'"),
        ("1 1:2 3", "'3' is not index:value"),
        ("1 -2:1", "not a whole number"),
        ("1 2147483647:1", "above the largest"),
        (f"1 {'9' * 5000}:1", "above the largest"),
        ("1:5 2:1", "no label"),
        ("spam 1:1", "the label 'spam' is not a number"),
        ("1 1:\N{MINUS SIGN}2", "U+2212"),
        ("svm_type c_svc", "model file"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_place(read, line, cause):
    with pytest.raises(ValueError, match=rf"data\.txt, line 3: .*{re.escape(cause)}"):
        read(f"1 1:1\r\n# note\r\n{line}\r\n1 1:1\r\n")


def test_files_without_data(read):
    with pytest.raises(ValueError, match="has no data"):
        read("# nothing\n")
    with pytest.raises(ValueError, match="UTF-16"):
        read(PLAIN.decode().encode("utf-16"))


def test_blocks_join_up_and_count_their_lines(read, monkeypatch):
    monkeypatch.setattr("gramian.io._libsvm.text._BLOCK_CHARACTERS", 50)
    file = io.BytesIO()
    X = sparse.random(60, 30, density=0.1, format="csr", random_state=0)
    dump_svmlight_file(X, np.arange(60) / 7, file)
    ours = read(file.getvalue())
    theirs = load_svmlight_file(io.BytesIO(file.getvalue()), zero_based=True)
    assert_array_equal(ours[0].toarray(), theirs[0].toarray())
    assert_array_equal(ours[1], theirs[1])
    with pytest.raises(ValueError, match="line 61: "):
        read(file.getvalue() + b"1 1:x")


def test_a_file_too_large_for_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr(_memory, "_UNCHECKED_BYTES", 0)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10)
    with pytest.raises(MemoryError, match="Split the file"):
        read(PLAIN)


HARD_NUMBERS = [
    *("9007199254740992", "9007199254740993", "9007199254740993.0000000000000000001", "-0"),
    *("1e22", "1e23", "8.5e-23", "2.2250738585072011e-308", "4.9e-324", "2.4e-324", "1e-999"),
    *("1.7976931348623157e308", "0e99999999999999999999", "0." + "0" * 400 + "1e401"),
]


def test_numbers_are_rounded_correctly(read):
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-30, 30, 20_000)
    words = HARD_NUMBERS + [f"{value:.{1 + k % 21}g}" for k, value in enumerate(values)]
    assert read("\n".join(words))[1].tobytes() == np.array(list(map(float, words))).tobytes()


def test_a_locale_with_a_decimal_comma_changes_nothing(read):
    previous = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("the German locale is not installed")
    try:
        assert read("\n".join(HARD_NUMBERS))[1].tolist() == list(map(float, HARD_NUMBERS))
    finally:
        locale.setlocale(locale.LC_NUMERIC, previous)


def reference_row(line):
    """Read a line in the plainest way, or raise a ValueError."""
    label, *words = re.sub(r"(\s\+?\d+:)\s+", r"\1", line).split()
    pairs = [word.split(":") for word in words if not word.startswith("qid:")]
    features = {int(index): float(value) for index, value in pairs}
    is_valid = len(features) == len(pairs) and all(map(math.isfinite, features.values()))
    is_valid &= all(index[0] != "-" and int(index) < 2**31 - 1 for index, _ in pairs)
    if not (is_valid and math.isfinite(float(label))):
        raise ValueError(line)
    return float(label), features


PIECES = ["1", "0", "25", " ", " 1:", " 2:", " 30:", ".", "-", "+", "e", ":", ",", "\t", "nan"]


@seeded
@given(st.lists(st.sampled_from([*PIECES, " 7:1.5", " qid:3", "\n1", "\n", "#"]), max_size=12))
def test_any_text_is_read_as_the_reference_reads_it_or_refused(read, pieces):
    text = "1" + "".join(pieces)
    rows = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            rows += [reference_row(words)] if (words := line.partition("#")[0].strip()) else []
        except ValueError:
            with pytest.raises(ValueError, match=rf"data\.txt, line {number}: \S"):
                read(text)
            return
    X, y = read(text)
    features = [dict(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in X]
    assert list(zip(y.tolist(), features, strict=True)) == rows


@seeded
@given(st.integers(0, len(PLAIN)), st.binary(max_size=6))
def test_any_bytes_give_a_result_or_a_clear_error(read, position, noise):
    try:
        X, y = read(PLAIN[:position] + noise + PLAIN[position:])
    except ValueError as error:
        message = str(error)
    else:
        X.check_format()
        assert np.isfinite([*X.data, *y]).all()
        return
    assert re.search(r"data\.txt, line \d+: \S", message)
    assert message.isprintable()
