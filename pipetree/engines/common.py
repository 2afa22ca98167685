"""What all engines do alike, through the DataFrame API and SQL."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from pyspark.sql import DataFrame, Row, SparkSession

from pipetree.engines.base import Detail, NewColumn
from pipetree.engines.sql import ddl, literal, quote, table_name
from pipetree.storage.files import Files, escaped


class CommonEngine:
    """With a `warehouse`, tables are found there and registered. Without, the catalog has them."""

    is_cold = False

    def __init__(
        self, spark: SparkSession, warehouse: str | None, stop: Callable[[], None] = lambda: None
    ) -> None:
        self.spark = spark
        self.stop = stop
        self.warehouse = warehouse and warehouse.rstrip("/")
        self._registered: set[str] = set()
        self._by_path: set[str] = set()
        self._registering = threading.Lock()
        self._work: dict[str, str] = {}
        """For each table, the label of its latest jobs."""

    def files(self, path: str) -> Files:
        raise NotImplementedError

    def reads_from_here(self, path: str, size: Callable[[], int]) -> bool:
        return False

    def open(self, path: str) -> IO[bytes]:
        return open(path, "rb")

    def readable(self, path: str) -> str:
        return escaped(path)

    def load(self, form: str, path: str | None, options: Mapping[str, str]) -> DataFrame:
        return self.spark.read.format(form).options(**options).load(path)

    def read_files(self, form: str, paths: Sequence[str], options: Mapping[str, str]) -> DataFrame:
        return self.spark.read.format(form).options(**options).load(list(map(self.readable, paths)))

    def exists(self, fqn: str) -> bool:
        fqn = fqn.lower()
        if fqn in self._registered:
            return True
        with self._registering:
            # A folder without a commit is what a crashed first write leaves, and is no table.
            is_there = any(
                re.fullmatch(r"\d+\.json", name) for name in self._children(f"{_folder(fqn)}/_delta_log")
            )
            if not self.spark.catalog.tableExists(table_name(fqn)):
                if not is_there:
                    return False
                self._create_schema(fqn)
                self._run(f"CREATE TABLE {table_name(fqn)} USING delta LOCATION {literal(self._path(fqn))}")
            self._registered.add(fqn)
            self._by_path |= {fqn} if is_there else set()
        return True

    def register_for(self, text: str, *, any_table: bool = False) -> None:
        words = set(re.findall(r"\w+", text.lower()))
        any_table = any_table or "identifier" in words
        for folder in self._children(""):
            schema = folder.removesuffix(".db")
            if re.fullmatch(r"\w+\.db", folder, re.ASCII) and (any_table or schema in words):
                for name in self._children(folder):
                    if re.fullmatch(r"\w+", name, re.ASCII) and (any_table or name in words):
                        self.exists(f"{schema}.{name}")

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
        exists = self.exists(fqn)
        if fqn.lower() in self._by_path or (self.warehouse and not exists):
            # saveAsTable refuses a folder that holds a crashed write's files, and trips over partitions.
            writer.save(self._path(fqn))
            self.exists(fqn)
        else:
            self._create_schema(fqn)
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
        return Detail(row.properties, row.partitionColumns, row.description, has_identity)

    def version(self, fqn: str) -> int:
        return int(self.collect(self.spark.sql(f"DESCRIBE HISTORY {table_name(fqn)} LIMIT 1"))[0].version)

    def merge(self, fqn: str, statement: str) -> int:
        return int(self._run(statement)[0]["num_affected_rows"])

    def _run(self, statement: str) -> list[Row]:
        return self.spark.sql(statement).collect()

    def _create_schema(self, fqn: str) -> None:
        schema = fqn.lower().partition(".")[0]
        location = f" LOCATION {literal(self._path(fqn).rpartition('/')[0])}" if self.warehouse else ""
        if not self.spark.catalog.databaseExists(quote(schema)):
            self._run(f"CREATE DATABASE IF NOT EXISTS {quote(schema)}{location}")

    def _path(self, fqn: str) -> str:
        return f"{self.warehouse}/{_folder(fqn)}"

    def _children(self, folder: str) -> list[str]:
        return (
            self.files(self.warehouse).children(f"{self.warehouse}/{folder}".rstrip("/"))
            if self.warehouse
            else []
        )


def _folder(fqn: str) -> str:
    return fqn.lower().replace(".", ".db/")
