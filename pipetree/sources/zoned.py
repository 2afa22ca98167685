"""Reads a watermark's source so that no change of the session's zone moves its rows against the stored position.

A time without an offset is another instant in another zone. So a position says in which zone its rows were read.
"""

from dataclasses import replace
from typing import NamedTuple

from pyspark.sql import DataFrame

from pipetree.config.systems import TEXT_OPTIONS, DeltaSystem, FileSystem, JdbcSystem
from pipetree.config.zones import is_same_zone, machines_zone, zone_named
from pipetree.engines.sql import has_instants
from pipetree.engines.zones import zone_of
from pipetree.load.ports import Unaccounted
from pipetree.load.positions import Position
from pipetree.sources import watermark
from pipetree.sources.batch import read_batch
from pipetree.sources.reading import Reading


class Zoned(NamedTuple):
    rows: DataFrame
    zone: str

    def marks(self) -> Position:
        """For a position in these rows."""
        return {"zone": self.zone} if has_instants(self.rows.schema) else {}


def read_as_before(reading: Reading, position: Position) -> Zoned:
    system, now = reading.pipeline.systems[reading.source.system], zone_of(reading.engine.spark)
    before = position.get("zone")
    if isinstance(system, FileSystem) and system.file_format in TEXT_OPTIONS:
        return _text(reading, before or _zone_by_rows(reading, position, now), now)
    rows = read_batch(reading)
    needs_no_zone = isinstance(system, JdbcSystem | DeltaSystem) or (
        isinstance(system, FileSystem) and not system.columns
    )
    may_have_moved = before and not needs_no_zone and not is_same_zone(before, now)
    if may_have_moved and not watermark.has_edge_row(reading.engine, rows, position):
        raise Unaccounted(
            f"it was loaded in the time zone {before}, and in {now} its last rows are not as they were. "
            f"Set `engine.timezone: {before}`"
        )
    return Zoned(rows, now)


def _text(reading: Reading, zone: str, now: str) -> Zoned:
    if is_same_zone(zone, now):
        return Zoned(read_batch(reading), zone)
    if not (source_zone := zone_named(zone)):
        raise Unaccounted(f"it was loaded in the time zone {zone}, and the session is now in {now}")
    reading.notes[
        f"times without an offset are still read in {zone}, as in earlier loads; --init uses {now}"
    ] = None
    return Zoned(read_batch(replace(reading, source_zone=source_zone)), zone)


def _zone_by_rows(reading: Reading, position: Position, now: str) -> str:
    """The first release recorded no zone, and its Sail had the machine's whatever `TZ` said."""
    others = [each for each in dict.fromkeys([machines_zone(), "UTC"]) if not is_same_zone(each, now)]
    if others and "timestamp" in position.get("hashed", {}).values():
        for zone in [now, *others]:
            if watermark.has_edge_row(
                reading.engine, _text(replace(reading, notes={}), zone, now).rows, position
            ):
                return zone
    return now
