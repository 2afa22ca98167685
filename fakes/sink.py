"""A write in the commits that it takes on Delta. A batch is a tuple of numbers, one for each row."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from pipetree.adapters.base import Table
from pipetree.load.ports import Report
from pipetree_fakes.engine import Transaction
from pipetree_fakes.history import Numbers, Row, Rows
from pipetree_fakes.table import FakeTable, State


@dataclass(slots=True)
class FakeSink:
    table: Table
    log: FakeTable
    rejects: FakeTable | None
    """Its quarantine. Beside each row, a batch has one of the same number that fails a check."""
    commit: Callable[[Transaction], None]
    key_of: Callable[[int], int] | None = None
    """From a row's number to its business key, where rows are merged."""
    columns: int = 1
    """Of a batch."""

    def has_rows(self) -> bool:
        return bool(self.log.rows)

    def runs_held(self) -> set[int]:
        return {row.execution_id for row in self.log.rows if row.number >= 0}

    def could_be_undone_by(self, batch: Numbers) -> bool:
        if self.rejects or not self.key_of:
            return True
        current = self.current(self.log.rows)
        return any(current.get(self.key_of(number), number) != number for number in batch)

    def forget_rejected(self, execution_ids: Collection[int]) -> None:
        if self.rejects:
            self.commit(deletion(self.rejects, execution_ids, "quarantine"))

    def prepare(
        self, batch: Numbers, execution_id: int, init: bool, announce: Callable[[], None]
    ) -> "FakeWrite":
        return FakeWrite(
            self, tuple([Row(execution_id, number) for number in batch]), execution_id, init, announce
        )

    def current(self, rows: Rows) -> dict[int, int]:
        """For each business key, the number of its last row."""
        assert self.key_of
        return {self.key_of(row.number): row.number for row in rows}


@dataclass(slots=True)
class FakeWrite:
    sink: FakeSink
    batch: Rows
    execution_id: int
    init: bool
    announce: Callable[[], None]
    reserved: int = 0

    def quarantine(self, label: str) -> None:
        if self.sink.rejects and self.batch:
            self._commit(
                self.sink.rejects,
                "quarantine",
                lambda old: old._replace(rows=self._appended(old.rows)),
                label,
            )

    def make_ready(self) -> None:
        sink = self.sink
        if not sink.log.states:
            if sink.table.surrogate_key or sink.table.description:
                self._commit(sink.log, "create", lambda old: State(columns=sink.columns))
        elif sink.log.state.columns < sink.columns:
            self._commit(sink.log, "evolve", lambda old: old._replace(columns=sink.columns))

    def keys_needed(self) -> int:
        self.reserved = len(self._inserted(self.sink.log.rows)) if self.sink.table.surrogate_key else 0
        return self.reserved

    def next_key(self) -> int:
        return self.sink.log.state.next_key or 1

    def set_next_key(self, key: int) -> None:
        self._commit(self.sink.log, "keys", lambda old: old._replace(next_key=key))

    def store(self, label: str, first_key: int) -> Report:
        sink, table = self.sink, self.sink.log
        report = Report(0)

        def change(old: State) -> State | None:
            inserted = self._inserted(old.rows)
            if sink.key_of and table.states and not (inserted or self.init):
                return None
            if sink.table.surrogate_key:
                assert len(inserted) <= self.reserved
                table.keys_given += range(first_key, first_key + len(inserted))
            report.rows_written = len(inserted)
            return State(self._rows_after(old.rows, inserted), old.next_key, sink.columns)

        self._commit(table, "rows", change, label)
        return report

    def _inserted(self, stored: Rows) -> Rows:
        """Of a key's rows in one batch the last counts, and one that equals the current row changes nothing."""
        if not self.sink.key_of:
            return self.batch
        new = set(self.sink.current(self.batch).values())
        new -= set() if self.init else set(self.sink.current(stored).values())
        return tuple([row for row in self.batch if row.number in new])

    def _rows_after(self, stored: Rows, inserted: Rows) -> Rows:
        strategy, key_of = self.sink.table.strategy, self.sink.key_of
        if self.init:
            return inserted
        if not key_of:
            return self._appended(stored) if strategy in ("append", "scd2") else inserted
        replaced = {key_of(row.number) for row in inserted} if strategy == "scd1" else ()
        return tuple([row for row in stored if key_of(row.number) not in replaced]) + inserted

    def _appended(self, stored: Rows) -> Rows:
        return _without(stored, (self.execution_id,)) + self.batch

    def _commit(
        self, table: FakeTable, step: str, change: Callable[[State], State | None], label: str | None = None
    ) -> None:
        self.announce()
        discards = self.init and step == "rows" and bool(_without(table.rows, (self.execution_id,)))
        self.sink.commit(Transaction(table, step, change, label, discards))


def deletion(table: FakeTable, execution_ids: Collection[int], step: str = "rows") -> Transaction:
    def change(old: State) -> State | None:
        kept = _without(old.rows, execution_ids)
        return old._replace(rows=kept) if kept != old.rows else None

    return Transaction(table, step, change)


def _without(rows: Rows, execution_ids: Collection[int]) -> Rows:
    return tuple([row for row in rows if row.execution_id not in execution_ids])
