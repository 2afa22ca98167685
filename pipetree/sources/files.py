"""A batch from files."""

from collections.abc import Iterator

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from pipetree.config.systems import TEXT_OPTIONS, FileSystem, StreamSystem
from pipetree.delta.names import folded
from pipetree.engines.sql import quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge.schema.types import convert, fits
from pipetree.sources.listing import Listing
from pipetree.sources.reading import Reading
from pipetree.sources.text_files import read_text


def read_files(reading: Reading, system: FileSystem | StreamSystem, listing: Listing) -> DataFrame:
    if not listing.names:
        raise PipetreeError(Code.SOURCE_UNREADABLE, f"no file in {listing.root} matches the system's `path`")
    engine, options, declared = (
        reading.engine,
        reading.options(system.options),
        dict(_declared(reading, system)),
    )
    if system.file_format in TEXT_OPTIONS:
        return read_text(reading, listing, system.file_format, options, declared)
    options = {key: value for key, value in options.items() if key.lower() != "recursivefilelookup"}
    if any("=" in name.rpartition("/")[0] for name in listing.names):
        options.setdefault("basePath", listing.root)
    rows = engine.read_files(system.file_format, listing.paths, {"mergeSchema": "true", **options})
    return _as_declared(reading, rows, declared) if declared else rows


def _declared(reading: Reading, system: FileSystem | StreamSystem) -> Iterator[tuple[str, DataType]]:
    for name, kind in system.columns.items():
        try:
            (field,) = reading.engine.spark.sql(f"SELECT CAST(NULL AS {kind})").schema
        except (PySparkException, ValueError) as error:
            message = f"`columns` gives {name!r} the type {kind!r}, which Spark does not know"
            raise PipetreeError(Code.SOURCE_UNREADABLE, message) from error
        yield name, field.dataType


def _as_declared(reading: Reading, rows: DataFrame, declared: dict[str, DataType]) -> DataFrame:
    given, selected = {folded(field.name): field for field in rows.schema}, {}
    for name, kind in declared.items():
        if not (field := given.get(folded(name))):
            raise PipetreeError(Code.SOURCE_UNREADABLE, f"`columns` names {name!r}, which the files lack")
        if reading.engine.collect(
            rows.where(f"NOT {fits(quote(field.name), field.dataType, kind)}").limit(1)
        ):
            message = f"a value of {name!r} is no {kind.simpleString()}; change its type in `columns`"
            raise PipetreeError(Code.SOURCE_UNREADABLE, message)
        selected[field.name] = f"{convert(quote(field.name), field.dataType, kind)} AS {quote(field.name)}"
    return rows.selectExpr(*(selected.get(name, quote(name)) for name in rows.columns))
