"""`_meta.pipeline_run_log`: one row for each table and run."""

import random
import threading
import time
from contextlib import suppress
from typing import Any

from pyspark.sql import functions
from pyspark.sql.types import ArrayType, DataType, LongType, StringType, StructField, StructType

from pipetree.adapters.spark.lakehouse import Lakehouse
from pipetree.config.environments import name_in
from pipetree.config.pipeline import RUN_LOG
from pipetree.config.tables import Table
from pipetree.delta.target import Target, of_run
from pipetree.engines.base import NewColumn
from pipetree.engines.sql import null, quote
from pipetree.executor.logged import COLUMNS, logged_rows
from pipetree.executor.results import Digest
from pipetree.executor.retry import TRANSIENT
from pipetree.executor.run import Run

TABLE = Table(fqn=RUN_LOG, name="pipeline_run_log", layer="_meta", strategy="append")

_ATTEMPTS = 5
_KINDS: dict[str, DataType] = {
    "bigint": LongType(),
    "string": StringType(),
    "array<string>": ArrayType(StringType()),
}
_COLUMNS = {name: _KINDS[kind] for name, kind in COLUMNS.items()}
_SCHEMA = StructType([StructField(name, kind) for name, kind in _COLUMNS.items()])


class RunLog:
    def __init__(self, house: Lakehouse) -> None:
        self._house = house
        environment = house.project.pipeline.environment
        self._table = (
            TABLE.model_copy(update={"fqn": name_in(environment, RUN_LOG)}) if environment else TABLE
        )
        self._reader: threading.Thread | None = None

    def look_ahead(self, run: Run) -> None:
        """The run ends with this read anyway. Done now, on a core that idles, it warms Delta for the tables.

        Sliced tables follow, since their logs take longer to read than a night's rows.
        """
        tables = (run.project.pipeline.tables[fqn] for fqn in run.project.tree.order if fqn in run.tables)

        def read() -> None:
            for table in [self._table, *(each for each in tables if each.sliced_by)]:
                # If something is wrong with one, writing it says so.
                with suppress(Exception), self._house.target(table) as target:
                    target.engine.warm(table.fqn)

        if self._house.engine.is_cold:
            self._reader = threading.Thread(target=read, daemon=True)
            self._reader.start()

    def write(self, run: Run, digest: Digest) -> None:
        if self._reader:
            self._reader.join()
        # Another run's write conflicts with this one.
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with self._house.target(self._table) as target:
                    return _write(target, run, digest)
            except TRANSIENT:
                if not attempts_left:
                    raise
                time.sleep(run.retry_policy.delay(1, random.random()))

    def runs(self, limit: int) -> list[dict[str, Any]]:
        with self._house.inspecting(self._table) as target:
            return _runs(target, limit)

    def tables_loaded(self) -> list[str]:
        with self._house.inspecting(self._table) as target:
            query = f"SELECT DISTINCT table_fqn FROM {target.relation} WHERE attempts > 0"
            return [fqn for (fqn,) in target.query(query)] if target.is_stored else []

    def tables_of(self, execution_id: int) -> list[dict[str, Any]]:
        with self._house.inspecting(self._table) as target:
            order = "ORDER BY started_at NULLS LAST, table_fqn"
            query = f"SELECT * FROM {target.relation} WHERE {of_run(execution_id)} {order}"
            return [row.asDict() for row in target.query(query)] if target.is_stored else []


def _write(target: Target, run: Run, digest: Digest) -> None:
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
    text = f"[{', '.join(logged_rows(run, digest))}]"
    rows = target.engine.spark.range(0, 1, 1, 1).select(
        functions.inline(functions.from_json(functions.lit(text), ArrayType(_SCHEMA), {"mode": "FAILFAST"}))
    )
    columns = [
        each.name if each.name in _COLUMNS else f"{null(each.dataType)} AS {quote(each.name)}"
        for each in stored
    ]
    schema = StructType([*stored, *(_SCHEMA[name] for name in added)])
    target.replace_run(rows.selectExpr(*columns, *added), schema, run.execution_id)


def _runs(target: Target, limit: int) -> list[dict[str, Any]]:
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
        FROM {target.relation} GROUP BY _execution_id ORDER BY started_at DESC LIMIT {limit:d}
    """)
    return [row.asDict() for row in rows]
