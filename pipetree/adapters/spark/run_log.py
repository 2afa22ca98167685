"""`_meta.pipeline_run_log`: one row for each table and run."""

import json
from typing import Any

from pyspark.sql import functions
from pyspark.sql.types import ArrayType, DataType, LongType, StringType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.target import Target, of_run
from pipetree.engines.base import NewColumn
from pipetree.engines.sql import null, quote
from pipetree.executor.results import FIGURES, Digest, TableResult
from pipetree.executor.run import Run, stamp_of

TABLE = Table(fqn="_meta.pipeline_run_log", name="pipeline_run_log", layer="_meta", strategy="append")

_COLUMNS: dict[str, DataType] = {
    "_execution_id": LongType(),
    **dict.fromkeys(("table_fqn", "layer", "strategy", "status"), StringType()),
    **dict.fromkeys(
        ("attempts", "started_at", "ended_at", "duration_ms", "rows_written", *FIGURES), LongType()
    ),
    "schema_changes": ArrayType(StringType()),
    **dict.fromkeys(("error_type", "error_message"), StringType()),
    **dict.fromkeys(("run_tags", "notes"), ArrayType(StringType())),
}
_SCHEMA = StructType([StructField(name, kind) for name, kind in _COLUMNS.items()])


def write_run(target: Target, run: Run, digest: Digest) -> None:
    stored = target.schema() or _SCHEMA
    added = [name for name in _COLUMNS if name not in stored.names]
    if added:
        target.add_columns(
            [
                NewColumn(name, _COLUMNS[name], after)
                for name, after in zip(added, [stored.names[-1], *added], strict=False)
            ]
        )
    # As a literal, since createDataFrame would start a Python worker.
    text = functions.lit(json.dumps([_row(run, result) for result in digest.results.values()]))
    rows = target.engine.spark.range(0, 1, 1, 1).select(
        functions.inline(functions.from_json(text, ArrayType(_SCHEMA)))
    )
    columns = [
        each.name if each.name in _COLUMNS else f"{null(each.dataType)} AS {quote(each.name)}"
        for each in stored
    ]
    target.replace_run(rows.selectExpr(*columns, *added), run.execution_id)


def read_runs(target: Target, limit: int) -> list[dict[str, Any]]:
    if target.schema() is None:
        return []
    counts = {
        "succeeded": "LIKE '%succeeded'",
        "failed": "= 'failed'",
        "upstream_failed": "= 'upstream_failed'",
    }
    rows = target.query(f"""
        SELECT _execution_id AS execution_id, min(started_at) AS started_at, max(ended_at) AS ended_at,
            {", ".join(f"count_if(status {test}) AS {name}" for name, test in counts.items())},
            sum(rows_written) AS rows_written
        FROM {target.name} GROUP BY _execution_id ORDER BY started_at DESC LIMIT {limit:d}
    """)
    return [row.asDict() for row in rows]


def read_run(target: Target, execution_id: int) -> list[dict[str, Any]]:
    query = (
        f"SELECT * FROM {target.name} WHERE {of_run(execution_id)} ORDER BY started_at NULLS LAST, table_fqn"
    )
    return [row.asDict() for row in target.query(query)] if target.schema() else []


def _row(run: Run, result: TableResult) -> dict[str, object]:
    table, times = (
        run.project.pipeline.tables[result.fqn],
        {"started_at": result.started_at, "ended_at": result.ended_at},
    )
    return {
        **{name: getattr(result, name) for name in _COLUMNS if hasattr(result, name)},
        **{name: time and stamp_of(time.timestamp()) for name, time in times.items()},
        **result.figures,
        "_execution_id": run.execution_id,
        "table_fqn": table.fqn,
        "layer": table.layer,
        "strategy": table.strategy,
        "schema_changes": [note for note in result.notes if note.startswith("schema:")],
        "run_tags": run.tags,
    }
