"""The batch of a table with `incremental.by`: its query, on fixed versions of its parents, for some slices or all."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from pipetree.adapters.java_errors import translate
from pipetree.adapters.messages import error_message
from pipetree.delta.differences import differing
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import ddl, quote
from pipetree.engines.views import temporary_view
from pipetree.engines.zones import zone_of
from pipetree.errors import some_of
from pipetree.executor.retry import TRANSIENT
from pipetree.graph.slicing.query import SlicedQuery
from pipetree.graph.slicing.relations import Unnarrowed
from pipetree.load.log import Version
from pipetree.load.refresh import MustRebuild, Slices
from pipetree.merge import audit
from pipetree.merge.replacing import Delivery
from pipetree.merge.schema.types import alike, with_storable_names
from pipetree.sources.changes.slice_values import MAX_SLICES, SliceValues, as_text, is_nameable
from pipetree.sources.changes.versions import Versioned, VersionsGone
from pipetree.sources.logic import run_logic
from pipetree.sources.logic_session import session_for_logic
from pipetree.sources.reading import Reading
from pipetree.sources.redirecting import Redirecting, short_name

_STATES = ("_is_current", "_is_deleted")


class _OnDemand(Mapping[str, str]):
    """Most nights need a view of only some parents, and each costs two calls."""

    def __init__(self, names: Collection[str], make: Callable[[str], str]) -> None:
        self._names, self._make = names, cache(make)

    def __getitem__(self, name: str) -> str:
        return self._make(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass
class Slicer:
    reading: Reading
    target: Target
    parents: Mapping[str, tuple[Versioned, Version]]
    """Each with the version to read."""

    def whole(self, unless_same: bool) -> Delivery:
        return Delivery(self._computed(self._frames), None, unless_same, read=self._referred)

    def slices(self, since: Mapping[str, Version], most: int) -> Slices[Delivery] | None:
        stored = self.target.schema() or StructType()
        columns = [
            each
            for name in self.target.table.sliced_by
            for each in stored
            if folded(each.name) == folded(name)
        ]
        if not (values := self._touched(since, columns)):
            return None
        condition = values.condition([quote(each.name) for each in columns])
        names = ", ".join(quote(each.name) for each in columns)
        counts = [
            count
            for (count,) in self.target.query(
                f"SELECT count(*) FROM {self.target.relation} WHERE {condition} GROUP BY {names}"
            )
        ]
        if len(counts) > most:
            raise MustRebuild(f"most of its slices changed, since {some_of(since, 3)} changed")
        rows = self._computed({name: self._narrowed(name, values) for name in self._frames})
        given = {folded(each.name): each for each in rows.schema if not audit.is_ours(each.name)}
        own = {folded(each.name): each.dataType for each in stored if not audit.is_ours(each.name)}
        if given.keys() != own.keys() or not all(
            alike(own[name], with_storable_names(each.dataType)) for name, each in given.items()
        ):
            raise MustRebuild("its query gives other columns or types than the table has")
        rows = rows.where(values.condition([quote(given[folded(each.name)].name) for each in columns]))
        return Slices(Delivery(rows, condition, True, sum(counts), self._referred), len(values), len(counts))

    @cached_property
    def _frames(self) -> dict[str, DataFrame]:
        return {name: parent.at(version) for name, (parent, version) in self.parents.items()}

    @cached_property
    def _views(self) -> Mapping[str, str]:
        return _OnDemand(self._frames, lambda name: self._view(self._frames[name]))

    @cached_property
    def _query(self) -> SlicedQuery:
        table = self.target.table
        schemas = {name: rows.columns for name, rows in self._frames.items()}
        return SlicedQuery(self.reading.pipeline.logic[table.fqn].text, table, schemas)

    def _view(self, rows: DataFrame) -> str:
        engine = self.reading.engine
        return self.reading.resources.enter_context(
            temporary_view(engine.spark, engine.in_session_zone(rows))
        )

    def _referred(self, fqn: str) -> DataFrame | None:
        return self._frames[fqn.lower()] if fqn.lower() in self.parents else self.target.other(fqn)

    def _computed(self, frames: Mapping[str, DataFrame]) -> DataFrame:
        views = {short_name(name): self._view(rows) for name, rows in frames.items()}
        return run_logic(self.reading, Redirecting(session_for_logic(self.reading), views))

    def _touched(self, since: Mapping[str, Version], columns: Sequence[StructField]) -> SliceValues | None:
        changed = some_of(since, 3)
        for each in [each for each in columns if not is_nameable(each.dataType)]:
            raise MustRebuild(
                f"a slice cannot be named by a {each.dataType.simpleString()}, as {each.name!r} is"
            )
        try:
            changes = {name: self._view(self._images(name, version)) for name, version in since.items()}
            if not (sql := self._query.touched(changes, self._views, self._have_one_type)):
                return None
            texts = (
                f"{as_text(f'k{index}', each.dataType)} AS k{index}" for index, each in enumerate(columns)
            )
            engine = self.reading.engine
            found = engine.collect(engine.spark.sql(sql).selectExpr(*texts).distinct().limit(MAX_SLICES + 1))
        except MustRebuild:
            raise
        except Unnarrowed as error:
            raise MustRebuild(f"the change of {changed} cannot be narrowed, because of {error}") from None
        except VersionsGone:
            raise MustRebuild(f"the versions of {changed} since its last load are gone") from None
        except Exception as error:
            # An expression may fail on a row that the query's own filter leaves out, or an old file may be vacuumed.
            if isinstance(translate(error), TRANSIENT):
                raise
            cause = error_message(error).partition("\n")[0][:200]
            raise MustRebuild(f"the changed rows of {changed} cannot be read: {cause}") from None
        return SliceValues.of(found, columns, self.target.table.partition_by)

    def _images(self, name: str, version: Version) -> DataFrame:
        """Each changed row, as it was and as it is, in the columns that can matter."""
        parent, later = self.parents[name]
        columns = self._compared(self._frames[name].schema)
        if any(commit.changes_columns for commit in parent.commits(version, later)):
            before = self._compared(parent.at(version).schema)
            if ddl(StructType(before)) != ddl(StructType(columns)):
                raise MustRebuild(f"the columns of {name} changed")
        rows, only_adds = parent.signed(version, later, columns)
        kinds = {f"c{index}": each.dataType for index, each in enumerate(columns)}
        return (
            (rows if only_adds else differing(rows, kinds))
            .select(*kinds)
            .toDF(*(each.name for each in columns))
        )

    def _compared(self, schema: StructType) -> list[StructField]:
        query = self._query
        return [
            each
            for each in schema
            if query.names(each.name)
            or each.name in _STATES
            or (query.has_star and not audit.is_ours(each.name))
        ] or schema.fields[:1]

    def _have_one_type(self, one: str, other: str) -> bool:
        engine = self.reading.engine
        first, second = (engine.truly_typed(engine.spark.sql(sql)).schema[0].dataType for sql in (one, other))
        return first == second and is_nameable(first)

    def _narrowed(self, name: str, values: SliceValues) -> DataFrame:
        """An engine skips no file by `to_date(ts)`, and does not push a filter through every join."""
        rows = self._frames[name]
        if not (carrier := self._query.carrier(name, self._views, self._have_one_type)):
            return rows
        (column,) = (each for each in rows.schema if each.name.lower() == carrier.column)
        zone = zone_of(self.reading.engine.spark)
        condition = values.of_carrier(column, carrier.slice_column, carrier.is_its_day, zone)
        return rows.where(condition) if condition else rows
