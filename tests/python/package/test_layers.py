"""The packages import one way only, no modules form a circle, and every folder stays small.

An import counts wherever it stands: inside a function, or under ``TYPE_CHECKING``.
"""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

import gramian

ROOT = Path(__file__).parents[3]
PACKAGE = Path(gramian.__file__).parent
# Each may import itself and those before it.
LAYERS = [
    "_runtime",
    "_checks",
    "_state",
    "_tables",
    "kernels",
    "_operators",
    "_optimise",
    "_estimator",
    "linalg",
    "rkhs",
    "svm",
    "gp",
    "rl",
    "plot",
    "io",
    "interop",
    "cli",
    "svmutil",
    "accel",
]
MOST_UNITS = 22  # The aim is 20. A header and its source are one unit, and so is a subfolder.


def read_imports(package):
    """Return the modules of a package that each of its modules imports."""
    paths = {module_name(path, package): path for path in package.rglob("*.py")}
    imported, lazy = {}, {}
    for module, path in paths.items():
        tree = ast.parse(path.read_text(encoding="utf-8"))
        is_package = path.stem == "__init__"
        home = module if is_package else module.rpartition(".")[0]
        exports = lazy_exports(tree) if is_package else []
        lazy |= {
            f"{module}.{name.rpartition('.')[2]}": name for name in imported_names(exports, home)
        }
        imported[module] = imported_names(set(ast.walk(tree)) - set(exports), home)

    def owner(name):
        while name and name not in paths:
            name = lazy[name] if lazy.get(name, name) != name else name.rpartition(".")[0]
        return name

    extensions = tuple(f"{module_name(path, package)}." for path in package.glob("*.pyi"))
    return {
        module: {owner(name) for name in names if not f"{name}.".startswith(extensions)} - {""}
        for module, names in imported.items()
    }


def module_name(path, package):
    parts = path.relative_to(package.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def lazy_exports(tree):
    """Return the statements that show type checkers the names which `__getattr__` serves."""
    if not any(getattr(node, "name", "") == "__getattr__" for node in ast.walk(tree)):
        return []
    guards = [node for node in tree.body if isinstance(node, ast.If)]
    return [
        each for node in guards if "TYPE_CHECKING" in ast.unparse(node.test) for each in node.body
    ]


def imported_names(nodes, home):
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), home)
            names += [f"{source}.{alias.name}" for alias in node.names]
    return names


def find_circle(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def rank(module):
    """The root's own two modules come after every layer."""
    layer = [*module.split("."), ""][1]
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def units(folder):
    paths = [*folder.glob("*.py"), *folder.glob("*.[ch]pp"), *folder.glob("[!.]*/")]
    return {path.stem for path in paths} - {"__init__", "__pycache__"}


IMPORTS = read_imports(PACKAGE)


def test_the_root_holds_the_layers_and_no_loose_module():
    assert {module.split(".")[1] for module in IMPORTS if "." in module} == {*LAYERS, "__main__"}
    assert [layer for layer in LAYERS if not (PACKAGE / layer).is_dir()] == []


def test_no_package_imports_one_that_comes_after_it():
    pairs = [(module, other) for module, others in IMPORTS.items() for other in others]
    assert sorted((module, other) for module, other in pairs if rank(other) > rank(module)) == []


def test_no_modules_import_each_other_in_a_circle():
    assert find_circle(IMPORTS) == []


@pytest.mark.parametrize(
    "top", [PACKAGE, ROOT / "src_cpp", ROOT / "bench"], ids=lambda top: top.name
)
def test_no_folder_has_much_over_twenty_units(top):
    if not top.exists():
        pytest.skip("a wheel is tested without the sources")
    folders = [each for each in top.glob("**/") if "third_party" not in each.relative_to(top).parts]
    sizes = {str(folder): len(units(folder)) for folder in folders}
    assert {folder: size for folder, size in sizes.items() if size > MOST_UNITS} == {}


@pytest.mark.parametrize(
    ("code", "is_circle"),
    [
        ("import os", False),
        ("import toy.a", True),
        ("from toy import a", True),
        ("from .a import A", True),
        ("from toy import A", True),
        ("def f():\n from toy.a import A", True),
        ("if TYPE_CHECKING:\n from toy.a import A", True),
        ("from toy import VERSION", False),
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, code, is_circle):
    lazy = "if TYPE_CHECKING:\n from toy.a import A\ndef __getattr__(name): ..."
    (tmp_path / "toy").mkdir()
    for name, text in {"__init__": lazy, "a": "import toy.b", "b": code}.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    assert bool(find_circle(read_imports(tmp_path / "toy"))) == is_circle
