"""Columns with `renamed_from`. A rename rewrites the table, since column mapping would lock older readers out."""

from collections.abc import Callable, Iterable, Mapping

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.commits import NEXT_KEY
from pipetree.delta.names import folded, storable_name
from pipetree.delta.target import Target
from pipetree.engines.sql import ddl, literal, quote, rebuilt
from pipetree.errors import Code, PipetreeError
from pipetree.load.log import RENAMED
from pipetree.merge import audit
from pipetree.merge.schema.keeping import overwrite
from pipetree.merge.schema.settings import check_settings


def due_renames(table: Table, names: Iterable[str]) -> dict[str, str]:
    """From the folded old name to the new, where these columns have only the old."""
    present = set(map(folded, names))
    return {
        folded(old): storable_name(new)
        for old, new in table.renamed_columns.items()
        if folded(old) in present and folded(new) not in present
    }


def with_new_names(table: Table, rows: DataFrame) -> DataFrame:
    if not (table.renamed_columns and (due := due_renames(table, rows.columns))):
        return rows
    return rows.toDF(*(due.get(folded(name), name) for name in rows.columns))


def rename_columns(target: Target, before_first: Callable[[], None]) -> list[str]:
    """Those of the table and its quarantine. It gives a note for each."""
    table = target.table
    if not table.renamed_columns or (table.strategy == "replace" and not (table.window or table.sliced_by)):
        return []
    notes: dict[str, None] = {}
    for each in (
        Target(target.engine, own, target.before_commit) for own in (table, table.quarantine) if own
    ):
        if (stored := each.schema()) and (due := due_renames(table, stored.names)):
            # The rewrite records the file's settings, so it must not hide that another one has changed.
            check_settings(Target(each.engine, _with_old_names(each.table, due)), stored)
            if (
                each.table.surrogate_key
                and each.detail.has_identity
                and NEXT_KEY not in each.detail.properties
            ):
                raise PipetreeError(
                    Code.LAYOUT_CHANGED, "renaming a column would strip the table's identity column"
                )
            before_first()
            _rewrite(each, stored, due)
            notes |= {f"schema: {old!r} is renamed to {new!r}": None for old, new in due.items()}
    return list(notes)


def _rewrite(target: Target, stored: StructType, due: Mapping[str, str]) -> None:
    columns = _renamed(StructType([StructField(each.name, _kind(each, due)) for each in stored]), due)
    values = (
        _as(quote(old.name), old.dataType, new.dataType) for old, new in zip(stored, columns, strict=True)
    )
    rows = target.stored().selectExpr(*(f"{value} AS c{index}" for index, value in enumerate(values)))
    partition_by = [due.get(folded(name), name) for name in target.detail.partition_by]
    overwrite(target, rows, columns, partition_by, RENAMED, due)


def _as(value: str, old: DataType, new: DataType) -> str:
    """Not by a cast, which Sail makes by the fields' names."""
    if ddl(old) == ddl(new):
        return value
    if isinstance(old, ArrayType) and isinstance(new, ArrayType):
        return f"transform({value}, event -> {_as('event', old.elementType, new.elementType)})"
    assert isinstance(old, StructType)
    assert isinstance(new, StructType)
    fields = (
        f"{literal(after.name)}, {_as(f'{value}.{quote(before.name)}', before.dataType, after.dataType)}"
        for before, after in zip(old, new, strict=True)
    )
    return f"CASE WHEN {value} IS NOT NULL THEN named_struct({', '.join(fields)}) END"


def _kind(field: StructField, due: Mapping[str, str]) -> DataType:
    """Two of pipetree's own columns hold the user's by name."""
    kind = rebuilt(field.dataType)
    if field.name == audit.DELETED_AT and isinstance(kind, StructType):
        return _renamed(kind, due)
    if (
        field.name == audit.EVENTS
        and isinstance(kind, ArrayType)
        and isinstance(kind.elementType, StructType)
    ):
        fields = (
            StructField(each.name, _renamed(each.dataType, due))
            if isinstance(each.dataType, StructType)
            else each
            for each in kind.elementType
        )
        return ArrayType(StructType(list(fields)))
    return kind


def _renamed(fields: StructType, due: Mapping[str, str]) -> StructType:
    return StructType([StructField(due.get(folded(each.name), each.name), each.dataType) for each in fields])


def _with_old_names(table: Table, due: Mapping[str, str]) -> Table:
    old = {folded(new): name for name, new in due.items()}

    def back(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(old.get(folded(name), name) for name in names)

    return table.model_copy(
        update={
            "business_key": back(table.business_key),
            "partition_by": back(table.partition_by),
            "surrogate_key": table.surrogate_key and back([table.surrogate_key])[0],
            "merge": table.merge.model_copy(update={"sequence_by": back(table.merge.sequence_by)}),
        }
    )
