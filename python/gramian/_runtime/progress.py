"""Progress bars, written to standard error when an estimator is verbose."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# A prediction that ends sooner shows no bar.
_QUIET_SECONDS = 1.0


@contextmanager
def gap_bar(
    title: str, tol: float, *, verbose: bool
) -> Iterator[Callable[[float, float], None] | None]:
    """Yield a solver's ``progress(share_done, gap)`` callback, or None unless `verbose`."""
    if not verbose:
        yield None
        return
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(desc=title, total=1.0, bar_format=layout) as bar:

        def show(share_done: float, gap: float) -> None:
            bar.n = share_done
            bar.set_postfix_str(f"gap {gap:.2g}, tol {tol:.2g}")

        yield show


def share_of_digits(error: float, tol: float) -> float:
    """Return the share of its digits that an error has gained, on its way from 1 down to `tol`."""
    return 1.0 if error <= tol else 0.0 if error >= 1 else math.log(error, tol)


@contextmanager
def evaluation_bar(title: str, *, verbose: bool) -> Iterator[Callable[[str], None]]:
    """Yield a search's ``count(remark)`` callback, which shows nothing unless `verbose`."""
    if not verbose:  # Even a disabled bar starts a thread, which never ends.
        yield lambda _remark: None
        return
    with tqdm(desc=title, unit=" evaluations") as bar:

        def count(remark: str) -> None:
            bar.set_postfix_str(remark, refresh=False)
            bar.update()

        yield count


@contextmanager
def stage_bar(title: str, *, verbose: bool) -> Iterator[None]:
    """Name a stage that has no steps to count, and then its duration, if `verbose`."""
    if not verbose:
        yield
        return
    with tqdm(desc=title, bar_format="{desc}: {elapsed}"):
        yield


@contextmanager
def fit_bar(title: str, n_fits: int, *, verbose: bool) -> Iterator[Callable[[], None]]:
    """Yield a callback that counts one fit, on any thread, and shows nothing unless `verbose`."""
    if not verbose:
        yield lambda: None
        return
    lock = threading.Lock()
    with tqdm(desc=title, total=n_fits, unit="fit") as bar:

        def count() -> None:
            with lock:
                bar.update()

        yield count


def with_row_bar(
    chunks: Iterable[slice], title: str, n_rows: int, *, verbose: bool
) -> Iterator[slice]:
    """Yield the chunks of rows, counting them on a bar if `verbose` and the work lasts."""
    if not verbose:
        yield from chunks
        return
    with tqdm(desc=title, total=n_rows, unit="row", delay=_QUIET_SECONDS) as bar:
        for rows in chunks:
            yield rows
            bar.update(rows.stop - rows.start)
