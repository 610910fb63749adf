"""What the processor can run. This module is compiled for the baseline, so it loads anywhere."""

def supported() -> list[str]:
    """Name the instruction sets that the CPU and the operating system support, weakest first."""
