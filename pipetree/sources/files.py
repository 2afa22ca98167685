"""A batch from files."""

from collections.abc import Mapping

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from pipetree.config.pipeline import is_url
from pipetree.config.systems import TEXT_OPTIONS, FileSystem, StreamSystem
from pipetree.delta.names import folded
from pipetree.engines.sql import quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge.schema.types import convert, fits
from pipetree.sources.folders import text_folders
from pipetree.sources.listing import Listing
from pipetree.sources.reading import Reading

_APPLIED = ("recursivefilelookup", "pathglobfilter")
"""By the listing."""


def read_files(reading: Reading, system: FileSystem | StreamSystem, listing: Listing) -> DataFrame:
    if not listing.names:
        raise PipetreeError(Code.SOURCE_UNREADABLE, f"no file in {listing.root} matches the system's `path`")
    engine, options = reading.engine, reading.options(system.options)
    declared = declared_types(reading, system.columns)
    # Here, since pyarrow takes a third of a second to import, which a project without files is spared.
    from pipetree.sources.parquet_files import engine_ready
    from pipetree.sources.text_files import read_text

    if system.file_format in TEXT_OPTIONS:
        return read_text(reading, listing, system.file_format, options, declared)
    if engine.reads_from_here(listing.root):
        reading.handed_over.extend(() if is_url(listing.root) else listing.paths)
        listing = engine_ready(reading, listing) if system.file_format == "parquet" else listing
    options = {key: value for key, value in options.items() if key.lower() not in _APPLIED}
    if any("=" in name.rpartition("/")[0] for name in listing.names):
        options.setdefault("basePath", listing.root)
    as_text = text_folders(reading, listing.names)
    as_text |= {name for name, kind in declared.items() if kind.simpleString() == "string"}
    rows = engine.read_files(system.file_format, listing.paths, {"mergeSchema": "true", **options}, as_text)
    return _as_declared(reading, engine.in_session_zone(rows), declared) if declared else rows


def declared_types(reading: Reading, columns: Mapping[str, str]) -> dict[str, DataType]:
    types = {}
    for kind in dict.fromkeys(columns.values()):
        try:
            (types[kind],) = reading.engine.spark.sql(f"SELECT CAST(NULL AS {kind})").schema
        except (PySparkException, ValueError) as error:
            name = next(name for name in columns if columns[name] == kind)
            message = f"`columns` gives {name!r} the type {kind!r}, which Spark does not know"
            raise PipetreeError(Code.SOURCE_UNREADABLE, message) from error
    return {name: types[kind].dataType for name, kind in columns.items()}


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
