"""Pictures of fitted models. They need matplotlib, which the extra ``plot`` installs.

Each function draws on `ax`, by default pyplot's current axes, and returns it.
`effects` has one for each column, and `process_map` two.
"""

try:
    import matplotlib  # noqa: F401, ICN001
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        'gramian.plot needs matplotlib, from the extra "plot": pip install "gramian[plot]"',
        name=_error.name,
    ) from None

from gramian.plot._boundary import decision_boundary
from gramian.plot._calibration import calibration
from gramian.plot._effects import effects
from gramian.plot._grid import search_grid
from gramian.plot._map import process_map
from gramian.plot._process import gaussian_process

__all__ = [
    "calibration",
    "decision_boundary",
    "effects",
    "gaussian_process",
    "process_map",
    "search_grid",
]
