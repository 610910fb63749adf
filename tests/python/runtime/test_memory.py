import sys

import psutil
import pytest

from gramian._runtime import memory as _memory
from gramian._runtime.memory import memory_budget, require_memory


def test_this_machine_has_a_plausible_budget():
    assert 10**7 < memory_budget() < 10**15


@pytest.mark.parametrize(("limits", "expected"), [([], 500), ([900], 500), ([900, 200], 200)])
def test_the_budget_is_the_least_of_its_sources(monkeypatch, limits, expected):
    monkeypatch.setattr(_memory, "_available_memory", lambda: 500)
    monkeypatch.setattr(_memory, "memory_headrooms", lambda: limits)
    assert memory_budget() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/meminfo")
def test_a_kernel_that_does_not_say_what_is_available_has_a_budget(tmp_path, monkeypatch):
    kilobytes = {"MemTotal": 9000, "MemFree": 1000, "Buffers": 0, "Cached": 2000}
    kilobytes |= {"Shmem": 0, "Active": 5000, "Inactive": 2000}
    (tmp_path / "meminfo").write_text("".join(f"{k}: {n} kB\n" for k, n in kilobytes.items()))
    monkeypatch.setattr(psutil, "PROCFS_PATH", str(tmp_path))
    assert memory_budget() == 3000 * 1024


def test_a_refusal_names_the_size_the_budget_and_the_alternative(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 250 * 10**6)
    require_memory(250 * 10**6, "The factor", "Use fewer rows.")
    with pytest.raises(MemoryError) as refusal:
        require_memory(3_200 * 10**6, "The factor", "Use fewer rows.")
    assert str(refusal.value) == (
        "The factor would take 3.2 GB of memory, but only 250.0 MB is available. Use fewer rows."
    )


def test_a_small_size_does_not_read_the_budget(monkeypatch):
    reads = []
    monkeypatch.setattr(_memory, "memory_budget", lambda: reads.append(1))
    require_memory(10**6, "One row", "None is needed.")
    assert not reads
