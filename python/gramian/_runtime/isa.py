"""The choice between the builds of the C++ core, of which there is one per instruction set."""

import importlib
import importlib.util
import os
from types import ModuleType

from gramian._cpu import supported as supported_sets

# Weakest first.
_INSTRUCTION_SETS = ("baseline", "avx2", "avx512")


def load_core() -> ModuleType:
    """Import the build that GRAMIAN_ISA names, or else the best one for this machine."""
    name = _choose(os.environ.get("GRAMIAN_ISA", ""), _built(), supported_sets())
    return importlib.import_module(_module_name(name))


def available_sets() -> list[str]:
    """Return the instruction sets that are built and that this machine can run, weakest first."""
    return [name for name in _built() if name in supported_sets()]


def _module_name(instruction_set: str) -> str:
    return f"gramian._gramian_{instruction_set}"


def _built() -> list[str]:
    # Look without importing: merely loading a module may run instructions that the CPU lacks.
    return [name for name in _INSTRUCTION_SETS if importlib.util.find_spec(_module_name(name))]


def _choose(requested: str, built: list[str], supported: list[str]) -> str:
    available = [name for name in built if name in supported]
    if requested in available:
        return requested
    if not available:
        raise ImportError(
            f"gramian's core is built for the instruction sets {built}, but this machine supports "
            f"only {supported}. Reinstall gramian with its default build options."
        )
    if not requested:
        return available[-1]

    if requested not in _INSTRUCTION_SETS:
        problem = "is not a known instruction set"
    elif requested not in supported:
        problem = "is not supported by this processor or its operating system"
    else:
        problem = "is not built into this installation"
    raise ImportError(f"GRAMIAN_ISA={requested!r} {problem}. Unset it, or use one of {available}.")
