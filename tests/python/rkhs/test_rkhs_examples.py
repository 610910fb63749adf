import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def output_of(capsys):
    def run(name):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_hilbert_space(output_of):
    output = output_of("hilbert_space")
    assert re.search(r"margin is (\S+), and 1 / norm is \1\n", output)
    assert re.search(r"f\(x\) is (\S+), and .* is \1\n", output)
    assert re.search(r"RBF.* passes .*\nSigmoid.* fails", output)
    errors = [float(error) for error in re.findall(r"kernel to (\S+)", output)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-12


def test_kernel_ridge(output_of):
    output = output_of("kernel_ridge")
    assert "Solver cg" in output
    assert float(output.split()[-1]) < 0.05


def test_kernel_pca(output_of):
    output = output_of("kernel_pca")
    linear, kernel = map(float, re.findall(r"accuracy (\S+)", output))
    assert kernel >= linear > 0.95
    noisy, linear, kernel = map(float, re.findall(r"squared error (\S+)", output))
    assert noisy > linear > kernel
