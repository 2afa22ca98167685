"""Reads a time by a pattern of Java's, as Spark's options take them. strptime is laxer, and has other centuries."""

import re
from datetime import date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from pipetree.sources.text.buffer import Unreadable

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DIGITS = {"y": 4, "D": 3, **dict.fromkeys("MdHhms", 2)}
_OFFSET = r"(?P<offset>Z|[-+]\d\d(?::?\d\d)?)"
_ZONE = rf"(?:(?:GMT|UTC)?{_OFFSET}|(?P<zone>GMT|UTC|[ECMP][SD]T|CES?T|\w+/[\w/+-]+))"
_ZONES = {"E": "America/New_York", "C": "America/Chicago", "M": "America/Denver", "P": "America/Los_Angeles"}
_WORDS = {"MMM": "(?P<month>[a-z]{3})", "MMMM": "(?P<month>[a-z]+)", "a": "(?P<half>[ap]m)", "E": "[a-z]+"}
_WORDS |= dict.fromkeys("XxZ", _OFFSET) | dict.fromkeys("zVO", _ZONE) | {"[": "(?:", "]": ")?", "''": "'"}


def compiled(pattern: str) -> re.Pattern[str]:
    def part(found: re.Match[str]) -> str:
        word, letter, size = found[0], found[0][0], len(found[0])
        if word in _WORDS or letter in _WORDS:
            return _WORDS.get(word) or _WORDS[letter]
        if letter == "S":
            return rf"(?P<S>\d{{1,{size}}})"
        if word == "yy":
            return r"(?P<yy>\d\d)"
        if letter in _DIGITS:
            return rf"(?P<{letter}>\d{{{size},{max(size, _DIGITS[letter])}}})"
        if found[1]:
            raise re.error(f"the letter {letter!r} is not supported")
        return re.escape(word.strip("'"))

    try:
        return re.compile(re.sub(r"'[^']*'|([A-Za-z])\1*|.", part, pattern), re.ASCII | re.IGNORECASE)
    except re.error as error:
        raise Unreadable(f"the pattern {pattern!r} cannot be used: {error.msg}") from None


def parsed(pattern: re.Pattern[str], text: str) -> tuple[datetime, str] | None:
    """With the digits of its fraction of a second."""
    if not (found := pattern.fullmatch(text)):
        return None
    given = {key: value for key, value in found.groupdict().items() if value}
    year, month, day, hour, minute, second = (
        int(given.get(key, default)) for key, default in zip("yMdHms", (1970, 1, 1, 0, 0, 0), strict=True)
    )
    year = 2000 + int(given["yy"]) if "yy" in given else year
    if "h" in given or ("half" in given and hour <= 12):
        clock = int(given.get("h", hour))
        if clock > 12:
            return None
        hour = clock % 12 + (12 if given.get("half", "").lower() == "pm" else 0)
    try:
        if name := given.get("month", "").lower():
            month = [each if name[3:] else each[:3] for each in _MONTHS].index(name) + 1
        if "D" in given:
            in_year = date(year, 1, 1) + timedelta(int(given["D"]) - 1)
            if in_year.year != year:
                return None
            month, day = in_year.month, in_year.day
        return datetime(year, month, day, hour, minute, second, tzinfo=_zone(given)), given.get("S", "")
    except (ValueError, KeyError, OverflowError, OSError):
        return None


def _zone(given: dict[str, str]) -> tzinfo | None:
    """As in Java, an abbreviation stands for its region, in summer and winter alike."""
    if "offset" in given:
        return datetime.fromisoformat(f"2000-01-01T00:00{given['offset'].upper()}").tzinfo
    name = given.get("zone", "")
    name = "Europe/Paris" if name.startswith("CE") else _ZONES[name[0]] if name[1:] in ("ST", "DT") else name
    return ZoneInfo(name) if name else None
