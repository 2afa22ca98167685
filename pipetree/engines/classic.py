"""The engine for a Spark session in a JVM that this process reaches through Py4J."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame

from pipetree.config.pipeline import is_url
from pipetree.engines.common import CommonEngine
from pipetree.engines.jvm.settings import is_local
from pipetree.engines.remote_files import HadoopFiles
from pipetree.engines.versions import PYSPARK
from pipetree.storage.files import Files, LocalFiles


class ClassicEngine(CommonEngine):
    def files(self, path: str) -> Files:
        return LocalFiles() if self._is_local(path) else HadoopFiles(self.spark)

    def reads_from_here(self, path: str) -> bool:
        return is_local(str(self.spark.sparkContext.master)) and self._is_local(path)

    def _checkpoint(self, frame: DataFrame) -> DataFrame:
        # Lazily: the aggregate that always follows computes it, which saves a job.
        return frame.localCheckpoint(eager=False)

    @contextmanager
    def _labelled(self, fqn: str, label: str) -> Iterator[None]:
        # A new thread has no active session, and logic files and their libraries look for one.
        jvm: Any = self.spark._jvm
        jvm.SparkSession.setActiveSession(self.spark._jsparkSession)
        context = self.spark.sparkContext
        # They belong to the calling thread, which may be the user's own.
        ours = {
            "spark.jobGroup.id": label,
            "spark.job.description": fqn,
            "spark.job.interruptOnCancel": "true",
        }
        before: dict[str, Any] = {key: context.getLocalProperty(key) for key in ours}
        for key, value in ours.items():
            context.setLocalProperty(key, value)
        try:
            yield
        finally:
            # If the JVM is gone, the error that says so must not be replaced by this one.
            with suppress(Exception):
                for key, value in before.items():
                    context.setLocalProperty(key, value)

    def _interrupt(self, label: str) -> None:
        if PYSPARK[0] == 3:
            self.spark.sparkContext.cancelJobGroup(label)
        else:
            context: Any = self.spark.sparkContext._jsc
            context.sc().cancelJobGroupAndFutureJobs(label)

    def _is_local(self, path: str) -> bool:
        return not is_url(path) and self._paths_are_local

    @cached_property
    def _paths_are_local(self) -> bool:
        settings = self.spark._jsparkSession.sessionState().newHadoopConf()
        return str(settings.get("fs.defaultFS")).startswith("file:")
