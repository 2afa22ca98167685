"""Reads a table's log: from its files where they can be reached, which needs no Spark job, and else by SQL."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pipetree.engines.base import Engine
from pipetree.engines.sql import table_name
from pipetree.load.log import LABEL, Commit, TableLog, Version
from pipetree.storage.files import Files

NEXT_KEY = "pipetree.next_key"


def log_of(engine: Engine, fqn: str) -> TableLog:
    if folder := engine.folder(fqn):
        return FileLog(engine.files(folder), folder, lambda: engine.detail(fqn).table_id)
    return SqlLog(engine, fqn)


class FileLog:
    """It remembers the commits that it has read, so it serves one run."""

    def __init__(self, files: Files, folder: str, ask_for_id: Callable[[], str]) -> None:
        self._files, self._folder, self._ask_for_id = files, f"{folder}/_delta_log", ask_for_id
        self._numbers: set[int] = set()
        self._commits: dict[int, Commit] = {}
        self._table_id: str | None = None

    def head(self) -> Version | None:
        names = self._files.children(self._folder)
        self._numbers = numbers = {int(name[:20]) for name in names if re.fullmatch(r"\d{20}\.json", name)}
        if not numbers:
            return None
        if self._table_id is None:
            # Once the first commit is cleaned up, the id is only in a checkpoint.
            first = self._actions(0, "metaData") if 0 in numbers else []
            self._table_id = first[0]["id"] if first else self._ask_for_id()
        return Version(self._table_id, max(numbers), self._commit(max(numbers)).mark)

    def commits(self, first: int, last: int) -> list[Commit]:
        return [self._commit(number) for number in range(first, last + 1) if number in self._numbers]

    def restored_by(self, number: int) -> int | None:
        (info,) = self._actions(number, "commitInfo")
        if (version := info["operationParameters"].get("version")) is not None:
            return int(version)
        # It names a time, in an unknown zone, by file dates that a copy changes. But the files tell the version.
        after: dict[str, bool] = {}
        before: dict[str, bool] = {}
        while number > 0 and number in self._numbers:
            for kind in ("add", "remove"):
                for file in self._actions(number, kind):
                    vector = file.get("deletionVector") or {}
                    key = f"{file['path']} {vector.get('pathOrInlineDv')} {vector.get('offset')}"
                    after.setdefault(key, kind == "add")
                    before[key] = kind != "add"
            number -= 1
            if before == after:
                return number
        return None

    def _commit(self, number: int) -> Commit:
        if number not in self._commits:
            text = self._text(number)
            info: Mapping[str, Any] = next(iter(_actions_in(text, "commitInfo")), {})
            properties = next((each["configuration"] for each in _actions_in(text, "metaData")), None)
            mark = info.get("timestamp")
            self._commits[number] = _commit(number, (mark or 0) / 1000, mark, info, properties or {})
        return self._commits[number]

    def _actions(self, number: int, kind: str) -> list[Any]:
        return _actions_in(self._text(number), kind)

    def _text(self, number: int) -> str:
        return self._files.read(f"{self._folder}/{number:020d}.json")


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
            detail = self._engine.detail(self._fqn)
            files = FileLog(self._engine.files(detail.location), detail.location, lambda: detail.table_id)
            return files.restored_by(number) if files.head() else None
        return None

    def _read(self, limit: int) -> bool:
        """The newest commits. True if there are no older ones."""
        history = self._engine.spark.sql(f"DESCRIBE HISTORY {table_name(self._fqn)} LIMIT {limit:d}")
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
            self._commits[row.version] = _commit(row.version, row.time / 1000, None, row.asDict(), properties)
            self._restored[row.version] = parameters.get("version")
        self._has_oldest |= len(rows) < limit
        return len(rows) < limit


def _actions_in(text: str, kind: str) -> list[Any]:
    """A commit may list thousands of files, so only lines that can be of this kind are parsed."""
    actions = (json.loads(line).get(kind) for line in text.split("\n") if f'"{kind}"' in line)
    return [action for action in actions if action]


def _commit(
    number: int, time: float, mark: int | None, info: Mapping[str, Any], properties: Mapping[str, str]
) -> Commit:
    operation = info.get("operation")
    conditions = (info.get("operationParameters") or {}).get("notMatchedPredicates")
    label = LABEL.search(f"{info.get('userMetadata')} {conditions}")
    next_key = int(properties[NEXT_KEY]) if properties.get(NEXT_KEY, "").isdecimal() else None
    return Commit(
        number,
        time,
        mark,
        label and label[0],
        operation == "RESTORE",
        operation in ("DELETE", "UPDATE"),
        next_key,
    )
