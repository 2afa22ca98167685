"""The engine for a Spark session in a JVM that this process reaches through Py4J."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession

from pipetree.adapters.engine import Detail
from pipetree.merge.sql import literal, quote, table_name


class ClassicEngine:
    """With a `warehouse`, tables are found there and registered. Without, the catalog has them."""

    def __init__(
        self, spark: SparkSession, warehouse: str | None, stop: Callable[[], None] = lambda: None
    ) -> None:
        self.spark = spark
        self.stop = stop
        self._jvm: Any = spark._jvm
        self._warehouse = warehouse and warehouse.rstrip("/")
        self._registered: set[str] = set()
        self._registering = threading.Lock()

    def exists(self, fqn: str) -> bool:
        fqn = fqn.lower()
        if fqn in self._registered:
            return True
        with self._registering:
            if not self.spark.catalog.tableExists(table_name(fqn)):
                # A folder without a commit is what a crashed first write leaves, and is no table.
                if not any(re.fullmatch(r"\d+\.json", name) for name in self._log_files(fqn)):
                    return False
                self._create_schema(fqn)
                self.spark.sql(
                    f"CREATE TABLE {table_name(fqn)} USING delta LOCATION {literal(self._path(fqn))}"
                )
            self._registered.add(fqn)
        return True

    def register_for(self, sql: str | None) -> None:
        if not self._warehouse:
            return
        words = set(re.findall(r"\w+", (sql or "").lower()))
        any_table = sql is None or "identifier" in words
        for folder in self._list(self._warehouse):
            schema = folder.removesuffix(".db")
            if re.fullmatch(r"\w+\.db", folder, re.ASCII) and (any_table or schema in words):
                for name in self._list(f"{self._warehouse}/{folder}"):
                    if re.fullmatch(r"\w+", name, re.ASCII) and (any_table or name in words):
                        self.exists(f"{schema}.{name}")

    def pin(self, frame: DataFrame) -> DataFrame:
        # Lazily: the aggregate that always follows computes it, which saves a job.
        return frame.localCheckpoint(eager=False)

    def collect(self, frame: DataFrame) -> list[Row]:
        return frame.collect()

    def save(
        self, frame: DataFrame, fqn: str, options: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        writer = frame.write.format("delta").mode("overwrite").options(**options)
        if partition_by:
            writer = writer.partitionBy(*partition_by)
        if self.exists(fqn):
            writer.saveAsTable(table_name(fqn))
        elif self._warehouse:
            # By path, since saveAsTable refuses a folder that holds a crashed write's files.
            writer.save(self._path(fqn))
            self.exists(fqn)
        else:
            self._create_schema(fqn)
            writer.saveAsTable(table_name(fqn))

    def execute(self, fqn: str, statement: str) -> None:
        self.spark.sql(statement).collect()

    def detail(self, fqn: str) -> Detail:
        (row,) = self.collect(self.spark.sql(f"DESCRIBE DETAIL {table_name(fqn)}"))
        has_identity = "identityColumns" in row.tableFeatures
        return Detail(row.properties, row.partitionColumns, row.description, has_identity)

    def version(self, fqn: str) -> int:
        return int(self.collect(self.spark.sql(f"DESCRIBE HISTORY {table_name(fqn)} LIMIT 1"))[0].version)

    def merge(self, fqn: str, statement: str) -> int:
        return int(self.spark.sql(statement).collect()[0]["num_affected_rows"])

    @contextmanager
    def working_on(self, fqn: str) -> Iterator[None]:
        # A new thread has no active session, and logic files and their libraries look for one.
        self._jvm.SparkSession.setActiveSession(self.spark._jsparkSession)
        yield

    def _create_schema(self, fqn: str) -> None:
        schema = fqn.lower().partition(".")[0]
        location = f" LOCATION {literal(f'{self._warehouse}/{schema}.db')}" if self._warehouse else ""
        if not self.spark.catalog.databaseExists(quote(schema)):
            self.spark.sql(f"CREATE DATABASE IF NOT EXISTS {quote(schema)}{location}")

    def _path(self, fqn: str) -> str:
        return f"{self._warehouse}/{fqn.lower().replace('.', '.db/')}"

    def _log_files(self, fqn: str) -> Iterator[str]:
        return self._list(f"{self._path(fqn)}/_delta_log") if self._warehouse else iter(())

    def _list(self, folder: str) -> Iterator[str]:
        path = self._jvm.org.apache.hadoop.fs.Path(folder)
        files = path.getFileSystem(self.spark._jsparkSession.sessionState().newHadoopConf())
        if files.exists(path):
            for status in files.listStatus(path):
                yield status.getPath().getName()
