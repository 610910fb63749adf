"""Every example in a docstring runs.

The docstrings are read from the source. doctest's own finder would pass over the public classes,
whose ``__module__`` is not the module that defines them.
"""

import ast
import doctest
import importlib
import inspect
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

import gramian

PACKAGE = Path(gramian.__file__).parent
PARSER = doctest.DocTestParser()


def docstrings_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            if is_documented and ">>>" in (text := ast.get_docstring(node) or ""):
                name = f"{path.relative_to(PACKAGE).as_posix()}:{getattr(node, 'name', '')}"
                # Without the module's globals, an example must import all that a reader would.
                yield PARSER.get_doctest(text, {}, name, str(path), node.body[0].lineno - 1)


DOCTESTS = list(docstrings_with_examples())


def public_objects():
    submodules = [importlib.import_module(f"gramian.{name}") for name in gramian._SUBMODULES]
    for module in [gramian, *submodules]:
        for name in module.__all__:
            yield name, (value := getattr(module, name))
            for base in getattr(value, "__mro__", []):
                if base.__module__.startswith("gramian"):
                    members = [(k, v) for k, v in vars(base).items() if not isinstance(v, type)]
                    yield from ((f"{name}.{key}", each) for key, each in members if callable(each))


@pytest.mark.parametrize("test", DOCTESTS, ids=lambda test: test.name)
def test_the_example_prints_what_it_shows(test, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(test, out=report.append)
    plt.close("all")
    assert not failed, "".join(report)
    assert attempted


def test_the_example_of_every_public_name_is_found():
    found = [test.examples for test in DOCTESTS]
    shown = {
        name: examples
        for name, value in public_objects()
        if (examples := PARSER.get_examples(inspect.cleandoc(value.__doc__ or "")))
    }
    assert {"SVC", "RBF", "cholesky"} <= shown.keys()
    assert [name for name, examples in shown.items() if examples not in found] == []
