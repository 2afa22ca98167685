"""One row per key."""

from pipetree.delta.target import Target
from pipetree.engines.sql import above, comparable, descending, same
from pipetree.merge import audit
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import Column, by_name, listed, refs, values
from pipetree.merge.staging import DELETE, INSERT, UPDATE, Staging
from pipetree.merge.strategies.base import Changes
from pipetree.merge.strategies.keyed import Keyed


class Scd1(Keyed):
    name = "scd1"

    def of_batch(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        return Changes([_changes(staging)], batch.kept - batch.deletes)


def _changes(staging: Staging) -> str:
    shape, merge = staging.shape, staging.shape.table.merge
    batch = staging.kept
    if merge.any_order:
        order = descending(refs("", shape.sequence))
        rank = f"row_number() OVER (PARTITION BY {listed('', shape.key)} ORDER BY {order})"
        batch = f"(SELECT * FROM (SELECT *, {rank} AS place FROM {batch} b) b WHERE place = 1)"
        others = by_name(column for column in shape.given if column not in shape.key + shape.sequence)
        outranked = above(
            [*refs("s", shape.sequence), "s._is_deleted", *values("s", others)],
            [*refs("b", shape.sequence), "b.deleted", *values("b", others)],
        )
    else:
        returns = "s._is_deleted AND NOT b.deleted" if merge.snapshot else "false"
        outranked = f"({shape.later('s', 'b')} AND NOT ({returns}))"

    def new(column: Column) -> str:
        from_delete = merge.any_order or column in shape.key + shape.sequence
        return f"b.{column.ref}" if from_delete else f"IF(b.deleted, s.{column.ref}, b.{column.ref})"

    def differs(columns: list[Column]) -> str:
        unchanged = same([comparable(new(column), column.kind) for column in columns], values("s", columns))
        return f"(NOT (s._is_deleted <=> b.deleted) OR NOT {unchanged})"

    compared = [column for column in shape.given if column not in shape.key]
    tracked = [column for column in compared if column not in shape.ignored]
    removes = "b.deleted" if merge.delete_mode == "hard" else "false"
    fresh = audit.fresh(shape.table, staging.stamp)
    row = staging.row(
        f"CASE WHEN s.found IS NULL THEN {INSERT} WHEN {removes} THEN {DELETE} ELSE {UPDATE} END",
        {column.ref: new(column) for column in shape.given}
        | audit.restamped(shape.table, staging.stamp, f"s.found IS NULL OR {differs(tracked)}")
        | {
            "_inserted_at": f"IF(s.found, s._inserted_at, {fresh['_inserted_at']})",
            "_is_deleted": "b.deleted",
        },
    )
    return f"""
        SELECT {row} FROM {batch} b LEFT JOIN {staging.stored} s ON {shape.meets("b", "s")}
        WHERE IF(s.found, NOT {outranked} AND ({removes} OR {differs(compared)}), {merge.any_order} OR NOT b.deleted)
    """
