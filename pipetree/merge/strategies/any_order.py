"""scd2 under `any_order`: a key's versions are worked out afresh from all of its events."""

from collections.abc import Collection, Sequence
from typing import Any

from pyspark.sql.types import ArrayType, BooleanType, DataType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.target import Target
from pipetree.engines.sql import all_of, comparable, literal, null, packed, quote, rank, same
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
        query = _changes(staging, _lacking(target, staging))
        if not staging.table:
            return Changes([query], target.query(f"SELECT count(*) FROM ({query}) c")[0][0])
        return Changes([query], 0, _keys_gone(target, staging, query) if target.table.surrogate_key else [])


def _keys_gone(target: Target, staging: Staging, changes: str) -> list[str]:
    shape, name = staging.shape, target.table.surrogate_key or ""
    located = all_of(
        f"{shape.as_compared(f't.{quote(column.name)}', column)} <=> c.{prefix}{column.ref}"
        for prefix, columns in (("", shape.key), ("was_", staging.locator))
        for column in columns
    )
    found = target.query(f"""
        SELECT t.{quote(name)} AS gone, count(*) OVER () AS n
        FROM (SELECT * FROM ({changes}) c WHERE op = {DELETE}) c JOIN (SELECT * FROM {staging.table}) t ON {located}
        ORDER BY gone LIMIT {_KEYS_SHOWN}
    """)
    if not found:
        return []
    more = f" and {rest:,} more" if (rest := found[0].n - len(found)) else ""
    keys = ", ".join(str(row.gone) for row in found)
    return [f"late events have joined versions, so these values of {name} are gone: {keys}{more}"]


def _lacking(target: Target, staging: Staging) -> set[Column]:
    """The columns that some event may lack. Each costs a window, so of a wide table the events are asked."""
    data = _data(staging.shape)
    lacking = {column for column in data if column.given is None or (staging.table and column.stored is None)}
    if not staging.table or len(data) <= _NARROW:
        return set(data) if staging.table else lacking
    marks = ", ".join(f"e.data.{quote(column.name)} IS NULL" for column in data)
    events = f"SELECT explode({EVENTS}) AS e FROM {_old(staging)} s"
    found = target.query(f"SELECT DISTINCT array({marks}) FROM ({events}) x")
    return lacking | {column for (row,) in found for column, lacks in zip(data, row, strict=True) if lacks}


def _old(staging: Staging) -> str:
    return f"(SELECT * FROM {staging.stored} s LEFT SEMI JOIN {staging.kept} b ON {staging.shape.same_key('b', 's')})"


def _changes(staging: Staging, lacking: set[Column]) -> str:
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
    ties = ["deleted", packed(comparable(column.ref, _wrapper(column)) for column in by_name(data)), "is_old"]
    latest = (
        f"(last(e.{each.ref}, true) {in_order})" if each in lacking else f"e.{each.ref}" for each in data
    )
    carried = ", ".join(f"{value}.value AS {column.ref}" for value, column in zip(latest, data, strict=True))
    unpacked = ", ".join(f"state.f{index} AS {column.ref}" for index, column in enumerate(data))
    given = {column.name.lower(): f"e.{column.ref}" for column in data}
    fields = ", ".join(
        f"{literal(field.name)}, {given.get(field.name.lower(), null(field.dataType))}"
        for field in _event_fields(shape)
    )
    # With surrogate keys, each old event brings the number of its stored version along, as `was`.
    old, was, claims, heir = _old(staging), "0", "false", "0"
    if _keeps_keys(staging):
        start = listed("", shape.sequence)
        old = f"(SELECT *, row_number() OVER (PARTITION BY {key} ORDER BY {start}) AS nth FROM {old} s)"
        was = f"max(nth) OVER (PARTITION BY {key}, {wrapped_sequence})"
        # A stored version goes on in the one that has the earliest of its events; a corrected event counts last.
        claims = f"{rank(f'{key}, was', ['is_old', '-n'])} = 1"
        heir = "coalesce(min(IF(claims AND is_old, was, NULL)), min(IF(claims, was, NULL)))"
    nth = "nth" if _keeps_keys(staging) else "0 AS nth"
    return f"""
        WITH old AS {old}, received AS (
            SELECT {key}, deleted, false AS is_old, CAST(NULL AS int) AS nth, {arrived} FROM {staging.kept} b
            UNION ALL
            SELECT {key}, e.deleted, true, CAST(nth AS int), {each("e.data.{name}")}
            FROM (SELECT {key}, {nth}, explode({EVENTS}) AS e FROM old) x
        ), ranked AS (
            SELECT *, {was} AS was, {rank(f"{key}, {wrapped_sequence}", ties)} AS place FROM received
        ), numbered AS (
            SELECT *, row_number() OVER (PARTITION BY {key} ORDER BY {wrapped_sequence}) AS n
            FROM ranked WHERE place = 1
        ), filled AS (
            SELECT {key}, n, deleted, is_old, was,
                named_struct('deleted', deleted, 'data', named_struct({fields})) AS event, {carried}
            FROM numbered e
        ), states AS (
            SELECT {key}, n, deleted, is_old, was, event, {listed("", shape.sequence)},
                {packed(refs("", data))} AS state, {packed(values("", tracked))} AS tracked
            FROM filled
        ), compared AS (
            SELECT *, lag(deleted) {in_order} <=> deleted
                AND (deleted OR lag(tracked) {in_order} <=> tracked) AS continues
            FROM states
        ), grouped AS (
            SELECT *, sum(IF(continues, 0, 1)) {in_order} AS version, {claims} AS claims FROM compared
        ), versions AS (
            SELECT {key}, min(n) AS n, max(deleted) AS _is_deleted, min(is_old) AS is_old, {heir} AS heir_of,
                max_by(state, n) AS state,
                {each("min_by({ref}, n) AS first_{ref}", shape.sequence)},
                transform(array_sort(collect_list(struct(n, event)), (x, y) -> x.n - y.n), x -> x.event) AS {EVENTS}
            FROM grouped GROUP BY {key}, version
        ), new AS (
            SELECT *, {unpacked}, first_{shape.sequence[0].ref} AS _valid_from,
                lead(first_{shape.sequence[0].ref}) {in_order} AS _valid_to,
                lead(n) {in_order} IS NULL AND NOT _is_deleted AS _is_current
            FROM versions
        )
        {_differences(staging, tracked)}
    """


_NARROW = 30
_KEYS_SHOWN = 20
_VALUE = "'value'"


def _keeps_keys(staging: Staging) -> bool:
    return bool(staging.table and staging.shape.table.surrogate_key)


def _data(shape: Shape) -> list[Column]:
    return [column for column in shape.business if column not in shape.key]


def _event_fields(shape: Shape) -> list[StructField]:
    """In their stored order, which need not be that of the table's columns: structs are compared by position."""
    events: Any = shape.named([EVENTS])[0].kind
    return list(events.elementType["data"].dataType)


def _wrapper(column: Column) -> StructType:
    return StructType([StructField("value", column.kind)])


def _differences(staging: Staging, tracked: list[Column]) -> str:
    """Between the versions `new` and the stored `old`. Without a surrogate key, a version is known by its start."""
    shape = staging.shape
    interval = shape.named(["_is_deleted", "_valid_from", "_valid_to", "_is_current"])
    derived = [*_data(shape), *interval, *shape.named([EVENTS])]
    same_start = same(
        [f"v.first_{ref}" for ref in refs("", shape.sequence)],
        [f"s.{EVENTS}[0].data.{quote(column.name)}.value" for column in shape.sequence],
    )
    same_version = "v.heir_of = s.nth" if _keeps_keys(staging) else same_start
    others = [column for column in _data(shape) if column not in tracked]
    # As many stored events from the same first one are the same events, so their values need no comparing.
    same_events = f"v.is_old AND size(v.{EVENTS}) = size(s.{EVENTS}) AND {same_start}"
    kept = [column for column in shape.ours if column not in derived]
    selected = [
        *(f"IF(s.found, s.{ref}, v.{ref}) AS {ref}" for ref in refs("", shape.key)),
        *refs("v", derived),
        *refs("s", kept),
        *(f"s.{ref} AS was_{ref}" for ref in refs("", staging.locator)),
        f"CASE WHEN s.found IS NULL THEN {INSERT} WHEN v.n IS NULL THEN {DELETE} ELSE {UPDATE} END AS op",
        f"NOT {agree('v', 's', tracked + interval)} AS is_restamped",
        f"NOT (({same_events}) <=> true AND {agree('v', 's', others)}) AS is_touched",
    ]
    inserted_at = f"coalesce(_inserted_at, {audit.fresh(shape.table, staging.stamp)['_inserted_at']})"
    row = staging.row(
        "op",
        audit.restamped(shape.table, staging.stamp, "is_restamped")
        | {"_inserted_at": inserted_at}
        | {f"was_{ref}": f"was_{ref}" for ref in refs("", staging.locator)},
    )
    return f"""
        SELECT {row} FROM (
            SELECT {", ".join(selected)} FROM new v FULL JOIN old s ON {shape.same_key("v", "s")} AND {same_version}
        ) s WHERE is_restamped OR is_touched
    """
