"""What must hold of the workloads that probe the SVM engine, whatever their speed."""

import pytest

from bench.cases import engine, series
from bench.runner import beside_peers


@beside_peers(*series.WORKLOADS)
def test_every_case_converges_if_the_peers_does(runner, workload, peer):
    ours, theirs = (result.cases for result in runner.both(workload, peer))
    assert [name for name in ours if theirs[name]["converged"] > ours[name]["converged"]] == []


@beside_peers(*series.WORKLOADS)
def test_every_case_is_within_half_a_point_of_the_peer(runner, workload, peer):
    ours, theirs = (result.cases for result in runner.both(workload, peer))
    apart = {
        name: round(ours[name]["accuracy"] - theirs[name]["accuracy"], 9)
        for name in ours
        if ours[name]["converged"] and theirs[name]["converged"]
    }
    assert {name: points for name, points in apart.items() if abs(points) > 0.5} == {}


@beside_peers(*engine.GRAM)
def test_the_gram_product_has_double_precision(runner, workload, peer):
    ours, theirs = runner.both(workload, peer)
    assert ours.outputs == pytest.approx(theirs.outputs, abs=1e-9)
