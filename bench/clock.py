"""pytest-benchmark's timer. Cases run in child processes, so it moves by what they report."""


class ChildClock:
    """A clock that stands still unless it is advanced."""

    seconds = 0.0

    def read(self) -> float:
        """Return the time."""
        return self.seconds

    def advance(self, seconds: float) -> None:
        """Move the time on."""
        self.seconds += seconds


CLOCK = ChildClock()
