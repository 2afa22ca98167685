"""A Delta table as an incremental source. A position is one of its versions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from pipetree.errors import Code, PipetreeError
from pipetree.load.log import Commit, TableLog, Version, lasting_commits
from pipetree.load.ports import Adoption, Advance, Unaccounted
from pipetree.load.positions import Position
from pipetree.load.reconcile import Batch


class Arrivals(NamedTuple, Generic[Batch]):
    has_rows: bool
    batch: Callable[[bool], Batch]
    """Takes whether it starts the table afresh."""
    note: str | None = None


@dataclass
class NewRows(Generic[Batch]):
    name: str
    log: TableLog
    find: Callable[[Version | None, Version], Arrivals[Batch]]
    """The rows that were added or changed after the one version, up to the other."""
    rebuilds_by_itself: bool = False
    """As a table with `incremental.by` does on some nights. Its rows are then compared as after any other commit."""
    _found: dict[tuple[Version | None, Version], Arrivals[Batch]] = field(default_factory=dict)

    def check_first_load(self) -> None:
        pass

    def check(self, start: Position, end: Position | None) -> None:
        if any(position and "version" not in position for position in (start, end)):
            raise Unaccounted("it was loaded from another kind of source")
        if end:
            self._commits(_version(end), self._head())
            if start:
                self._commits(_version(start), _version(end))
                self._arrivals(_version(start), _version(end))
        elif start and self._has_changed(_version(start), head := self._head()):
            # Their files may be gone.
            self._arrivals(_version(start), head)

    def advance(self, start: Position) -> Advance:
        head = self._head()
        if not start:
            return Advance(self._position(head), True)
        has_new = self._has_changed(_version(start), head) and self._arrivals(_version(start), head).has_rows
        return Advance(self._position(head), has_new)

    def between(self, start: Position, end: Position, init: bool) -> Batch:
        return self._arrivals(_version(start) if start else None, _version(end)).batch(init)

    def remarks(self, position: Position) -> list[str]:
        return list(dict.fromkeys(each.note for each in self._found.values() if each.note))

    def adopt(self, until: float | None) -> Adoption:
        if until is not None:
            raise PipetreeError(
                Code.INVALID_ARGUMENT, f"--until is for a stream; this goes on from {self.name} as it is"
            )
        return Adoption(self._position(self._head()))

    def accept_changes(self, position: Position) -> None:
        return None

    def _head(self) -> Version:
        if head := self.log.head():
            return head
        raise PipetreeError(Code.NOT_STORED, f"{self.name} is not stored yet, so it has no new rows")

    def _commits(self, version: Version, later: Version) -> list[Commit]:
        if version.table_id != later.table_id:
            raise Unaccounted(
                f"{self.name} was rebuilt, or is another table than the one that it read before"
            )
        if (commits := lasting_commits(self.log, version, later)) is None:
            raise Unaccounted(f"the versions of {self.name} since {version.number} are gone")
        return commits

    def _has_changed(self, version: Version, head: Version) -> bool:
        commits = self._commits(version, head)
        for commit in commits:
            if commit.is_restore or (commit.rebuilds and not (commit.label and self.rebuilds_by_itself)):
                what = "restored" if commit.is_restore else "rebuilt"
                raise Unaccounted(
                    f"{self.name} was {what} in its version {commit.number}, so its new rows are not known"
                )
        return any(commit.changes_rows for commit in commits)

    def _arrivals(self, version: Version | None, later: Version) -> Arrivals[Batch]:
        if (version, later) not in self._found:
            self._found[version, later] = self.find(version, later)
        return self._found[version, later]

    def _position(self, version: Version) -> Position:
        return {"table": self.name, "version": list(version)}


def _version(position: Position) -> Version:
    return Version(*position["version"])
