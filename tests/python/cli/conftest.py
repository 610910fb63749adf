from types import SimpleNamespace

import pytest

from gramian.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in the test's folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run_line(line, code=0):
        returned = main(line.split())
        out, err = capsys.readouterr()
        assert returned == code, err
        return SimpleNamespace(out=out, err=err)

    return run_line
