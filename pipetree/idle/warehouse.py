"""A warehouse in a folder of this machine, read without an engine."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from pipetree.config.pipeline import Pipeline, folder_of, is_url
from pipetree.config.zones import ZONE, machines_zone, zone_from_environment
from pipetree.delta.file_log import FileLog
from pipetree.platforms import on_platform
from pipetree.storage.files import Files, LocalFiles
from pipetree.storage.warehouses import records_of, warehouse_name

_MOVES_TABLES = re.compile(r"catalog|warehouse|defaultFS|spark\.(master|remote)", re.IGNORECASE)
_OUTSIDE_SETTINGS = ("SPARK_CONF_DIR", "SPARK_REMOTE", "HADOOP_CONF_DIR", "PYSPARK_SUBMIT_ARGS")


class NeedsEngine(BaseException):
    """Not an `Exception`, so that nothing on its way takes it for a failure to get over."""


def is_local(pipeline: Pipeline) -> bool:
    """Whether an engine that pipetree started would find the tables in these folders, in a zone that is known."""
    engine, spark = pipeline.engine, sys.modules.get("pyspark.sql")
    options = [
        *map(str, engine.conf.values()),
        *(value for name, value in os.environ.items() if "JAVA" in name),
    ]
    is_plain_spark = not (
        engine.remote
        or (engine.master or "local").partition("[")[0] != "local"
        or any(map(_MOVES_TABLES.search, engine.conf))
        or any(map(os.environ.get, _OUTSIDE_SETTINGS))
        or (not engine.timezone and any("user.timezone" in each for each in options))
    )
    return (
        (engine.type == "sail" or is_plain_spark)
        and not any(map(is_url, [pipeline.warehouse, pipeline.locate(engine.state or "")]))
        and not pipeline.environment
        and not on_platform()
        and not (spark and spark.SparkSession.getActiveSession())
    )


class LocalWarehouse:
    def __init__(self, pipeline: Pipeline) -> None:
        self._root = root = pipeline.warehouse.rstrip("/")
        self.store, self.lock_folder, *_ = records_of(
            pipeline, f"{root}/_pipetree", local_files, partial(warehouse_name, root)
        )
        named = (
            pipeline.engine.timezone or pipeline.engine.conf.get(ZONE) or zone_from_environment().get(ZONE)
        )
        self.zone = str(named or machines_zone())
        self._logs: dict[str, FileLog] = {}

    def log(self, fqn: str) -> FileLog:
        if not re.fullmatch(r"\w+\.\w+", fqn, re.ASCII):
            raise NeedsEngine
        return self.log_at(f"{self._root}/{folder_of(fqn)}")

    def log_at(self, folder: str) -> FileLog:
        if folder not in self._logs:
            self._logs[folder] = FileLog(local_files(folder), folder, _in_checkpoint)
        return self._logs[folder]


def local_files(path: str) -> Files:
    if is_url(path):
        raise NeedsEngine
    return LocalFiles()


def _in_checkpoint(paths: Sequence[str], kind: str) -> Any:
    import pyarrow.parquet as pq

    return next(
        action for path in paths for action in pq.ParquetFile(path).read([kind])[kind].drop_null().to_pylist()
    )
