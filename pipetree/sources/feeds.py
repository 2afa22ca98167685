"""Incremental sources on Spark, for the protocol of `executor/incremental.py`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from pyspark.sql import DataFrame

from pipetree.config.systems import StreamSystem
from pipetree.delta.target import Target
from pipetree.errors import Code, PipetreeError, some_of
from pipetree.executor.incremental import Position, Report
from pipetree.merge.audit import Stamp
from pipetree.merge.write import write_batch
from pipetree.sources import watermark
from pipetree.sources.batch import read_batch
from pipetree.sources.files import read_files
from pipetree.sources.listing import Listing, list_files
from pipetree.sources.reading import Reading

_REBUILD = "Load it afresh with --init"


class _Feed:
    def __init__(self, reading: Reading, target: Target, stamp: int) -> None:
        self._reading = reading
        self._target = target
        self._stamp = stamp

    def is_stored(self) -> bool:
        return self._target.schema() is not None

    def holds(self, execution_id: int) -> bool:
        return self._target.holds_run(execution_id)

    def check_adoption(self) -> None:
        table = self._target.table
        checkpoint = self._reading.pipeline.base_dir / "_checkpoints" / table.fqn
        if checkpoint.exists():
            message = (
                f"pipetree-meta's checkpoint {checkpoint} exists, and we cannot tell which files it took"
            )
            raise PipetreeError(Code.STATE_UNUSABLE, f"{message}. {_REBUILD}")
        if table.strategy == "append" and self._target.has_rows():
            message = "the table has rows, but no record of what it took from its source"
            raise PipetreeError(Code.STATE_UNUSABLE, f"{message}. {_REBUILD}")

    def write(
        self, start: Position, end: Position, execution_id: int, init: bool, before_commit: Callable[[], None]
    ) -> Report:
        reading = replace(self._reading, init=init, stored=None if init else self._target.schema())

        def announce() -> None:
            # First, so that a cancelled attempt records nothing; and last, since recording takes time.
            self._target.before_commit()
            before_commit()
            self._target.before_commit()

        target = Target(reading.engine, reading.table, announce)
        return write_batch(
            target, self._between(reading, start, end), Stamp(execution_id, self._stamp), init=init
        )

    def _between(self, reading: Reading, start: Position, end: Position) -> DataFrame:
        raise NotImplementedError

    def _check_kind(self, position: Position, key: str, value: object = None) -> None:
        if position is not None and (key not in position or value not in (None, position[key])):
            raise PipetreeError(
                Code.STATE_UNUSABLE,
                f"the table was loaded by another watermark or kind of source. {_REBUILD}",
            )


class StreamFeed(_Feed):
    """Its position lists the files taken, by their root."""

    def advance(self, start: Position) -> Position:
        self._check_kind(start, "files")
        taken, listing = start["files"] if start else {}, self._listing
        names = sorted({*taken.get(listing.label, ()), *listing.names})
        return {"files": taken | {listing.label: names}} if names else start

    def _between(self, reading: Reading, start: Position, end: Position) -> DataFrame:
        self._check_kind(end, "files")
        new = _taken(end) - _taken(start)
        if gone := new - {(self._listing.label, name) for name in self._listing.names}:
            names = some_of(sorted(f"{label}/{name}" for label, name in gone), 3)
            raise PipetreeError(
                Code.STATE_UNUSABLE, f"a pending batch lacks {names}. Put it back, or use --init"
            )
        return read_files(
            reading, self._system, replace(self._listing, names=sorted(name for _, name in new))
        )

    @property
    def _system(self) -> StreamSystem:
        system = self._reading.pipeline.systems[self._reading.source.system]
        assert isinstance(system, StreamSystem)
        return system

    @cached_property
    def _listing(self) -> Listing:
        return list_files(self._reading, self._system)


def _taken(position: Position) -> set[tuple[str, str]]:
    return {
        (label, name) for label, names in (position["files"] if position else {}).items() for name in names
    }


class WatermarkFeed(_Feed):
    _read: tuple[Position, DataFrame] | None = None

    def advance(self, start: Position) -> Position:
        # The stored table may have changed since, if a pending batch was finished first.
        reading = replace(self._reading, stored=None if self._reading.init else self._target.schema())
        self._read = None
        return watermark.position_after(reading.engine, self._since(reading, start), self._column, start)

    def _between(self, reading: Reading, start: Position, end: Position) -> DataFrame:
        self._check_kind(end, "watermark", self._column)
        return watermark.between(self._since(reading, start), start, end)

    @property
    def _column(self) -> str:
        return (self._reading.source.watermark or "").lower()

    def _since(self, reading: Reading, start: Position) -> DataFrame:
        """Pinned, so that a position describes the very rows that are written."""
        self._check_kind(start, "watermark", self._column)
        if self._read is None or self._read[0] is not start:
            self._read = start, reading.engine.pin(watermark.since(read_batch(reading), self._column, start))
        return self._read[1]
