import warnings

import pytest

from tests.python.faults.catalogue import FEW_DRAWS


@pytest.fixture(autouse=True)
def allow_few_draws():
    warnings.filterwarnings("ignore", FEW_DRAWS)
