"""The folders of the C++ source stay small, and include one way only."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[3] / "src_cpp"
# Each may include itself and those before it.
FOLDERS = [
    "runtime",
    "linalg",
    "kernels",
    "points",
    "spatial",
    "gram",
    "cache",
    "qp",
    "primal",
    "smo",
    "gp",
    "io",
    "bindings",
]


def test_every_folder_has_a_place_in_the_order():
    assert {path.name for path in SOURCE.glob("[!.]*")} == {*FOLDERS, "third_party"}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_none_that_comes_after_it(folder):
    allowed = FOLDERS[: FOLDERS.index(folder) + 1]
    strays = [
        (path.name, header)
        for path in (SOURCE / folder).rglob("*.[ch]pp")
        for header in re.findall(r'#include "(.+)"', path.read_text(encoding="utf-8"))
        if header.split("/")[0] not in allowed
    ]
    assert strays == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_holds_at_most_twenty_units(folder):
    assert 0 < len({path.stem for path in (SOURCE / folder).glob("*.[ch]pp")}) <= 20
