"""Keeping NumPy's and SciPy's BLAS to one thread, since its rounding depends on their number."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, in a block or a decorated function that runs on the main thread.

    The count belongs to the whole process, so threads that set and restored it in turn could leave
    it at one for good.
    """
    is_main = threading.current_thread() is threading.main_thread()
    with _libraries(len(sys.modules)).limit(limits=1) if is_main else nullcontext():
        yield


@functools.lru_cache(maxsize=1)
def _libraries(_n_modules: int) -> ThreadpoolController:
    """Find the loaded libraries, which is slow, and so is done again only after an import."""
    return ThreadpoolController().select(user_api="blas")
