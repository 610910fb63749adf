"""What must hold of the reader of libsvm's data files, whatever its speed."""

from bench import task_workloads
from bench.pairs import beside_peers, both


@beside_peers(*task_workloads.READING)
def test_every_number_equals_the_peers(runner, workload, peer):
    ours, theirs = both(runner, workload, peer)
    assert ours.digest == theirs.digest
