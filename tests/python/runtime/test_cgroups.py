"""The limits of control groups, read from copies of the files that Linux shows."""

import pytest

from gramian._runtime.cgroups import cpu_quotas, memory_headrooms

NO_LIMIT_V1 = 9223372036854771712


def mount(point, controllers=None, top="/"):
    file_system = f"cgroup cgroup rw,{controllers}" if controllers else "cgroup2 cgroup2 rw"
    return f"36 27 0:32 {top} {point} rw,relatime shared:9 - {file_system}"


@pytest.fixture
def system(tmp_path):
    def write(membership, mounts, groups):
        disk = "27 1 8:1 / / rw - ext4 /dev/sda1 rw"
        groups["proc/self"] = {"cgroup": membership, "mountinfo": "\n".join([disk, *mounts])}
        for folder, files in groups.items():
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                (tmp_path / folder / name).write_text(f"{text}\n")
        return tmp_path

    return write


def v2(limit, used, statistics="anon 0", high="max"):
    files = {"max": limit, "high": high, "current": used, "stat": statistics}
    return {f"memory.{name}": text for name, text in files.items()}


def v1(limit, used, statistics="rss 0", **more):
    files = {"limit_in_bytes": limit, "usage_in_bytes": used, "stat": statistics} | more
    return {f"memory.{name}": text for name, text in files.items()}


def test_version_2_counts_shared_memory_as_used_but_not_what_can_be_reclaimed(system):
    statistics = "anon 200\nfile 600\nshmem 100\nactive_file 200\ninactive_file 300\n"
    statistics += "slab_reclaimable 70\nslab_unreclaimable 30\nslab 100"
    root = system("0::/job", [mount("/cg")], {"cg/job": v2(1000, 900, statistics)})
    assert list(memory_headrooms(root)) == [670]


@pytest.mark.parametrize(("limit", "high"), [("max", 500), (1000, 500), (500, 1000)])
def test_the_lower_of_the_hard_limit_and_the_throttle_applies(system, limit, high):
    root = system("0::/job", [mount("/cg")], {"cg/job": v2(limit, 100, high=high)})
    assert list(memory_headrooms(root)) == [400]


def test_version_1_counts_the_page_cache_of_child_groups(system):
    statistics = "inactive_file 1\ntotal_active_file 50\ntotal_inactive_file 250"
    mounts = [mount("/cg/cpu", "cpu,cpuacct"), mount("/cg/memory", "memory"), mount("/cg/unified")]
    groups = {"cg/memory/job": v1(1000, 900, statistics)}
    root = system("5:cpu,cpuacct:/other\n4:memory:/job\n0::/", mounts, groups)
    assert list(memory_headrooms(root)) == [400]


def test_an_ancestors_limit_applies_with_all_that_its_children_use(system):
    groups = {"cg/job/step": v2("max", 10), "cg/job": v2(1000, 300)}
    assert list(memory_headrooms(system("0::/job/step", [mount("/cg")], groups))) == [700]


@pytest.mark.parametrize(("use_hierarchy", "expected"), [(1, 700), (0, 4990)])
def test_version_1_may_keep_a_parents_accounts_apart(system, use_hierarchy, expected):
    groups = {"cg/job/step": v1(5000, 10), "cg/job": v1(1000, 300, use_hierarchy=use_hierarchy)}
    root = system("4:memory:/job/step", [mount("/cg", "memory")], groups)
    assert min(memory_headrooms(root)) == expected


def test_version_1_tells_a_container_the_limit_of_a_parent_that_it_cannot_see(system):
    groups = {"cg": v1(NO_LIMIT_V1, 100, "hierarchical_memory_limit 1000")}
    root = system("4:memory:/pod/app", [mount("/cg", "memory", top="/pod/app")], groups)
    assert list(memory_headrooms(root)) == [900]


def test_a_container_finds_its_groups_below_the_one_that_is_mounted(system):
    groups = {"cg": v2(1000, 100), "cg/job": v2(500, 50), "cg/docker": v2(1, 1)}
    root = system("0::/docker/0123/job", [mount("/cg", top="/docker/0123")], groups)
    assert list(memory_headrooms(root)) == [450, 900]


def test_paths_may_have_spaces_colons_and_backslashes(system):
    mounts = [mount(r"/my\040groups", top=r"/a\134x2d:b")]
    root = system(r"0::/a\x2d:b/job", mounts, {"my groups/job": v2(1000, 100)})
    assert list(memory_headrooms(root)) == [900]


@pytest.mark.parametrize(("path", "top"), [("/../other", "/"), ("/job", "/other")])
def test_the_limit_of_a_group_that_the_process_is_not_in_does_not_apply(system, path, top):
    root = system(f"0::{path}", [mount("/cg", top=top)], {"cg": v2(1000, 100)})
    assert list(memory_headrooms(root)) == []


def test_a_sandbox_may_give_no_statistics(system):
    groups = {"cg": {"memory.limit_in_bytes": 1000, "memory.usage_in_bytes": 100}}
    root = system("4:memory:/job", [mount("/cg", "memory")], groups)
    assert list(memory_headrooms(root)) == [900]


def test_a_group_over_its_limit_has_no_headroom(system):
    assert list(memory_headrooms(system("0::/", [mount("/cg")], {"cg": v2(1000, 1200)}))) == [0]


def test_version_2_has_the_quotas_of_all_ancestors(system):
    quotas = {"cg/a/b/c": "max 100000", "cg/a/b": "125000 50000", "cg/a": "20000 100000"}
    groups = {folder: {"cpu.max": text} for folder, text in quotas.items()}
    assert list(cpu_quotas(system("0::/a/b/c", [mount("/cg")], groups))) == [3, 1]


def test_version_1_has_the_quotas_of_all_ancestors(system):
    groups = {
        folder: {"cpu.cfs_quota_us": quota, "cpu.cfs_period_us": 100_000}
        for folder, quota in {"cg/job/step": -1, "cg/job": 400_000, "cg": -1}.items()
    }
    mounts = [mount("/sets", "cpuset"), mount("/cg", "cpu,cpuacct")]
    root = system("6:cpuset:/\n5:cpu,cpuacct:/job/step", mounts, groups)
    assert list(cpu_quotas(root)) == [4]


def test_a_system_without_cgroups_has_no_limit(tmp_path):
    assert [*memory_headrooms(tmp_path), *cpu_quotas(tmp_path)] == []
