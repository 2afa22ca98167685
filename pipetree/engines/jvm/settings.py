"""The settings of a session that pipetree starts. `engine.conf` overrides each."""

import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from importlib import metadata
from itertools import accumulate
from pathlib import Path

import pyspark

from pipetree.config.pipeline import Pipeline, folder_of, is_url
from pipetree.config.secrets import reveal_all
from pipetree.config.systems import FileSystem, StreamSystem
from pipetree.engines.drivers import driver_packages
from pipetree.engines.versions import PYSPARK, check_delta
from pipetree.engines.zones import zone_setting
from pipetree.errors import Code, PipetreeError
from pipetree.platforms import Platform

SMALL_BYTES = 16_000_000
MEDIUM_BYTES = 200_000_000

DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
_STORAGE = {"s3a": "hadoop-aws", "abfs": "hadoop-azure", "abfss": "hadoop-azure"}
_LISTS = {"spark.jars.packages": ",", "spark.sql.extensions": ",", "spark.driver.extraJavaOptions": " "}
_LOCAL = {
    "spark.driver.memory": "4g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
_TUNED = {
    # The defaults, 200 and 50, are made for a cluster.
    "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
    "spark.databricks.delta.snapshotPartitions": "1",
    # Plans are printed for a UI that is off.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.artifact.isolation.enabled": "false",
}
# On little data, compiling and adapting cost more than they save.
_SMALL = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.maxSinglePartitionBytes": "1000p",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.rdd.compress": "false",
}
_JVM = "-XX:+UseParallelGC -XX:MetaspaceSize=400m -XX:InitialRAMPercentage=15.0"
if sys.platform == "linux":
    # Hadoop starts a chmod for each local file that it writes, and a fresh heap costs a fault for each page.
    _JVM += " -Djdk.lang.Process.launchMechanism=VFORK -XX:+UseTransparentHugePages"
# In a short run, the optimising compiler takes more of the cores than it gives back.
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
# Verifying Spark's and Delta's classes anew at each start is about a twelfth of a small run.
_TRUSTING_JVM = "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
_MAY_BE_LARGE = re.compile(
    r"\b(range|sequence)\s*\(|\.read\b(?!\.table)|\.`[^`]*/|cross\s*join", re.IGNORECASE
)


def settings(pipeline: Pipeline, platform: Platform, spared: Mapping[str, float] = {}) -> dict[str, str]:
    """`spared` has the tables that the run will mostly leave alone, each with the time of its last commit."""
    engine = pipeline.engine
    own: dict[str, str] = reveal_all(engine.conf, platform)
    master = own.get("spark.master") or engine.master or "local[*]"
    packages = [
        _delta_package(),
        *driver_packages(pipeline, platform),
        *_storage_packages(pipeline),
        *engine.packages,
    ]
    ours = {
        "spark.master": master,
        "spark.app.name": "pipetree",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": pipeline.warehouse,
        "spark.jars.packages": ",".join(dict.fromkeys(packages)),
        **DELTA,
        **zone_setting(pipeline),
    }
    if PYSPARK[0] == 3:
        # As on later versions, and on Sail. Without it a failed cast is a NULL, and a sum may wrap.
        ours["spark.sql.ansi.enabled"] = "true"
    ours |= _LOCAL if is_local(master) else {}
    if is_tuned(pipeline, master):
        ours |= _tuning(pipeline, own, spared)
    joined = {
        key: mark.join([ours[key], own[key]])
        for key, mark in _LISTS.items()
        if key in ours and own.get(key, "") not in ("", ours[key])
    }
    return ours | own | joined


def is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def is_tuned(pipeline: Pipeline, master: str) -> bool:
    return is_local(master) and pipeline.engine.tuning != "none"


def spark_jars() -> list[Path]:
    # pyspark-client lacks it.
    from pyspark.find_spark_home import _find_spark_home

    return sorted(Path(_find_spark_home(), "jars").glob("*.jar"))


def _tuning(pipeline: Pipeline, own: dict[str, str], spared: Mapping[str, float]) -> dict[str, str]:
    engine = pipeline.engine
    size = _size(pipeline) if engine.tuning == "auto" else 0 if engine.tuning == "small" else math.inf
    if spared and engine.tuning == "auto" and size >= MEDIUM_BYTES:
        # Never as small, since a table may turn out to need a rebuild.
        size = max(SMALL_BYTES, _size(pipeline, spared))
    # A JVM refuses two collectors.
    has_collector = "GC" in own.get("spark.driver.extraJavaOptions", "") + os.environ.get(
        "JAVA_TOOL_OPTIONS", ""
    )
    has_jars = engine.packages or any(
        key.startswith(("spark.jars", "spark.driver.extraClassPath")) for key in own
    )
    options = [
        _JVM * (not has_collector),
        _QUICK_JVM * (size < MEDIUM_BYTES),
        _TRUSTING_JVM * (size < SMALL_BYTES and not has_jars),
    ]
    return (
        _TUNED | (_SMALL if size < SMALL_BYTES else {}) | {"spark.driver.extraJavaOptions": " ".join(options)}
    )


def _size(pipeline: Pipeline, spared: Mapping[str, float] = {}) -> float:
    """The bytes that are read or stored; infinite unless all are local files, and under MEDIUM_BYTES."""
    paths = [(pipeline.warehouse, 0.0)]
    left_out = {os.path.join(pipeline.warehouse, folder_of(fqn)) for fqn in spared}
    for fqn, source in ((fqn, table.source) for fqn, table in pipeline.tables.items() if table.source):
        system = pipeline.systems[source.system]
        if not isinstance(system, FileSystem | StreamSystem) or not isinstance(system.path, str):
            return math.inf
        root = re.split(r"[^/]*[*?\[{]", system.path.replace("{object}", source.object))[0]
        paths.append((pipeline.locate(root), spared.get(fqn, 0.0)))
    if any(is_url(path) for path, _ in paths) or any(
        _MAY_BE_LARGE.search(logic.text) for logic in pipeline.logic.values()
    ):
        return math.inf
    total = 0
    try:
        for total in accumulate(size for path, since in set(paths) for size in _sizes(path, since, left_out)):
            if total >= MEDIUM_BYTES:
                return math.inf
    except OSError:
        return math.inf
    return total


def _sizes(path: str, since: float, left_out: Collection[str]) -> Iterator[int]:
    """Of the files that came or changed since then."""
    if os.path.isdir(path):
        for name in () if path in left_out else os.listdir(path):
            if not name.startswith((".", "_")):
                yield from _sizes(os.path.join(path, name), since, left_out)
    elif os.path.exists(path) and os.path.getctime(path) >= since:
        yield os.path.getsize(path)


def _storage_packages(pipeline: Pipeline) -> list[str]:
    paths = [pipeline.warehouse, *(str(getattr(system, "path", "")) for system in pipeline.systems.values())]
    modules = {_STORAGE[scheme] for path in paths if (scheme := path.partition("://")[0]) in _STORAGE}
    # They must be of the very Hadoop that Spark ships.
    versions = [
        jar.stem.rpartition("-")[2] for jar in spark_jars() if jar.name.startswith("hadoop-client-api-")
    ]
    return [f"org.apache.hadoop:{module}:{version}" for version in versions for module in sorted(modules)]


def _delta_package() -> str:
    try:
        version = metadata.version("delta-spark")
    except metadata.PackageNotFoundError:
        remedy = (
            "pip install 'pipetree[spark]', with Java 17 or 21; or, "
            "without Java, 'pipetree[sail]' and --engine sail"
        )
        raise PipetreeError(
            Code.ENGINE_NOT_INSTALLED, f"Delta Lake for Spark is not installed: {remedy}"
        ) from None
    check_delta(version)
    if PYSPARK[0] == 3:
        return f"io.delta:delta-spark_2.12:{version}"
    # From Delta 4.1 there is one build for each minor version of Spark.
    spark = "" if version.startswith("4.0.") else "_" + ".".join(pyspark.__version__.split(".")[:2])
    return f"io.delta:delta-spark{spark}_2.13:{version}"
