"""The table's query and its writes, on numbers. All that decides and records is the production code."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial

from pipetree.adapters.base import Table
from pipetree.load.log import TableLog, Version
from pipetree.load.new_rows import Arrivals, NewRows
from pipetree.load.ports import Feed, Report
from pipetree.load.record import Origin
from pipetree.load.refresh import MustRebuild, Slices
from pipetree.load.windows import Span
from pipetree_fakes.adapter import Commit, FakeAdapter
from pipetree_fakes.engine import Transaction
from pipetree_fakes.history import Numbers, Row, Rows
from pipetree_fakes.inputs import FakeInputs
from pipetree_fakes.sink import FakeSink, FakeWrite
from pipetree_fakes.table import FakeTable, State

PARENT, CHILD = "t.parent", "t.child"
SLICES = 6
PER_DAY = 1000
"""Under a window, a row's number is its day's ordinal times this, plus what tells it from the day's others."""


class Part(tuple[int, ...]):
    """A batch of a `replace`, with the stored numbers whose place it takes."""

    replaces: Callable[[int], bool]
    unless_same: bool


def part(numbers: Numbers, replaces: Callable[[int], bool], unless_same: bool) -> Part:
    batch = Part(filter(replaces, numbers))
    batch.replaces, batch.unless_same = replaces, unless_same
    return batch


def query(rows: Rows, code: int) -> Numbers:
    """Each row stays in its slice."""
    return tuple(sorted(row.number + code * SLICES * PER_DAY for row in rows))


def day_of(number: int) -> date:
    return date.fromordinal(number // PER_DAY)


class ChangesAdapter(FakeAdapter):
    code = 0
    zone = "UTC"

    def _origin(self, table: Table) -> Origin:
        return Origin(str(self.code), self.zone, {PARENT: self.stored(PARENT).head()}, "settings", "")

    def _sink(self, table: Table, commit: Commit) -> FakeSink:
        kind = _ReplacingSink if table.strategy == "replace" else FakeSink
        return kind(table, self.stored(CHILD), None, commit)

    def _inputs(self, table: Table) -> FakeInputs:
        return _Inputs(self, table)

    def _feed(self, table: Table) -> Feed[Numbers]:
        parent = self.stored(PARENT)

        def find(version: Version | None, later: Version) -> Arrivals[Numbers]:
            self.engine.pause(self.engine.short_wait)
            new = tuple(sorted(_counted(parent, later) - _counted(parent, version)))
            return Arrivals(bool(new), lambda init: new)

        return NewRows(PARENT, parent, find)


def _counted(table: FakeTable, version: Version | None) -> Counter[int]:
    return Counter(row.number for row in table.states[version.number].rows) if version else Counter()


class _Inputs(FakeInputs):
    reads = (PARENT,)
    doubt = None

    def __init__(self, fake: ChangesAdapter, table: Table) -> None:
        super().__init__(partial(fake._feed, table), ())
        self._fake, self._table, self._parent = fake, table, fake.stored(PARENT)

    def log(self, name: str) -> TableLog:
        return self._parent

    def whole(self, origin: Origin, unless_same: bool) -> Numbers:
        return part(
            self._read(origin.parents[PARENT] if self._table.sliced_by else None), lambda _: True, unless_same
        )

    def slices(self, origin: Origin, since: Mapping[str, Version], most: int) -> Slices[Numbers] | None:
        old, new = (_counted(self._parent, each[PARENT]) for each in (since, origin.parents))
        if not (touched := {number % SLICES for number in (old - new) + (new - old)}):
            return None
        stored = touched & {row.number % SLICES for row in self._fake.stored(CHILD).rows}
        if len(stored) > most:
            raise MustRebuild("most of its slices changed")
        batch = part(self._read(origin.parents[PARENT]), lambda number: number % SLICES in touched, True)
        return Slices(batch, len(touched), len(stored))

    def window(self, span: Span, unless_same: bool) -> Numbers:
        first, last = span.first or date.min, span.last or date.max
        return part(self._read(None), lambda number: first <= day_of(number) <= last, unless_same)

    def last_day_held(self) -> date | None:
        return max((day_of(row.number) for row in self._fake.stored(CHILD).rows), default=None)

    def _read(self, version: Version | None) -> Numbers:
        self._fake.engine.pause(self._fake.engine.short_wait)
        rows = self._parent.states[version.number].rows if version else self._parent.rows
        self._fake.engine.pause(self._fake.engine.short_wait)
        return query(rows, self._fake.code)


class _ReplacingSink(FakeSink):
    def prepare(
        self, batch: Numbers, execution_id: int, init: bool, announce: Callable[[], None]
    ) -> FakeWrite:
        assert isinstance(batch, Part)
        return _ReplacingWrite(
            self, tuple(Row(execution_id, each) for each in batch), execution_id, init, announce, part=batch
        )


@dataclass(slots=True, kw_only=True)
class _ReplacingWrite(FakeWrite):
    part: Part

    def store(self, label: str, first_key: int) -> Report:
        table, replaces = self.sink.log, self.part.replaces
        figures = {"slices": len({number % SLICES for number in self.part})}
        replaced = sorted(row.number for row in table.rows if replaces(row.number))
        if self.part.unless_same and table.states and replaced == list(self.part):
            return Report(0, figures=figures)

        def change(old: State) -> State:
            return State(tuple(row for row in old.rows if not replaces(row.number)) + self.batch)

        self.announce()
        self.sink.commit(Transaction(table, "rows", change, label))
        return Report(len(self.batch), figures=figures)
