"""Starts a local Spark with Delta in a JVM of its own, and ends that JVM again."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import IO, Any

import pyspark
from pyspark import SparkConf, SparkContext
from pyspark.find_spark_home import _find_spark_home
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import reveal
from pipetree.errors import Code, PipetreeError
from pipetree.executor.messages import error_message
from pipetree.masking import masked
from pipetree.platforms import LocalPlatform, Platform
from pipetree.sources.databases import driver_packages

log = logging.getLogger(__name__)

_STORAGE = {"s3a": "hadoop-aws", "abfs": "hadoop-azure", "abfss": "hadoop-azure"}
_GET_JAVA = "Install Java 17 or 21 (apt install openjdk-17-jre-headless, or brew install openjdk@17)"


def launch(pipeline: Pipeline, platform: Platform | None = None) -> tuple[SparkSession, Callable[[], None]]:
    """The session, and a function that stops it. The JVM's output shows only at log level DEBUG."""
    _check_java()
    _check_warehouse(pipeline.warehouse)
    chosen = settings(pipeline, platform or LocalPlatform())
    # These become the JVM's command line, which other users can read.
    conf = SparkConf(loadDefaults=False).setAll(
        [
            each
            for each in chosen.items()
            if masked(each[1]) == each[1] or each[0].startswith(("spark.jars", "spark.driver."))
        ]
    )
    # Or Python UDFs would run under whichever Python comes first on the PATH.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    verbose = log.isEnabledFor(logging.DEBUG)
    # A JVM that outlived its user's own session is reused, since pyspark allows only one.
    own_jvm = SparkContext._gateway is None
    log.info("starting Spark")
    with tempfile.TemporaryFile() as chatter:
        try:
            if own_jvm:
                output = subprocess.PIPE if verbose else chatter
                gateway = launch_gateway(
                    conf, {"stdout": output, "stderr": subprocess.STDOUT, "start_new_session": True}
                )  # type: ignore[no-untyped-call]
                if verbose:
                    threading.Thread(target=_relay, args=[gateway.proc.stdout], daemon=True).start()
                SparkContext._ensure_initialized(gateway=gateway)
            session = SparkSession.builder.config(map=dict(chosen)).getOrCreate()
        except Exception as error:
            reason = _last_words(chatter) if SparkContext._gateway is None else None
            message = f"Spark did not start: {reason or error_message(error)}"
            if own_jvm:
                _end_jvm()
            raise PipetreeError(Code.ENGINE_WONT_START, message) from error

    def stop() -> None:
        # If the JVM has died, the tables have already failed for that reason.
        with suppress(Exception):
            session.stop()
        if own_jvm:
            _end_jvm()

    return session, stop


def _relay(output: IO[bytes]) -> None:
    for line in output:
        log.debug("%s", masked(line.decode(errors="replace").rstrip()))


def settings(pipeline: Pipeline, platform: Platform) -> dict[str, str]:
    own = {key: reveal(value, platform) for key, value in pipeline.engine.conf.items()}
    lists = {
        "spark.jars.packages": [
            _delta_package(),
            *driver_packages(pipeline, platform),
            *_storage_packages(pipeline),
            *pipeline.engine.packages,
        ],
        "spark.sql.extensions": ["io.delta.sql.DeltaSparkSessionExtension"],
    }
    for key, ours in lists.items():
        own[key] = ",".join(dict.fromkeys(filter(None, [*ours, *own.get(key, "").split(",")])))
    cores = os.cpu_count() or 1
    return {
        "spark.master": "local[*]",
        "spark.app.name": "pipetree",
        "spark.driver.memory": "4g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": pipeline.warehouse,
        # The defaults, 200 and 50, are made for a cluster.
        "spark.sql.shuffle.partitions": str(cores),
        "spark.databricks.delta.snapshotPartitions": "1",
        **own,
    }


def _storage_packages(pipeline: Pipeline) -> list[str]:
    paths = [pipeline.warehouse, *(str(getattr(system, "path", "")) for system in pipeline.systems.values())]
    modules = {_STORAGE[scheme] for path in paths if (scheme := path.partition("://")[0]) in _STORAGE}
    # They must be of the very Hadoop that Spark ships.
    shipped = Path(_find_spark_home(), "jars").glob("hadoop-client-api-*.jar")
    return [
        f"org.apache.hadoop:{module}:{jar.stem.rpartition('-')[2]}"
        for jar in shipped
        for module in sorted(modules)
    ]


def _delta_package() -> str:
    try:
        version = metadata.version("delta-spark")
    except metadata.PackageNotFoundError:
        message = "Delta Lake is not installed. Install it: pip install 'pipetree[spark]'"
        raise PipetreeError(Code.ENGINE_NOT_INSTALLED, message) from None
    # From Delta 4.1 there is one build for each minor version of Spark.
    spark = "" if version.startswith("4.0.") else "_" + ".".join(pyspark.__version__.split(".")[:2])
    return f"io.delta:delta-spark{spark}_2.13:{version}"


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on the PATH"
        raise PipetreeError(Code.NO_JAVA, f"Spark needs Java, and {where}. {_GET_JAVA}")


def _check_warehouse(warehouse: str) -> None:
    if os.path.isfile(warehouse):
        raise PipetreeError(Code.ENGINE_WONT_START, f"the warehouse {warehouse} is a file, not a folder")


def _last_words(chatter: IO[bytes]) -> str | None:
    chatter.seek(0)
    lines = [line for line in chatter.read().decode(errors="replace").splitlines() if line.strip()]
    telling = [line for line in lines if re.match(r"Exception in thread|Error|Invalid|Unrecognized", line)]
    if any("UnsupportedClassVersionError" in line for line in lines):
        return f"this Java is too old. {_GET_JAVA}"
    return " ".join(telling[:2] or lines[-1:]).strip() or None


def _end_jvm() -> None:
    gateway: Any = SparkContext._gateway
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
    SparkSession._instantiatedSession = SparkSession._activeSession = None
    if gateway is None:
        return
    gateway.shutdown()
    if gateway.proc is not None:
        # The JVM exits, running its clean-up, when its stdin closes.
        gateway.proc.stdin.close()
        try:
            gateway.proc.wait(timeout=10)
        except subprocess.TimeoutExpired:
            gateway.proc.kill()
            gateway.proc.wait()
