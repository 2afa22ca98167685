"""The log of a shallow clone, as if it went on from its original's. So the original's records fit the clone too."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from pipetree.load.log import Commit, TableLog, Version


class Clone(NamedTuple):
    of: str
    base: Version
    """The original's version, whose rows are the clone's version 0."""
    table_id: str


@dataclass
class Continued:
    own: TableLog
    original: TableLog
    clone: Clone
    _is_replaced: bool = False
    """The clone has been dropped, and another table has its name."""

    def head(self) -> Version | None:
        head, base = self.own.head(), self.clone.base
        self._is_replaced = head is not None and head.table_id != self.clone.table_id
        if head is None or self._is_replaced:
            return head
        return Version(base.table_id, base.number + head.number, head.mark) if head.number else base

    def commits(self, first: int, last: int) -> list[Commit]:
        if self._is_replaced:
            return self.own.commits(first, last)
        base, earlier = self.clone.base, []
        head = self.original.head() if first <= base.number else None
        if head and head.table_id == base.table_id and head.number >= base.number:
            earlier = self.original.commits(first, min(last, base.number))
        own = self.own.commits(max(first - base.number, 1), last - base.number)
        return earlier + [replace(commit, number=base.number + commit.number) for commit in own]

    def restored_by(self, number: int) -> int | None:
        if self._is_replaced:
            return self.own.restored_by(number)
        if number <= (shift := self.clone.base.number):
            return self.original.restored_by(number)
        restored = self.own.restored_by(number - shift)
        return None if restored is None else restored + shift

    def own_number(self, number: int) -> int | None:
        """None for a version that only the original has."""
        if self._is_replaced:
            return number
        return number - self.clone.base.number if number >= self.clone.base.number else None
