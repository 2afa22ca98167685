"""The engine for Sail. What it lacks is done through delta-rs; what it would get wrong is avoided or refused."""

import json
import os
import re
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, reduce
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, functions

from pipetree.adapters.engine import Detail, NewColumn
from pipetree.adapters.spark.remote import ConnectEngine
from pipetree.config.pipeline import is_url
from pipetree.errors import Code, PipetreeError, Throttled
from pipetree.merge import layout
from pipetree.merge.sql import literal, quote, table_name
from pipetree.merge.types import null
from pipetree.storage.files import Files, LocalFiles

if TYPE_CHECKING:
    from deltalake import DeltaTable

_PLAIN_VALUE = "^[A-Za-z0-9_.-]+$"
_USE_SPARK = "Use the engine spark for it"


class SailEngine(ConnectEngine):
    def files(self, path: str) -> Files:
        if is_url(path):
            raise PipetreeError(
                Code.NOT_SUPPORTED, f"on Sail, pipetree reads only local files, not {path}. {_USE_SPARK}"
            )
        return LocalFiles()

    def reads_from_here(self, path: str, size: Callable[[], int]) -> bool:
        return True

    def readable(self, path: str) -> str:
        """Sail takes a path with a space, `é` or `%` for another, so those get a link with a plain name."""
        if re.fullmatch(r"[\w./=-]+", path, re.ASCII) or not os.path.exists(path):
            return path
        link = os.path.join(
            self._links.name, uuid.uuid4().hex + re.sub(r"[^A-Za-z.]", "", os.path.splitext(path)[1])
        )
        os.symlink(path, link)
        return link

    def load(self, form: str, path: str | None, options: Mapping[str, str]) -> DataFrame:
        if form.lower() == "jdbc":
            raise PipetreeError(Code.NOT_SUPPORTED, f"Sail has no JDBC. {_USE_SPARK}")
        if any(key.lower() == "readchangefeed" for key in options):
            raise PipetreeError(
                Code.NOT_SUPPORTED, f"Sail would give the table in place of its changes. {_USE_SPARK}"
            )
        return super().load(form, path and self.readable(path), options)

    def read_files(self, form: str, paths: Sequence[str], options: Mapping[str, str]) -> DataFrame:
        """A group for each set of folder columns, since Sail finds none in a list of files."""
        groups: defaultdict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list)
        for path in paths:
            folders = path.removeprefix(options.get("basePath", path)).split("/")[:-1]
            groups[
                tuple(
                    (each.partition("=")[0], unquote(each.partition("=")[2]))
                    for each in folders
                    if "=" in each
                )
            ].append(path)
        kinds = _folder_types([pair for pairs in groups for pair in pairs])
        own = {
            key: value
            for key, value in options.items()
            if key not in ("basePath", "mergeSchema", "pathGlobFilter")
        }
        frames = []
        for pairs, files in groups.items():
            folder = tempfile.mkdtemp(dir=self._links.name)
            for number, file in enumerate(files):
                os.symlink(file, f"{folder}/{number}.{'txt' if form == 'text' else form}")
            values = (
                functions.lit(None if value == _NULL_FOLDER else value).cast(kinds[key]).alias(key)
                for key, value in pairs
            )
            frames.append(self.spark.read.format(form).options(**own).load(folder).select("*", *values))
        # Its own padding of missing columns gives them no type.
        fields = {field.name.lower(): field for frame in frames for field in frame.schema}
        padded = (
            frame.selectExpr(
                *(
                    quote(each.name)
                    if name in map(str.lower, frame.columns)
                    else f"{null(each.dataType)} AS {quote(each.name)}"
                    for name, each in fields.items()
                )
            )
            for frame in frames
        )
        return reduce(lambda one, other: one.union(other), padded)

    def check_write(self, fqn: str, partitions: DataFrame | None) -> None:
        table, values = self._delta(fqn) if self.exists(fqn) else None, []
        if table:
            detail = _detail(table)
            if detail.has_identity or detail.properties.get("delta.enableChangeDataFeed") == "true":
                feature = "an identity column" if detail.has_identity else "a change data feed"
                raise PipetreeError(
                    Code.NOT_SUPPORTED, f"Sail cannot write a table with {feature}. {_USE_SPARK}"
                )
            values = (
                [value for each in table.partitions() for value in each.values()]
                if detail.partition_by
                else []
            )
        for name in partitions.columns if partitions else ():
            assert partitions
            texts = partitions.selectExpr(f"CAST({quote(name)} AS string) AS value")
            values += [
                row.value for row in texts.where(f"value NOT RLIKE '{_PLAIN_VALUE}'").limit(1).collect()
            ]
        for value in values:
            if value and not re.match(_PLAIN_VALUE, value):
                message = (
                    f"Sail damages a table with a partition value that needs escaping, such as {value!r}"
                )
                raise PipetreeError(Code.NOT_SUPPORTED, f"{message}. {_USE_SPARK}")

    def save(
        self, frame: DataFrame, fqn: str, options: Mapping[str, str], partition_by: Sequence[str]
    ) -> None:
        exists, options = self.exists(fqn), dict(options)
        mode = "overwrite" if exists else "error"
        if not (exists and "replaceWhere" in options):
            options.pop("replaceWhere", None)
            frame = _nullable(frame)
        else:
            stored = self.spark.table(table_name(fqn))
            frame = frame.selectExpr(*map(quote, stored.columns))
            # Its replaceWhere fails on a table with an array.
            if "array<" in stored.schema.simpleString():
                mode, replaced = "append", options.pop("replaceWhere")
                if stored.where(replaced).limit(1).collect():
                    return self._replace_by_merge(frame, fqn, replaced)
        writer = frame.write.format("delta").mode(mode).options(**options)
        with _conflicts():
            (writer.partitionBy(*partition_by) if partition_by else writer).save(self._path(fqn))
        self.exists(fqn)

    def register_for(self, text: str, *, any_table: bool = False) -> None:
        """Sail's names are case-sensitive, so a table is registered in each spelling that the logic has."""
        super().register_for(text, any_table=any_table)
        for schema, name in set(re.findall(r"(?=\b(\w+)`?\.`?(\w+))", text, re.ASCII)):
            if (fqn := f"{schema}.{name}").lower() in self._registered and not fqn.islower():
                self._run(f"CREATE DATABASE IF NOT EXISTS {quote(schema)}")
                location = literal(self._path(fqn))
                self._run(
                    f"CREATE TABLE IF NOT EXISTS {quote(schema)}.{quote(name)} USING delta LOCATION {location}"
                )

    def execute(self, fqn: str, statement: str) -> None:
        with _conflicts():
            super().execute(fqn, statement)

    def merge(self, fqn: str, statement: str) -> int:
        """Sail's own count includes the rows that it only copied."""
        before = self.version(fqn)
        with _conflicts():
            self._run(statement)
        if (version := self.version(fqn)) == before:
            return 0
        with open(f"{self._path(fqn)}/_delta_log/{version:020d}.json", encoding="utf-8") as commit:
            metrics = next(each["commitInfo"] for each in map(json.loads, commit) if "commitInfo" in each)[
                "operationMetrics"
            ]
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

    def set_description(self, fqn: str, text: str) -> None:
        self._delta(fqn).alter.set_table_description(text)

    def detail(self, fqn: str) -> Detail:
        return _detail(self._delta(fqn))

    def version(self, fqn: str) -> int:
        names = os.listdir(f"{self._path(fqn)}/_delta_log")
        return max(int(name[:20]) for name in names if re.fullmatch(r"\d{20}\.json", name))

    def _delta(self, fqn: str) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable(self._path(fqn))

    def _replace_by_merge(self, frame: DataFrame, fqn: str, condition: str) -> None:
        frame.createOrReplaceTempView(view := f"pipetree_{uuid.uuid4().hex}")
        clauses = f"WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND t.{condition} THEN DELETE"
        self.execute(fqn, f"MERGE INTO {table_name(fqn)} t USING {view} s ON false {clauses}")
        self.spark.catalog.dropTempView(view)

    def _path(self, fqn: str) -> str:
        return super()._path(fqn).replace(str(self.warehouse), self._plain_warehouse, 1)

    @cached_property
    def _plain_warehouse(self) -> str:
        assert self.warehouse
        os.makedirs(self.warehouse, exist_ok=True)
        return self.readable(self.warehouse)

    @cached_property
    def _links(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="pipetree")


_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


def _folder_types(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    forms = {"int": r"-?\d{1,9}", "bigint": r"-?\d{1,18}", "date": r"\d{4}-\d\d-\d\d", "string": "(?s).*"}
    return {
        key: next(
            kind
            for kind, form in forms.items()
            if all(
                re.fullmatch(form, value) for each, value in pairs if each == key and value != _NULL_FOLDER
            )
        )
        for key in dict(pairs)
    }


def _nullable(frame: DataFrame) -> DataFrame:
    """Or a literal's column would be stored as NOT NULL. Only a union makes Sail forget that."""
    schema = frame.schema
    nothing = frame.sparkSession.sql(
        f"SELECT {', '.join(f'{null(each.dataType)} AS {quote(each.name)}' for each in schema)} FROM range(0)"
    )
    columns = (
        functions.col(quote(each.name)).alias(each.name, metadata=each.metadata or None) for each in schema
    )
    return frame.union(nothing).select(*columns)


def _detail(table: "DeltaTable") -> Detail:
    metadata, fields = table.metadata(), json.loads(table.schema().to_json())["fields"]
    # Sail shows no column metadata that Spark wrote.
    recorded = [layout.recorded_in(each["metadata"]) for each in fields]
    layouts = dict(zip([layout.KEY], filter(None, recorded), strict=False))
    has_identity = any("delta.identity.start" in each["metadata"] for each in fields)
    return Detail(
        metadata.configuration | layouts, metadata.partition_columns, metadata.description, has_identity
    )


@contextmanager
def _conflicts() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        # Sail's errors have no classes to go by.
        if re.fullmatch(r"(?:\w+ error: )*Failed to commit transaction: \d+", str(error).strip()):
            raise Throttled("another commit reached the table first") from error
        raise
