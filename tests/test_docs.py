"""Every code block of the manual runs, or is checked by the rule for its language."""

import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

import gramian

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Another kind of fence, a fence that is indented or has no language, or indented code.
STRAY_CODE = re.compile(r"```|~~~|<pre|\n\n {4}")
IN_A_CLONE = (ROOT / "Makefile").exists()  # a wheel is tested without the sources


class Reader:
    """Follows a page from top to bottom, with a method for each language of block."""

    def __init__(self, capsys):
        self._capsys, self._names, self._output = capsys, {"__name__": "__main__"}, ""

    def python(self, code):
        exec(code, self._names)
        self._output = self._capsys.readouterr().out

    def sh(self, script):
        self._output = ""
        for line in script.replace("\\\n", " ").splitlines():
            match shlex.split(line, comments=True):
                case []:
                    pass
                case ["gramian", *arguments]:
                    self._run_python(["-m", "gramian", *arguments])
                case ["python", *arguments]:
                    self._run_python(arguments)
                # These two build the package, and so come before its tests.
                case ["pip", "install", *_]:
                    pass
                case ["make", target, *_]:
                    assert not IN_A_CLONE or f"\n{target}:" in read(ROOT / "Makefile"), line
                case _:
                    pytest.fail(f"There is no rule for the command: {line}")

    def text(self, listing):
        """A listing is how the output of the block before it ends."""
        assert self._output.split()[-len(listing.split()) :] == listing.split()

    def diff(self, patch):
        """A change to the C++ would need a build, but each hunk must still have its place."""
        for path, hunks in re.findall(r"^\+\+\+ (\S+)\n((?:(?!---).*\n)+)", patch, re.MULTILINE):
            for hunk in re.split(r"^@@.*\n", hunks, flags=re.MULTILINE)[1:]:
                old = "\n".join(line[1:] for line in hunk.splitlines() if line[0] != "+")
                assert not IN_A_CLONE or read(ROOT / path).count(old) == 1, hunk

    def math(self, formula):
        """A formula is no code. `make docs` typesets it."""
        assert formula.count("{") == formula.count("}")

    def _run_python(self, arguments):
        arguments, target = (
            (arguments[:-2], arguments[-1]) if ">" in arguments else (arguments, None)
        )
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        if target:
            Path(target).write_text(done.stdout)
        else:
            self._output += done.stdout


def read(path):
    return path.read_text(encoding="utf-8")


def follow(page, capsys):
    assert not STRAY_CODE.search(BLOCK.sub("", page)), "Put code in a fence that names its language"
    reader = Reader(capsys)
    for language, code in BLOCK.findall(page):
        assert hasattr(reader, language), f"There is no rule for a block of {language}"
        getattr(reader, language)(code)


@pytest.fixture(autouse=True)
def empty_folder_and_no_screen(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_as_written(page, capsys):
    if "import onnxruntime" in read(page):
        pytest.importorskip("onnxruntime")  # which has no wheel for the newest Python
    follow(read(page), capsys)


@pytest.mark.parametrize(
    "page",
    [
        "```python\nassert 1 == 2\n```",
        "```python\nprint(1)\n```\n```text\n2\n```",
        "```sh\ngramian scale missing.txt\n```",
        "```sh\nsvm-train data\n```",
        "```py\n1\n```",
        "```\n1\n```",
        "- A list\n  ```python\n  1\n  ```",
        "Indented:\n\n    1",
    ],
)
def test_a_block_that_fails_or_has_no_rule_is_caught(page, capsys):
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        follow(page, capsys)


def test_the_api_page_lists_each_public_name_once():
    modules = [gramian, *(importlib.import_module(f"gramian.{n}") for n in gramian._SUBMODULES)]
    public = {}
    for module in modules:
        for name in sorted(set(module.__all__) - set(gramian._SUBMODULES)):
            public.setdefault(getattr(module, name), f"{module.__name__}.{name}")
    listed = re.findall(r"^::: (\S+)", read(ROOT / "docs" / "api.md"), re.MULTILINE)
    assert sorted(listed) == sorted(public.values())
