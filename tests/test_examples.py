"""Every example is run by a test. Those of the demo and of anomaly detection are here."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
DATA_SETS = {
    "network_intrusion": "anomaly_http",
    "card_fraud": "anomaly_creditcard",
    "engine_wear": "cmapss_fd001",
}


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")

    return run_example


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_stand_in_is_named_as_such_and_its_anomalies_are_found(name, run, capsys):
    run(name)
    output = capsys.readouterr().out
    areas = dict(re.findall(r"(\w+): ROC AUC (\S+)", output))
    assert "generated stand-in" in output
    assert areas.keys() == {"SVDD", "IsolationForest"}
    assert float(areas["SVDD"]) > 0.85
    assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_data_is_read_from_a_folder(run, capsys):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    X[:50] += 10
    np.savez("anomaly_http.npz", X=X, y=np.arange(3000) < 50)
    run("network_intrusion", "--data", ".", "--plot", "mine.png")
    output = capsys.readouterr().out
    assert "SVDD: ROC AUC 1.0000" in output
    assert "stand-in" not in output
    assert Path("mine.png").exists()


@pytest.mark.parametrize("name", DATA_SETS)
def test_a_missing_data_set_is_named(name, run, capsys):
    with pytest.raises(SystemExit):
        run(name, "--data", ".")
    assert f"{DATA_SETS[name]}.npz doesn't exist" in capsys.readouterr().err


def test_the_demo_is_as_accurate_as_libsvm(run, capsys):
    run("demo", "--rows", "1000")
    accuracies = [float(share) for share in re.findall(r"accuracy (\S+)%", capsys.readouterr().out)]
    assert len(accuracies) == 4
    assert accuracies[::2] == pytest.approx(accuracies[1::2], abs=0.6)  # one test row


def test_no_example_is_left_out():
    scripts = {path.stem for path in EXAMPLES.glob("*.py")} - {"detection"}  # a shared module
    texts = [path.read_text(encoding="utf-8") for path in Path(__file__).parent.rglob("test_*.py")]
    runners = "".join(text for text in texts if "runpy.run_path" in text)
    assert scripts <= set(re.findall(r'["/](\w+)(?:\.py)?"', runners))
