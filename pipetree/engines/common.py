"""What all engines do alike, through the DataFrame API and SQL."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import IO

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from pipetree.engines.base import Detail, NewColumn
from pipetree.engines.names import SessionNames
from pipetree.engines.sql import ddl, literal, quote, table_name
from pipetree.load.catalog import Catalog
from pipetree.storage.files import Files, escaped


class CommonEngine:
    is_cold = False

    def __init__(
        self,
        spark: SparkSession,
        warehouse: str | None,
        declared: Collection[str],
        stop: Callable[[], None] = lambda: None,
    ) -> None:
        self.spark = spark
        self.stop = stop
        self._names = self._session_names()
        self.catalog = Catalog(self._names, warehouse, declared)
        self._work: dict[str, str] = {}
        """For each table, the label of its latest jobs."""

    def files(self, path: str) -> Files:
        raise NotImplementedError

    def reads_from_here(self, path: str) -> bool:
        return False

    def open(self, path: str) -> IO[bytes]:
        return open(path, "rb")

    def readable(self, path: str) -> str:
        return escaped(path)

    def load(self, form: str, path: str | None, options: Mapping[str, str]) -> DataFrame:
        return self.spark.read.format(form).options(**options).load(path)

    def read_files(
        self, form: str, paths: Sequence[str], options: Mapping[str, str], as_text: Collection[str]
    ) -> DataFrame:
        reader, paths = self.spark.read.format(form).options(**options), list(map(self.readable, paths))
        rows = reader.load(paths)
        folders = {
            folder.partition("=")[0] for path in paths for folder in path.split("/")[:-1] if "=" in folder
        }
        if not (as_text := folders.intersection(as_text)):
            return rows
        fields = [
            StructField(each.name, StringType()) if each.name in as_text else each for each in rows.schema
        ]
        return reader.schema(StructType(fields)).load(paths)

    def register_for(self, text: str, *, any_table: bool = False) -> None:
        self.catalog.find_named_in(text, any_table=any_table)

    def folder(self, fqn: str) -> str | None:
        return self.catalog.find(fqn).folder

    def pin(self, frame: DataFrame) -> DataFrame:
        return frame.localCheckpoint()

    def collect(self, frame: DataFrame) -> list[Row]:
        return frame.collect()

    def check_write(self, fqn: str, partitions: DataFrame | None) -> None:
        pass

    def save(
        self, frame: DataFrame, fqn: str, options: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        writer = frame.write.format("delta").mode("overwrite").options(**options)
        if partition_by:
            writer = writer.partitionBy(*partition_by)
        if folder := self.folder(fqn):
            # saveAsTable refuses a folder that holds a crashed write's files, and trips over partitions.
            writer.save(folder)
            self.catalog.find(fqn)
        else:
            self._names.create_schema(fqn.lower().partition(".")[0])
            writer.saveAsTable(table_name(fqn))

    def execute(self, fqn: str, statement: str) -> None:
        self._run(statement)

    def add_columns(self, fqn: str, columns: Sequence[NewColumn]) -> None:
        added = (f"{quote(each.name)} {ddl(each.kind)} AFTER {quote(each.after)}" for each in columns)
        self.execute(fqn, f"ALTER TABLE {table_name(fqn)} ADD COLUMNS ({', '.join(added)})")

    def set_description(self, fqn: str, text: str) -> None:
        self.execute(fqn, f"COMMENT ON TABLE {table_name(fqn)} IS {literal(text)}")

    def detail(self, fqn: str) -> Detail:
        (row,) = self.collect(self.spark.sql(f"DESCRIBE DETAIL {table_name(fqn)}"))
        has_identity = "identityColumns" in row.tableFeatures
        return Detail(
            row.properties, row.partitionColumns, row.description, has_identity, row.id, row.location
        )

    def merge(self, fqn: str, statement: str) -> int:
        return int(self._run(statement)[0]["num_affected_rows"])

    def _run(self, statement: str) -> list[Row]:
        return self.spark.sql(statement).collect()

    def _session_names(self) -> SessionNames:
        return SessionNames(self.spark, self.files)
