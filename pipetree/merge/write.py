"""Writes a batch by its table's strategy, in one commit."""

import uuid
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from pipetree.errors import Code, PipetreeError, did_you_mean
from pipetree.merge import audit
from pipetree.merge.audit import Stamp
from pipetree.merge.sql import above, all_of, comparable, ddl, quote, same
from pipetree.merge.target import Target


def write_batch(target: Target, batch: DataFrame, stamp: Stamp, *, init: bool) -> dict[str, Any]:
    table, engine = target.table, target.engine
    types = {field.name: field.dataType for field in batch.schema if not audit.is_ours(field.name)}
    batch = batch.select(*map(quote, types))
    fresh = audit.fresh(table, stamp)
    stored = None if init or table.strategy == "replace" else target.schema()
    if stored is not None:
        ours = [name for name in stored.names if audit.is_ours(name)]
        theirs = {field.name.lower(): ddl(field.dataType) for field in stored if field.name not in ours}
        if theirs != {name.lower(): ddl(kind) for name, kind in types.items()} or ours != list(fresh):
            raise PipetreeError(Code.SCHEMA_DRIFT, "the batch's columns differ from the table's; use --init")
    notes: list[str] = []
    if table.is_scd:
        batch, count = _one_row_per_key(target, batch, types, notes)
    else:
        batch = engine.pin(batch)
        count = engine.collect(batch.selectExpr("count(*)"))[0][0]
    rows = batch.selectExpr("*", *(f"{value} AS {name}" for name, value in fresh.items()))
    if table.strategy == "append" and not init:
        target.replace_run(rows, stamp.execution_id)
    elif stored is None:
        target.overwrite(rows)
    else:
        count = _merge(target, rows, types, fresh)
    return {"rows_written": count, "notes": notes}


def _one_row_per_key(
    target: Target, batch: DataFrame, types: dict[str, DataType], notes: list[str]
) -> tuple[DataFrame, int]:
    table = target.table
    for name in (*table.business_key, *table.merge.sequence_by):
        if name.lower() not in map(str.lower, types):
            raise PipetreeError(
                Code.MISSING_COLUMN, f"the batch has no column {name!r}.{did_you_mean(name, types)}"
            )
    values = [comparable(quote(name), types[name]) for name in sorted(types, key=str.lower)]
    order = ", ".join(f"{each} DESC NULLS LAST" for each in [*map(quote, table.merge.sequence_by), *values])
    rank = f"row_number() OVER (PARTITION BY {', '.join(map(quote, table.business_key))} ORDER BY {order})"
    no_key = all_of(f"{quote(name)} IS NULL" for name in table.business_key)
    ranked = target.engine.pin(batch.selectExpr("*", f"IF({no_key}, 0, {rank}) AS _pipetree_rank"))
    figures = ranked.selectExpr(*(f"count_if(_pipetree_rank {test})" for test in ("= 0", "> 1", "= 1")))
    null_keys, duplicates, kept = target.engine.collect(figures)[0]
    notes += [
        f"{n} {what} row(s) dropped" for n, what in ((null_keys, "NULL-key"), (duplicates, "duplicate")) if n
    ]
    return ranked.where("_pipetree_rank = 1").drop("_pipetree_rank"), kept


def _merge(target: Target, rows: DataFrame, types: dict[str, DataType], fresh: dict[str, str]) -> int:
    table, spark = target.table, target.engine.spark

    def of(side: str, names: Any) -> list[str]:
        return [f"{side}.{quote(name)}" for name in names]

    def values(side: str) -> list[str]:
        return [comparable(f"{side}.{quote(name)}", kind) for name, kind in types.items()]

    view = f"pipetree_{uuid.uuid4().hex}"
    keys = same(of("s", table.business_key), of("t", table.business_key))
    if table.strategy == "scd2":
        keys += " AND t._is_current"
    late = above(of("t", table.merge.sequence_by), of("s", table.merge.sequence_by))
    joined = f"FROM {view} s LEFT JOIN {target.name} t ON {keys}"
    changed = (
        f"{joined} WHERE t._inserted_at IS NULL OR (NOT {late} AND NOT {same(values('s'), values('t'))})"
    )
    restamp = f"_updated_at = {fresh['_updated_at']}, _execution_id = {fresh['_execution_id']}"
    rows.createOrReplaceTempView(view)
    try:
        if table.strategy == "scd1":
            source = f"SELECT s.*, true AS _pipetree_match {changed}"
            update = ", ".join(f"{quote(name)} = s.{quote(name)}" for name in types)
        else:
            if table.merge.sequence_by and target.engine.collect(
                spark.sql(f"SELECT 1 {joined} WHERE {late} LIMIT 1")
            ):
                raise PipetreeError(Code.NOT_SUPPORTED, "a row is older than its key's latest version")
            twice = "IF(t._inserted_at IS NULL, array(false), array(false, true))"
            source = f"SELECT s.*, explode({twice}) AS _pipetree_match {changed}"
            update = "_is_current = false, _valid_to = s._valid_from"
        return target.merge(
            f"USING ({source}) s ON s._pipetree_match AND {keys} "
            f"WHEN MATCHED THEN UPDATE SET {update}, {restamp} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(map(quote, rows.columns))}) "
            f"VALUES ({', '.join(of('s', rows.columns))})"
        )
    finally:
        spark.catalog.dropTempView(view)
