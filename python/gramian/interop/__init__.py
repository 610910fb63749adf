"""Models that go into, and come out of, other libraries. Each is imported only when it is used."""

__all__: list[str] = []
