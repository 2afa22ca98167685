"""Where text files are scanned: in this process if it can reach them, and else on the engine's workers."""

import copy
import io
import json
import posixpath
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from pipetree.delta import names
from pipetree.errors import Code, PipetreeError
from pipetree.sources.inference import columns, patterns, values
from pipetree.sources.inference import scanner as scanner_module
from pipetree.sources.inference.scanner import Scanner
from pipetree.sources.inference.spark_types import type_of
from pipetree.sources.listing import Listing
from pipetree.sources.reading import Reading, vanished
from pipetree.sources.text import buffer, csv_rows, headers, json_rows
from pipetree.sources.text.buffer import Unreadable

_SENT = (names, buffer, csv_rows, headers, json_rows, columns, patterns, values, scanner_module)


def scan_here(
    reading: Reading, listing: Listing, scanner: Scanner, after_pass: Callable[[], None]
) -> DataFrame:
    """The rows go to a temporary file as they are read. Most files need one pass."""
    spool = f"{reading.temporary_folder()}/rows.parquet"
    while True:
        scanner.start_pass()
        schemas = _write(spool, _tables(reading, listing, scanner))
        after_pass()
        if schemas < 2 and scanner.is_settled:
            engine = reading.engine
            return (
                engine.spark.read.schema(_schema(scanner)).parquet(engine.readable(spool))
                if schemas
                else engine.spark.range(0)
            )


def _tables(reading: Reading, listing: Listing, scanner: Scanner) -> Iterator[pa.Table]:
    for name in listing.names:
        with reading.opened(listing.path(name)) as file:
            try:
                yield from scanner.tables(name, file, listing.parts.get(name))
            except Unreadable as error:
                raise _refusal(listing.path(name), *error.args) from None


def _write(path: str, tables: Iterable[pa.Table]) -> int:
    """How many schemas they had. The file is of use only if that is one."""
    schemas: list[pa.Schema] = []
    waiting: list[pa.Table] = []
    with ExitStack() as files:
        for table in tables:
            if not schemas:
                writer = pq.ParquetWriter(path, table.schema, use_dictionary=False, write_statistics=False)
                files.enter_context(writer)
            if table.schema not in schemas[-1:]:
                schemas.append(table.schema)
            if not schemas[1:]:
                waiting.append(table)
            # Each write is a row group, of which many small files must not make as many.
            if len(waiting) > 500 or (waiting and len(table) > 100):
                writer.write_table(pa.concat_tables(waiting))
                waiting.clear()
        if waiting:
            writer.write_table(pa.concat_tables(waiting))
    return len(schemas)


def scan_on_workers(
    reading: Reading, listing: Listing, scanner: Scanner, after_pass: Callable[[], None]
) -> DataFrame:
    """A worker reads a file whole. The driver gets only what was learnt of its columns."""
    parts = listing.parts

    def learn(name: str, content: bytes) -> Iterator[pa.RecordBatch]:
        own, error = copy.deepcopy(scanner), None
        try:
            for _ in own.tables(name, io.BytesIO(content), parts.get(name)):
                pass
        except Unreadable as unreadable:
            error = unreadable.args
        yield pa.record_batch([[json.dumps([name, zlib.crc32(content), error, own.findings()])]], ["found"])

    def give(name: str, content: bytes) -> Iterator[pa.RecordBatch]:
        if zlib.crc32(content) != checksums[name]:
            raise ValueError(f"{name} changed while it was read; run again")
        for table in copy.deepcopy(scanner).tables(name, io.BytesIO(content), parts.get(name)):
            yield from table.to_batches()

    while True:
        scanner.start_pass()
        found = {
            name: rest
            for name, *rest in _collected(reading, _over_files(reading, listing, learn, "found string"))
        }
        checksums = {name: each[0] for name, each in found.items()}
        for name in listing.names:
            if name not in found:
                _check_empty(reading, listing, scanner, name)
            elif error := found[name][1]:
                raise _refusal(listing.path(name), *error)
            else:
                scanner.include(found[name][2])
        after_pass()
        if scanner.is_settled:
            return _over_files(reading, listing, give, _schema(scanner))


def _collected(reading: Reading, found: DataFrame) -> list[Any]:
    try:
        return [json.loads(row[0]) for row in reading.engine.collect(found)]
    except Exception as error:
        if any(
            words in str(error)
            for words in ("No module named 'pyarrow'", "No module named 'pandas'", "PACKAGE_NOT_INSTALLED")
        ):
            message = "CSV and JSON are read on the workers, whose Python needs pyarrow and pandas. Install both there"
            raise PipetreeError(
                Code.ENGINE_NOT_INSTALLED, f"{message} and on the driver, or use `type: spark`"
            ) from None
        raise


def _check_empty(reading: Reading, listing: Listing, scanner: Scanner, name: str) -> None:
    """Spark passes over a file of no bytes; and, if it is so set, over one that is gone."""
    path = listing.path(name)
    if reading.engine.files(path).under(path, "") is None:
        raise vanished(path)
    try:
        list(scanner.tables(name, io.BytesIO()))
    except Unreadable as error:
        raise _refusal(path, *error.args) from None


def _over_files(
    reading: Reading,
    listing: Listing,
    batches_of: Callable[[str, bytes], Iterator[pa.RecordBatch]],
    schema: str,
) -> DataFrame:
    for module in _SENT:
        cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
    root, engine = posixpath.normpath(re.sub(r"^\w+:(//)?", "", listing.root)) + "/", reading.engine

    def scan(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for path, content in zip(*batch.columns, strict=True):
                yield from batches_of(path.as_py().partition(root)[2], content.as_py())

    reader = engine.spark.read.format("binaryFile").option("recursiveFileLookup", "true")
    files = reader.load(list(map(engine.readable, listing.paths))).select("path", "content")
    return files.mapInArrow(scan, schema)


def _schema(scanner: Scanner) -> str:
    kinds = [type_of(column, as_text=True) for column in scanner.root.parts.values() if column.is_present]
    return ", ".join(f"c{index} {kind}" for index, kind in enumerate([*kinds, "string"]))


def _refusal(path: str, message: str, line: int | None) -> PipetreeError:
    code = Code.OVER_LIMIT if "over the limit" in message else Code.SOURCE_UNREADABLE
    return PipetreeError(code, message, f"{path}:{line}" if line else path)
