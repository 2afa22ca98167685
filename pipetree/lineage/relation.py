"""A table or a query, as far as lineage knows it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

UNKNOWN = "?"
"""Among a column's origins, it says that there may be others."""

Origins = frozenset[str]
"""Full names of columns, in lower case."""


@dataclass
class Relation:
    columns: list[tuple[str, Origins]] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    """Tables whose columns are not known, and all of which it hands on. `UNKNOWN` stands for any others."""
    left_out: frozenset[str] = frozenset()
    """Of those."""

    def listed(self, name: str) -> Origins | None:
        return next((origins for own, origins in self.columns if own == name), None)

    def get(self, name: str) -> Origins | None:
        """None if it has no such column."""
        if (found := self.listed(name)) is not None or not self.unlisted or name in self.left_out:
            return found
        is_clear = len(self.unlisted) == 1 and self.unlisted != [UNKNOWN]
        return frozenset([f"{self.unlisted[0]}.{name}" if is_clear else UNKNOWN])


def opaque() -> Relation:
    return Relation([], [UNKNOWN])


def union(all_origins: Iterable[Origins]) -> Origins:
    return frozenset().union(*all_origins)
