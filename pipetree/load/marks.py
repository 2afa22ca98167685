"""Where each table stood before a run first changed it, which is what `undo` goes back to."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pipetree.config.tables import Table, quarantine_of
from pipetree.load.journal import Bookmark, Journal
from pipetree.load.log import TableLog, Version
from pipetree.storage.records import Store


class Mark(NamedTuple):
    at: float
    versions: Mapping[str, Version | None]
    """Of the table, and of its quarantine if it has one. None where that was not stored."""
    journal: Bookmark
    renamed_from: str | None = None

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Mark":
        versions = {name: each and Version(*each) for name, each in data["versions"].items()}
        return Mark(data["at"], versions, Bookmark(*data["journal"]), data["renamed_from"])


class Marks:
    """One run's."""

    def __init__(self, store: Store, execution_id: int, clock: Callable[[], float]) -> None:
        self._store, self._folder, self._clock = store, f"before/{execution_id}", clock
        self._marked: set[str] | None = None
        self._listing = threading.Lock()

    def set_before_load(
        self, table: Table, head: Version | None, journal: Journal, log_of: Callable[[str], TableLog]
    ) -> None:
        """Unless an earlier attempt has."""
        if not self._has(fqn := table.fqn.lower()):
            quarantine = {quarantine_of(fqn): log_of(quarantine_of(fqn)).head()} if table.quarantine else {}
            self._write(fqn, Mark(self._clock(), {fqn: head, **quarantine}, journal.bookmark()))

    def set_renamed(self, old: str, new: str, journal: Journal, log_of: Callable[[str], TableLog]) -> None:
        if not self._has(new):
            versions = {name: log_of(name).head() for name in (new, quarantine_of(new))}
            self._write(new, Mark(self._clock(), versions, journal.bookmark(), old))

    def read(self) -> dict[str, Mark]:
        """Of two for one table the earlier counts. It is that of a write which timed out, and landed."""
        names = {name.partition("-")[0]: name for name in reversed(self._store.names(self._folder))}
        return {
            fqn: Mark.from_data(self._store.read(self._folder, name)) for fqn, name in sorted(names.items())
        }

    def remove(self) -> None:
        self._store.remove(self._folder)

    def _has(self, fqn: str) -> bool:
        with self._listing:
            if self._marked is None:
                self._marked = {name.partition("-")[0] for name in self._store.names(self._folder)}
            return fqn in self._marked

    def _write(self, fqn: str, mark: Mark) -> None:
        self._store.write(self._folder, f"{fqn}-{round(mark.at * 1e6):016d}", mark._asdict())
        assert self._marked is not None
        self._marked.add(fqn)
