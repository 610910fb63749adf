import re
import runpy
import sys

import pytest


def test_the_car_reaches_the_goal(monkeypatch, tmp_path, capsys, pytestconfig):
    pytest.importorskip("gymnasium")
    picture = tmp_path / "car.png"
    monkeypatch.setattr(sys, "argv", ["mountain_car", "--plot", str(picture)])
    runpy.run_path(str(pytestconfig.rootpath / "examples/mountain_car.py"), run_name="__main__")
    assert int(re.search(r"goal in (\d+) of 100 episodes", capsys.readouterr().out)[1]) >= 95
    assert picture.read_bytes().startswith(b"\x89PNG")
