"""Brings CSV and JSON files to the engine as columns of text, which it casts."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import partial

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DataType

from pipetree.config.zones import zone_named
from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import quote
from pipetree.engines.zones import zone_of
from pipetree.errors import Code, PipetreeError
from pipetree.merge.schema.held import Held
from pipetree.sources.inference.scanner import Scanner
from pipetree.sources.inference.spark_types import keep_stored_text, notes_of, order_columns, prime, type_of
from pipetree.sources.inference.values import Column
from pipetree.sources.listing import Listing
from pipetree.sources.ordering import check_text_order
from pipetree.sources.reading import Reading
from pipetree.sources.scanning import scan_here, scan_on_workers


def read_text(
    reading: Reading,
    listing: Listing,
    file_format: str,
    options: Mapping[str, str],
    declared: Mapping[str, DataType],
    source_zone: tzinfo | None = None,
) -> DataFrame:
    source, table = listing.root, reading.table
    if listing.names == [""]:
        # A file's name says how it is packed.
        folder, _, name = listing.root.rpartition("/")
        listing = replace(listing, root=folder, names=[name])
    options = {key.lower(): value for key, value in options.items()}
    zone = zone_named(zone_of(reading.engine.spark)) or UTC
    scanner = Scanner(file_format == "csv", options, zone, source_zone or reading.source_zone)
    prime(scanner, table, reading.stored_fields, declared)
    held = None
    if reading.stored and table.schema_policy == "evolve":
        held = Held(Target(reading.engine, table), reading.stored)
    scan = scan_here if reading.engine.reads_from_here(listing.root) else scan_on_workers
    texts = scan(reading, listing, scanner, partial(keep_stored_text, scanner, held))
    reading.notes.update(dict.fromkeys(notes_of(scanner)))
    present = [column for column in scanner.root.parts.values() if column.is_present]
    absent = _absent(scanner, bool(present), source)
    ordering = set(map(folded, order_columns(table)))
    values = [(column, f"c{index}") for index, column in enumerate(present)]
    for column, value in values:
        if column.is_key:
            _check_key(reading, texts, column, value)
    rows = texts.selectExpr(
        *(_cast(*each, ordering) for each in [*values, *((column, "NULL") for column in absent)])
    )
    for column in present:
        is_inferred_text = type_of(column) == "string" and column.has_values and not column.is_declared
        if is_inferred_text and folded(column.name) in ordering:
            check_text_order(reading, rows, column.name, scanner.is_csv)
    return rows


def _absent(scanner: Scanner, has_columns: bool, source: str) -> list[Column]:
    """Those that the batch has although no file does."""
    columns = [each for each in scanner.root.parts.values() if not each.is_present]
    absent = [each for each in columns if each.is_declared or (each.given and not has_columns)]
    if not (has_columns or absent):
        message = "it holds no object to take columns from; declare `columns`"
        raise PipetreeError(Code.SOURCE_UNREADABLE, message, source)
    if absent and scanner.is_csv:
        message = f"`columns` names {absent[0].name!r}, which its header lacks"
        raise PipetreeError(Code.SOURCE_UNREADABLE, message, source)
    return absent


def _cast(column: Column, value: str, ordering: set[str]) -> str:
    # A watermark needs a type even while it has no value.
    has_type = column.has_values or column.given or folded(column.name) in ordering
    typed = f"CAST({value} AS {type_of(column)})" if has_type else "NULL"
    return f"{typed} AS {quote(column.name)}"


def _check_key(reading: Reading, texts: DataFrame, column: Column, value: str) -> None:
    kind, name = type_of(column), column.name
    if kind == "timestamp" and (time := column.examples.get("skipped")):
        message = f"the key {name!r} has the time {time!r}, which the session's zone skips, so it would become another"
        remedy = f"Declare `columns: {{{name}: timestamp_ntz}}`"
        raise PipetreeError(Code.UNUSABLE_COLUMN, f"{message}. {remedy}")
    if kind.startswith(("double", "float", "decimal")) and not column.is_declared:
        spellings = texts.selectExpr(f"{value} AS text", f"CAST({value} AS {kind}) AS key").groupBy("key")
        ends = spellings.agg(functions.min("text").alias("one"), functions.max("text").alias("other"))
        for _, one, other in reading.engine.collect(ends.where("one <> other").limit(1)):
            message = f"the keys {one!r} and {other!r} of {name!r} would be one {kind}. If they are, declare that type"
            raise PipetreeError(Code.UNUSABLE_COLUMN, f"{message} in `columns`; if not, rebuild with --init")
