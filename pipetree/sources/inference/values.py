"""Which values fit a type, and their text in a form that every engine casts alike. A type is Spark's name for it.

A regular expression passes a whole column's ordinary values at once. Only the others are looked at one by one.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from pipetree.sources.inference.patterns import compiled, parsed
from pipetree.sources.text.buffer import Options
from pipetree.sources.text.headers import LOCAL_TIME, MISSING

NUMBER = r"-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d{1,3})?"
PLAIN = rf"{NUMBER}|\d+|\d{{4}}-\d\d-\d\d.*|(?i:true|false)"
HINTS = {
    "thousands": r"-?\d{1,3}([,' \x{a0}]\d{3})*(\.\d+)?",
    "decimal": r"-?(\d{1,3}([.' \x{a0}]\d{3})*|\d+)(,\d+)?",
    "dateFormat": LOCAL_TIME,
    "nullValue": MISSING,
}
"""Text whose values look so, where they are not `PLAIN`, could be typed with that option."""
TIMES = ("date", "timestamp", "timestamp_ntz")

_BITS = {"tinyint": 7, "smallint": 15, "int": 31, "bigint": 63}
_DAY = r"[1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_TIME = _DAY + r"[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
# Sail knows no daylight saving after 2099, so later times are given their offset.
_NEAR_TIME = _TIME.replace(r"[1-9]\d{3}", r"(1\d|20)\d\d")
_ORDINARY = {kind: rf"0|-?[1-9]\d{{0,{len(str(2**bits)) - 2}}}" for kind, bits in _BITS.items()}
_ORDINARY |= {"double": r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?", "boolean": "(?i:true|false)", "date": _DAY}
_ORDINARY |= {"timestamp_ntz": _TIME, "timestamp": rf"{_TIME}(Z|[-+](0\d|1[0-4]):[0-5]\d)|{_NEAR_TIME}"}
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.(\d+))?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)
_NOT_FINITE = {"NaN": "NaN", "nan": "NaN"} | {
    sign + word: f"{sign}Infinity" for sign in ("", "-") for word in ("Infinity", "Inf", "inf")
}


@dataclass
class Column:
    """What is known of a column, or of a part of one."""

    name: str
    kinds: list[str]
    """The types that no value has ruled out, the best first."""
    given: str | None = None
    """Its declared or stored type."""
    is_declared: bool = False
    is_key: bool = False
    is_present: bool = False
    has_values: bool = False
    parts: dict[str, "Column"] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    """A value for a hint, or one that was `cut` or that the zone has `skipped`."""


def matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.fill_null(pc.match_substring_regex(texts, f"^(?:{pattern})$"), True)


class Values:
    def __init__(self, options: Options, is_csv: bool, zone: tzinfo, source_zone: tzinfo | None) -> None:
        self.is_csv, self._zone, self._source_zone = is_csv, zone, source_zone
        self._decimal, self._thousands = options.get("decimal", "."), options.get("thousands")
        self._formats = {
            key: compiled(options[key]) for key in ("dateformat", "timestampformat") if key in options
        }

    def normal(self, texts: pa.Array, kind: str, column: Column) -> pa.Array:
        """NULL where a value does not fit."""
        texts, ordinary = pc.utf8_trim_whitespace(texts), _ORDINARY.get(kind)
        if size := re.fullmatch(r"decimal\((\d+),(\d+)\)", kind):
            whole, scale = int(size[1]) - int(size[2]), int(size[2])
            ordinary = rf"-?(0|[1-9]\d{{0,{whole - 1}}})(\.\d{{1,{scale}}})?" if whole and scale else None
        if kind in TIMES and (self._formats or self._source_zone or (column.is_key and kind == "timestamp")):
            ordinary = None
        elif kind not in TIMES and (self._thousands or self._decimal != "."):
            texts = self._with_a_point(texts)
        passed = matching(texts, ordinary) if ordinary else pc.is_null(texts)
        if kind == "double" and not pc.all(passed).as_py():
            numbers = pc.if_else(matching(texts, r"-?\d{1,15}\.\d+"), texts, None)
            passed = pc.or_kleene(passed, pc.equal(numbers.cast("double").cast("string"), texts)).fill_null(
                False
            )
        if pc.all(passed, min_count=0).as_py():
            return texts
        others = texts.filter(odd := pc.invert(passed)).dictionary_encode()
        normal = pa.array(
            [self._one(text, kind, column) for text in others.dictionary.to_pylist()], pa.string()
        )
        return pc.replace_with_mask(texts, odd, normal.take(others.indices))

    def _with_a_point(self, texts: pa.Array) -> pa.Array:
        if self._thousands:
            group, point = (f"\\x{{{ord(each):x}}}" for each in (self._thousands, self._decimal))
            is_grouped = matching(texts, rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+({point}\d*)?")
            texts = pc.if_else(is_grouped, pc.replace_substring(texts, self._thousands, ""), texts)
        if self._decimal != ".":
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "?"), self._decimal, ".")
        return texts

    def _one(self, text: str, kind: str, column: Column) -> str | None:
        """A stored type takes 1.0 for 1, unless it is a key's. A declared one also takes 007 for 7."""
        is_declared, is_float = column.is_declared, kind in ("double", "float")
        if kind in TIMES:
            return self._time(text, kind, column)
        if kind == "boolean":
            return text if is_declared and text in ("0", "1") else None
        if not (is_float or kind in _BITS or kind.startswith("decimal")):
            return text if is_declared else None
        if is_float and text in _NOT_FINITE:
            return _NOT_FINITE[text]
        is_exact = kind in _BITS and (column.is_key or kind != column.given)
        form = (
            r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?"
            if is_declared
            else r"-?[1-9]\d*"
            if is_exact
            else NUMBER
        )
        # Codes such as 12E3 are more common in CSV than numbers written so.
        is_code = self.is_csv and kind != column.given and re.fullmatch(r"\d+[eE]\d+", text)
        if is_code or len(text) > 400 or not re.fullmatch(form, text, re.ASCII):
            return None
        number = Decimal(text)
        if kind in _BITS:
            is_held = (
                number == number.to_integral_value() and -(1 << _BITS[kind]) <= number < 1 << _BITS[kind]
            )
            return str(int(number)) if is_held else None
        if is_float:
            kept = Decimal(repr(float(text)) if kind == "double" else f"{float(text):.6g}")
            is_id = kind != column.given and text.lstrip("-").isdigit() and abs(number) > 2**53
            is_held = kept.is_finite() and (kind == "double" or abs(kept) < 3.4e38) and not is_id
            return text if is_held and (is_declared or kept == number) else None
        precision, scale = map(int, re.findall(r"\d+", kind))
        whole, _, fraction = (plain := format(number, "f")).lstrip("-").partition(".")
        return (
            plain
            if len(whole.lstrip("0")) <= precision - scale and len(fraction.rstrip("0")) <= scale
            else None
        )

    def _time(self, text: str, kind: str, column: Column) -> str | None:
        for option, pattern in self._formats.items():
            if found := parsed(pattern, text):
                (moment, fraction), is_date = found, option == "dateformat"
                break
        else:
            if not (iso := _ISO.fullmatch(text)):
                return None
            try:
                moment, fraction, is_date = datetime.fromisoformat(text), iso[1] or "", len(text) == 10
            except ValueError:
                return None
        if kind == "date":
            return str(moment.date()) if is_date else None
        if fraction[6:].strip("0"):
            if column.is_key and not column.is_declared:
                return None
            column.examples.setdefault("cut", text)
        if kind == "timestamp_ntz" and moment.tzinfo:
            return None
        moment = moment.replace(microsecond=int(fraction[:6].ljust(6, "0")))
        if kind == "timestamp" and not moment.tzinfo:
            local = moment.replace(tzinfo=self._source_zone or self._zone)
            if (
                column.is_key
                and moment.year in range(2, 9999)
                and local.astimezone(UTC).astimezone(local.tzinfo) != local
            ):
                column.examples.setdefault("skipped", text)
            moment = local if self._source_zone or (moment.year > 2099 and self._zone != UTC) else moment
        return str(moment)
