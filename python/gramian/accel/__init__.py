"""``python -m gramian.accel``, which runs an unchanged program under `gramian.patch_sklearn`."""

import importlib.util
import runpy
import sys
from pathlib import Path

from gramian.interop._sklearn.patch import patch_sklearn

__all__: list[str] = []

_USAGE = """\
usage: python -m gramian.accel script.py [arguments]
       python -m gramian.accel -m module [arguments]

Run a program as python would, with gramian behind scikit-learn's SVC, NuSVC, SVR, NuSVR and
OneClassSVM.
"""


def main() -> int:
    """Run the program that the command line names. Its exceptions and its exit pass through."""
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            sys.stdout.write(_USAGE)
            return 0
        case ["-m", module, *arguments]:
            return _run_module(module, arguments)
        case [script, *arguments] if not script.startswith("-"):
            return _run_script(Path(script), arguments)
    sys.stderr.write(_USAGE)
    return 2


def _run_module(module: str, arguments: list[str]) -> int:
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        sys.stderr.write(f"gramian.accel: No module named {module}. For a script, leave out -m.\n")
        return 1
    patch_sklearn()
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    return 0


def _run_script(script: Path, arguments: list[str]) -> int:
    if not script.exists():
        sys.stderr.write(f"gramian.accel: there is no file {script}. For a module, pass -m.\n")
        return 2
    patch_sklearn()
    sys.argv[1:] = arguments
    if not sys.flags.safe_path:  # -m put the working directory where the script's own belongs
        sys.path[0] = str(script.resolve().parent)
    runpy.run_path(str(script.absolute()), run_name="__main__")
    return 0
