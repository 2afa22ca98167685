"""The engine for Sail. What it lacks is done through delta-rs; what it would get wrong is avoided or refused."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from tempfile import TemporaryDirectory

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from pipetree.config.zones import is_same_zone
from pipetree.engines.base import NewColumn
from pipetree.engines.parking import parked_in_a_folder
from pipetree.engines.sail.constraints import beyond_sail, conditions
from pipetree.engines.sail.delta_rs import detail_of, overwrite_from_files
from pipetree.engines.sail.doubts import doubts
from pipetree.engines.sail.reading import USE_SPARK
from pipetree.engines.sail.statistics import (
    unfiltered,
)
from pipetree.engines.sail.tables import SailTables
from pipetree.engines.sail.types import in_session_zone, truly_typed
from pipetree.engines.sql import fields_in, labelled, literal, null, quote, same
from pipetree.engines.views import temporary_view
from pipetree.engines.zones import zone_of
from pipetree.errors import Code, PipetreeError, Throttled

_WIDE = 100
_MOST_OPEN_FILES = 512
_MOST_NOT_NULL = 12
_NEEDS_ESCAPING = "[^A-Za-z0-9_.-]"


class SailEngine(SailTables):
    has_doubts = True

    def truly_typed(self, frame: DataFrame) -> DataFrame:
        return truly_typed(frame)

    def doubts(self, frame: DataFrame) -> list[str]:
        return doubts(frame, self._by_path, is_in_utc=is_same_zone(self._zone, "UTC"))

    def in_session_zone(self, frame: DataFrame) -> DataFrame:
        # Under another name for UTC too, since Sail takes times that bear two names for two types.
        return frame if self._zone == "UTC" else in_session_zone(frame)

    def pin(self, frame: DataFrame, fqn: str, width: int, resources: ExitStack) -> DataFrame:
        """A checkpoint takes over a megabyte of memory for each column, and a plain file a tenth of that."""
        if width <= _WIDE:
            return super().pin(frame, fqn, width, resources)
        folder = self.readable(resources.enter_context(TemporaryDirectory(prefix="pipetree")))
        return unfiltered(parked_in_a_folder(frame, folder))

    def laid_out(self, frame: DataFrame, columns: Sequence[str], files: int) -> DataFrame:
        """Sail drops a sort before a write, and only hashes. So each range gets a key that hashes to its own file."""
        if (files := min(files, _MOST_OPEN_FILES)) == 1:
            return frame.repartition(1)
        tried = (
            self.spark.range(20 * files)
            .repartition(files, "id")
            .selectExpr("id", "spark_partition_id() AS part")
        )
        keys = [f"{key}L" for _, key in self.collect(tried.groupBy("part").min("id"))]
        own = [f"of_{name}" for name in columns]
        nth = f"ntile({len(keys)}) OVER (ORDER BY {', '.join(own)})"
        ranges = frame.select(*columns).distinct().toDF(*own)
        ranges = ranges.selectExpr("*", f"element_at(array({', '.join(keys)}), {nth}) AS range_key")
        joined = ranges.join(frame, functions.expr(same(own, columns)))
        return joined.repartition(files, "range_key").drop(*own, "range_key")

    def check_write(self, fqn: str, partitions: DataFrame | None) -> Mapping[str, str]:
        values, unenforced = [], {}
        if self.catalog.find(fqn).is_stored:
            table = self._delta(fqn)
            detail, features = detail_of(table), table.protocol().writer_features or ()
            assert detail.schema
            for feature in beyond_sail(features, detail.properties, detail.schema):
                raise PipetreeError(
                    Code.NOT_SUPPORTED, f"Sail cannot write a table with {feature}. {USE_SPARK}"
                )
            unenforced = conditions(detail.properties, detail.schema)
            values = (
                [value for each in table.partitions() for value in each.values()]
                if detail.partition_by
                else []
            )
        for name in partitions.columns if partitions else ():
            assert partitions
            texts = partitions.selectExpr(f"CAST({quote(name)} AS string) AS value")
            values += [
                row.value for row in texts.where(f"value RLIKE '{_NEEDS_ESCAPING}'").limit(1).collect()
            ]
        for value in values:
            if value and re.search(_NEEDS_ESCAPING, value):
                message = (
                    f"Sail damages a table with a partition value that needs escaping, such as {value!r}"
                )
                raise PipetreeError(Code.NOT_SUPPORTED, f"{message}. {USE_SPARK}")
        return unenforced

    def save(
        self, frame: DataFrame, fqn: str, options: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        exists, options = self.catalog.find(fqn).is_stored, dict(options)
        mode = "overwrite" if exists else "error"
        if not (exists and "replaceWhere" in options):
            options.pop("replaceWhere", None)
            frame = frame if options.get("overwriteSchema") == "false" else _nullable(frame)
        else:
            stored, columns = self.spark.table(self.sql_name(fqn)), self.columns(fqn)
            frame = frame.selectExpr(*map(quote, columns.names))
            if "timestamp" in columns.simpleString():
                # Its replaceWhere wants times that are marked as UTC, as the stored ones are, whatever the zone.
                frame = stored.limit(0).union(frame)
            # Its replaceWhere fails on a table with an array, and goes by statistics in the rows that it copies.
            has_array, replaced = "array<" in columns.simpleString(), options["replaceWhere"]
            if (has_array or self.name_of(fqn) != self.sql_name(fqn)) and stored.where(replaced).take(1):
                return self._replace_by_merge(frame, fqn, replaced, options.get("userMetadata"))
            if has_array:
                mode, _ = "append", options.pop("replaceWhere")
        writer = frame.write.format("delta").mode(mode).options(**options)
        with _conflicts():
            (writer.partitionBy(*partition_by) if partition_by else writer).save(self._path(fqn))
        self.catalog.find(fqn)

    def would_lose(self, columns: StructType) -> bool:
        """It stores a column's metadata one level down, where only pipetree looks."""
        return any(
            not field.nullable or any(not key.startswith("pipetree.") for key in field.metadata)
            for _, field in fields_in(columns)
        )

    def overwrite_exactly(
        self, frame: DataFrame, fqn: str, columns: StructType, partition_by: Sequence[str], label: str | None
    ) -> None:
        with TemporaryDirectory(prefix="pipetree") as folder:
            frame.toDF(*columns.names).write.parquet(f"{self.readable(folder)}/rows")
            overwrite_from_files(self._delta(fqn), f"{folder}/rows", columns, partition_by, label)

    def execute(self, fqn: str, statement: str) -> None:
        with _conflicts():
            super().execute(fqn, statement)

    @contextmanager
    def merge_source(self, fqn: str, query: str, width: int) -> Iterator[str]:
        """Sail plans a MERGE's source four times over, which on a wide table takes longer than all else."""
        if width <= _WIDE:
            yield query
            return
        with ExitStack() as resources:
            self._source_read_at[fqn] = self._version(fqn)
            resources.callback(self._source_read_at.pop, fqn)
            rows = self.pin(self.spark.sql(query), fqn, width, resources)
            yield f"SELECT * FROM {resources.enter_context(temporary_view(self.spark, rows))}"

    def merge(self, fqn: str, statement: str) -> int:
        """Sail's own count includes the rows that it only copied."""
        self._check_merge(fqn)
        if (before := self._version(fqn)) != self._source_read_at.get(fqn, before):
            raise Throttled("another commit reached the table first")
        with _conflicts():
            self._run(statement)
        if (version := self._version(fqn)) == before:
            return 0
        path = f"{self._path(fqn)}/_delta_log/{version:020d}.json"
        actions = map(json.loads, self.files(path).read(path).strip().split("\n"))
        metrics = next(each["commitInfo"] for each in actions if "commitInfo" in each)["operationMetrics"]
        return sum(int(metrics.get(f"numTargetRows{kind}", 0)) for kind in ("Inserted", "Updated", "Deleted"))

    def add_columns(self, fqn: str, columns: Sequence[NewColumn]) -> None:
        from deltalake import Field

        fields = [
            {"name": each.name, "type": each.kind.jsonValue(), "nullable": True, "metadata": {}}
            for each in columns
        ]
        nullable = re.sub(
            r'("(?:nullable|containsNull|valueContainsNull)": )false', r"\1true", json.dumps(fields)
        )
        self._delta(fqn).alter.add_columns(
            [Field.from_json(json.dumps(each)) for each in json.loads(nullable)]
        )

    def comments(self, fqn: str) -> Mapping[str, str | None]:
        return {each.name: each.metadata.get("comment") for each in self.detail(fqn).schema or ()}

    def set_comment(self, fqn: str, column: str, text: str) -> None:
        self._delta(fqn).alter.set_column_metadata(column, {"comment": text})

    def restore(self, fqn: str, number: int) -> None:
        self._delta(fqn).restore(number)

    def set_description(self, fqn: str, text: str) -> None:
        self._delta(fqn).alter.set_table_description(text)

    @cached_property
    def _source_read_at(self) -> dict[str, int | None]:
        return {}

    @cached_property
    def _zone(self) -> str:
        return zone_of(self.spark)

    def _check_merge(self, fqn: str) -> None:
        """Each NOT NULL column doubles the time that Sail takes to plan a MERGE."""
        if sum(not field.nullable for field in self.columns(fqn)) > _MOST_NOT_NULL:
            message = f"Sail cannot merge into a table with more than {_MOST_NOT_NULL} NOT NULL columns"
            raise PipetreeError(Code.NOT_SUPPORTED, f"{message}. {USE_SPARK}")

    def _replace_by_merge(self, frame: DataFrame, fqn: str, condition: str, label: str | None) -> None:
        self._check_merge(fqn)
        # So that each name in the condition is the table's.
        refs = [f"_pipetree_{index}" for index in range(len(frame.columns))]
        insert = f"INSERT ({', '.join(map(quote, frame.columns))}) VALUES ({', '.join(f's.{ref}' for ref in refs)})"
        clauses = f"WHEN NOT MATCHED AND {labelled(label, literal(None))} THEN {insert}"
        clauses += f" WHEN NOT MATCHED BY SOURCE AND {condition} THEN DELETE"
        with temporary_view(self.spark, frame.toDF(*refs)) as view:
            self.execute(fqn, f"MERGE INTO {self.name_of(fqn)} t USING {view} s ON false {clauses}")


def _nullable(frame: DataFrame) -> DataFrame:
    """Or a literal's column would be stored as NOT NULL. Only a union makes Sail forget that."""
    schema = frame.schema
    nothing = frame.sparkSession.range(0).selectExpr(
        *(f"{null(each.dataType)} AS {quote(each.name)}" for each in schema)
    )
    columns = (
        functions.col(quote(each.name)).alias(each.name, metadata=each.metadata or None) for each in schema
    )
    return frame.union(nothing).select(*columns)


@contextmanager
def _conflicts() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        # Sail's errors have no classes to go by.
        if re.fullmatch(r"(?:\w+ error: )*Failed to commit transaction: \d+", str(error).strip()):
            raise Throttled("another commit reached the table first") from error
        raise
