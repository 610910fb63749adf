"""The C++ core, as built for this processor. Its interface is in ``_core.pyi``."""

import sys

from gramian._runtime.isa import load_core

sys.modules[__name__] = load_core()
