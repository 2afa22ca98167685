"""Overwrites a table, and keeps what it has beside its rows.

Delta keeps properties and CHECK constraints by itself. A new schema brings its own comments, so it is given the old
ones. But it can bring neither NOT NULL nor clustering, which later commits put back. It names both, in case the run
dies first.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from pipetree.delta.names import folded
from pipetree.delta.target import Target
from pipetree.engines.sql import ddl, fields_in, quote
from pipetree.errors import Code, PipetreeError
from pipetree.merge.schema import settings
from pipetree.merge.schema.comments import with_comments

_OWED = "pipetree.owed"
_OF_ANY_TYPE = ("comment", "delta.invariants", "delta.generationExpression")


def overwrite(
    target: Target,
    rows: DataFrame,
    columns: StructType,
    partition_by: Sequence[str],
    label: str | None = None,
    renamed: Mapping[str, str] = {},
) -> None:
    """`columns` are those of `rows`, in order. `renamed` leads from a folded stored name to one of them."""
    if (stored := target.schema()) is None:
        return target.overwrite(
            rows, with_settings(target, with_comments(target.table, columns)), partition_by, label
        )
    detail = target.engine.detail(target.table.fqn)
    stored = detail.schema or stored
    is_laid_out_alike = list(map(folded, partition_by)) == list(map(folded, detail.partition_by))
    if ddl(stored) == ddl(columns) and is_laid_out_alike and settings.are_in(stored, target.table):
        return target.replace_rows(rows, columns, partition_by, label, bool(detail.cluster_by))
    stored = StructType(
        [
            StructField(
                renamed.get(folded(each.name), each.name), each.dataType, each.nullable, each.metadata
            )
            for each in stored
        ]
    )
    kept, names = with_comments(target.table, _fields_kept(columns, stored)), set(map(folded, columns.names))
    paths = (name.partition(".") for name in detail.cluster_by if not partition_by)
    clustered = ((renamed.get(folded(top), top), dot + rest) for top, dot, rest in paths)
    cluster_by = [top + rest for top, rest in clustered if folded(top) in names]
    if not_null := _not_null(kept):
        some_null = " OR ".join(f"{path} IS NULL" for path in not_null)
        if target.engine.collect(rows.toDF(*columns.names).where(some_null).selectExpr("1").limit(1)):
            raise PipetreeError(Code.CONSTRAINT_BROKEN, f"a row breaks NOT NULL on {' or '.join(not_null)}")
    owed = {}
    if (cluster_by or not_null) and (head := target.log.head()):
        owed[_OWED] = json.dumps({"version": head.number + 1, "cluster_by": cluster_by, "not_null": not_null})
    target.overwrite(rows, with_settings(target, kept, owed), partition_by, label)
    if owed:
        _put_back(target, cluster_by, not_null)


def finish_overwrite(target: Target, stored: StructType) -> None:
    """Unless others have changed the table since, who may have meant it as it is."""
    text = stored["_execution_id"].metadata.get(_OWED) if "_execution_id" in stored.names else None
    if isinstance(text, str) and (head := target.log.head()):
        owed = json.loads(text)
        if head.number - owed["version"] < bool(owed["cluster_by"]) + len(owed["not_null"]):
            _put_back(target, owed["cluster_by"], owed["not_null"])


def with_settings(target: Target, columns: StructType, more: dict[str, str] | None = None) -> StructType:
    marks = {settings.KEY: settings.settings_of(target.table), **(more or {})}
    return StructType(
        [
            StructField(each.name, each.dataType, each.nullable, each.metadata | marks)
            if each.name == "_execution_id"
            else each
            for each in columns
        ]
    )


def _put_back(target: Target, cluster_by: Sequence[str], not_null: Sequence[str]) -> None:
    detail = target.engine.detail(target.table.fqn)
    if cluster_by and not detail.cluster_by:
        columns = (".".join(map(quote, name.split("."))) for name in cluster_by)
        target.execute(f"ALTER TABLE {target.name} CLUSTER BY ({', '.join(columns)})")
    still = _not_null(detail.schema or target.stored().schema)
    for path in not_null:
        name = f"{re.sub(r'[^a-z0-9_]', '', path.lower())}_not_null_{hashlib.sha256(path.encode()).hexdigest()[:4]}"
        if path not in still and f"delta.constraints.{name}" not in detail.properties:
            # Delta cannot make a column NOT NULL again, but enforces this just the same.
            target.execute(
                f"ALTER TABLE {target.name} ADD CONSTRAINT {quote(name)} CHECK ({path} IS NOT NULL)"
            )


def _not_null(schema: StructType) -> list[str]:
    return [path for path, field in fields_in(schema) if path and not field.nullable]


def _fields_kept(new: StructType, old: StructType) -> StructType:
    before = {folded(each.name): each for each in old}
    return StructType(
        [
            _field_kept(each, before[folded(each.name)]) if folded(each.name) in before else each
            for each in new
        ]
    )


def _field_kept(new: StructField, old: StructField) -> StructField:
    is_retyped = ddl(old.dataType) != ddl(new.dataType)
    metadata = {
        key: value
        for key, value in old.metadata.items()
        if key in _OF_ANY_TYPE or not (is_retyped or key.startswith(("delta.", "SPARK::", "pipetree.")))
    }
    return StructField(new.name, _kept(new.dataType, old.dataType), old.nullable, metadata)


def _kept(new: DataType, old: DataType) -> DataType:
    if isinstance(new, StructType) and isinstance(old, StructType):
        return _fields_kept(new, old)
    if isinstance(new, ArrayType) and isinstance(old, ArrayType):
        return ArrayType(_kept(new.elementType, old.elementType))
    if isinstance(new, MapType) and isinstance(old, MapType):
        return MapType(_kept(new.keyType, old.keyType), _kept(new.valueType, old.valueType))
    return new
