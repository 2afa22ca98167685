"""Starts Spark with Delta in a JVM of its own, and ends that JVM again."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, Any

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from pipetree.adapters.messages import error_message
from pipetree.config.pipeline import Pipeline
from pipetree.config.secrets import reveal_all
from pipetree.engines.jvm.jars import cache_file, known_jars, on_class_path, remember_jars, turn_to_fetch
from pipetree.engines.jvm.preloading import preloading
from pipetree.engines.jvm.settings import DELTA, is_local, is_tuned, settings
from pipetree.engines.zones import zone_setting
from pipetree.errors import Code, PipetreeError
from pipetree.masking import masked
from pipetree.platforms import LocalPlatform, Platform

log = logging.getLogger(__name__)

_JAVA_OPTIONS = "spark.driver.extraJavaOptions"
_GET_JAVA = (
    "Install Java 17 or 21 (apt install openjdk-17-jre-headless, or brew install openjdk@17); "
    "or do without: pip install 'pipetree[sail]', and --engine sail"
)


def launch(
    pipeline: Pipeline, platform: Platform | None = None, spared: Mapping[str, float] = {}
) -> tuple[SparkSession, Callable[[], None]]:
    """The session, and a function that stops it. The JVM's output shows only at log level DEBUG."""
    platform = platform or LocalPlatform()
    if os.path.isfile(pipeline.warehouse):
        raise PipetreeError(
            Code.ENGINE_WONT_START, f"the warehouse {pipeline.warehouse} is a file, not a folder"
        )
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return _submitted(pipeline, platform)
    _check_java()
    chosen = settings(pipeline, platform, spared)
    # A JVM that outlived its user's own session is reused, since pyspark allows only one.
    own_jvm = SparkContext._gateway is None
    packages = chosen["spark.jars.packages"]
    # A cluster's workers get their jars from Spark, and ours must not mix with the user's own.
    may_remember = own_jvm and is_local(chosen["spark.master"]) and "spark.jars" not in chosen
    if jars := known_jars(packages) if may_remember else []:
        del chosen["spark.jars.packages"]
    # Or Python UDFs would run under whichever Python comes first on the PATH.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    log.info("starting Spark")
    preloader = ExitStack()
    with tempfile.TemporaryFile() as chatter:
        try:
            start_jvm = partial(_start_jvm, chosen, jars, chatter)
            if own_jvm and is_tuned(pipeline, chosen["spark.master"]):
                preloader.enter_context(preloading(start_jvm, cache_file(packages, "classes")))
            elif own_jvm:
                start_jvm()
            session = SparkSession.builder.config(map=dict(chosen)).getOrCreate()
        except Exception as error:
            reason = _last_words(chatter) if SparkContext._gateway is None else None
            message = f"Spark did not start on {chosen['spark.master']}: {reason or error_message(error)}"
            preloader.close()
            if own_jvm:
                _end_jvm()
            raise PipetreeError(Code.ENGINE_WONT_START, message) from error
    if may_remember and not jars:
        remember_jars(packages, session)

    def stop() -> None:
        preloader.close()
        # If the JVM has died, the tables have already failed for that reason.
        with suppress(Exception):
            session.stop()
        if own_jvm:
            _end_jvm()

    return session, stop


def _submitted(pipeline: Pipeline, platform: Platform) -> tuple[SparkSession, Callable[[], None]]:
    """Under spark-submit the JVM is running, and what was given to it wins."""
    SparkContext._ensure_initialized()
    given = SparkConf()
    ours = {
        **DELTA,
        "spark.sql.warehouse.dir": pipeline.warehouse,
        **zone_setting(pipeline),
        **reveal_all(pipeline.engine.conf, platform),
    }
    try:
        session = SparkSession.builder.config(
            map={key: value for key, value in ours.items() if not given.contains(key)}
        ).getOrCreate()
    except Exception as error:
        raise PipetreeError(Code.ENGINE_WONT_START, f"Spark did not start: {error_message(error)}") from error
    return session, session.stop


def _start_jvm(chosen: dict[str, str], jars: list[str], chatter: IO[bytes], option: str = "") -> Any:
    if option:
        # First, so that the user's own options win.
        chosen = chosen | {_JAVA_OPTIONS: f"{option} {chosen[_JAVA_OPTIONS]}"}
    # These become the JVM's command line, which other users can read.
    public = [
        (key, value)
        for key, value in chosen.items()
        if masked(value) == value or key.startswith(("spark.jars", "spark.driver."))
    ]
    verbose = log.isEnabledFor(logging.DEBUG)
    streams = {"stdout": subprocess.PIPE if verbose else chatter, "stderr": subprocess.STDOUT}
    start: Any = launch_gateway
    with on_class_path(jars) if jars else turn_to_fetch():
        gateway = start(SparkConf(loadDefaults=False).setAll(public), streams | {"start_new_session": True})
    if verbose:
        threading.Thread(target=_relay, args=[gateway.proc.stdout], daemon=True).start()
    SparkContext._ensure_initialized(gateway=gateway)
    return gateway.jvm


def _relay(output: IO[bytes]) -> None:
    for line in output:
        log.debug("%s", masked(line.decode(errors="replace").rstrip()))


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on the PATH"
        raise PipetreeError(Code.NO_JAVA, f"Spark needs Java, and {where}. {_GET_JAVA}")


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
