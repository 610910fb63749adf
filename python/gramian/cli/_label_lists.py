"""The labels of a multi-label file, which ``gramian scale`` copies as they are."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gramian.cli._console import counted
from gramian.io._libsvm.faults import LOOKS_LIKE_CSV
from gramian.io._libsvm.text import (
    Passage,
    Rows,
    as_passages,
    fault_at,
    join_blocks,
    open_bytes,
    parse_blocks,
)

# Whole numbers parted by commas, or nothing before the first feature.
_LABEL_LIST = re.compile(r"[ \t]*([+-]?\d+,[\d,+-]*(?![^\s#])|(?=\d+:))", re.ASCII)


def read_with_label_lists(path: str) -> tuple[Rows, dict[int, str]]:
    """Return the rows, and by line the text of any that have several labels or none."""
    lists: dict[int, str] = {}

    def with_single_labels(passage: Passage) -> Iterator[str]:
        for number, line in enumerate(passage.text.split("\n"), passage.first_line):
            found = _LABEL_LIST.match(line)
            if found:
                lists[number] = found[1]
            yield f"0 {line[found.end() :]}" if found else line

    with open_bytes(path) as file, as_passages(file, path) as passages:
        plain = (each._replace(text="\n".join(with_single_labels(each))) for each in passages)
        rows = join_blocks(counted(parse_blocks(plain, path), "Reading"), path)
    if lists and not rows.X.nnz:
        raise fault_at(path, min(lists), LOOKS_LIKE_CSV)
    return rows, lists
