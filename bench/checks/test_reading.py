"""What must hold of the reader of libsvm's data files, whatever its speed."""

from bench.cases import reading
from bench.runner import beside_peers


@beside_peers(*reading.WORKLOADS)
def test_every_number_equals_the_peers(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.digest == theirs.digest
