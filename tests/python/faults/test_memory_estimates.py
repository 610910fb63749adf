"""Each estimate of memory covers what the job then takes, as the operating system counts it."""

import ast
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import gramian
from gramian._runtime import memory as _memory
from tests.python.faults import peaks
from tests.python.faults.catalogue import run_apart
from tests.python.faults.large_jobs import JOBS

# Half of what may be taken without any check. It is for stacks, code and small buffers.
SLACK = _memory._UNCHECKED_BYTES // 2

pytestmark = [
    pytest.mark.allocator,
    pytest.mark.skipif(not peaks.can_measure(), reason="it needs Linux's peaks and glibc's heap"),
]


def measure_every_job():
    warnings.simplefilter("ignore")  # Many jobs are cut short.
    # The same choices on any machine, and with BLAS's buffers already in use.
    _memory._available_memory, _memory.memory_headrooms = lambda: 8 * 10**9, list
    np.ones((1500, 1500)) @ np.ones((1500, 1500))
    peaks.make_memory_exact()
    with threadpool_limits(2, user_api="gramian"):
        json.dump({name: peaks.measure(prepare()) for name, prepare in JOBS.items()}, sys.stdout)


@pytest.fixture(scope="module")
def checks():
    measured = json.loads(run_apart(measure_every_job))
    return {name: [peaks.Check(*each) for each in found] for name, found in measured.items()}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_takes_no_more_than_it_found_room_for(checks, name):
    for check in checks[name]:
        assert check.peak <= check.granted + SLACK, check.place


@pytest.mark.parametrize("name", JOBS)
def test_a_job_asks_for_at_most_three_times_what_it_takes(checks, name):
    taken = max(check.peak for check in checks[name])
    assert max(check.estimate for check in checks[name]) <= 3 * taken + SLACK


def test_every_estimate_is_measured_at_a_size_that_matters(checks):
    estimates = {
        f"{path}:{node.lineno}"
        for path in Path(gramian.__file__).resolve().parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "require_memory"
    }
    measured = {
        check.place for found in checks.values() for check in found if check.estimate > 2 * SLACK
    }
    assert measured == estimates
