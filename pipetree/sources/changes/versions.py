"""A Delta table that another is computed from: its rows at a version, and the rows that differ between two."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from pipetree.config.tables import Table
from pipetree.delta.file_log import FileLog
from pipetree.delta.log import SqlLog, rows_at
from pipetree.engines.base import Engine
from pipetree.engines.sql import ddl, literal, null, quote, rebuilt
from pipetree.load.log import Commit, TableLog, Version, commits_between
from pipetree.merge.schema.renames import with_new_names
from pipetree.merge.schema.types import convert

_MOST_GROUPS = 64
"""Of files that share their partition values. Each is a side of a union."""
_PLAIN_PARTITIONS = ("string", "date", "boolean", "tinyint", "smallint", "int", "bigint")


class VersionsGone(Exception):
    pass


class Signed(NamedTuple):
    """Columns `c0`, `c1`, …, and `sign`. A row's signs add up to how much more often the later version has it."""

    rows: DataFrame
    only_adds: bool


class _File(NamedTuple):
    path: str
    partition: tuple[tuple[str, str | None], ...]


@dataclass
class Versioned:
    engine: Engine
    name: str
    log: TableLog
    declared: Table | None = None

    def at(self, version: Version) -> DataFrame:
        """Its columns have the names that they have now."""
        rows = rows_at(self.engine, self.name, self.log, version.number)
        return with_new_names(self.declared, rows) if self.declared else rows

    def commits(self, version: Version, later: Version) -> list[Commit]:
        if (commits := commits_between(self.log, version, later)) is None:
            raise VersionsGone
        return commits

    def signed(self, version: Version, later: Version, columns: Sequence[StructField]) -> Signed:
        """From the changed files alone where their rows are the table's, and else from both versions whole."""
        log = self.log.as_files() if isinstance(self.log, SqlLog) else self.log
        numbers = range(version.number + 1, later.number + 1)
        if isinstance(log, FileLog) and len(commits := log.commits(numbers[0], numbers[-1])) == len(numbers):
            actions = [
                action for each in commits if each.changes_rows for action in log.file_actions(each.number)
            ]
            metadata = log.in_force("metaData", later.number)
            if not any(each.changes_columns for each in commits) and _are_plain(metadata, actions):
                signs = Counter[_File]()
                for sign, file in actions:
                    signs[
                        _File(
                            unquote(file["path"]), tuple(sorted((file.get("partitionValues") or {}).items()))
                        )
                    ] += sign
                if found := self._from_files(log, signs, columns, metadata["partitionColumns"]):
                    return found
        sides = [_aligned(self.at(each), columns, sign) for each, sign in ((later, 1), (version, -1))]
        return Signed(sides[0].union(sides[1]), False)

    def _from_files(
        self,
        log: FileLog,
        signs: Mapping[_File, int],
        columns: Sequence[StructField],
        partitioned: Sequence[str],
    ) -> Signed | None:
        groups = defaultdict(list)
        for file, sign in signs.items():
            if sign:
                groups[sign, file.partition].append(f"{log.root}/{file.path}")
        in_folders = [each for each in columns if each.name in partitioned]
        if not 0 < len(groups) <= _MOST_GROUPS or any(
            ddl(each.dataType) not in _PLAIN_PARTITIONS for each in in_folders
        ):
            return None
        # Sail passes over a file that is missing.
        if log.missing(path for paths in groups.values() for path in paths):
            raise VersionsGone
        stored = StructType(
            [StructField(each.name, rebuilt(each.dataType)) for each in columns if each not in in_folders]
        )
        if not stored.names:
            return None
        frames = []
        for (sign, partition), paths in groups.items():
            reader = self.engine.spark.read.schema(stored).option("ignoreMissingFiles", "false")
            values = (
                f"CAST({literal(dict(partition)[each.name] or None)} AS {ddl(each.dataType)}) AS {quote(each.name)}"
                for each in in_folders
            )
            rows = reader.parquet(*map(self.engine.readable, paths)).selectExpr(
                *map(quote, stored.names), *values
            )
            frames.append(_selected(rows, (quote(each.name) for each in columns), columns, sign))
        return Signed(
            reduce(lambda one, other: one.union(other), frames), all(sign > 0 for sign, _ in groups)
        )


def _are_plain(metadata: Any, actions: Sequence[tuple[int, Any]]) -> bool:
    is_mapped = dict(metadata["configuration"] or {}).get("delta.columnMapping.mode", "none") != "none"
    has_older_types = any(
        mark in json.dumps(metadata["schemaString"]) for mark in ("delta.typeChanges", "COLLATIONS")
    )
    return not (is_mapped or has_older_types) and all(
        not file.get("deletionVector")
        and not (file["path"].startswith("/") or ":/" in file["path"])
        and set(file.get("partitionValues") or ()) == set(metadata["partitionColumns"])
        for _, file in actions
    )


def _aligned(rows: DataFrame, columns: Sequence[StructField], sign: int) -> DataFrame:
    """A column that this version lacks is NULL."""
    kinds = {each.name.lower(): each.dataType for each in rows.schema}
    values = (
        convert(quote(each.name), kinds[name], each.dataType)
        if (name := each.name.lower()) in kinds
        else null(each.dataType)
        for each in columns
    )
    return _selected(rows, values, columns, sign)


def _selected(rows: DataFrame, values: Iterable[str], columns: Sequence[StructField], sign: int) -> DataFrame:
    typed = (
        f"CAST({value} AS {ddl(each.dataType)}) AS c{index}"
        for index, (value, each) in enumerate(zip(values, columns, strict=True))
    )
    return rows.selectExpr(*typed, f"{sign:d} AS sign")
