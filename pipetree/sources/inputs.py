"""What a table is computed from, on an engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from pipetree.delta.target import Target
from pipetree.load.log import Version
from pipetree.load.ports import Feed
from pipetree.load.record import Origin
from pipetree.load.refresh import Slices
from pipetree.load.windows import Span
from pipetree.merge.replacing import Delivery
from pipetree.sources.batch import read_batch
from pipetree.sources.changes import days
from pipetree.sources.changes.arrivals import ArrivalsOf
from pipetree.sources.changes.slices import Slicer
from pipetree.sources.changes.versions import Versioned
from pipetree.sources.feeds import feed_of
from pipetree.sources.origins import Origins
from pipetree.sources.reading import Reading


@dataclass
class EngineInputs:
    reading: Reading
    target: Target
    origins: Origins

    def feed(self) -> Feed[Delivery]:
        pipeline, table = self.reading.pipeline, self.target.table
        if not pipeline.takes_new_rows(table):
            return feed_of(self.reading, self.target)
        name, log, declared = self.origins.new_rows_source()
        key = (declared.business_key if declared.is_scd else ()) if declared else table.business_key
        return self.origins.new_rows(
            ArrivalsOf(self.reading, Versioned(self.reading.engine, name, log, declared), key)
        )

    def whole(self, origin: Origin, unless_same: bool) -> Delivery:
        if self.target.table.sliced_by:
            return self.slicer(origin).whole(unless_same)
        rows = read_batch(self.reading)
        if self.target.table.window:
            days.dated_column(self.reading, rows.schema)
        return Delivery(rows, unless_same=unless_same)

    def slices(self, origin: Origin, since: Mapping[str, Version], most: int) -> Slices[Delivery] | None:
        return self.slicer(origin).slices(since, most)

    def window(self, span: Span, unless_same: bool) -> Delivery:
        return days.read_window(self.reading, self.target, span, unless_same)

    def last_day_held(self) -> date | None:
        return days.last_day_held(self.reading, self.target)

    def slicer(self, origin: Origin) -> Slicer:
        """A parent without a version is read as it is."""
        versions = {name.lower(): version for name, version in origin.parents.items()}
        parents = {
            name: (Versioned(self.reading.engine, name, self.origins.log(name)), version)
            for name in self.origins.reads
            if (version := versions.get(name))
        }
        return Slicer(self.reading, self.target, parents)
