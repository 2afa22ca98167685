"""One row per version of a key. Versions are ordered by sequence, then by the run that stored them."""

from collections.abc import Collection

from pyspark.sql.types import DataType, StructField, StructType

from pipetree.delta.target import Target
from pipetree.engines.sql import above, bigint, quote, same
from pipetree.merge import audit
from pipetree.merge.audit import DELETED_AT
from pipetree.merge.prepare import Batch
from pipetree.merge.schema.shape import Column, Shape, agree, listed, refs
from pipetree.merge.staging import INSERT, SKIP, UPDATE, Staging
from pipetree.merge.strategies.base import Changes
from pipetree.merge.strategies.keyed import Keyed


class Scd2(Keyed):
    name = "scd2"
    keeps_versions = True

    def own_columns(self, shape: Shape, stored: Collection[str]) -> dict[str, DataType]:
        kinds = audit.COMMON | audit.HISTORY
        if shape.sequence and (shape.table.merge.delete_when or DELETED_AT in stored):
            kinds[DELETED_AT] = StructType(
                [StructField(column.name, column.kind) for column in shape.sequence]
            )
        return kinds

    def locator(self, shape: Shape) -> list[Column]:
        return shape.named(["_inserted_at", "_is_current"])

    def of_batch(self, target: Target, staging: Staging, batch: Batch) -> Changes:
        query, notes = _changes(staging), []
        if staging.table and set(staging.shape.sequence) & set(staging.shape.ignored):
            if late := target.query(f"SELECT count(*) FROM ({query}) c WHERE op = {SKIP}")[0][0]:
                notes.append(f"{late} late row(s) ignored, since the sequence is in ignore_columns")
            query = f"SELECT * FROM ({query}) c WHERE op <> {SKIP}"
        return Changes([query], batch.kept - batch.deletes, notes)


def _changes(staging: Staging) -> str:
    """Each batch row meets its key's latest version, `s`, and becomes none, one or two steps."""
    shape = staging.shape
    whole_key = f"PARTITION BY {listed('b_', shape.key)}"
    latest_first = "s._is_current DESC, s._is_deleted DESC, s._inserted_at DESC"
    # The many columns are compared here, once, and not again for each use of the answer.
    plain = [column for column in shape.given if column not in shape.key + shape.sequence + shape.ignored]
    brought = ", ".join(f"b.{ref} AS b_{ref}" for ref in [*refs("", shape.given), "deleted"])
    pairs = f"""
        SELECT s.*, {brought}, {agree("b", "s", plain)} AS agrees
        FROM {staging.kept} b LEFT JOIN {staging.stored} s ON {shape.meets("b", "s")}
    """
    figures = {
        "place": f"row_number() OVER ({whole_key} ORDER BY {latest_first})",
        # So that `_inserted_at` orders a key's runs even if a machine's clock is behind.
        "stamp": f"greatest({bigint(staging.stamp.time)}, max(s._updated_at) OVER ({whole_key}) + 1)",
        **(_among_versions(shape, f"OVER ({whole_key})") if shape.sequence else {}),
    }
    placed = f"SELECT *, {', '.join(f'{sql} AS {name}' for name, sql in figures.items())} FROM ({pairs}) s"
    steps = f"SELECT *, explode({_steps(shape)}) AS step FROM ({placed}) s WHERE place = 1"
    return f"SELECT {_row(staging)} FROM ({steps}) s"


def _steps(shape: Shape) -> str:
    ignored = [column for column in shape.given if column in shape.ignored and column not in shape.key]
    sequence = [column for column in shape.sequence if column not in shape.ignored]
    latest, arrived = _last_sequence(shape), refs("b_", shape.sequence)
    returns = "NOT s._is_current AND NOT b_deleted" if shape.table.merge.snapshot else "false"
    if not shape.sequence:
        late = "array()"
    elif set(shape.sequence) & set(shape.ignored):
        # A version's sequence has been overwritten in place, so it no longer says where a late row belongs.
        late = "array('skip')"
    else:
        late = "IF(known, array(), array('late'))"
    raises = above(arrived, latest) if shape.named([DELETED_AT]) else "false"
    return f"""CASE
        WHEN s.found IS NULL THEN IF(b_deleted, array(), array('open'))
        WHEN {above(latest, arrived)} AND NOT ({returns}) THEN IF(b_deleted, array(), {late})
        WHEN b_deleted AND s._is_current THEN array('delete')
        WHEN b_deleted THEN IF({raises}, array('delete again'), array())
        WHEN NOT s._is_current THEN array('open')
        WHEN NOT (agrees AND {agree("b_", "s", sequence)}) THEN array('close', 'open')
        WHEN NOT {agree("b_", "s", ignored)} THEN array('touch')
    END"""


def _last_sequence(shape: Shape) -> list[str]:
    """That of the version `s`, or of its delete."""
    own = refs("s", shape.sequence)
    if not shape.named([DELETED_AT]):
        return own
    deletes = [f"s.{DELETED_AT}.{quote(column.name)}" for column in shape.sequence]
    return [
        f"IF({above(deletes, own)}, {delete}, {version})"
        for delete, version in zip(deletes, own, strict=True)
    ]


def _among_versions(shape: Shape, window: str) -> dict[str, str]:
    """Where the batch row falls among all versions of its key, in case it is late."""
    own, arrived, deleted = refs("s", shape.sequence), refs("b_", shape.sequence), _last_sequence(shape)

    def at(sequence: list[str], is_delete: bool, value: str) -> str:
        order = "".join(f"'s{index}', {each}, " for index, each in enumerate(sequence))
        return f"named_struct({order}'run', s._inserted_at, 'is_delete', {is_delete}, 'value', {value})"

    before, after = f"NOT {above(own, arrived)}", above(own, arrived)
    version = f"IF({before}, {at(own, False, 'agrees')}, NULL)"
    delete = f"IF(s._is_deleted AND NOT {above(deleted, arrived)}, {at(deleted, True, 'false')}, NULL)"
    in_force = f"(max(greatest({version}, {delete})) {window}).value"
    return {
        "known": f"max({same(own, arrived)} AND agrees) {window} OR coalesce({in_force}, false)",
        "next_from": f"(min(IF({after}, {at(own, False, 's._valid_from')}, NULL)) {window}).value",
        **{
            f"then_{column.ref}": f"max_by(s.{column.ref}, {version}) {window}"
            for column in shape.business
            if column.given is None
        },
    }


def _row(staging: Staging) -> str:
    shape, table = staging.shape, staging.shape.table
    is_new = "step IN ('open', 'late')"
    # A row that is older only than a delete lies where the deleted version ends.
    late_at = "coalesce(next_from, s._valid_to)" if shape.sequence else "NULL"
    values = {
        **{
            column.ref: f"IF(step IN ('open', 'late', 'touch'), b_{column.ref}, s.{column.ref})"
            if column.given is not None
            else f"IF(step = 'late', {f'then_{column.ref}' if shape.sequence else 'NULL'}, s.{column.ref})"
            for column in shape.business
        },
        **audit.restamped(table, staging.stamp, "step NOT IN ('touch', 'delete again')", "stamp"),
        "_inserted_at": f"IF({is_new}, stamp, s._inserted_at)",
        "_is_deleted": "step IN ('delete', 'delete again')",
        "_is_current": "step IN ('open', 'touch')",
        "_valid_from": f"CASE step WHEN 'open' THEN stamp WHEN 'late' THEN {late_at} ELSE s._valid_from END",
        "_valid_to": f"""CASE WHEN step IN ('close', 'delete') THEN stamp WHEN step = 'late' THEN {late_at}
            WHEN step = 'delete again' THEN s._valid_to END""",
    }
    for column in shape.named([DELETED_AT]):
        given = {each.name.lower(): f"b_{each.ref}" for each in shape.sequence}
        fields = ", ".join(given.get(name.lower(), "NULL") for name in getattr(column.kind, "names", ()))
        values[DELETED_AT] = f"IF(b_deleted, struct({fields}), NULL)"
    return staging.row(
        f"CASE WHEN {is_new} THEN {INSERT} WHEN step = 'skip' THEN {SKIP} ELSE {UPDATE} END", values
    )
