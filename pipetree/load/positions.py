"""How far a source has been taken, and the differences between two such states.

A stream's position lists every file, so only the latest is stored whole. Earlier ones are kept as differences.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict


class Prefix(TypedDict):
    size: int
    crc32: int
    version: str


class Position(TypedDict, total=False):
    """Empty where nothing is taken. `docs/stored.md` describes each key."""

    whole: bool
    files: dict[str, dict[str, int | None]]
    roots: dict[str, str]
    prefixes: dict[str, Prefix]
    watermark: str
    type: str
    family: str
    value: str | None
    hashed: dict[str, str]
    edge: dict[str, int]
    nulls: dict[str, int]
    zone: str
    since: "Position"
    table: str
    version: list[Any]


class Taken(TypedDict):
    position: Position
    runs: dict[str, bool]
    """The execution ids of the batches, as a set. To load again under one of them would replace its rows."""


class Patch(TypedDict, total=False):
    set: dict[str, Any]
    drop: list[str]
    within: dict[str, "Patch"]


NOTHING: Taken = {"position": {}, "runs": {}}
WHOLE: Position = {"whole": True}
"""Of a table whose source is read whole each time."""


def difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> Patch:
    patch: Patch = {}
    if dropped := [key for key in old if key not in new]:
        patch["drop"] = dropped
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            patch.setdefault("within", {})[key] = difference(old[key], value)
        else:
            patch.setdefault("set", {})[key] = value
    return patch


def patched(old: Mapping[str, Any], patch: Patch) -> Any:
    new = {**old, **patch.get("set", {})}
    for key in patch.get("drop", ()):
        del new[key]
    for key, inner in patch.get("within", {}).items():
        new[key] = patched(old[key], inner)
    return new


def summary(position: Position) -> str | None:
    if "files" in position:
        return f"{sum(map(len, position['files'].values())):,} file(s)"
    if "prefixes" in position:
        return f"{sum(each['size'] for each in position['prefixes'].values()):,} byte(s)"
    if "table" in position:
        return f"{position['table']}@{position['version'][1]}"
    if "watermark" not in position:
        return None
    value = position["value"]
    if value is not None and position["type"] == "timestamp":
        value = (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(value))).isoformat()
    return f"{position['watermark']} = {'NULL' if value is None else value}"
