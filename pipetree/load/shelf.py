"""What environments, renames and undo do to whole tables. Each step can be repeated after a crash."""

from collections.abc import Collection
from typing import Protocol

from pipetree.load.log import TableLog, Version


class Shelf(Protocol):
    def is_stored(self, name: str) -> bool: ...

    def log(self, name: str) -> TableLog:
        """It has read nothing yet."""

    def copies_no_data(self, name: str) -> bool: ...

    def copy(self, name: str, to: str) -> Version:
        """Gives the version that was copied. The copy has that log too, or else is a table with an id of its own."""

    def move(self, name: str, to: str) -> None:
        """With its log. It may leave the old table there, to be dropped."""

    def drop(self, name: str) -> None:
        """Also what is left of a table that was half copied or half dropped."""

    def drop_schema(self, schema: str) -> None:
        """If it is empty."""

    def why_not_restorable(self, name: str, version: Version) -> str | None: ...

    def restore(self, name: str, version: Version) -> None: ...

    def changes_only(self, name: str, number: int, runs: Collection[int]) -> bool:
        """Whether each row that this commit added or removed is of one of these runs. It reads both versions."""

    def next_key(self, name: str) -> int:
        """The table's own counter of surrogate keys, or 0."""

    def set_next_key(self, name: str, key: int) -> None: ...
