import gc
import warnings

import pytest

from tests.python.faults.catalogue import FEW_DRAWS


@pytest.fixture(autouse=True)
def allow_few_draws():
    warnings.filterwarnings("ignore", FEW_DRAWS)


@pytest.fixture
def no_foreign_finalisers():
    """Keep other tests' garbage, and Hypothesis's timer, out of the collections during this test.

    Python drops a KeyboardInterrupt that lands in a finaliser or in a callback of the collector.
    """
    callbacks = gc.callbacks.copy()
    gc.callbacks.clear()
    gc.freeze()
    yield
    gc.unfreeze()
    gc.callbacks.extend(callbacks)
