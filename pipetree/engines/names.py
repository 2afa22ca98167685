"""The names under which a session knows tables, for a session that forgets them when it ends."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import unquote

from pyspark.sql import Row, SparkSession

from pipetree.adapters.messages import error_message
from pipetree.config.pipeline import without_file_scheme
from pipetree.engines.sql import literal, quote, table_name
from pipetree.errors import Code, PipetreeError
from pipetree.load.catalog import Registration
from pipetree.platforms import FabricPlatform, detect
from pipetree.storage.files import Files

_COMMENT = "Registered by pipetree"


class SessionNames:
    def __init__(self, spark: SparkSession, files: Callable[[str], Files]) -> None:
        self._spark = spark
        self._files = files

    def has_table(self, fqn: str) -> bool:
        return self._spark.catalog.tableExists(table_name(fqn))

    def tables(self) -> Iterable[str]:
        for schema, *_ in self._run("SHOW DATABASES"):
            if schema != "default" and re.fullmatch(r"\w+", schema):
                listed = self._run(f"SHOW TABLES IN {quote(schema)}")
                yield from (f"{schema}.{row.tableName}" for row in listed if not row.isTemporary)

    def registration(self, fqn: str) -> Registration | None:
        """Not by DESCRIBE, which fails once the table's folder is gone."""
        schema, _, name = fqn.partition(".")
        if not self._spark.catalog.databaseExists(quote(schema)):
            return None
        for row in self._run(f"SHOW TABLE EXTENDED IN {quote(schema)} LIKE {literal(name)}"):
            if not row.isTemporary:
                about = dict(re.findall(r"^(Type|Provider|Location): (.*)$", row.information, re.MULTILINE))
                return Registration(
                    without_file_scheme(about.get("Location", "")).rstrip("/"),
                    (about.get("Type"), about.get("Provider", "").lower()) == ("EXTERNAL", "delta"),
                    self._spark.catalog.getDatabase(quote(schema)).description == _COMMENT,
                )
        return None

    def register(self, fqn: str, folder: str) -> None:
        schema, _, name = fqn.partition(".")
        self.create_schema(schema, folder.rpartition("/")[0])
        self._spark.sql(
            f"CREATE TABLE IF NOT EXISTS {quote(schema)}.{quote(name)} USING delta LOCATION {literal(folder)}"
        )

    def unregister(self, fqn: str) -> None:
        self._run(f"DROP TABLE IF EXISTS {'.'.join(map(quote, fqn.split('.')))}")

    def create_schema(self, schema: str, folder: str | None = None) -> None:
        try:
            if not self._spark.catalog.databaseExists(quote(schema)):
                self._run(_creation_of(schema, folder))
        except Exception as error:
            if not isinstance(detect(), FabricPlatform):
                raise
            need = "On Fabric, the default lakehouse must be one that was created with lakehouse schemas"
            message = f"the schema {schema} cannot be created. {need}: {error_message(error)}"
            raise PipetreeError(Code.NOT_SUPPORTED, message) from error

    def children(self, folder: str) -> list[str]:
        return self._files(folder).children(folder)

    def is_same_folder(self, registered: str, folder: str) -> bool:
        return folder in (registered, unquote(registered))

    def _run(self, statement: str) -> list[Row]:
        return self._spark.sql(statement).collect()


class SailNames(SessionNames):
    """Sail's names are case-sensitive, and it must be given a folder by a path that needs no escaping."""

    def __init__(
        self, spark: SparkSession, files: Callable[[str], Files], plain: Callable[[str], str]
    ) -> None:
        super().__init__(spark, files)
        self._plain = plain

    def register(self, fqn: str, folder: str) -> None:
        super().register(fqn, self._plain(folder))

    def create_schema(self, schema: str, folder: str | None = None) -> None:
        """Asking first would take as long."""
        self._spark.sql(_creation_of(schema, folder))

    def second_name(self, fqn: str, path: str, options: Mapping[str, str]) -> str:
        """Under which the table is read with these options. It lasts as long as the session's catalog."""
        digest = hashlib.sha256(path.encode()).hexdigest()[:16]
        name = table_name(f"{fqn.rpartition('.')[0]}._pipetree_{digest}")
        given = ", ".join(f"{key} {literal(value)}" for key, value in options.items())
        self._run(f"CREATE TABLE IF NOT EXISTS {name} USING delta OPTIONS ({given}) LOCATION {literal(path)}")
        return name

    def unregister(self, fqn: str) -> None:
        for spelling in list(self.tables()):
            if spelling.lower() == fqn:
                super().unregister(spelling)

    def is_same_folder(self, registered: str, folder: str) -> bool:
        return registered == self._plain(folder)


def _creation_of(schema: str, folder: str | None) -> str:
    where = f" COMMENT {literal(_COMMENT)} LOCATION {literal(folder)}" if folder else ""
    return f"CREATE DATABASE IF NOT EXISTS {quote(schema)}{where}"
