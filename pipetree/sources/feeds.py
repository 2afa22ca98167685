"""Incremental sources on Spark."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from pyspark.sql import DataFrame, functions

from pipetree.config.systems import StreamSystem
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of, quote
from pipetree.errors import Code, PipetreeError
from pipetree.load.ports import Adoption, Advance, Feed, Unaccounted
from pipetree.load.positions import Position
from pipetree.merge import audit
from pipetree.merge.replacing import Delivery
from pipetree.merge.schema.types import convert
from pipetree.sources import watermark
from pipetree.sources.files import read_files
from pipetree.sources.growing import GrowingFeed
from pipetree.sources.listing import Listing, check_no_checkpoint, list_stream, stream_of
from pipetree.sources.reading import Reading
from pipetree.sources.synapse import find_export
from pipetree.sources.zoned import Zoned, read_as_before


def feed_of(reading: Reading, target: Target) -> Feed[Delivery]:
    def as_of_now(init: bool) -> Reading:
        # The stored table has changed if a pending batch was finished first.
        return replace(reading, init=init, stored=None if init else target.schema())

    system = reading.pipeline.systems[reading.source.system]
    if not isinstance(system, StreamSystem):
        return WatermarkFeed(reading, target, as_of_now)
    export = find_export(reading, system)
    if export and export.grows:
        return GrowingFeed(export, as_of_now, reading)
    folder = cache(lambda: export.folder if export else list_stream(reading, system))

    def read(names: list[str], init: bool) -> DataFrame:
        if export:
            return export.read(as_of_now(init), dict.fromkeys(names, (0, None)))
        return read_files(as_of_now(init), system, Listing(folder().root, names))

    return stream_of(reading, folder, lambda names, init: Delivery(read(names, init)))


class WatermarkFeed:
    def __init__(self, reading: Reading, target: Target, as_of_now: Callable[[bool], Reading]) -> None:
        self._reading, self._target, self._as_of_now = reading, target, as_of_now
        self._column = (reading.source.watermark or "").lower()
        self._read: tuple[Position, Zoned] | None = None

    def check_first_load(self) -> None:
        check_no_checkpoint(self._reading)

    def check(self, start: Position, end: Position | None) -> None:
        start, end = self._renamed(start), end and self._renamed(end)
        for position in filter(None, (start, end)):
            if position.get("watermark") != self._column:
                raise Unaccounted("it was loaded by another watermark or kind of source")
        rows = self._since(start, end).rows
        for position in (end, end.get("since", start)) if end else ():
            if position and (name := watermark.changed_column(rows, position)):
                raise Unaccounted(
                    f"the source's column {name!r} is gone or retyped since a batch became pending"
                )

    def advance(self, start: Position) -> Advance:
        start = self._renamed(start)
        read, since = self._since(start, None), start.copy()
        rows = read.rows
        since.pop("since", None)
        since.pop("zone", None)
        if is_restated := bool(start and watermark.changed_column(rows, start)):
            since = self._from_stored_rows(rows, start)
        end = watermark.position_after(self._reading.engine, rows, self._column, since)
        has_new = end != since
        end |= read.marks()
        # A repeat of the batch must not look at the stored rows again, since some may by then be its own.
        return Advance(end | {"since": since} if is_restated and has_new else end, has_new)

    def between(self, start: Position, end: Position, init: bool) -> Delivery:
        start, end = self._renamed(start), self._renamed(end)
        return Delivery(watermark.between(self._since(start, end).rows, end.get("since", start), end))

    def remarks(self, position: Position) -> list[str]:
        return []

    def accept_changes(self, position: Position) -> None:
        return None

    def adopt(self, until: float | None) -> Adoption:
        if until is not None:
            raise PipetreeError(
                Code.INVALID_ARGUMENT, "--until is for a stream; a watermark is taken from the rows"
            )
        read = read_as_before(self._as_of_now(False), {})
        return Adoption(self._from_stored_rows(read.rows, {}) | read.marks())

    def _renamed(self, position: Position) -> Position:
        """Where the source has renamed the watermark itself."""
        names = {old.lower(): new.lower() for old, new in self._target.table.renamed_columns.items()}
        is_renamed = names.get(position.get("watermark", "")) == self._column
        return position | {"watermark": self._column} if is_renamed else position

    def _from_stored_rows(self, source: DataFrame, start: Position) -> Position:
        """In the columns and types that the source has now. With `start`, it is at that value."""
        engine, table, stored = self._reading.engine, self._target.table, self._target.stored()
        kinds = {folded(each.name): each.dataType for each in stored.schema}
        shared = [
            each for each in source.schema if folded(each.name) in kinds and not audit.is_ours(each.name)
        ]
        # Another writer's rows say nothing of the source.
        ours = stored.where("_execution_id IS NOT NULL") if "_execution_id" in kinds else stored
        rows = ours.selectExpr(
            *(
                f"{convert(quote(folded(each.name)), kinds[folded(each.name)], each.dataType)} AS {quote(each.name)}"
                for each in shared
            )
        )
        taken = watermark.up_to(rows, start) if start else rows
        position = watermark.position_after(engine, taken, self._column, start)
        if table.is_scd:
            # A merge stores one row of a key. So all at the last value are merged again, which changes nothing; but
            # an undated row of a stored key could replace a later one.
            names = {folded(each.name): quote(each.name) for each in shared}
            keys = [names[folded(name)] for name in table.business_key if folded(name) in names]
            undated = source.selectExpr(*names.values()).where(f"{names[folded(self._column)]} IS NULL")
            same_key = functions.expr(all_of(f"s.{key} <=> t.{key}" for key in keys))
            known = undated.alias("s").join(rows.alias("t"), same_key, "left_semi")
            position["edge"], position["nulls"] = (
                {},
                watermark.position_after(engine, known, self._column, {})["nulls"],
            )
        return position

    def _since(self, start: Position, end: Position | None) -> Zoned:
        """Pinned, so that a position describes the very rows that are written."""
        if (
            self._read is None
            or self._read[0] != start
            or (end and "zone" in end and end["zone"] != self._read[1].zone)
        ):
            reading = self._as_of_now(self._reading.init)
            reading = replace(reading, taken_up_to=start)
            rows, zone = read_as_before(reading, end or start)
            new = watermark.since(rows, self._column, start)
            self._read = (
                start,
                Zoned(reading.engine.pin(new, reading.table.fqn, len(rows.columns), reading.resources), zone),
            )
        return self._read[1]
