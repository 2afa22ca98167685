"""One row per key."""

from pipetree.delta.target import Target
from pipetree.engines.sql import above, packed, rank
from pipetree.merge import audit
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import Column, agree, by_name, listed, refs, values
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
        place = rank(listed("", shape.key), refs("", shape.sequence))
        batch = f"(SELECT * FROM (SELECT *, {place} AS place FROM {batch} b) b WHERE place = 1)"
        others = by_name(column for column in shape.given if column not in shape.key + shape.sequence)
        outranked = above(
            [*values("s", shape.sequence), "s._is_deleted", packed(values("s", others))],
            [*values("b", shape.sequence), "b.deleted", packed(values("b", others))],
        )
    else:
        returns = "s._is_deleted AND NOT b.deleted" if merge.snapshot else "false"
        outranked = f"({shape.later('s', 'b')} AND NOT ({returns}))"
    # A delete keeps the stored values, but for its key and its sequence.
    spared = (
        set() if merge.any_order or not merge.delete_when else {*shape.given} - {*shape.key, *shape.sequence}
    )

    def differs(columns: list[Column]) -> str:
        always = agree("b", "s", [column for column in columns if column not in spared])
        return f"NOT ({always} AND (b.deleted OR {agree('b', 's', [each for each in columns if each in spared])}))"

    compared = [column for column in shape.given if column not in shape.key]
    tracked = [column for column in compared if column not in shape.ignored]
    removes = "b.deleted" if merge.delete_mode == "hard" else "false"
    is_restamped = f"s.found IS NULL OR NOT (s._is_deleted <=> b.deleted) OR {differs(tracked)}"
    is_touched = f"{removes} OR {differs([column for column in compared if column in shape.ignored])}"
    given = set(shape.given)
    selected = [
        f"IF(b.deleted, s.{each.ref}, b.{each.ref}) AS {each.ref}"
        if each in spared
        else f"{'b' if each in given else 's'}.{each.ref}"
        for each in shape.columns
    ]
    pairs = f"""
        SELECT {", ".join(selected)}, s.found, b.deleted, {is_restamped} AS is_restamped, {is_touched} AS is_touched
        FROM {batch} b LEFT JOIN {staging.stored} s ON {shape.meets("b", "s")}
        WHERE IF(s.found, NOT {outranked}, {merge.any_order} OR NOT b.deleted)
    """
    row = staging.row(
        f"CASE WHEN found IS NULL THEN {INSERT} WHEN {removes.removeprefix('b.')} THEN {DELETE} ELSE {UPDATE} END",
        audit.restamped(shape.table, staging.stamp, "is_restamped")
        | {
            "_inserted_at": f"IF(found, _inserted_at, {audit.fresh(shape.table, staging.stamp)['_inserted_at']})",
            "_is_deleted": "deleted",
        },
    )
    return f"SELECT {row} FROM ({pairs}) s WHERE is_restamped OR is_touched"
