"""``python -m gramian.accel``."""

import sys

from gramian.accel import main

if __name__ == "__main__":
    sys.exit(main())
