"""Which types a value survives, and its text for the engine to cast. A type is Spark's JSON for it."""

import json
import re
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pipetree.sources.text.records import Bare, Options

Kind = Any

_BITS = {"byte": 7, "short": 15, "integer": 31, "long": 63}
_COMMON = ("string", "integer", "long")
"""Most values are of these kinds and need no work, so they are let through first."""
_SMALL_WHOLE = re.compile(r"0|[1-9]\d{0,8}", re.ASCII)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?", re.ASCII)
_ANY_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_DIRECTIVES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "M": "%m",
    "d": "%d",
    "H": "%H",
    "h": "%I",
}
_DIRECTIVES |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "X": "%z", "Z": "%z", "E": "%a"}


class Values:
    def __init__(self, file_format: str, options: Options) -> None:
        self._is_csv = file_format == "csv"
        self._formats = [
            (_strptime(options[key]), key == "dateformat")
            for key in ("dateformat", "timestampformat")
            if key in options
        ]
        # A file has few days, on many rows.
        self._moment = lru_cache(maxsize=4096)(self._parse_moment)

    def infer(self, value: str | bool) -> str:
        """The narrowest type that loses nothing; `huge` is a long that no double holds."""
        if isinstance(value, bool):
            return "boolean"
        text = value.strip()
        if self._is_csv or isinstance(value, Bare):
            if text.lower() in ("true", "false"):
                return "boolean"
            if not (self._formats and self._moment(text)) and _NUMBER.fullmatch(text):
                return self._number(text)
            if isinstance(value, Bare):
                return "double"
        moment = self._moment(text) if self._is_csv or self._formats else None
        return "string" if moment is None else "timestamp" if isinstance(moment, datetime) else "date"

    def fits(self, value: Any, kind: Kind, declared: bool) -> bool:
        """Where the type is `declared`, 007 may be the number 7."""
        if value is None or kind == "string":
            return True
        if kind in _COMMON and type(value) is str and _SMALL_WHOLE.fullmatch(value):
            return True
        if isinstance(kind, dict):
            return self._fits_nested(value, kind, declared)
        if isinstance(value, dict | list):
            return False
        text = _text(value).strip()
        if kind == "boolean":
            return text.lower() in ("true", "false") or (declared and text in ("0", "1"))
        if kind in ("date", "timestamp", "timestamp_ntz"):
            moment = self._moment(text)
            is_time = isinstance(moment, datetime)
            return moment is not None and not (
                is_time and (kind == "date" or (kind == "timestamp_ntz" and getattr(moment, "tzinfo", None)))
            )
        if kind in ("double", "float") and text in _NOT_FINITE:
            return True
        if not _is_numeric(kind):
            return declared
        return bool((_ANY_NUMBER if declared else _NUMBER).fullmatch(text)) and _holds(kind, text, declared)

    def normal(self, value: Any, kind: Kind) -> Any:
        """The value with text for each leaf, in a form that every engine casts alike."""
        if value is None:
            return None
        if kind in _COMMON and type(value) is str and (kind == "string" or value.isdigit()):
            return value
        if kind == "string":
            return _text(value)
        if isinstance(kind, dict):
            if kind["type"] == "struct":
                given = {name.lower(): each for name, each in value.items()}
                return {
                    field["name"]: self.normal(given.get(field["name"].lower()), field["type"])
                    for field in kind["fields"]
                }
            if kind["type"] == "map":
                return {key: self.normal(each, kind["valueType"]) for key, each in value.items()}
            return [self.normal(each, kind["elementType"]) for each in value]
        text = _text(value).strip()
        if kind in _BITS:
            return text if text.isdigit() else str(int(Decimal(text)))
        if kind.startswith("decimal"):
            return format(Decimal(text), "f")
        return str(self._moment(text)) if kind in ("date", "timestamp", "timestamp_ntz") else text

    def _number(self, text: str) -> str:
        if text.lstrip("-").isdigit():
            size = abs(int(text)) if len(text) < 21 else 2**63
            kind = "integer" if size < 2**31 and self._is_csv else "long" if size < 2**53 else "huge"
            return kind if size < 2**63 else "string"
        # Codes such as 12E3 are more common in CSV than numbers written so.
        is_code = self._is_csv and re.fullmatch(r"\d+[eE]\d+", text)
        return "double" if not is_code and _holds("double", text, False) else "string"

    def _parse_moment(self, text: str) -> date | None:
        for form, is_date in self._formats:
            try:
                moment = datetime.strptime(text, form)
            except ValueError:
                continue
            return moment.date() if is_date else moment
        try:
            return (
                (date if len(text) == 10 else datetime).fromisoformat(text) if _ISO.fullmatch(text) else None
            )
        except ValueError:
            return None

    def _fits_nested(self, value: Any, kind: Kind, declared: bool) -> bool:
        if kind["type"] == "array":
            return isinstance(value, list) and all(
                self.fits(each, kind["elementType"], declared) for each in value
            )
        if not isinstance(value, dict):
            return False
        if kind["type"] == "map":
            return all(
                self.fits(key, kind["keyType"], False) and self.fits(each, kind["valueType"], declared)
                for key, each in value.items()
            )
        fields = fields_of(kind)
        return all(
            name.lower() in fields and self.fits(each, fields[name.lower()], declared)
            for name, each in value.items()
        )


def fields_of(kind: Kind) -> dict[str, Kind]:
    return (
        {field["name"].lower(): field["type"] for field in kind.get("fields", ())}
        if isinstance(kind, dict)
        else {}
    )


def _is_numeric(kind: str) -> bool:
    return kind in _BITS or kind in ("double", "float") or kind.startswith("decimal")


def _holds(kind: str, text: str, declared: bool) -> bool:
    number = Decimal(text)
    if kind in _BITS:
        is_whole = number == number.to_integral_value()
        return is_whole and -(1 << _BITS[kind]) <= number < 1 << _BITS[kind]
    if kind in ("double", "float"):
        kept = Decimal(repr(float(text)) if kind == "double" else f"{float(text):.6g}")
        return kept.is_finite() and (kind == "double" or abs(kept) < 3.4e38) and (declared or kept == number)
    precision, scale = map(int, re.findall(r"\d+", kind))
    whole, _, fraction = format(number, "f").lstrip("-").partition(".")
    return len(whole.lstrip("0")) <= precision - scale and len(fraction.rstrip("0")) <= scale


def _text(value: Any, quoted: bool = False) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if quoted and not isinstance(value, Bare) else value
    if isinstance(value, dict):
        return "{" + ",".join(f"{_text(key, True)}:{_text(each, True)}" for key, each in value.items()) + "}"
    return (
        "[" + ",".join(_text(each, True) for each in value) + "]"
        if isinstance(value, list)
        else json.dumps(value)
    )


def _strptime(pattern: str) -> str:
    """From a pattern of Java's, as Spark's options take them."""

    def directive(found: re.Match[str]) -> str:
        return (
            found[1]
            if found[1] is not None
            else _DIRECTIVES.get(found[0]) or _DIRECTIVES.get(found[0][0], found[0])
        )

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", directive, pattern.replace("%", "%%"))
