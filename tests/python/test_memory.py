import pytest

from gramian import _memory
from gramian._memory import _cgroup_headrooms, memory_budget, require_memory


def headrooms(root, membership, files):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return list(_cgroup_headrooms(root))


def test_this_machine_has_a_plausible_budget():
    assert 10**7 < memory_budget() < 10**15


@pytest.mark.parametrize(("limits", "expected"), [([], 500), ([900], 500), ([900, 200], 200)])
def test_the_budget_is_the_least_of_its_sources(monkeypatch, limits, expected):
    monkeypatch.setattr(_memory, "_available_memory", lambda: 500)
    monkeypatch.setattr(_memory, "_cgroup_headrooms", lambda _: limits)
    assert memory_budget() == expected


def test_version_2_counts_shared_memory_as_used_but_not_the_page_cache(tmp_path):
    files = {
        "job/memory.max": 1000,
        "job/memory.current": 900,
        "job/memory.stat": "anon 300\nfile 600\nshmem 100\nactive_file 200\ninactive_file 300",
    }
    assert headrooms(tmp_path, "0::/job", files) == [600]


def test_version_1_counts_the_page_cache_of_child_groups(tmp_path):
    files = {
        "memory/job/memory.limit_in_bytes": 1000,
        "memory/job/memory.usage_in_bytes": 900,
        "memory/job/memory.stat": "inactive_file 1\ntotal_active_file 50\ntotal_inactive_file 250",
    }
    assert headrooms(tmp_path, "5:cpu,cpuacct:/other\n4:memory:/job\n0::/", files) == [400]


def test_an_ancestors_limit_applies(tmp_path):
    files = {
        "job/step/memory.max": "max",
        "job/memory.max": 1000,
        "job/memory.current": 300,
        "job/memory.stat": "anon 300",
    }
    assert headrooms(tmp_path, "0::/job/step", files) == [700]


def test_a_container_finds_its_group_at_the_mount_point(tmp_path):
    files = {"memory/memory.limit_in_bytes": 1000, "memory/memory.usage_in_bytes": 100}
    assert headrooms(tmp_path, "4:memory:/docker/0123abcd", files) == [900]


def test_a_group_over_its_limit_has_no_headroom(tmp_path):
    assert headrooms(tmp_path, "0::/", {"memory.max": 1000, "memory.current": 1200}) == [0]


def test_a_system_without_cgroups_has_no_limit(tmp_path):
    assert list(_cgroup_headrooms(tmp_path)) == []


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
