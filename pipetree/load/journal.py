"""All that is recorded of one table. It is saved whole, each time under a new name, and the last name counts."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from pipetree.load.log import Version
from pipetree.load.positions import NOTHING, Position, Taken, difference, patched
from pipetree.load.record import Load
from pipetree.storage.records import KEPT_RUNS, DamagedRecord, Store, WarehouseStore

# Only a caller that gives every run the same id gets this far.
_MOST_LOADS = 5 * KEPT_RUNS


class Pending(NamedTuple):
    """A batch whose commits may have begun."""

    load: Load
    end: Position


class KeysGiven(NamedTuple):
    """No commit of this table, up to this version, had reserved `next_key` or a higher one."""

    table_id: str | None
    """None once the table's first load has been undone, so that it holds for the next table of this name."""
    version: int
    next_key: int


class Bookmark(NamedTuple):
    """How far a journal had got."""

    last_load: str | None
    pending: Any
    rolled_back: list[int]


class Journal:
    def __init__(self, store: Store, fqn: str, clock: Callable[[], float]) -> None:
        self._store, self._fqn, self._clock = store, fqn.lower(), clock
        self._folder = f"tables/{self._fqn}"
        self._names: list[str] = []
        self._replaces_format_1 = False
        self.taken = NOTHING
        self.loads: list[Load] = []
        self.pending: Pending | None = None
        self.keys: KeysGiven | None = None
        self.rolled_back: list[int] = []
        """Runs that a RESTORE undid, and whose rejected rows the next batch replaces."""
        self.inherited_at: float | None = None
        """When the record was written, if it is of format 1, which knows no version of the table."""
        self.is_damaged = False

    def read(self, head: Version | None, *, forgive_damage: bool = False) -> "Journal":
        self._names = self._store.names(self._folder)
        try:
            if self._names:
                self._fill(self._store.read(self._folder, self._names[-1]))
            elif older := self._store.names(f"sources/{self._fqn}"):
                self._replaces_format_1 = True
                self._fill_from_format_1(older[-1], self._store.read(f"sources/{self._fqn}", older[-1]))
                return self
        except DamagedRecord:
            if not forgive_damage:
                raise
            self.is_damaged = True
        if head and not self.pending and not self.knows(head.table_id):
            self._follow(head.table_id)
        return self

    def knows(self, table_id: str) -> bool:
        return any(load.after and load.after.table_id == table_id for load in self.loads)

    def timeline(self) -> Iterator[tuple[Load, Taken]]:
        """Each load with what was taken after it, the newest first."""
        taken = self.taken
        for load in reversed(self.loads):
            yield load, taken
            taken = patched(taken, load.undo) if load.undo else taken

    def add(self, load: Load, taken: Taken, *, has_new_rows: bool = False) -> None:
        earlier = self.loads[-1].new_rows_at if self.loads else None
        new_rows_at = load.at if has_new_rows else earlier
        self.loads.append(load._replace(undo=difference(taken, self.taken), new_rows_at=new_rows_at))
        self.taken = taken

    def finish(self, pending: Pending, after: Version | None, rows_written: int | None) -> None:
        runs = self.taken["runs"] | {str(pending.load.execution_id): True}
        load = pending.load._replace(after=after, rows_written=rows_written)
        self.add(load, {"position": pending.end, "runs": runs}, has_new_rows=rows_written != 0)
        self.pending, self.rolled_back = None, []

    def bookmark(self) -> Bookmark:
        return Bookmark(self.loads[-1].key if self.loads else None, self._pending_as_data(), self.rolled_back)

    def go_back(self, bookmark: Bookmark) -> None:
        """It stays as it is if it never got there. The next load then checks it against the table, as always."""
        if bookmark.last_load not in (None, *(load.key for load in self.loads)):
            return
        while self.loads and self.loads[-1].key != bookmark.last_load:
            self.taken = patched(self.taken, self.loads.pop().undo or {})
        self.rolled_back = bookmark.rolled_back
        self._fill_pending(bookmark.pending)

    def copy_to(self, store: Store, fqn: str) -> None:
        if self.inherited_at:
            name = self._store.names(f"sources/{self._fqn}")[-1]
            if name not in store.names(f"sources/{fqn.lower()}"):
                store.write(f"sources/{fqn.lower()}", name, self._store.read(f"sources/{self._fqn}", name))
        elif self.loads or self.pending or self.keys:
            other = Journal(store, fqn, self._clock).read(None, forgive_damage=True)
            other._take_from(self)
            other.save()
            other.tidy()

    def remove(self) -> None:
        self._store.remove(f"sources/{self._fqn}")
        self._store.remove(self._folder)

    def save(self) -> None:
        self._forget_old_loads()
        loads = [load.as_data() for load in self.loads]
        revision = int(self._names[-1].partition("-")[0]) + 1 if self._names else 1
        # The time breaks a tie with a write that timed out, and lands after its retry has gone on.
        name = f"{revision:010d}-{round(self._clock() * 1e6):016d}"
        self._store.write(
            self._folder,
            name,
            {
                "taken": self.taken,
                "loads": loads,
                "pending": self._pending_as_data(),
                "keys": self.keys,
                "rolled_back": self.rolled_back,
            },
        )
        self._names.append(name)

    def tidy(self) -> None:
        """Old revisions only take room."""
        with suppress(Exception):
            while len(self._names) > 1:
                self._store.remove(self._folder, self._names.pop(0))
            if self._replaces_format_1:
                self._store.remove(f"sources/{self._fqn}")

    def _forget_old_loads(self) -> None:
        """One run more than is promised stays, since it says what the oldest started from."""
        del self.loads[:-_MOST_LOADS]
        while len(self.loads) > KEPT_RUNS and len({load.execution_id for load in self.loads}) > KEPT_RUNS + 1:
            del self.loads[0]

    def _fill(self, body: Mapping[str, Any]) -> None:
        self.taken, self.loads = body["taken"], list(map(Load.from_data, body["loads"]))
        self.keys = KeysGiven(*body["keys"]) if body["keys"] else None
        self.rolled_back = body["rolled_back"]
        self._fill_pending(body["pending"])

    def _pending_as_data(self) -> Any:
        return self.pending and {
            "load": self.pending.load.as_data(),
            "end": difference(self.taken["position"], self.pending.end),
        }

    def _fill_pending(self, data: Any) -> None:
        self.pending = data and Pending(
            Load.from_data(data["load"]), patched(self.taken["position"], data["end"])
        )

    def _take_from(self, other: "Journal") -> None:
        self.taken, self.loads, self.pending = other.taken, other.loads, other.pending
        self.keys, self.rolled_back = other.keys, other.rolled_back

    def _fill_from_format_1(self, name: str, body: Mapping[str, Any]) -> None:
        self.inherited_at = int(name.partition("-")[2]) / 1e6
        self.taken = {
            "position": _migrated(body["position"]),
            "runs": dict.fromkeys(map(str, body["done"]), True),
        }
        if pending := body["pending"]:
            load = Load(
                pending["execution_id"], "init" if pending["init"] else "load", self.inherited_at, None, None
            )
            self.pending = Pending(load, _migrated(pending["end"]))

    def _follow(self, table_id: str) -> None:
        """A warehouse that was moved or copied has left its records under its old name."""
        for store in self._store.others() if isinstance(self._store, WarehouseStore) else ():
            other = Journal(store, self._fqn, self._clock).read(None, forgive_damage=True)
            if other.knows(table_id) and not (
                self.knows(table_id) and self.loads[-1].at > other.loads[-1].at
            ):
                self._take_from(other)


def _migrated(position: Any) -> Position:
    if position and "files" in position:
        return {"files": {label: dict.fromkeys(names) for label, names in position["files"].items()}}
    return cast(Position, position or {})
