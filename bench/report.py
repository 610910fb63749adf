"""Lay out a run's results as Markdown."""

from __future__ import annotations

import platform
from collections.abc import Iterator, Sequence

from bench.cases import search
from bench.harness.libraries import LIBRARIES
from bench.harness.markdown import UNKNOWN, table
from bench.harness.measure import hardware
from bench.harness.results import Comparisons
from bench.runner import SUBJECTS


def report(comparisons: Comparisons, searches: Sequence[search.SearchComparison] = ()) -> str:
    """Return each subject's tables, and what they were measured on."""
    paragraphs = [
        *(each for subject in SUBJECTS for each in subject.tables(comparisons)),
        *search.tables(searches),
        *_library_table(comparisons),
        f"Measured on {hardware()}, {platform.system()}, Python {platform.python_version()}.",
    ]
    return "\n\n".join(paragraphs)


def _library_table(comparisons: Comparisons) -> Iterator[str]:
    threads = {
        name: result.threads
        for comparison in comparisons.values()
        for name, result in comparison.results.items()
    }
    rows = [
        [name, library.distribution, library.version() or UNKNOWN, str(threads[name])]
        for name, library in LIBRARIES.items()
        if name in threads
    ]
    if rows:
        yield table(["Library", "Package", "Version", "Threads"], rows)
