"""The rows whose date or timestamp lies within some days."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from pyspark.sql.types import StructField, StructType

from pipetree.config.zones import zone_named
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of, bigint, ddl, quote
from pipetree.engines.zones import zone_of
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.load.windows import Span, day_at
from pipetree.merge.replacing import Delivery
from pipetree.sources.batch import read_batch
from pipetree.sources.reading import Reading

KINDS = ("date", "timestamp", "timestamp_ntz")
_MARGIN = timedelta(2)
"""Spark sends a database a time as the JVM's clock shows it, and the database reads it in a zone of its own."""


def within(name: str, kind: str, first: date | None, last: date | None, zone: str) -> str:
    """A condition that is never NULL, in a form by which files can be skipped."""
    bounds = [f"{name} >= {_midnight(first, kind, zone)}"] if first and first > date.min else []
    bounds += [f"{name} < {_midnight(last + timedelta(1), kind, zone)}"] if last and last < date.max else []
    return all_of([f"{name} IS NOT NULL", *bounds])


def dated_column(reading: Reading, schema: StructType, owner: str = "the batch") -> StructField:
    assert reading.table.window
    name = reading.table.window.column
    if not (found := [each for each in schema if folded(each.name) == folded(name)]):
        hint = did_you_mean(name, schema.names, or_list=True)
        raise PipetreeError(
            Code.MISSING_COLUMN, f"{owner} has no column {name!r}, which `window` names.{hint}"
        )
    if (kind := ddl(found[0].dataType)) not in KINDS:
        message = f"`window` needs a date or a timestamp, but {name!r} is a {kind} in {owner}"
        raise PipetreeError(Code.UNUSABLE_COLUMN, f"{message}. Cast it, or declare its type in `columns`")
    return found[0]


def read_window(reading: Reading, target: Target, span: Span, unless_same: bool) -> Delivery:
    stored, zone = target.stored().schema, zone_of(reading.engine.spark)
    rows = reading.engine.in_session_zone(read_batch(replace(reading, stored=stored, span=span)))
    old, new = dated_column(reading, stored, "the stored table"), dated_column(reading, rows.schema)
    kind, name = ddl(new.dataType), quote(new.name)
    if kind != ddl(old.dataType):
        message = (
            f"{new.name!r}, which `window` names, is {kind} in the batch and {ddl(old.dataType)} in the table"
        )
        raise PipetreeError(Code.SCHEMA_DRIFT, f"{message}. Cast it, or rebuild with --init")

    def condition(value: str, first: date | None, last: date | None) -> str:
        dated = within(value, kind, first, last, zone)
        return f"({dated} OR {value} IS NULL)" if span.has_undated else dated

    if kind == "timestamp":
        first = span.first and max(span.first, date.min + _MARGIN) - _MARGIN
        last = span.last and min(span.last, date.max - _MARGIN) + _MARGIN
        # No database is handed the exact bounds, as none knows this function.
        rows, name = rows.where(condition(name, first, last)), f"timestamp_micros(unix_micros({name}))"
    rows = rows.where(condition(name, span.first, span.last))
    return Delivery(rows, condition(quote(old.name), span.first, span.last), unless_same)


def last_day_held(reading: Reading, target: Target) -> date | None:
    """The day of its newest row, or that on which rows were last written if that is earlier."""
    rows = target.stored()
    name = quote(dated_column(reading, rows.schema, "the stored table").name)
    stamp = "max(_inserted_at)" if "_inserted_at" in rows.columns else "NULL"
    ((day, written),) = reading.engine.collect(rows.selectExpr(f"CAST(max({name}) AS date)", stamp))
    if day and written:
        seconds = datetime.strptime(f"{written:015d}", "%y%m%d%H%M%S%f").replace(tzinfo=UTC).timestamp()
        day = min(day, day_at(seconds, zone_of(reading.engine.spark)))
    return day or None


def _midnight(day: date, kind: str, zone: str) -> str:
    if kind != "timestamp":
        return f"DATE '{day}'" if kind == "date" else f"TIMESTAMP_NTZ '{day} 00:00:00'"
    if not (rules := zone_named(zone)):
        return f"CAST(DATE '{day}' AS timestamp)"
    since = datetime.combine(day, time(), rules) - datetime.fromtimestamp(0, UTC)
    return f"timestamp_micros({bigint(since // timedelta(microseconds=1))})"
