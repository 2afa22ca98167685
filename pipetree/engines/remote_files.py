"""Files that only the engine can reach."""

import posixpath
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from pipetree.engines.sql import literal
from pipetree.storage.files import FileFacts, escaped


class SparkFiles:
    """By Spark's readers and writers, which is all that Spark Connect offers."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def children(self, folder: str) -> list[str]:
        return list({name.partition("/")[0] for name in self.under(folder, "") or () if name})

    def under(self, root: str, pattern: str) -> list[str] | None:
        try:
            return sorted(_name(root, url) for url in self._listed(root, pattern).inputFiles())
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
        return [] if pattern and self.under(root, "") is not None else None

    def facts(self, root: str, pattern: str) -> dict[str, FileFacts] | None:
        if not (names := self.under(root, pattern)):
            return None if names is None else {}
        rows = self._listed(root, pattern).selectExpr(
            "_metadata.file_path", "length", "unix_millis(modificationTime)"
        )
        # Spark gives no row for an empty file.
        found = dict.fromkeys(names, FileFacts(0, 0))
        return found | {_name(root, url): FileFacts(size, time / 1000) for url, size, time in rows.collect()}

    def tags(self, root: str, names: Sequence[str]) -> list[str]:
        paths = [escaped(posixpath.join(root, name).rstrip("/")) for name in names]
        rows = (
            self._spark.read.format("binaryFile")
            .load(paths)
            .selectExpr("_metadata.file_path", "sha2(content, 256)")
        )
        found = {_name(root, url): digest for url, digest in rows.collect()}
        if found.keys() - set(names):
            raise OSError(f"the files of {root} cannot be told apart")
        # Spark gives no row for an empty file.
        return [found.get(name, "") for name in names]

    def resolve_links(self, path: str) -> str:
        return path

    def read(self, path: str) -> str:
        return "\n".join(row[0] for row in self._spark.read.text(escaped(path)).collect())

    def write(self, path: str, text: str) -> None:
        rows = self._spark.range(0, 1, 1, 1).selectExpr(literal(text))
        rows.write.mode("overwrite").text(path)

    def remove(self, path: str) -> None:
        """Spark cannot delete. But a partitioned write of no rows leaves a folder with nothing in it to list."""
        nothing = self._spark.range(0, 0, 1, 1).selectExpr("id", "'' AS value")
        nothing.write.mode("overwrite").option("partitionOverwriteMode", "static").partitionBy("id").text(
            path
        )

    def copy_table(self, folder: str, to: str) -> None:
        raise NotImplementedError

    def _listed(self, root: str, pattern: str) -> DataFrame:
        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        return reader.load(posixpath.join(escaped(root), pattern).rstrip("/"))


def _name(root: str, url: str) -> str:
    if not (root.startswith("/") or ":/" in root):
        # The engine has put its working folder before it, as Fabric does with its default lakehouse.
        return f"{unquote(urlsplit(url).path)}/".partition(f"/{posixpath.normpath(root)}/")[2].rstrip("/")
    path = root.partition("://")[2].partition("/")[2] if "://" in root else root.partition(":/")[2] or root
    return unquote(urlsplit(url).path).removeprefix(posixpath.normpath("/" + path.lstrip("/"))).lstrip("/")


class HadoopFiles(SparkFiles):
    """Through the driver's JVM, which needs no job."""

    def children(self, folder: str) -> list[str]:
        system, path = self._located(folder)
        is_folder = system.exists(path) and system.getFileStatus(path).isDirectory()
        return [status.getPath().getName() for status in system.listStatus(path)] if is_folder else []

    def read(self, path: str) -> str:
        system, located = self._located(path)
        if system.getFileStatus(located).isDirectory():
            return super().read(path)
        stream = system.open(located)
        try:
            jvm: Any = self._spark._jvm
            # Java 8 has no readAllBytes.
            return bytes(jvm.org.apache.commons.io.IOUtils.toByteArray(stream)).decode(errors="replace")
        finally:
            stream.close()

    def write(self, path: str, text: str) -> None:
        system, located = self._located(path)
        _, unfinished = self._located(f"{posixpath.dirname(path)}/.{uuid.uuid4().hex}")
        stream = system.create(unfinished)
        try:
            stream.write(text.encode())
        finally:
            stream.close()
        if not system.rename(unfinished, located):
            raise OSError(f"{path} could not be written")

    def remove(self, path: str) -> None:
        system, located = self._located(path)
        system.delete(located, True)

    def copy_table(self, folder: str, to: str) -> None:
        jvm: Any = self._spark._jvm
        system, located = self._located(folder)
        jvm.org.apache.hadoop.fs.FileUtil.copy(system, located, *self._located(to), False, system.getConf())

    def _located(self, path: str) -> tuple[Any, Any]:
        jvm: Any = self._spark._jvm
        located = jvm.org.apache.hadoop.fs.Path(path)
        return located.getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf()), located
