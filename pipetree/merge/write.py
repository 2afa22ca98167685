"""Writes a batch by its table's strategy: every check first, then commits that change no value, then the rows."""

from typing import Any

from pyspark.sql import DataFrame, functions

from pipetree.delta.target import Target
from pipetree.merge import surrogate
from pipetree.merge.audit import Stamp
from pipetree.merge.clauses import merge_clauses
from pipetree.merge.outline import Outline, outline_write
from pipetree.merge.prepare import Batch, prepare
from pipetree.merge.schema import settings
from pipetree.merge.schema.evolve import enable_types, evolve
from pipetree.merge.schema.shape import Shape, refs
from pipetree.merge.staging import Staging
from pipetree.merge.strategies import strategy_of


def write_batch(target: Target, frame: DataFrame, stamp: Stamp, *, init: bool) -> dict[str, Any]:
    outline = outline_write(target, frame, init=init)
    batch = prepare(target.engine, outline.rows, outline.shape)
    partitions = refs("", outline.shape.named(target.table.partition_by))
    target.engine.check_write(target.table.fqn, batch.rows.select(*partitions) if partitions else None)
    notes = [*batch.notes, *outline.shape.notes]
    if init and outline.stored is not None:
        notes.append(f"previous version: {target.engine.version(target.table.fqn)}")
    table, shape, strategy = target.table, outline.shape, strategy_of(target.table)
    with target.view(batch.rows) as view:
        staging = Staging(
            shape, stamp, view, None if outline.afresh else target.name, strategy.locator(shape)
        )
        changes = strategy.changes(target, staging, batch)
        sql, count = changes.sql, changes.inserts
        _quarantine(target, batch, stamp)
        _make_ready(target, outline, f"SELECT *, -1L AS surrogate FROM ({sql}) c")
        if table.surrogate_key and not outline.identity:
            sql = surrogate.with_keys(target, shape, sql, batch.kept)
        if strategy.merges and outline.keeps_schema:
            merged = target.merge(merge_clauses(outline, staging, sql))
            count = count if outline.afresh else merged
        elif strategy.merges or strategy.starts_afresh or (init and outline.stored is not None):
            target.overwrite(_stored_form(target, shape, sql))
        else:
            target.replace_run(_stored_form(target, shape, sql), stamp.execution_id)
    return {"notes": notes + changes.notes, "rows_written": count, **batch.figures, **changes.figures}


def _make_ready(target: Target, outline: Outline, changes: str) -> None:
    table = target.table
    if outline.stored is None:
        if table.surrogate_key or table.description:
            target.overwrite(_stored_form(target, outline.shape, changes).where("false"))
    else:
        enable_types(target, outline.shape, outline.stored)
        if outline.keeps_schema:
            evolve(target, outline.shape, outline.stored)
            if not outline.settings_are_recorded:
                target.set_property(settings.KEY, "" if outline.afresh else settings.settings_of(table))
    if table.description and table.description != target.detail.description:
        target.set_description(table.description)


def _stored_form(target: Target, shape: Shape, changes: str) -> DataFrame:
    table = target.table
    columns = [functions.col("surrogate").alias(table.surrogate_key)] if table.surrogate_key else []
    for column in shape.columns:
        metadata = {settings.KEY: settings.settings_of(table)} if column.name == "_execution_id" else {}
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
