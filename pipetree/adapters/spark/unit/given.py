"""What a unit test gives a table in place of a parent or of its source."""

from dataclasses import replace
from pathlib import PurePath
from typing import Literal

from pyspark.sql import DataFrame, functions

from pipetree.adapters.spark.unit.values import Written, frame_of, kind_of
from pipetree.config.systems import FileSystem, StreamSystem
from pipetree.config.tables import Source, Table
from pipetree.config.unit_tests import SOURCE
from pipetree.engines.sql import ddl, null
from pipetree.errors import Code, PipetreeError
from pipetree.graph.unit_tests import Case
from pipetree.merge import audit
from pipetree.sources.files import declared_types, read_files
from pipetree.sources.listing import list_files
from pipetree.sources.reading import Reading

_FORMATS: dict[str, Literal["csv", "json", "parquet"]] = {
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".parquet": "parquet",
}


def given_frame(reading: Reading, case: Case, number: int, name: str, stamp: audit.Stamp) -> DataFrame:
    input_, given = case.inputs[name], case.test.runs[number].given[name]
    system = reading.pipeline.systems[reading.source.system] if input_ == SOURCE else None
    files = system if isinstance(system, FileSystem | StreamSystem) else None
    declared = {column: kind for column, (kind, _) in case.types(input_).items()}
    if isinstance(given, str):
        rows = _from_file(reading, case.path(given), files, declared, input_ == SOURCE)
    else:
        rows = _written_out(reading, case, number, name, files.columns if files else {})
    parent = next((each for fqn, each in reading.pipeline.tables.items() if fqn.lower() == input_), None)
    return _with_audit_columns(rows, parent, stamp) if parent else rows


def _written_out(
    reading: Reading, case: Case, number: int, name: str, of_system: dict[str, str]
) -> DataFrame:
    """Each run has only the columns that it names, and a column has one type in all of them."""
    input_, all_rows = case.inputs[name], list(case.rows(case.inputs[name]))
    own = [Written(case.place(*path), row) for path, row in all_rows if path[1] == number]
    kinds = {column.lower(): kind for column, kind in declared_types(reading, of_system).items()}
    for column, (kind, path) in case.types(input_).items():
        try:
            kinds[column.lower()] = declared_types(reading, {column: kind})[column]
        except PipetreeError:
            raise PipetreeError(
                Code.INVALID_VALUE, f"{kind!r} is no type of Spark's", case.place(*path)
            ) from None
    written = [each.values for each in own] or [row for _, row in all_rows]
    names = {column.lower(): column for row in [*written, case.types(input_)] for column in row}
    if not names:
        message = f"no row shows the columns of {name}; list them in `types`"
        raise PipetreeError(Code.MISSING_KEY, message, case.place("runs", number, "given", name))
    for column in names.keys() - kinds.keys():
        kinds[column] = kind_of(
            value for _, row in all_rows for key, value in row.items() if key.lower() == column
        )
    return frame_of(reading.engine, own, {spelling: kinds[column] for column, spelling in names.items()})


def _from_file(
    reading: Reading,
    path: str,
    like: FileSystem | StreamSystem | None,
    types: dict[str, str],
    is_source: bool,
) -> DataFrame:
    """A source's file is read with its system's options, if it is of that system's format."""
    form = _FORMATS[PurePath(path).suffix.lower()]
    options, columns = (like.options, like.columns) if like and like.file_format == form else ({}, {})
    options = {key: value for key, value in options.items() if key.lower() != "pathglobfilter"}
    system = FileSystem(type=form, path=path, options=options, columns=columns | types)
    if not is_source:
        plain = Table(
            fqn=reading.table.fqn,
            name="",
            layer="",
            strategy="replace",
            source=Source(system="-", object="-"),
        )
        reading = replace(reading, table=plain, stored=None)
    if not reading.files(located := reading.locate(path)).under(located, ""):
        raise PipetreeError(Code.SOURCE_UNREADABLE, f"the file {located} does not exist")
    return read_files(reading, system, list_files(reading, system))


def _with_audit_columns(rows: DataFrame, parent: Table, stamp: audit.Stamp) -> DataFrame:
    """Logic may read them, as in `WHERE _is_current`. A row that leaves one out is current and not deleted."""
    kinds = audit.COMMON | (audit.HISTORY if parent.strategy == "scd2" else {})
    usual, given = audit.fresh(parent, stamp), {name.lower() for name in rows.columns}
    for name in given & {"_is_current", "_is_deleted"}:
        rows = rows.withColumn(name, functions.expr(f"coalesce(CAST({name} AS boolean), {usual[name]})"))
    added = (
        f"CAST({usual.get(name) or null(kind)} AS {ddl(kind)}) AS {name}"
        for name, kind in kinds.items()
        if name not in given
    )
    return rows.selectExpr("*", *added)
