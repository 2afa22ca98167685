"""scd2 under `any_order`: a key's versions are worked out afresh from all of its events."""

from collections.abc import Collection, Sequence
from typing import Any

from pyspark.sql.types import ArrayType, BooleanType, DataType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of, comparable, descending, literal, null, quote, same
from pipetree.merge import audit
from pipetree.merge.audit import EVENTS
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import Column, Shape, agree, by_name, listed, refs, values
from pipetree.merge.staging import DELETE, INSERT, UPDATE, Staging
from pipetree.merge.strategies.base import Changes
from pipetree.merge.strategies.keyed import Keyed


class Scd2AnyOrder(Keyed):
    name = "scd2"
    keeps_versions = True

    def serves(self, table: Table) -> bool:
        return super().serves(table) and table.merge.any_order

    def own_columns(self, shape: Shape, stored: Collection[str]) -> dict[str, DataType]:
        # A value is wrapped, so that a column that an event lacked differs from one that held NULL.
        data = StructType([StructField(column.name, _wrapper(column)) for column in _data(shape)])
        event = StructType([StructField("deleted", BooleanType()), StructField("data", data)])
        first = shape.sequence[0].kind
        return (
            audit.COMMON
            | audit.HISTORY
            | {"_valid_from": first, "_valid_to": first, EVENTS: ArrayType(event)}
        )

    def locator(self, shape: Shape) -> list[Column]:
        return shape.sequence

    def dated_by(self, table: Table) -> Sequence[str]:
        return table.merge.sequence_by

    def of_batch(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        query = _changes(staging)
        return Changes(
            [query], 0 if staging.table else target.query(f"SELECT count(*) FROM ({query}) c")[0][0]
        )


def _changes(staging: Staging) -> str:
    shape = staging.shape
    key, data = listed("", shape.key), _data(shape)
    tracked = [column for column in data if column not in shape.sequence + shape.ignored]
    wrapped_sequence = ", ".join(f"{column.ref}.value" for column in shape.sequence)
    in_order = f"OVER (PARTITION BY {key} ORDER BY n)"

    def each(template: str, columns: list[Column] = data) -> str:
        return ", ".join(template.format(ref=column.ref, name=quote(column.name)) for column in columns)

    arrived = ", ".join(
        f"{null(_wrapper(column)) if column.given is None else f'named_struct({_VALUE}, {column.ref})'} AS {column.ref}"
        for column in data
    )
    ties = descending(["deleted", *(comparable(column.ref, _wrapper(column)) for column in by_name(data))])
    given = {column.name.lower(): f"e.{column.ref}" for column in data}
    fields = ", ".join(
        f"{literal(field.name)}, {given.get(field.name.lower(), null(field.dataType))}"
        for field in _event_fields(shape)
    )
    continues = all_of(f"lag({value}) {in_order} <=> {value}" for value in values("", tracked))
    return f"""
        WITH old AS (
            SELECT * FROM {staging.stored} s LEFT SEMI JOIN {staging.kept} b ON {shape.same_key("b", "s")}
        ), received AS (
            SELECT {key}, deleted, {arrived} FROM {staging.kept} b
            UNION ALL
            SELECT {key}, e.deleted, {each("e.data.{name}")} FROM (SELECT {key}, explode({EVENTS}) AS e FROM old) x
        ), ranked AS (
            SELECT *, row_number() OVER (PARTITION BY {key}, {wrapped_sequence} ORDER BY {ties}) AS place FROM received
        ), numbered AS (
            SELECT *, row_number() OVER (PARTITION BY {key} ORDER BY {wrapped_sequence}) AS n
            FROM ranked WHERE place = 1
        ), filled AS (
            SELECT {key}, n, deleted, named_struct('deleted', deleted, 'data', named_struct({fields})) AS event,
                {each(f"(last(e.{{ref}}, true) {in_order}).value AS {{ref}}")}
            FROM numbered e
        ), compared AS (
            SELECT *, lag(deleted) {in_order} <=> deleted AND (deleted OR {continues}) AS continues FROM filled
        ), grouped AS (
            SELECT *, sum(IF(continues, 0, 1)) {in_order} AS version FROM compared
        ), versions AS (
            SELECT {key}, min(n) AS n, max(deleted) AS _is_deleted, {each("max_by({ref}, n) AS {ref}")},
                {each("min_by({ref}, n) AS first_{ref}", shape.sequence)},
                transform(array_sort(collect_list(struct(n, event)), (x, y) -> x.n - y.n), x -> x.event) AS {EVENTS}
            FROM grouped GROUP BY {key}, version
        ), new AS (
            SELECT *, first_{shape.sequence[0].ref} AS _valid_from,
                lead(first_{shape.sequence[0].ref}) {in_order} AS _valid_to,
                lead(n) {in_order} IS NULL AND NOT _is_deleted AS _is_current
            FROM versions
        )
        {_differences(staging, tracked)}
    """


_VALUE = "'value'"


def _data(shape: Shape) -> list[Column]:
    return [column for column in shape.business if column not in shape.key]


def _event_fields(shape: Shape) -> list[StructField]:
    """In their stored order, which need not be that of the table's columns: structs are compared by position."""
    events: Any = shape.named([EVENTS])[0].kind
    return list(events.elementType["data"].dataType)


def _wrapper(column: Column) -> StructType:
    return StructType([StructField("value", column.kind)])


def _differences(staging: Staging, tracked: list[Column]) -> str:
    """Between the versions `new` and the stored rows `old`. A version stays the same row while its first event does."""
    shape = staging.shape
    interval = shape.named(["_is_deleted", "_valid_from", "_valid_to", "_is_current"])
    derived = [*_data(shape), *interval, *shape.named([EVENTS])]
    same_start = same(
        [f"v.first_{ref}" for ref in refs("", shape.sequence)],
        [f"s.{EVENTS}[0].data.{quote(column.name)}.value" for column in shape.sequence],
    )
    row = staging.row(
        f"CASE WHEN s.found IS NULL THEN {INSERT} WHEN v.n IS NULL THEN {DELETE} ELSE {UPDATE} END",
        {column.ref: f"IF(s.found, s.{column.ref}, v.{column.ref})" for column in shape.key}
        | {column.ref: f"v.{column.ref}" for column in derived}
        | audit.restamped(shape.table, staging.stamp, f"NOT {agree('v', 's', tracked + interval)}")
        | {
            "_inserted_at": f"coalesce(s._inserted_at, {audit.fresh(shape.table, staging.stamp)['_inserted_at']})"
        },
    )
    return f"""
        SELECT {row} FROM new v FULL JOIN old s ON {shape.same_key("v", "s")} AND {same_start}
        WHERE NOT {agree("v", "s", derived)}
    """
