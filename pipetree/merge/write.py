"""Writes a batch by its table's strategy: every check first, then commits that change no value, then the rows."""

from typing import Any

from pyspark.sql import DataFrame, functions

from pipetree.merge import audit, events, layout, scd1, scd2, snapshot, surrogate
from pipetree.merge.audit import Stamp
from pipetree.merge.clauses import merge_clauses
from pipetree.merge.evolve import enable_types, evolve
from pipetree.merge.member import is_stored_member
from pipetree.merge.plan import Plan, plan_write
from pipetree.merge.prepare import Batch, prepare
from pipetree.merge.shape import Shape, refs
from pipetree.merge.staging import INSERT, SKIP, Staging
from pipetree.merge.target import Target, of_run


def write_batch(target: Target, frame: DataFrame, stamp: Stamp, *, init: bool) -> dict[str, Any]:
    plan = plan_write(target, frame, init=init)
    batch = prepare(target.engine, plan.rows, plan.shape)
    partitions = refs("", plan.shape.named(target.table.partition_by))
    target.engine.check_write(target.table.fqn, batch.rows.select(*partitions) if partitions else None)
    notes = [*batch.notes, *plan.shape.notes]
    if init and plan.stored is not None:
        notes.append(f"previous version: {target.engine.version(target.table.fqn)}")
    report: dict[str, Any] = {"notes": notes, **batch.figures}
    with target.view(batch.rows) as view:
        staging = Staging(plan.shape, stamp, view, None if plan.afresh else target.name)
        write = _write_versions if target.table.is_scd else _write_rows
        report["rows_written"] = write(target, plan, batch, staging, report)
    return report


def _write_rows(target: Target, plan: Plan, batch: Batch, staging: Staging, report: dict[str, Any]) -> int:
    table, shape, run = target.table, plan.shape, staging.stamp.execution_id
    values = {column.ref: column.ref for column in shape.given} | audit.fresh(table, staging.stamp)
    changes, count = f"SELECT {staging.row(INSERT, values, of=None)} FROM {staging.kept} b", batch.kept
    # A member that an earlier attempt stored goes with that attempt's rows.
    if table.unknown_member and (
        plan.afresh or not target.has_rows(f"{is_stored_member(shape)} AND NOT {of_run(run)}")
    ):
        changes += f" UNION ALL {Staging(shape, staging.stamp, staging.batch, None).member()}"
        count += 1
    if table.strategy == "replace" and not batch.kept and target.has_rows():
        report["notes"].append("the batch is empty, so the table, which had rows, is now empty")
    _quarantine(target, batch, staging.stamp)
    _make_ready(target, plan, changes)
    if plan.afresh and (plan.stored is not None or table.strategy == "replace"):
        target.overwrite(_stored_form(target, shape, changes))
    else:
        target.replace_run(_stored_form(target, shape, changes), run)
    return count


def _write_versions(
    target: Target, plan: Plan, batch: Batch, staging: Staging, report: dict[str, Any]
) -> int:
    table, shape = target.table, plan.shape
    strategy = scd1 if table.strategy == "scd1" else events if table.merge.any_order else scd2
    parts = [strategy.changes(staging)]
    if strategy is scd2 and not plan.afresh and set(shape.sequence) & set(shape.ignored):
        if late := target.query(f"SELECT count(*) FROM ({parts[0]}) c WHERE op = {SKIP}")[0][0]:
            report["notes"].append(f"{late} late row(s) ignored, since the sequence is in ignore_columns")
        parts = [f"SELECT * FROM ({parts[0]}) c WHERE op <> {SKIP}"]
    if snapshot.applies(staging) and (missing := snapshot.guard(target, staging, batch.is_empty)):
        report["notes"].append(f"snapshot: {missing} key(s) not in the source were deleted")
        report["snapshot_deleted"] = missing
        parts.append(snapshot.deletes(staging))
    if table.unknown_member:
        parts.append(staging.member())
    changes = " UNION ALL ".join(f"SELECT * FROM ({part}) c" for part in parts)
    inserted = batch.kept - batch.deletes + table.unknown_member
    if plan.afresh and table.merge.any_order:
        inserted = target.query(f"SELECT count(*) FROM ({changes}) c")[0][0]

    numbered = table.surrogate_key and not plan.identity
    _quarantine(target, batch, staging.stamp)
    _make_ready(target, plan, f"SELECT *, -1L AS surrogate FROM ({changes}) c")
    if numbered:
        changes = surrogate.with_keys(target, shape, changes, batch.kept)
    if not plan.keeps_schema:
        target.overwrite(_stored_form(target, shape, changes))
        return inserted
    merged = target.merge(merge_clauses(plan, staging, changes))
    return inserted if plan.afresh else merged


def _make_ready(target: Target, plan: Plan, changes: str) -> None:
    table = target.table
    if plan.stored is None:
        if table.surrogate_key or table.description:
            target.overwrite(_stored_form(target, plan.shape, changes).where("false"))
    else:
        enable_types(target, plan.shape, plan.stored)
        if plan.keeps_schema:
            evolve(target, plan.shape, plan.stored)
            if not plan.layout_is_recorded:
                target.set_property(layout.KEY, "" if plan.afresh else layout.layout_of(table))
    if table.description and table.description != target.detail.description:
        target.set_description(table.description)


def _stored_form(target: Target, shape: Shape, changes: str) -> DataFrame:
    table = target.table
    columns = [functions.col("surrogate").alias(table.surrogate_key)] if table.surrogate_key else []
    for column in shape.columns:
        metadata = {layout.KEY: layout.layout_of(table)} if column.name == "_execution_id" else {}
        columns.append(functions.col(column.ref).alias(column.name, metadata=metadata))
    return target.engine.spark.sql(changes).select(*columns)


def _quarantine(target: Target, batch: Batch, stamp: Stamp) -> None:
    """Like any append, it replaces what an earlier attempt of this run stored."""
    if table := target.table.quarantine:
        quarantine = Target(target.engine, table, target.before_commit)
        if batch.quarantined:
            write_batch(
                quarantine,
                batch.rows.where("quarantined IS NOT NULL").select("quarantined.*"),
                stamp,
                init=False,
            )
        else:
            quarantine.delete_run(stamp.execution_id)
