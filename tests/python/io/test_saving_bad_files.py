"""Whatever is wrong with a file, loading it gives one clear error or a model that works."""

import copy
import io
import json
import pickle
import tracemalloc
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy
from numpy.testing import assert_equal

import gramian
from gramian._state.migrations import migrate
from gramian.io._archive.container import read_archive
from tests.python.io.kept_models import KEPT
from tests.python.io.saved_models import CASES, answers, fitted, pack, unpack


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for case in CASES:
        gramian.save(fitted(case), folder / case)
    return folder


def refusal(path):
    with pytest.raises(ValueError, match=r"^Can't load '.*'\. ") as caught:
        gramian.load(path)
    return str(caught.value)


def written(folder, content):
    (folder / "bad").write_bytes(content)
    return folder / "bad"


def test_a_file_that_is_cut_anywhere_is_called_so(folder):
    content = (folder / "one_class_svm").read_bytes()
    for length in [*range(0, len(content), 23), len(content) - 1]:
        assert "cut short" in refusal(written(folder, content[:length]))


def test_a_flipped_bit_is_refused_or_changes_nothing(folder):
    content, expected = (folder / "kernel_ridge").read_bytes(), answers(fitted("kernel_ridge"))
    for position in range(0, len(content), 5):
        flipped = bytearray(content)
        flipped[position] ^= 1 << position % 8
        try:
            model = gramian.load(written(folder, flipped))
        except ValueError:
            refusal(folder / "bad")
        else:  # such as in a date
            assert_equal(answers(model), expected)


def rezipped(folder, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(folder / "svr") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(folder / "bad", "w", compression) as archive:
        for name, content in change(members).items():
            archive.writestr(name, content)
    return folder / "bad"


def replacing(old, new):
    return lambda members: members | {"model.json": members["model.json"].replace(old, new)}


def test_a_file_that_was_edited_with_a_zip_tool_is_refused(folder):
    assert gramian.load(rezipped(folder, dict)).intercept_ == fitted("svr").intercept_
    assert "altered" in refusal(rezipped(folder, replacing(b'"period": 3.0', b'"period": 4.0')))
    assert "altered" in refusal(rezipped(folder, lambda members: members | {"notes": b""}))
    assert "compressed" in refusal(rezipped(folder, dict, zipfile.ZIP_DEFLATED))


def test_a_newer_file_is_called_so_whatever_else_it_holds(folder):
    newer = {"model.json": json.dumps({"format": "gramian", "version": 3, "new": {"array": "x"}})}
    for change in (lambda _: newer, replacing(b'"version": 2', b'"version": 3')):
        assert "version 3, which is newer" in refusal(rezipped(folder, change))


def test_other_files_are_pointed_to_their_readers(folder):
    np.savez(arrays := io.BytesIO(), x=[1])
    for content in (pickle.dumps(fitted("svr")), b"svm_type c_svc\n", arrays.getvalue()):
        assert "not written by gramian.save" in refusal(written(folder, content))
    assert "not written by" in refusal(pack(folder / "bad", [1], {}))
    with pytest.raises(FileNotFoundError):
        gramian.load(folder / "absent")


def test_malformed_json_is_refused(folder):
    assert "too deeply" in refusal(pack(folder / "bad", "[" * 10**5, {}))
    assert "repeats a key" in refusal(pack(folder / "bad", '{"a": 1, "a": 2}', {}))
    assert "model.json" in refusal(pack(folder / "bad", '{"format": ', {}))


def header(descr, shape, data=b""):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return stream.getvalue() + data


@pytest.mark.parametrize(
    ("member", "reason"),
    [
        (header("<f8", (10**9,)), "0 bytes don't make"),
        (header("<f8", (2**62, 4)), "don't make"),
        (header("<f8", (-1, -1), bytes(8)), "don't make"),
        (header("<U100000000", (3,)), "don't make"),
        (header("<f8", (10**12, 0)), "more rows than"),
        (header("<U0", (10**12,)), "not allowed"),
        (header("|O", (1,), pickle.dumps(print)), "object is not allowed"),
        (header("<U1", (1,), b"\xff" * 4), "not Unicode"),
        (header("|b1", (2,), b"\0\2"), "not 0 or 1"),
        (b"\x93NUMPY\x01\x00\x02\x00{(", "damaged"),
    ],
)
def test_an_arrays_header_is_not_believed(member, reason, folder):
    document, arrays = unpack(folder / "nu_svc")
    path = pack(folder / "bad", document, arrays | {"state/classes.npy": member})
    tracemalloc.start()
    try:
        assert reason in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_members_size_is_not_believed(folder):
    content = bytearray((folder / "svr").read_bytes())
    sizes = content.index(b"PK\x01\x02") + 20
    content[sizes : sizes + 8] = (2**31).to_bytes(4, "little") * 2
    assert "claim more bytes" in refusal(written(folder, content))


def test_big_endian_arrays_mean_the_same(folder):
    document, arrays = unpack(folder / "nu_svc")
    swapped = {name: array.astype(array.dtype.newbyteorder(">")) for name, array in arrays.items()}
    model = gramian.load(pack(folder / "bad", document, swapped))
    assert_equal(answers(model), answers(fitted("nu_svc")))


def altered(folder, case, place, change):
    """Change one field, as a faulty writer might: the checksums agree with the result."""
    document, arrays = unpack(folder / case)
    if f"{place}.npy" in arrays:
        arrays[f"{place}.npy"] = change(arrays[f"{place}.npy"])
    else:
        *parents, name = (int(key) if key.isdecimal() else key for key in place.split("/"))
        parent = document
        for key in parents:
            parent = parent[key]
        parent[name] = change(parent[name])
    return pack(folder / "bad", document, arrays)


ENDLESS_SPLIT = {
    "type": "splitter",
    "name": "PredefinedSplit",
    "arguments": {"test_fold": {"type": "range", "start": 0, "stop": 10**12, "step": 1}},
}


@pytest.mark.parametrize(
    ("case", "place", "change", "reason"),
    [
        ("svc", "estimator", lambda _: "os.system", "estimator must be one of"),
        ("svc", "feature_names", lambda names: names[1:], "feature_names must be a list of 3"),
        ("svc", "parameters", lambda given: given | {"c": 1}, "parameters.c is not in the format"),
        ("svc", "parameters/break_ties", lambda _: "no", "break_ties must be True or False"),
        ("svc", "parameters/random_state/position", lambda _: 625, "from 0 to 624"),
        ("svc", "parameters/random_state/words", np.zeros_like, "not all 0"),
        ("svc", "state/vectors_per_class", lambda counts: counts + 1, "in total"),
        ("svc", "state/vectors_per_class", lambda n: n + np.array([1, -1, 0]), "signed as"),
        ("svc", "state/classes", lambda classes: classes[::-1], "rising order"),
        ("svc", "state/support_rows", np.zeros_like, "free of repeats"),
        ("svc", "state/intercepts", lambda values: values * np.nan, "finite"),
        ("svc_precomputed", "state/support_rows", lambda rows: rows + 24, "within 0 to 23"),
        ("nu_svr", "state/support_vectors/columns", lambda columns: columns + 1, "within 0 to 2"),
        ("nu_svr", "state/support_vectors/columns", np.zeros_like, "rising along each row"),
        ("nu_svr", "state/support_vectors/row_starts", lambda starts: starts[::-1], "rising from"),
        ("svdd", "state/coefficients", lambda alpha: 2 * alpha, "1 in total"),
        ("svdd", "state/kernel/length_scale", lambda _: [1, 2], "values for 2 feature"),
        ("svdd", "state/kernel/active_dims", lambda _: [3], "names column 3"),
        ("svccv", "parameters/cv/name", lambda _: "check_cv", "name must be one of"),
        ("svccv", "parameters/cv", lambda _: ENDLESS_SPLIT, "test_fold must be an array"),
        ("svccv", "state/best_index", lambda _: 4, "from 0 to 3"),
        ("gp_regressor_exact", "state/noise", lambda _: -1, "noise must be at least 0"),
        ("gp_regressor_exact", "state/posterior/stages", lambda n: n.repeat(2), "rising"),
        ("gp_regressor_vecchia", "state/posterior/order", np.ones_like, "free of repeats"),
        ("gp_classifier_laplace", "state/labels", lambda labels: labels // 2, "of every class"),
        ("gp_regressor_inducing", "state/posterior/moments", np.zeros_like, "positive definite"),
        ("gp_classifier_inducing", "state/posterior/moments", lambda m: m * 0 - 1, "definite"),
        ("svr", "parameters/n_threads", lambda _: 0, "n_threads must be"),
        ("libsvm_svr", "state/n_features", lambda _: 2**31, "n_features must be"),
        ("kernel_q_iteration", "state/counts", np.zeros_like, "disagree"),
        ("libsvm_svc", "state/libsvm/label_order", lambda labels: labels + 1, "the classes"),
    ],
)
def test_an_inconsistency_is_named(case, place, change, reason, folder):
    assert reason in refusal(altered(folder, case, place, change))


@pytest.mark.parametrize("case", CASES)
def test_every_array_of_the_state_is_held_to_its_shape(case, folder):
    for name, array in unpack(folder / case)[1].items():
        # Nothing else counts the draws or the stages, and a parameter may be any array.
        free_axes = name.endswith(("/draws.npy", "/stages.npy"))
        for axis in () if "parameters/" in name else range(free_axes, array.ndim):
            longer = lambda values, axis=axis: np.insert(values, 0, 1, axis)  # noqa: E731
            assert "damaged" not in refusal(altered(folder, case, name[: -len(".npy")], longer))


def places(node, path=()):
    """Yield the path of every value in a document."""
    if isinstance(node, list) or (isinstance(node, dict) and "array" not in node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield "/".join(map(str, (*path, key)))
            yield from places(node[key], (*path, key))


VALUES = [None, True, -1, 0, 1, 2, 10**12, 10**400, -0.5, 1e308, "", "rbf", "precomputed"]
VALUES += [[], [0], [[]], {}, {"float": "nan"}, {"float": "inf"}, {"type": "set", "items": [[]]}]
ARRAY_CHANGES = [
    np.zeros_like,
    np.ravel,
    np.transpose,
    np.flip,
    lambda array: array[:0],
    lambda array: array[..., 1:],
    lambda array: array.astype(str),
    lambda array: np.zeros((), array.dtype),
    *(lambda array, v=v: np.full(array.shape, v) for v in (-1, 2**62, -1.0, np.nan, np.inf, True)),
]


def check_loads_or_is_refused(path):
    try:
        model = gramian.load(path)
    except ValueError:
        refusal(path)
        return
    gramian.save(model, path)
    # A file can describe another model than it did, whose kernel overflows, say.
    with suppress(ValueError), np.errstate(all="ignore"):
        for values in answers(copy.copy(model)).values():
            assert values.shape[:1] in ((), (5,))


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_one_change_gives_a_model_or_a_clear_error(data, folder):
    case = data.draw(st.sampled_from(list(CASES)))
    document, arrays = unpack(folder / case)
    place = data.draw(st.sampled_from(list(places(document))))
    if f"{place}.npy" in arrays:
        change = data.draw(st.sampled_from(ARRAY_CHANGES))
    else:
        change = data.draw(st.sampled_from(VALUES).map(lambda value: lambda _: value))
    check_loads_or_is_refused(altered(folder, case, place, change))


MIGRATED = ["gp_regressor_inducing", "svdd_linear", "svccv", "libsvm_svc", "libsvm_svr"]


@pytest.mark.parametrize("case", MIGRATED)
def test_a_migration_refuses_a_damaged_document_clearly(case):
    with read_archive(KEPT / "v1" / "files" / f"{case}.gramian") as (document, version):
        assert migrate(document, version)["state"].keys() >= document["state"].keys()
    refusals = []
    for damaged in (each for each in with_one_fault(document) if isinstance(each, dict)):
        try:
            migrate(damaged, version)
        except ValueError as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith("The field ") for message in refusals)


def with_one_fault(node):
    """Yield copies of a tree in which one value is missing, or of another kind."""
    yield from (None, 1, "", [], [0], {}, np.zeros(0), np.zeros((1, 1), str), np.zeros((2, 2)))
    if isinstance(node, list) and node:
        yield from ([first, *node[1:]] for first in with_one_fault(node[0]))
    for name in node if isinstance(node, dict) else ():
        yield {key: value for key, value in node.items() if key != name}
        yield from (node | {name: value} for value in with_one_fault(node[name]))
