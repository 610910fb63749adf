"""What is installed."""

from gramian._runtime import _core
from gramian._runtime.isa import available_sets
from gramian._runtime.version import __version__


def build_info() -> dict[str, str | list[str]]:
    """Describe the compiled core that is in use.

    The environment variable ``GRAMIAN_ISA``, read when gramian is imported, overrides the choice of
    instruction set.

    Returns
    -------
    dict
        ``version`` is gramian's. ``instruction_set`` is the one in use: ``"baseline"``, ``"avx2"``
        or ``"avx512"``. ``available_instruction_sets`` lists those that are built and that this
        machine can run, weakest first. ``compiler`` and ``eigen_version`` describe the build.

    Examples
    --------
    >>> import gramian
    >>> info = gramian.build_info()
    >>> info["instruction_set"] in info["available_instruction_sets"]
    True
    """
    return {
        "version": __version__,
        "instruction_set": _core.instruction_set,
        "available_instruction_sets": available_sets(),
        "compiler": _core.compiler,
        "eigen_version": _core.eigen_version,
    }
