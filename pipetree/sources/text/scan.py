"""Two passes over each file: one to learn its columns' types, and one to hand its rows to the engine."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pipetree.sources.text.records import Bare, Options, Records, Unreadable, is_on, records
from pipetree.sources.text.values import Kind, Values, fields_of

MAX_DEPTH = 20
MAX_COLUMNS = 10_000

Guess = dict[str, Any]
"""What has been seen of a column: its `name`, `kind`, whether it `survives` the stored type, and its `parts`."""

_NUMBERS = ["integer", "long", "double"]


@dataclass(frozen=True)
class Scanner:
    file_format: str
    options: Options
    declared: dict[str, Kind]
    stored: dict[str, Kind]
    """Both go by `folded` names."""

    def profile(self, name: str, content: bytes) -> dict[str, Any]:
        values, columns = Values(self.file_format, self.options), _guess("")
        infers, known = (
            is_on(self.options, "inferschema", default=True),
            dict[str, tuple[Guess, Kind, set[str]]](),
        )
        try:
            for line, record in self._records(name, content, values):
                for column, value in (
                    record.items() if isinstance(record, dict) else dict.fromkeys(record).items()
                ):
                    if column not in known:
                        stored = self.stored.get(folded(column))
                        known[column] = _part(columns, column), stored, set()
                    guess, stored, seen = known[column]
                    if type(value) is str:
                        if value in seen:
                            continue
                        if len(seen) < 1000:
                            seen.add(value)
                    try:
                        _observe(guess, value, stored, values, infers, 0)
                    except Unreadable as error:
                        raise Unreadable(error.args[0], line) from None
        except Unreadable as error:
            return {"error": error.args[0], "line": error.args[1]}
        return {"columns": columns, "crc32": zlib.crc32(content)}

    def types(self, profiles: Iterable[dict[str, Any]]) -> dict[str, Kind]:
        columns = _guess("")
        for profile in profiles:
            _merge(columns, profile["columns"])
        return {
            each["name"]: self.declared.get(folded(name))
            or _settle(each, self.stored.get(folded(name)))
            or "void"
            for name, each in columns["parts"].items()
        }

    def lines(self, name: str, content: bytes, crc32: int, types: dict[str, Kind]) -> Iterator[str]:
        """JSON objects with the keys c0, c1, …"""
        if zlib.crc32(content) != crc32:
            raise Unreadable(f"{name or 'the file'} changed while it was read; run again")
        values = Values(self.file_format, self.options)
        columns = {column.lower(): (f"c{index}", kind) for index, (column, kind) in enumerate(types.items())}
        for _, record in self._records(name, content, values):
            if isinstance(record, dict):
                row = {}
                for column, value in record.items():
                    key, kind = columns[column.lower()]
                    row[key] = values.normal(value, kind)
                yield json.dumps(row) + "\n"

    def _records(self, name: str, content: bytes, values: Values) -> Records:
        """With the columns that folders such as `day=1` give, and held to the declared types."""
        pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
        from_folders = {key: unquote(value) for key, value in pairs if value != "__HIVE_DEFAULT_PARTITION__"}
        if self.file_format == "json":
            from_folders = {
                key: Bare(value) if re.fullmatch(r"0|[1-9]\d*", value) else value
                for key, value in from_folders.items()
            }
        mode = self.options.get("mode", "FAILFAST").upper()
        for line, record in records(self.file_format, name, content, self.options):
            if isinstance(record, dict):
                record = from_folders | record if from_folders else record
                unfit = [
                    column
                    for column, value in (record.items() if self.declared else ())
                    if not values.fits(value, self.declared.get(folded(column), "string"), declared=True)
                ]
                if unfit and mode == "FAILFAST":
                    kind = self.declared[folded(unfit[0])]
                    found = (
                        f"{str(record[unfit[0]])[:60]!r} in {unfit[0]!r} is no "
                        f"{kind['type'] if isinstance(kind, dict) else kind}"
                    )
                    remedy = (
                        "Mend it, change its type in `columns`, or set `options: "
                        "{dateFormat: …}` or `{nullValue: …}`"
                    )
                    raise Unreadable(f"{found}. {remedy}", line)
                if unfit and mode == "DROPMALFORMED":
                    continue
                record.update(dict.fromkeys(unfit))
            yield line, record


def folded(name: str) -> str:
    return re.sub(r"[ ,;{}()\n\t=]", "_", name).lower()


def _guess(name: str) -> Guess:
    return {"name": name, "kind": None, "survives": True, "parts": {}}


def _part(guess: Guess, name: str) -> Guess:
    parts: dict[str, Guess] = guess["parts"]
    if len(parts) > MAX_COLUMNS:
        raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns or keys; declare a map in `columns`")
    return parts.get(name.lower()) or parts.setdefault(name.lower(), _guess(name))


def _observe(guess: Guess, value: Any, stored: Kind, values: Values, infers: bool, depth: int) -> None:
    if value is None:
        return
    if depth > MAX_DEPTH:
        raise Unreadable(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")
    guess["survives"] = (
        guess["survives"] and stored is not None and values.fits(value, stored, declared=False)
    )
    if isinstance(value, dict):
        kind, fields = "struct", fields_of(stored)
        for name, each in value.items() if len(guess["parts"]) < MAX_COLUMNS else ():
            _observe(_part(guess, name), each, fields.get(folded(name)), values, infers, depth + 1)
        # An object with that many keys is a map, and is kept as its text.
        kind = kind if len(guess["parts"]) < MAX_COLUMNS else "string"
    elif isinstance(value, list):
        kind, element = "array", stored.get("elementType") if isinstance(stored, dict) else None
        for each in value:
            _observe(_part(guess, ""), each, element, values, infers, depth + 1)
    else:
        kind = values.infer(value) if infers and guess["kind"] != "string" else "string"
    guess["kind"] = _join(guess["kind"], kind)


def _join(one: str | None, other: str | None) -> str | None:
    if one == other or one is None or other is None:
        return one or other
    both = {one, other}
    if both <= set(_NUMBERS):
        return max(both, key=_NUMBERS.index)
    return (
        "huge"
        if both <= {"integer", "long", "huge"}
        else "timestamp"
        if both == {"date", "timestamp"}
        else "string"
    )


def _merge(guess: Guess, other: Guess) -> None:
    guess["kind"] = _join(guess["kind"], other["kind"])
    guess["survives"] &= other["survives"]
    for name, part in other["parts"].items():
        _merge(guess["parts"].setdefault(name, _guess(part["name"])), part)


def _settle(guess: Guess, stored: Kind) -> Kind:
    """None where nothing but NULLs was seen."""
    kind, parts = guess["kind"], guess["parts"]
    if stored is not None and guess["survives"]:
        return stored
    if kind == "array":
        element = (
            _settle(parts[""], stored.get("elementType") if isinstance(stored, dict) else None)
            if parts
            else None
        )
        return {"type": "array", "elementType": element or "string", "containsNull": True}
    if kind == "struct" and parts:
        known = fields_of(stored)
        fields = [
            {
                "name": part["name"],
                "type": _settle(part, known.get(folded(name))) or "string",
                "nullable": True,
                "metadata": {},
            }
            for name, part in parts.items()
        ]
        return {"type": "struct", "fields": fields}
    return {"huge": "long", "struct": "string"}.get(kind, kind)
