"""Fields that can be rebuilt, and that hold objects of the core, which can't be pickled.

No state has them. They matter where a subclass pickles an estimator's attributes as they are.
"""

import dataclasses
from typing import Any


def cache(empty: object = None) -> Any:
    """Declare a field of a `Caching` dataclass that is `empty` until it is needed."""
    return dataclasses.field(default=empty, metadata={"is_cache": True})


@dataclasses.dataclass(eq=False)
class Caching:
    """A dataclass whose pickles have empty caches."""

    def __getstate__(self) -> dict[str, Any]:
        caches = (each for each in dataclasses.fields(self) if each.metadata.get("is_cache"))
        return vars(self) | {each.name: each.default for each in caches}
