"""Files that only the engine can reach."""

import posixpath
import uuid
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from pipetree.engines.sql import literal
from pipetree.storage.files import escaped


class SparkFiles:
    """By Spark's readers and writers, which is all that Spark Connect offers. They cannot delete."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def children(self, folder: str) -> list[str]:
        return list({name.partition("/")[0] for name in self._below(folder, "") or () if name})

    def under(self, root: str, pattern: str) -> list[str] | None:
        found = self._below(root, pattern)
        return [] if found is None and pattern and self._below(root, "") is not None else found

    def read(self, path: str) -> str:
        return "".join(row[0] for row in self._spark.read.text(escaped(path)).collect())

    def write(self, path: str, text: str) -> None:
        rows = self._spark.range(0, 1, 1, 1).selectExpr(literal(text))
        rows.write.mode("overwrite").text(path)

    def remove(self, path: str) -> None:
        pass

    def _below(self, root: str, pattern: str) -> list[str] | None:
        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        try:
            urls = reader.load(posixpath.join(escaped(root), pattern).rstrip("/")).inputFiles()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return None
            raise
        prefix = posixpath.normpath(
            "/"
            + (
                root.partition("://")[2].partition("/")[2]
                if "://" in root
                else root.partition(":/")[2] or root
            ).lstrip("/")
        )
        return sorted(unquote(urlsplit(url).path).removeprefix(prefix).lstrip("/") for url in urls)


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
            return bytes(stream.readAllBytes()).decode(errors="replace")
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

    def _located(self, path: str) -> tuple[Any, Any]:
        jvm: Any = self._spark._jvm
        located = jvm.org.apache.hadoop.fs.Path(path)
        return located.getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf()), located
