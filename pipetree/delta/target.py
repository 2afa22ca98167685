"""One Delta table, and every way in which pipetree reads or changes it."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from pyspark.sql import Column, DataFrame, Row, functions
from pyspark.sql.types import DataType, StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.log import log_of
from pipetree.delta.names import folded
from pipetree.engines.base import Detail, Engine, NewColumn
from pipetree.engines.sql import bigint, fields_in, literal, quote
from pipetree.errors import Code, PipetreeError
from pipetree.load.log import TableLog

# Delta keeps statistics for this many leading columns.
_INDEXED_COLUMNS = 32


class Target:
    def __init__(
        self, engine: Engine, table: Table, before_commit: Callable[[], None] = lambda: None
    ) -> None:
        self._before_commit = before_commit
        self.engine = engine
        self.table = table
        self.name = engine.sql_name(table.fqn)

    def before_commit(self) -> None:
        self.engine.catalog.check_writable(self.table.fqn)
        self._before_commit()

    @property
    def relation(self) -> str:
        """What follows FROM in a query of its rows."""
        return self.engine.relation(self.table.fqn)

    @property
    def is_stored(self) -> bool:
        return self.engine.catalog.find(self.table.fqn).is_stored

    @cached_property
    def log(self) -> TableLog:
        return log_of(self.engine, self.table.fqn)

    def schema(self) -> StructType | None:
        return self.engine.columns(self.table.fqn) if self.is_stored else None

    @cached_property
    def detail(self) -> Detail:
        """As it was when first asked for."""
        return self.engine.detail(self.table.fqn)

    def query(self, sql: str) -> list[Row]:
        return self.engine.collect(self.engine.spark.sql(sql))

    def has_rows(self, condition: str = "true") -> bool:
        return self.is_stored and bool(self.query(f"SELECT 1 FROM {self.relation} WHERE {condition} LIMIT 1"))

    def stored(self) -> DataFrame:
        if not self.is_stored:
            raise PipetreeError(Code.NOT_STORED, f"{self.table.fqn} is not stored yet; run it first")
        return self.engine.in_session_zone(self.engine.table(self.table.fqn))

    def other(self, fqn: str) -> DataFrame | None:
        return self.engine.table(fqn) if self.engine.catalog.find(fqn).is_stored else None

    def sample(self, limit: int) -> list[Sequence[str | None]]:
        rows = self.stored()
        names = {name.lower() for name in rows.columns}
        order = [
            quote(name) for name in map(folded, (*self.table.business_key, "_valid_from")) if name in names
        ]
        first = (rows.orderBy(*order) if order else rows).limit(limit)
        texts = first.selectExpr(*(f"CAST({quote(name)} AS string)" for name in rows.columns))
        return [rows.columns, *self.engine.collect(texts)]

    def holds_run(self, execution_id: int) -> bool:
        return self._has_rows_of(of_run(execution_id))

    def runs_held(self) -> set[int]:
        if "_execution_id" not in self.stored().columns:
            return set()
        return {row[0] for row in self.query(f"SELECT DISTINCT _execution_id FROM {self.relation}")} - {None}

    def delete_runs(self, execution_ids: Collection[int]) -> None:
        condition = f"_execution_id IN ({', '.join(map(bigint, sorted(execution_ids)))})"
        if self._has_rows_of(condition):
            self.engine.check_write(self.table.fqn, None)
            self.execute(self.engine.deletion(self.table.fqn, condition))

    def overwrite(
        self, rows: DataFrame, columns: StructType, partition_by: Sequence[str], label: str | None
    ) -> None:
        """`columns` are those of `rows`, and become the table's."""
        if self.is_stored and self.engine.would_lose(columns):
            self.before_commit()
            return self.engine.overwrite_exactly(
                rows, self.table.fqn, columns, _spelled(partition_by, columns), label
            )
        self._save(rows, columns, partition_by, label, overwriteSchema="true")

    def replace_rows(
        self,
        rows: DataFrame,
        columns: StructType,
        partition_by: Sequence[str],
        label: str | None,
        is_clustered: bool,
    ) -> None:
        """Delta ends a table's clustering with any overwrite that has no condition."""
        condition = {"replaceWhere": "true"} if is_clustered else {}
        self._save(rows, columns, partition_by, label, overwriteSchema="false", **condition)

    def replace_run(
        self, rows: DataFrame, columns: StructType, execution_id: int, label: str | None = None
    ) -> None:
        """An append. A plain one would not conflict with an earlier attempt's commit that lands late."""
        self._save(rows, columns, self.table.partition_by, label, replaceWhere=of_run(execution_id))

    def replace_where(self, rows: DataFrame, columns: StructType, condition: str, label: str | None) -> None:
        """The condition is never NULL. The table keeps its partitions."""
        self._save(rows, columns, (), label, replaceWhere=condition)

    def merge(self, clauses: str) -> int:
        self.before_commit()
        fqn = self.table.fqn
        return self.engine.merge(fqn, f"MERGE INTO {self.engine.name_of(fqn)} AS t {clauses}")

    def execute(self, statement: str) -> None:
        self.before_commit()
        self.engine.execute(self.table.fqn, statement)

    def add_columns(self, columns: Sequence[NewColumn]) -> None:
        self.before_commit()
        self.engine.add_columns(self.table.fqn, columns)

    def set_description(self, text: str) -> None:
        self.before_commit()
        self.engine.set_description(self.table.fqn, text)

    def set_property(self, key: str, value: str) -> None:
        self.execute(f"ALTER TABLE {self.name} SET TBLPROPERTIES ({literal(key)} = {literal(value)})")

    def _has_rows_of(self, runs: str) -> bool:
        schema = self.schema()
        return schema is not None and "_execution_id" in schema.names and self.has_rows(runs)

    def _save(
        self,
        rows: DataFrame,
        columns: StructType,
        partition_by: Sequence[str],
        label: str | None,
        **options: str,
    ) -> None:
        if self.table.strategy == "append" and len(columns) > _INDEXED_COLUMNS and not self.is_stored:
            # Without statistics on _execution_id, each append would read the whole table.
            options["delta.dataSkippingNumIndexedCols"] = "-1"
        if label:
            options["userMetadata"] = label
        # A user's session may be set to keep the partitions that a batch lacks.
        options["partitionOverwriteMode"] = "static"
        self.before_commit()
        self.engine.save(_described(rows, columns), self.table.fqn, options, _spelled(partition_by, columns))


def _described(rows: DataFrame, columns: StructType) -> DataFrame:
    """With the names and the metadata of `columns`."""

    def column(ref: str, field: StructField) -> Column:
        value, inside = functions.col(ref), (each for _, each in fields_in(field.dataType))
        value = value.cast(_nullable(field.dataType)) if any(each.metadata for each in inside) else value
        return value.alias(field.name, metadata=field.metadata)

    # Not by the names that it has, since Spark Connect would resolve the whole query to learn them.
    refs = [f"c{index}" for index in range(len(columns))]
    return rows.toDF(*refs).select(*map(column, refs, columns))


def _nullable(kind: DataType) -> DataType:
    holder = StructType([StructField("value", kind)]).json().replace('"nullable":false', '"nullable":true')
    return StructType.fromJson(json.loads(holder))[0].dataType


def _spelled(names: Sequence[str], columns: StructType) -> list[str]:
    spellings = {name.lower(): name for name in columns.names}
    return [spellings[folded(name)] for name in names]


def of_run(execution_id: int) -> str:
    return f"_execution_id = {bigint(execution_id)}"
