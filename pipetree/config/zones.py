"""Time zones, by the names that engines give them."""

import os
import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from pipetree.errors import did_you_mean

ZONE = "spark.sql.session.timeZone"
_OFFSET = re.compile(r"(?:GMT|UTC)?([-+])(0?\d|1[0-7])(?::?([0-5]\d))?", re.ASCII)


def zone_named(name: str) -> tzinfo | None:
    if name in ("UTC", "Z"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def check_zone(name: str) -> str:
    """Only the forms that every engine reads alike."""
    is_offset = re.fullmatch(r"[-+]\d\d:\d\d", name) and zone_named(name)
    if not (name == "UTC" or is_offset or name in (names := available_timezones())):
        hint = did_you_mean(name, names) or " Write one such as UTC, Europe/Berlin or +05:30."
        raise ValueError(f"{name!r} is not a time zone.{hint}")
    return name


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


@cache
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
