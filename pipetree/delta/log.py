"""Reads a table's log: from its files where they can be reached, which needs no Spark job, and else by SQL."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pyspark.sql import DataFrame

from pipetree.delta.commits import commit_of
from pipetree.delta.file_log import FileLog
from pipetree.engines.base import Engine
from pipetree.load.continued import Continued
from pipetree.load.log import Commit, TableLog, Version


def log_of(engine: Engine, fqn: str) -> TableLog:
    folder = engine.folder(fqn)
    own = log_at(engine, folder) if folder else SqlLog(engine, fqn)
    clone = engine.catalog.clones.get(fqn.lower())
    return Continued(own, log_of(in_production(engine), clone.of), clone) if clone else own


def in_production(engine: Engine) -> Engine:
    return engine.seeing(engine.catalog.of_production())


def rows_at(engine: Engine, fqn: str, log: TableLog, number: int) -> DataFrame:
    if isinstance(log, Continued):
        if (own := log.own_number(number)) is None:
            return rows_at(in_production(engine), log.clone.of, log.original, number)
        log, number = log.own, own
    options = {"versionAsOf": str(number), "ignoreMissingFiles": "false"}
    if isinstance(log, FileLog):
        return engine.load("delta", log.root, options)
    return engine.spark.read.options(**options).table(engine.sql_name(fqn))


def log_at(engine: Engine, folder: str) -> FileLog:
    def in_checkpoint(paths: Sequence[str], kind: str) -> Any:
        rows = engine.spark.read.parquet(*map(engine.readable, paths))
        (row,) = engine.collect(rows.where(f"{kind} IS NOT NULL").select(kind).limit(1))
        return row[0].asDict(recursive=True)

    return FileLog(engine.files(folder), folder, in_checkpoint)


class SqlLog:
    """For a catalog, which may not let its tables' files be read."""

    def __init__(self, engine: Engine, fqn: str) -> None:
        self._engine, self._fqn = engine, fqn
        self._commits: dict[int, Commit] = {}
        self._restored: dict[int, str | None] = {}
        self._table_id: str | None = None
        self._has_oldest = False

    def head(self) -> Version | None:
        if not self._engine.catalog.find(self._fqn).is_stored:
            return None
        self._table_id = self._table_id or self._engine.detail(self._fqn).table_id
        self._read(2)
        return Version(self._table_id, max(self._commits), None)

    def commits(self, first: int, last: int) -> list[Commit]:
        limit = 0
        while missing := [number for number in range(first, last + 1) if number not in self._commits]:
            if self._has_oldest and missing[-1] < min(self._commits):
                break
            limit = 2 * max(limit, max(self._commits) - missing[0] + 1)
            if self._read(limit):
                break
        return [self._commits[number] for number in range(first, last + 1) if number in self._commits]

    def restored_by(self, number: int) -> int | None:
        if (version := self._restored[number]) is not None:
            return int(version)
        with suppress(Exception):
            return files.restored_by(number) if (files := self.as_files()) else None
        return None

    def as_files(self) -> FileLog | None:
        """If the catalog lets them be read."""
        with suppress(Exception):
            files = log_at(self._engine, self._engine.detail(self._fqn).location)
            return files if files.head() else None
        return None

    def _read(self, limit: int) -> bool:
        """The newest commits. True if there are no older ones."""
        history = self._engine.spark.sql(
            f"DESCRIBE HISTORY {self._engine.sql_name(self._fqn)} LIMIT {limit:d}"
        )
        wanted = (
            "version",
            "operation",
            "operationParameters",
            "userMetadata",
            "unix_millis(timestamp) AS time",
        )
        rows = self._engine.collect(history.selectExpr(*wanted))
        for row in rows:
            parameters = row.operationParameters or {}
            properties = json.loads(parameters.get("properties") or "{}")
            self._commits[row.version] = commit_of(
                row.version, row.time / 1000, None, row.asDict(), properties
            )
            self._restored[row.version] = parameters.get("version")
        self._has_oldest |= len(rows) < limit
        return len(rows) < limit
