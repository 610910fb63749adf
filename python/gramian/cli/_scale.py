"""``gramian scale``."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gramian._checks.points import row_chunks
from gramian.cli._arguments import UsageError, check_output, number, split_flags, take_files
from gramian.cli._console import counted, warn
from gramian.cli._ranges import (
    Ranges,
    Scaling,
    find_ranges,
    format_scaling,
    read_scaling,
    target_range,
)
from gramian.io._libsvm.data import no_data_in
from gramian.io._libsvm.faults import LOOKS_LIKE_CSV
from gramian.io._libsvm.text import (
    CSR,
    Passage,
    Rows,
    as_passages,
    fault_at,
    format_rows,
    join_blocks,
    name_of,
    open_bytes,
    parse_blocks,
    write_text,
)

USAGE = """\
Usage: gramian scale [options] data_filename
options:
-l lower : what each feature's least value becomes (default -1)
-u upper : what each feature's greatest value becomes (default +1)
-y y_lower y_upper : scale the targets too, to these limits
-s save_filename : save the ranges, to scale a test file alike
-r restore_filename : use saved ranges and limits
A file that ends in .gz, .bz2 or .xz is compressed, and - is standard input or output.
"""

_BYTES_PER_FILLED_ENTRY = 100  # with its temporaries
_MOST_NAMED = 5
# Whole numbers parted by commas, or nothing before the first feature.
_LABEL_LIST = re.compile(r"[ \t]*([+-]?\d+,[\d,+-]*(?![^\s#])|(?=\d+:))", re.ASCII)


def run(arguments: list[str]) -> None:
    """Print the rows with each feature mapped to the same interval."""
    flags, files = split_flags(arguments, {"-l": 1, "-u": 1, "-y": 2, "-s": 1, "-r": 1})
    options = dict(flags)
    limits = number("-l", *options.get("-l", ["-1"])), number("-u", *options.get("-u", ["1"]))
    y_limits = [number("-y", text) for text in options.get("-y", [])]
    if limits[0] >= limits[1] or (y_limits and y_limits[0] >= y_limits[1]):
        raise ValueError("inconsistent lower/upper specification: lower must be less than upper.")
    if "-r" in options and "-s" in options:
        raise ValueError("cannot use -r and -s simultaneously.")
    if len(files) > 1:
        raise UsageError(
            f"Unexpected: {' '.join(files[1:])}. Put the options first, and save the scaled rows "
            "with > FILE."
        )
    [path] = take_files(files, ("data_filename",))
    if "-s" in options:
        check_output(options["-s"][0], path)

    saved = read_scaling(*options["-r"]) if "-r" in options else None
    rows, label_lists = _read_with_label_lists(path)
    if not len(rows.lines):
        warn(no_data_in(path))
    own = Scaling(
        find_ranges(rows.X, *limits), target_range(rows.leading, *y_limits) if y_limits else None
    )
    if saved:
        _warn_of_unseen(own.features, saved.features, path, *options["-r"])
    scaling = Scaling(saved.features, saved.target or own.target) if saved else own
    if scaling.target and label_lists:
        cause = "it has several labels or none, so no target to scale. Scale without -y."
        raise fault_at(path, min(label_lists), cause)
    if "-s" in options:
        write_text(options["-s"][0], format_scaling(scaling))

    targets = scaling.target.apply(rows.leading, 0) if scaling.target else rows.leading
    labels = (
        label_lists.get(line, f"{target:.17g}")
        for line, target in zip(rows.lines.tolist(), targets[:, 0].tolist(), strict=True)
    )
    _print_scaled(labels, rows.X, scaling.features)


def _read_with_label_lists(path: str) -> tuple[Rows, dict[int, str]]:
    """Return the rows, and by line the text of any that have several labels or none."""
    lists: dict[int, str] = {}

    def with_single_labels(passage: Passage) -> Iterator[str]:
        for position, line in enumerate(passage.text.split("\n"), passage.first_line):
            found = _LABEL_LIST.match(line)
            if found:
                lists[position] = found[1]
            yield f"0 {line[found.end() :]}" if found else line

    with open_bytes(path) as file, as_passages(file, path) as passages:
        plain = (each._replace(text="\n".join(with_single_labels(each))) for each in passages)
        rows = join_blocks(counted(parse_blocks(plain, path), "Reading"), path)
    if lists and not rows.X.nnz:
        raise fault_at(path, min(lists), LOOKS_LIKE_CSV)
    return rows, lists


def _print_scaled(labels: Iterator[str], original: CSR, ranges: Ranges) -> None:
    n_written = 0
    for X in _scaled_chunks(original, ranges):
        for text in format_rows(np.empty((X.shape[0], 0)), X, value_format="%g"):
            sys.stdout.write("".join([f"{next(labels)} {line}\n" for line in text.splitlines()]))
        n_written += X.nnz
    if n_written > original.nnz:
        warn(
            f"original #nonzeros {original.nnz}\n       > new      #nonzeros {n_written}\n"
            "If feature values are non-negative and sparse, use -l 0 rather than the default -l -1"
        )


def _scaled_chunks(X: CSR, ranges: Ranges) -> Iterator[CSR]:
    """Scale a few rows at a time, since a feature whose 0 moves is filled in on every row."""
    n_ranges = len(ranges.indices)
    zeros = ranges.apply(np.zeros(n_ranges), np.arange(n_ranges))
    filled = np.flatnonzero(zeros)
    for chunk in row_chunks(X, _BYTES_PER_FILLED_ENTRY * len(filled)):
        stored = X[chunk].tocoo()
        is_known = np.isin(stored.col, ranges.indices, kind="sort")
        rows, which = stored.row[is_known], np.searchsorted(ranges.indices, stored.col[is_known])
        values = ranges.apply(stored.data[is_known], which)

        n_rows, is_filled = stored.shape[0], zeros[which] != 0
        table = np.tile(zeros[filled], (n_rows, 1))
        table[rows[is_filled], np.searchsorted(filled, which[is_filled])] = values[is_filled]
        rows = np.concatenate([rows[~is_filled], np.repeat(np.arange(n_rows), len(filled))])
        which = np.concatenate([which[~is_filled], np.tile(filled, n_rows)])
        values = np.concatenate([values[~is_filled], table.ravel()])
        shape = n_rows, int(ranges.indices.max(initial=0)) + 1
        scaled = sparse.csr_array((values, (rows, ranges.indices[which])), shape=shape)
        scaled.eliminate_zeros()
        yield scaled


def _warn_of_unseen(own: Ranges, saved: Ranges, data_file: str, range_file: str) -> None:
    unseen = np.setdiff1d(own.indices, saved.indices).tolist()
    if unseen:
        more = f" and {len(unseen) - _MOST_NAMED:,} more" if len(unseen) > _MOST_NAMED else ""
        warn(
            f"feature index {', '.join(map(str, unseen[:_MOST_NAMED]))}{more} in "
            f"{name_of(data_file)} has no range in {name_of(range_file)}, and is scaled to 0."
        )
