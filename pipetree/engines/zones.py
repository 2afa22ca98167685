"""The time zone of a session."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

from pyspark.sql import SparkSession

from pipetree.config.pipeline import Pipeline
from pipetree.config.zones import ZONE, zone_named


def zone_of(spark: SparkSession) -> str:
    return spark.conf.get(ZONE) or "UTC"


def zone_setting(pipeline: Pipeline) -> dict[str, str]:
    return {ZONE: pipeline.engine.timezone} if pipeline.engine.timezone else {}


def zone_from_environment() -> dict[str, str]:
    """For Sail, which ignores `TZ`. Like a JVM, it gets today's offset for a rule that names no zone."""
    if "TZ" not in os.environ:
        return {}
    name = os.environ["TZ"].removeprefix(":")
    name = _name_of_file(name) if name.startswith("/") else name.removeprefix("posix/")
    if name[:1] in "+-" or not zone_named(name):
        time.tzset()
        name = re.sub(r"(\d\d)$", r":\1", time.strftime("%z"))
    return {ZONE: name}


def machines_zone() -> str:
    """Whatever `TZ` says."""
    name = _name_of_file("/etc/localtime")
    return name if zone_named(name) else "UTC"


def is_same_zone(one: str, other: str) -> bool:
    """Under any name, such as UTC and Etc/UTC."""
    if one == other:
        return True
    first, second = zone_named(one), zone_named(other)
    weeks = (datetime.fromtimestamp(0, UTC) + timedelta(weeks=n) for n in range(70 * 52))
    return bool(first and second) and all(
        each.astimezone(first).utcoffset() == each.astimezone(second).utcoffset() for each in weeks
    )


def _name_of_file(path: str) -> str:
    return os.path.realpath(path).rpartition("/zoneinfo/")[2]
