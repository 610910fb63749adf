"""The Mauna Loa example runs on its stand-in, and on a folder of data."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "mauna_loa.py"


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_example(*arguments):
        monkeypatch.setattr(sys, "argv", [EXAMPLE.name, *arguments])
        runpy.run_path(str(EXAMPLE), run_name="__main__")

    return run_example


def rmse(output):
    return float(re.search(r"RMSE (\S+)", output)[1])


def test_the_stand_in_is_named_as_such_and_is_forecast(run, capsys):
    run()
    output = capsys.readouterr().out
    assert "generated stand-in" in output
    assert rmse(output) < 2  # Missing the seasons alone would cost that much.
    assert Path("mauna_loa.png").read_bytes().startswith(b"\x89PNG")


def test_data_is_read_from_a_folder(run, capsys):
    years = np.arange(180) / 12
    noise = 0.1 * np.random.default_rng(0).normal(size=180)
    np.savez("mauna_loa.npz", X=years[:, None], y=years + 3 * np.sin(2 * np.pi * years) + noise)
    run("--data", ".", "--plot", "mine.png")
    output = capsys.readouterr().out
    assert rmse(output) < 1
    assert "stand-in" not in output
    assert Path("mine.png").exists()


def test_a_missing_data_set_is_named(run, capsys):
    with pytest.raises(SystemExit):
        run("--data", ".")
    assert "mauna_loa.npz doesn't exist" in capsys.readouterr().err
