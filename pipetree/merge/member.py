"""The unknown member: the row that facts without a match point to."""

from pyspark.sql.types import DateType, NumericType, StringType, TimestampNTZType, TimestampType

from pipetree.engines.sql import all_of, ddl, quote, same
from pipetree.errors import Code, PipetreeError
from pipetree.merge.schema.shape import Column, Shape, refs


def member_key(shape: Shape) -> dict[str, str]:
    return {column.ref: f"CAST({_value(column)} AS {ddl(column.kind)})" for column in shape.key}


def is_member(shape: Shape, side: str) -> str:
    if not shape.table.unknown_member:
        return "false"
    return same(refs(side, shape.key), list(member_key(shape).values()))


def is_stored_member(shape: Shape) -> str:
    key = member_key(shape)
    return all_of(f"{quote(column.name)} <=> {key[column.ref]}" for column in shape.key)


def _value(column: Column) -> str:
    if isinstance(column.kind, NumericType):
        return "-1"
    if isinstance(column.kind, StringType):
        return "NULL"
    if isinstance(column.kind, DateType | TimestampType | TimestampNTZType):
        return "'1900-01-01'"
    message = f"the key column {column.name!r} is a {column.kind.simpleString()}"
    raise PipetreeError(
        Code.UNUSABLE_COLUMN, f"{message}; `unknown_member` needs numbers, text, dates or timestamps"
    )
