"""Time zones, by the names that engines give them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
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
