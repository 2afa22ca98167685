"""Carries a table over to its new name, with its quarantine and its records.

No store moves a table at once. So a rename is recorded as begun, and as moved once the new table is whole. Only then is
the old one dropped. Any run that finds such a record finishes that rename first.
"""

import logging
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass

from pipetree.config.tables import Table, quarantine_of
from pipetree.load.journal import Journal
from pipetree.load.marks import Marks
from pipetree.load.shelf import Shelf
from pipetree.storage.records import Store

log = logging.getLogger(__name__)

_FOLDER = "renames"


def unfinished_renames(store: Store) -> dict[str, str]:
    """From each new name to the old."""
    return {name.split("-")[1]: name.split("-")[0] for name in store.names(_FOLDER)}


@dataclass(frozen=True)
class Renamer:
    shelf: Shelf
    store: Store
    clock: Callable[[], float]

    def carry_over(self, tables: Iterable[Table], claim: Callable[[Set[str]], None], marks: Marks) -> None:
        due = unfinished_renames(self.store)
        for table in tables:
            new = table.fqn.lower()
            if table.renamed_from and new not in due and self._is_due(table.renamed_from, new):
                due[new] = table.renamed_from
        if due:
            claim({*due, *due.values()})
        for new, old in due.items():
            self.rename(old, new, marks)
            log.info("%s is now %s", old, new)

    def rename(self, old: str, new: str, marks: Marks | None = None) -> None:
        shelf, store, begun, moved = self.shelf, self.store, f"{old}-{new}-begun", f"{old}-{new}-moved"
        pairs, names = ((quarantine_of(old), quarantine_of(new)), (old, new)), store.names(_FOLDER)
        if moved not in names:
            if begun not in names:
                store.write(_FOLDER, begun, None)
            for name, to in pairs:
                if shelf.is_stored(name):
                    shelf.drop(to)
                    shelf.move(name, to)
            self._journal(old).copy_to(store, new)
            store.write(_FOLDER, moved, None)
        for name, _ in pairs:
            shelf.drop(name)
        self._journal(old).remove()
        if marks:
            marks.set_renamed(old, new, self._journal(new), shelf.log)
        store.remove(_FOLDER, begun)
        store.remove(_FOLDER, moved)

    def _is_due(self, old: str, new: str) -> bool:
        if self.shelf.is_stored(old):
            if taken := [name for name in (new, quarantine_of(new)) if self.shelf.is_stored(name)]:
                log.warning("%s is stored already, so nothing is carried over from %s", taken[0], old)
            return not taken
        if not self.store.names(f"tables/{old}"):
            return False
        # Its owner may have moved the table itself. Or it is gone, and its records know which keys it gave out.
        head = self.shelf.log(new).head()
        return self._journal(old).knows(head.table_id) if head else not self.store.names(f"tables/{new}")

    def _journal(self, fqn: str) -> Journal:
        return Journal(self.store, fqn, self.clock).read(None, forgive_damage=True)
