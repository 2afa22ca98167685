"""What all engines do alike, through the DataFrame API and SQL."""

import copy
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import IO, Self

from pyspark.sql import DataFrame, DataFrameReader, Row, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from pipetree.engines.base import Detail, NewColumn
from pipetree.engines.names import SessionNames
from pipetree.engines.parking import parked_in_a_table
from pipetree.engines.sql import bigint, ddl, literal, quote, table_name
from pipetree.load.catalog import Catalog
from pipetree.storage.files import Files, escaped


class CommonEngine:
    is_cold = False
    has_doubts = False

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
        """The table of each label whose work goes on."""
        self._can_checkpoint = True

    def just_started(self) -> Self:
        self.is_cold = True
        self.catalog.assume_new_session()
        return self

    def warm(self, fqn: str) -> None:
        if self.catalog.find(fqn).is_stored:
            self.collect(
                self.spark.sql(
                    f"SELECT 1 FROM {self.relation(fqn)} WHERE _execution_id = {bigint(-1)} LIMIT 1"
                )
            )

    def seeing(self, catalog: Catalog) -> Self:
        other = copy.copy(self)
        other.catalog = catalog
        return other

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

    def sql_name(self, fqn: str) -> str:
        return table_name(self.catalog.stored_name(fqn))

    def columns(self, fqn: str) -> StructType:
        return self.spark.table(self.sql_name(fqn)).schema

    def name_of(self, fqn: str) -> str:
        return self.sql_name(fqn)

    def relation(self, fqn: str) -> str:
        return self.sql_name(fqn)

    def deletion(self, fqn: str, condition: str) -> str:
        return f"DELETE FROM {self.sql_name(fqn)} WHERE {condition}"

    def table(self, fqn: str, reader: DataFrameReader | None = None) -> DataFrame:
        return (reader or self.spark).table(self.name_of(fqn))

    def truly_typed(self, frame: DataFrame) -> DataFrame:
        return frame

    def in_session_zone(self, frame: DataFrame) -> DataFrame:
        return frame

    def doubts(self, frame: DataFrame) -> list[str]:
        return []

    def pin(self, frame: DataFrame, fqn: str, width: int, resources: ExitStack) -> DataFrame:
        if self._can_checkpoint:
            try:
                return self._checkpoint(frame)
            except Exception:
                # Platforms word a refusal in their own ways. If one row can be pinned, the fault is the batch's.
                if self._pins_one_row():
                    raise
        self.create_schema_of(fqn)
        schema = self.catalog.stored_name(fqn).partition(".")[0]
        parked = resources.enter_context(parked_in_a_table(frame, schema))
        self._can_checkpoint = False
        return parked

    @contextmanager
    def working_on(self, fqn: str) -> Iterator[None]:
        self._work[label := f"pipetree-{uuid.uuid4().hex}"] = fqn
        try:
            with self._labelled(fqn, label):
                yield
        finally:
            del self._work[label]

    def cancel(self, fqn: str) -> None:
        def keep_interrupting(label: str) -> None:
            # An interruption may reach only what is running at that instant.
            while label in self._work:
                with suppress(Exception):
                    self._interrupt(label)
                time.sleep(0.2)

        for label in [label for label, table in self._work.copy().items() if table == fqn]:
            threading.Thread(target=keep_interrupting, args=[label], daemon=True).start()

    def laid_out(self, frame: DataFrame, columns: Sequence[str], files: int) -> DataFrame:
        return frame.repartitionByRange(files, *columns) if files > 1 else frame.coalesce(1)

    def collect(self, frame: DataFrame) -> list[Row]:
        return frame.collect()

    def check_write(self, fqn: str, partitions: DataFrame | None) -> Mapping[str, str]:
        return {}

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
            self.create_schema_of(fqn)
            writer.saveAsTable(self.sql_name(fqn))

    def would_lose(self, columns: StructType) -> bool:
        return False

    def overwrite_exactly(
        self, frame: DataFrame, fqn: str, columns: StructType, partition_by: Sequence[str], label: str | None
    ) -> None:
        raise NotImplementedError

    def execute(self, fqn: str, statement: str) -> None:
        self._run(statement)

    def add_columns(self, fqn: str, columns: Sequence[NewColumn]) -> None:
        added = (f"{quote(each.name)} {ddl(each.kind)} AFTER {quote(each.after)}" for each in columns)
        self.execute(fqn, f"ALTER TABLE {self.sql_name(fqn)} ADD COLUMNS ({', '.join(added)})")

    def set_description(self, fqn: str, text: str) -> None:
        self.execute(fqn, f"COMMENT ON TABLE {self.sql_name(fqn)} IS {literal(text)}")

    def comments(self, fqn: str) -> Mapping[str, str | None]:
        return {each.name: each.metadata.get("comment") for each in self.columns(fqn)}

    def set_comment(self, fqn: str, column: str, text: str) -> None:
        self.execute(
            fqn, f"ALTER TABLE {self.sql_name(fqn)} ALTER COLUMN {quote(column)} COMMENT {literal(text)}"
        )

    def restore(self, fqn: str, number: int) -> None:
        self.execute(fqn, f"RESTORE TABLE {self.sql_name(fqn)} TO VERSION AS OF {number:d}")

    def create_schema_of(self, fqn: str) -> None:
        schema, folder = self.catalog.stored_name(fqn).partition(".")[0], self.folder(fqn)
        self._names.create_schema(schema, folder and folder.rpartition("/")[0])

    def forget(self, fqn: str) -> None:
        self._names.unregister(self.catalog.stored_name(fqn))
        self.catalog.forget(fqn)

    def detail(self, fqn: str) -> Detail:
        (row,) = self.collect(self.spark.sql(f"DESCRIBE DETAIL {self.sql_name(fqn)}"))
        has_identity = "identityColumns" in row.tableFeatures
        cluster_by = row.asDict().get("clusteringColumns") or ()
        return Detail(
            row.properties,
            row.partitionColumns,
            row.description,
            has_identity,
            row.id,
            row.location,
            cluster_by,
        )

    def merge_source(self, fqn: str, query: str, width: int) -> AbstractContextManager[str]:
        return nullcontext(query)

    def merge(self, fqn: str, statement: str) -> int:
        return int(self._run(statement)[0]["num_affected_rows"])

    def _checkpoint(self, frame: DataFrame) -> DataFrame:
        return frame.localCheckpoint()

    def _pins_one_row(self) -> bool:
        try:
            self._checkpoint(self.spark.range(1))
        except Exception:
            return False
        return True

    def _labelled(self, fqn: str, label: str) -> AbstractContextManager[None]:
        """Within it, this thread's jobs bear the label."""
        raise NotImplementedError

    def _interrupt(self, label: str) -> None:
        raise NotImplementedError

    def _run(self, statement: str) -> list[Row]:
        return self.spark.sql(statement).collect()

    def _session_names(self) -> SessionNames:
        return SessionNames(self.spark, self.files)
