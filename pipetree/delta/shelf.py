"""Copies, moves, drops and restores whole Delta tables."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from pipetree.adapters.messages import error_message
from pipetree.delta.commits import NEXT_KEY
from pipetree.delta.differences import differing
from pipetree.delta.file_log import FileLog
from pipetree.delta.log import SqlLog, log_of, rows_at
from pipetree.engines.base import Engine
from pipetree.engines.object_files import ObjectFiles
from pipetree.engines.sql import bigint, ddl, literal, quote
from pipetree.errors import Code, PipetreeError
from pipetree.load.continued import Continued
from pipetree.load.log import TableLog, Version
from pipetree.storage.files import LocalFiles

_VACUUMED = "its files have been vacuumed"


@dataclass(frozen=True)
class DeltaShelf:
    engine: Engine

    def is_stored(self, name: str) -> bool:
        return self.engine.catalog.find(name).is_stored

    def log(self, name: str) -> TableLog:
        return log_of(self.engine, name)

    def copies_no_data(self, name: str) -> bool:
        folder = self.engine.folder(name)
        return not (folder and isinstance(self.engine.files(folder), ObjectFiles))

    def copy(self, name: str, to: str) -> Version:
        """Where pipetree reaches the files itself, Sail may be the engine, and that reads no shallow clone."""
        engine = self.engine
        folder, target = engine.folder(name), engine.catalog.folder_for(to)
        if folder and target and isinstance(files := engine.files(folder), LocalFiles | ObjectFiles):
            files.copy_table(folder, target)
            version = self.log(to).head()
            assert version
            return version
        version = self.log(name).head()
        assert version
        engine.create_schema_of(to)
        clone = f"delta.{quote(target)}" if target else engine.sql_name(to)
        engine.execute(
            to, f"CREATE TABLE {clone} SHALLOW CLONE {engine.sql_name(name)} VERSION AS OF {version.number}"
        )
        return version

    def move(self, name: str, to: str) -> None:
        engine = self.engine
        folder, target = engine.catalog.find(name).folder, engine.catalog.folder_for(to)
        if not (folder and target):
            engine.create_schema_of(to)
            engine.execute(name, f"ALTER TABLE {engine.sql_name(name)} RENAME TO {engine.sql_name(to)}")
            return engine.catalog.forget(name)
        try:
            engine.files(folder).copy_table(folder, target)
        except NotImplementedError:
            message = f"Spark Connect cannot move files. Move the folder {folder} to {target}, and run again"
            raise PipetreeError(Code.NOT_SUPPORTED, message) from None

    def drop(self, name: str) -> None:
        self.engine.catalog.check_writable(name)
        self.engine.forget(name)
        if (folder := self.engine.catalog.folder_for(name)) and (files := self.engine.files(folder)):
            if not isinstance(files, LocalFiles) and files.children(f"{folder}/_delta_log"):
                # Without its log it is no table, whatever else is left.
                files.remove(f"{folder}/_delta_log")
            if isinstance(files, LocalFiles) or files.children(folder):
                files.remove(folder)

    def drop_schema(self, schema: str) -> None:
        engine, warehouse = self.engine, self.engine.catalog.warehouse
        folder = warehouse and f"{warehouse}/{schema}.db"
        if folder and any(not name.startswith(".") for name in engine.files(folder).children(folder)):
            return
        # A catalog refuses if it holds other tables. In a warehouse, only names without files can be left.
        with suppress(Exception):
            engine.spark.sql(
                f"DROP DATABASE IF EXISTS {quote(schema)}{' CASCADE' if folder else ''}"
            ).collect()
        if folder and isinstance(files := engine.files(folder), LocalFiles):
            files.remove(folder)

    def why_not_restorable(self, name: str, version: Version) -> str | None:
        log = self.log(name)
        head, files = log.head(), log.as_files() if isinstance(log, SqlLog) else log
        assert head
        try:
            self.engine.check_write(name, None)
            if isinstance(files, FileLog):
                lost = files.files_lost_since(version.number, head.number)
                plain = [
                    each
                    for each in lost
                    if not (each.get("deletionVector") or re.match(r"/|\w+:", each["path"]))
                ]
                if files.missing(f"{files.root}/{unquote(each['path'])}" for each in plain):
                    return _VACUUMED
                if plain == lost:
                    rows_at(self.engine, name, log, version.number).schema  # noqa: B018 (it replays the log)
                    return None
            rows = rows_at(self.engine, name, log, version.number)
            self.engine.collect(rows.selectExpr(f"max(hash(to_json(struct({quote(rows.columns[-1])}))))"))
        except Exception as error:
            return error_message(error).partition("\n")[0]
        return None

    def restore(self, name: str, version: Version) -> None:
        self.engine.catalog.check_writable(name)
        log = self.log(name)
        number = (
            log.own_number(version.number) if isinstance(log, Continued) and log.head() else version.number
        )
        assert number is not None
        self.engine.restore(name, number)

    def changes_only(self, name: str, number: int, runs: Collection[int]) -> bool:
        log = self.log(name)
        log.head()
        sides = [rows_at(self.engine, name, log, each) for each in (number, number - 1) if each >= 0]
        schema = sides[0].schema
        if "_execution_id" not in schema.names or ddl(sides[-1].schema) != ddl(schema):
            return False
        others = f"NOT (_execution_id IN ({', '.join(map(bigint, sorted(runs)))})) OR _execution_id IS NULL"
        kinds = {f"c{index}": each.dataType for index, each in enumerate(schema)}
        signed = [
            rows.where(others).toDF(*kinds).selectExpr("*", f"{sign} AS sign")
            for rows, sign in zip(sides, (1, -1), strict=False)
        ]
        changed = differing(signed[0].union(signed[1]) if signed[1:] else signed[0], kinds)
        return not self.engine.collect(changed.selectExpr("1").limit(1))

    def next_key(self, name: str) -> int:
        return int(self.engine.detail(name).properties.get(NEXT_KEY) or 0)

    def set_next_key(self, name: str, key: int) -> None:
        self.engine.catalog.check_writable(name)
        setting = f"{literal(NEXT_KEY)} = {literal(str(key))}"
        self.engine.execute(name, f"ALTER TABLE {self.engine.sql_name(name)} SET TBLPROPERTIES ({setting})")
