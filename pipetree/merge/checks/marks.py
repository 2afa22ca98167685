"""Marks the rows that break a table's checks: column `failed_N` shows such a row, and is otherwise NULL."""

import re
from collections.abc import Callable, Iterable, Sequence

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DataType, StringType, StructType

from pipetree.config.checks import Check, References
from pipetree.config.tables import Table
from pipetree.delta.names import folded
from pipetree.engines.sql import all_of, any_of, comparable, ddl, literal, quote
from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.merge import audit
from pipetree.merge.checks.conditions import with_condition

Reader = Callable[[str], DataFrame | None]
"""From an fqn to that table's rows, if it is stored."""


def positional(frame: DataFrame, table: Table) -> DataFrame:
    """The frame's columns as r0, r1, …, so that none can clash with ours; `deleted`; and each `expect`."""
    names = [f"r{index}" for index in range(len(frame.columns))]
    conditions = {"deleted": (table.merge.delete_when, "delete_when")}
    conditions |= {f"expect_{index}": (check.expect, "expect") for index, check in enumerate(table.checks)}
    for name, (condition, key) in conditions.items():
        if condition:
            frame = with_condition(frame, f"_pipetree_{name}", condition, key)
            names.append(name)
    deleted = "deleted <=> true" if table.merge.delete_when else "false"
    return frame.toDF(*names).withColumn("deleted", functions.expr(deleted))


def with_failures(rows: DataFrame, schema: StructType, table: Table, checked: str, read: Reader) -> DataFrame:
    """`rows` is `positional` of a frame with `schema`. Only rows that meet `checked` can fail."""
    columns = _Columns(schema)
    rows = rows.selectExpr("*", f"{checked} AS checked")
    for index, check in enumerate(table.checks):
        refs = columns.refs(check.columns, f"the check {check.name}")
        if check.references:
            rows = _joined(rows, columns, table, check.references, f"known_{index}", read)
        shown = columns.shown([*table.business_key, *check.columns, *columns.named_in(check.expect or "")])
        broken = _broken(check, index, refs, columns)
        rows = rows.selectExpr("*", f"IF(checked AND {broken}, {shown}, NULL) AS failed_{index}")
    return rows


class _Columns:
    def __init__(self, schema: StructType) -> None:
        self._schema = schema
        self._at = {folded(field.name): index for index, field in enumerate(schema)}
        self.kinds: dict[str, DataType] = {f"r{index}": field.dataType for index, field in enumerate(schema)}

    def refs(self, names: Iterable[str], named_by: str, owner: str = "the batch") -> list[str]:
        for name in names:
            if folded(name) not in self._at:
                hint = did_you_mean(name, self._schema.names, or_list=True)
                raise PipetreeError(
                    Code.MISSING_COLUMN, f"{owner} has no column {name!r}, which {named_by} names.{hint}"
                )
        return [f"r{self._at[folded(name)]}" for name in names]

    def named_in(self, sql: str) -> list[str]:
        return [
            name for name in self._schema.names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.I)
        ]

    def shown(self, names: Sequence[str]) -> str:
        known = [self._at[name] for name in dict.fromkeys(map(folded, names)) if name in self._at]
        own = [index for index, field in enumerate(self._schema) if not audit.is_ours(field.name)]
        pairs = (
            f"{literal(self._schema[index].name + '=')} || coalesce(left(CAST(r{index} AS string), 60), 'NULL')"
            for index in known or own[:3]
        )
        return f"concat_ws(', ', {', '.join(pairs)})"


def _broken(check: Check, index: int, refs: list[str], columns: _Columns) -> str:
    any_null = any_of(f"{ref} IS NULL" for ref in refs)
    if check.not_null:
        return any_null
    if check.unique:
        group = ", ".join(comparable(ref, columns.kinds[ref]) for ref in refs)
        return f"{any_of(f'{ref} IS NOT NULL' for ref in refs)} AND count(*) OVER (PARTITION BY checked, {group}) > 1"
    if check.accepted_values:
        kind = columns.kinds[refs[0]]
        accepted = ", ".join(
            f"try_cast({literal(value)} AS {ddl(kind)})" for value in check.accepted_values.values
        )
        return f"NOT {any_null} AND NOT coalesce({refs[0]} IN ({accepted}), false)"
    if check.references:
        return f"NOT {any_null} AND known_{index} IS NULL"
    return f"(expect_{index} <=> false)" if check.expect else "false"


def _joined(
    rows: DataFrame, columns: _Columns, table: Table, check: References, known: str, read: Reader
) -> DataFrame:
    names, own = check.key or check.column, columns.refs(check.column, "`references`")
    keys = [f"{known}_{index}" for index in range(len(names))]
    sources = []
    if (parent := read(check.table)) is not None:
        _Columns(parent.schema).refs(names, "`references`", check.table)
        sources.append(parent.selectExpr(*(quote(folded(name)) for name in names)).toDF(*keys))
    if check.table == table.fqn:
        sources.append(rows.where("checked").select(*columns.refs(names, "`references`")).toDF(*keys))
    if not sources:
        raise PipetreeError(Code.NOT_STORED, f"{check.table}, which `references` names, is not stored yet")
    stored = (sources[0].union(sources[1]) if sources[1:] else sources[0]).distinct()

    def equal(ref: str, key: str) -> str:
        # Spark would cast the text to the other type, and raise on the very rows that are to be found.
        is_text = [isinstance(kind, StringType) for kind in (columns.kinds[ref], stored.schema[key].dataType)]
        return (
            f"CAST({ref} AS string) = CAST({key} AS string)" if is_text[0] != is_text[1] else f"{ref} = {key}"
        )

    matched = functions.expr(all_of(map(equal, own, keys)))
    return rows.join(stored.selectExpr("*", f"true AS {known}"), matched, "left").drop(*keys)
