"""One Delta table, and every way in which pipetree changes it."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from pipetree.adapters.engine import Engine
from pipetree.config.tables import Table
from pipetree.errors import Code, PipetreeError
from pipetree.merge.sql import bigint, quote, table_name

# Delta keeps statistics for this many leading columns.
_INDEXED_COLUMNS = 32


class Target:
    def __init__(self, engine: Engine, table: Table) -> None:
        self.engine = engine
        self.table = table
        self.name = table_name(table.fqn)

    def schema(self) -> StructType | None:
        return self.engine.spark.table(self.name).schema if self.engine.exists(self.table.fqn) else None

    def has_rows(self, condition: str = "true") -> bool:
        if not self.engine.exists(self.table.fqn):
            return False
        return bool(
            self.engine.collect(self.engine.spark.sql(f"SELECT 1 FROM {self.name} WHERE {condition} LIMIT 1"))
        )

    def stored(self) -> DataFrame:
        if not self.engine.exists(self.table.fqn):
            raise PipetreeError(Code.NOT_STORED, f"{self.table.fqn} is not stored yet; run it first")
        return self.engine.spark.table(self.name)

    def sample(self, limit: int) -> list[Sequence[str | None]]:
        rows = self.stored()
        names = {name.lower() for name in rows.columns}
        order = [quote(name) for name in (*self.table.business_key, "_valid_from") if name.lower() in names]
        first = (rows.orderBy(*order) if order else rows).limit(limit)
        texts = first.selectExpr(*(f"CAST({quote(name)} AS string)" for name in rows.columns))
        return [rows.columns, *self.engine.collect(texts)]

    def holds_run(self, execution_id: int) -> bool:
        schema = self.schema()
        return schema is not None and "_execution_id" in schema.names and self.has_rows(_of_run(execution_id))

    def delete_run(self, execution_id: int) -> None:
        if self.holds_run(execution_id):
            self.engine.collect(
                self.engine.spark.sql(f"DELETE FROM {self.name} WHERE {_of_run(execution_id)}")
            )

    def overwrite(self, rows: DataFrame) -> None:
        self._save(rows, "overwrite", overwriteSchema="true")

    def replace_run(self, rows: DataFrame, execution_id: int) -> None:
        """An append. A plain one would not conflict with an earlier attempt's commit that lands late."""
        self._save(rows, "overwrite", replaceWhere=_of_run(execution_id))

    def merge(self, clauses: str) -> int:
        return self.engine.merge(self.table.fqn, f"MERGE INTO {self.name} AS t {clauses}")

    def _save(self, rows: DataFrame, mode: str, **options: str) -> None:
        if self.table.strategy == "append" and len(rows.columns) > _INDEXED_COLUMNS and self.schema() is None:
            # Without statistics on _execution_id, each append would read the whole table.
            options["delta.dataSkippingNumIndexedCols"] = "-1"
        self.engine.save(rows, self.table.fqn, mode, options)


def _of_run(execution_id: int) -> str:
    return f"_execution_id = {bigint(execution_id)}"
