"""Where Sail is known to compute something other than Spark, without an error. `tests/differential` finds these."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from pipetree.engines.sail.plans import operations


class Doubt(NamedTuple):
    note: str
    pattern: str
    """It is to occur in the plan, or in the lines that `plans.py` makes of it."""
    beside: str = ""
    """And so is this."""
    outside_utc: bool = False


_WHOLE = r"(Int\d+|\?)(=\S+)?"
_FLOAT = r"(Float\d+|\?)"
_ZONED = r"(Timestamp(\(\w+,|\w+=\S+Some)\S*|\?)"
_NOT_POSITIVE = r"(?!\S*=[1-9])\S+"
_NOT_CONSTANT = r"[^= \n]+( |$)"
_ORDERS = r"^(compare|group|window|min|max|count|greatest|least|nullif|array_(?!element|length)\w+)( \S+)*"

_NUMBERS = (
    Doubt(
        "whole numbers wrap around on overflow, where Spark fails",
        rf"^[-+*] {_WHOLE} {_WHOLE}$"
        r"|^[-+*] ((Int64|\?) (Small|Tiny)|(Small|Tiny) (Int64|\?)|Int32 Tiny|Tiny Int32)$"
        r"|^\* (Small Small|\S+ Int\d+=-?\d{10})|^sum (Int64|\?)$",
    ),
    Doubt(
        "a division of decimals is cut off, where Spark rounds it", r"^/ (.*Decimal|\? \?)|^avg (Decimal|\?)"
    ),
    Doubt(
        "a decimal of over 38 digits is shortened in another way than on Spark", r"^digits (39|[4-9]\d|\d{3})"
    ),
    Doubt(
        "a float beside another number, or a double that becomes a decimal, may get other digits than on Spark",
        rf"^CAST (?!Float|Utf8)\S+ Float32|^(TRY_)?CAST {_FLOAT}\S* Decimal",
    ),
    Doubt(
        "`bround`, and a double that is rounded, may go the other way at a half",
        rf"^spark_bround|^round {_FLOAT}",
    ),
    Doubt("a window tells 0.0 from -0.0", r"^window Float"),
    Doubt(
        "0.0 and -0.0, or two NaNs, may count as different inside an array or a struct",
        r"^use NestedFloats|^(spark_array|struct|named_struct|array_agg)( \S+)* Float",
        rf"{_ORDERS} (Nested|\?)",
    ),
    Doubt(
        "a NaN may compare and sort as the lowest number",
        rf"{_ORDERS} Float64~|^percentile\w* Float|^atan2|^spark_signum Float64~",
    ),
    Doubt(
        "a filter on a stored double, or its `max`, may miss a NaN or go by another last digit",
        r"^ *Filter: .*Float(32|64)|^max Float\d+$",
        r"TableScan: (?!range)",
    ),
    Doubt("a logarithm to a base that is not positive is no NULL", rf"^log {_NOT_POSITIVE} "),
    Doubt("`x ^ x` is 0 even if `x` is NULL", r"BIT_XOR"),
    Doubt("approximate aggregates are approximated in another way than on Spark", r"^approx_"),
)
_TEXT = (
    Doubt(
        "a double, a time or a nested value may be written as other text than on Spark",
        rf"^(TRY_)?CAST ({_FLOAT}|Timestamp)\S* Utf8|^spark_to_\w*utf8\w* (Nested|Float|\?)|^to_json"
        r"|^(spark_)?concat\w*( \S+)* (Float|Timestamp)",
    ),
    Doubt("`format_number` keeps only the digits of a double", r"^format_number"),
    Doubt("text beside a number in a CASE stays text, where Spark makes it a number", r"^mixed"),
    Doubt(
        "text in an unusual form, such as `1e3`, may be cast in another way than on Spark",
        r"^TRY_CAST (Utf8|\?) (?!Utf8)|^CAST Utf8 (Decimal|Boolean)|^spark_date Utf8$",
    ),
    Doubt("`initcap` also begins a word after punctuation", r"^initcap"),
    Doubt(
        "`split` by an empty text gives two items more", rf'split\(.*, Utf8\(""\)|^split \S+ {_NOT_CONSTANT}'
    ),
    Doubt(
        r"`\w`, `\d`, `\s` and `\b` in a pattern also match characters outside ASCII",
        r'Utf8\("[^"]*\\[wWdDsSbB]',
        r"regexp|split\(|~|SIMILAR TO",
    ),
    Doubt(
        "a position or a length that is NULL or below 1 may give another result than on Spark",
        rf"^(left|right) \S+ {_NOT_POSITIVE}$|^(array_slice|array_element) \S+ {_NOT_CONSTANT}"
        r"|^substr \S+ (?!\S*=)",
    ),
    Doubt("`get_json_object` keeps a number as it is written", r"^json_as_text"),
)
_TIMES = (
    Doubt(
        "a time may be taken in UTC, and not in the session's zone",
        rf"^CAST {_ZONED} Timestamp\(\w+\)|^CAST Timestamp\(\w+\) Timestamp\(\w+,|^CAST Date32 Timestamp\(ns"
        r"|^CAST (?!Timestamp\(µs,(?!UTC))\S+ Timestamp\(µs,UTC\)"
        r"|^(?!use|group|window|compare|CAST \S+ (Timestamp\(µs,|Nested))\S+ .*UTC\)|^convert_tz",
        outside_utc=True,
    ),
    Doubt(
        "a time after 2099 gets no daylight saving",
        rf"^(date_part|date_trunc|spark_date_format|spark_trunc|spark_date)( Utf8=?)? {_ZONED}"
        rf"|^(TRY_)?CAST {_ZONED} Date32|^spark_to_\w*utf8\w* {_ZONED}|^\w*unix_timestamp Date32",
        outside_utc=True,
    ),
    Doubt(
        "`date_format` leaves a `timestamp_ntz` in the hour that the clocks skip, where Spark moves it",
        r"^spark_date_format Timestamp\(\w+\) ",
        outside_utc=True,
    ),
    Doubt(
        "adding days or months to a time ignores a change of the clocks",
        rf"^[-+] {_ZONED} (Duration|Interval|\?)",
        outside_utc=True,
    ),
    Doubt(
        "a time before 1970 is rounded up to whole seconds, and not down",
        r"^CAST \S+ Timestamp\(s\b|^/ Float64=1 Float64=1000000",
    ),
    Doubt(
        "`date_trunc` of a date or a `timestamp_ntz` gives a `timestamp_ntz`",
        r"^date_trunc \S+ (Timestamp\(\w+\)|\?)",
    ),
    Doubt(
        "`timestampdiff` and `months_between` may count in another way than on Spark",
        r"^- (Small Small|Int64 Int64)|Float64\(31\)",
        r"^CAST Timestamp\S* (Int64|Date32)",
    ),
    Doubt(
        "`weekday` and `extract(DOW …)` number the days in another way than on Spark",
        r'date_part\(Utf8\("(?i:DOW|DAYOFWEEK)"\), (?![^,]* AS Int32\) \+ Int32\(1\))',
    ),
)
_OTHERS = (
    Doubt(
        "`isnan`, `array_contains`, `arrays_overlap` and `concat` of arrays treat NULL in another way than on Spark",
        r"^isnan|^array_has |^spark_array_compact|^spark_concat( \S+)* Nested",
    ),
    Doubt(
        "NULLs inside arrays and structs may sort in another place than on Spark",
        r"^(greatest|least|min|max)( \S+)* Nested",
    ),
    Doubt(
        "`nvl2` and `nullif` take their type from all of their arguments",
        r"^nvl2|nullif\(CAST\(.*? AS (Float|Decimal)",
    ),
    Doubt(
        "a `try_cast` of a number may be left out of a comparison",
        r"^TRY_CAST (Int|Decimal|Float)",
        r"^compare ",
    ),
    Doubt(
        "`*` gives a table's partition columns and added columns last, which matters to a UNION",
        r"^reordered$",
        r"^ *Union",
    ),
    Doubt("a constant that is NOT IN a subquery ignores the NULLs there", r"\) NOT IN \(<subquery>"),
    Doubt(
        "a decimal, a double or a nested value may get another hash than on Spark",
        r"^\w*(murmur3_hash|xxhash64)( \S+)* (Decimal|Nested|Float|\?)",
    ),
)
_NAMELESS = re.compile(r"(Projection: \?table\?.*\n *TableScan: )\?table\?")
DOUBTS = (*_NUMBERS, *_TEXT, *_TIMES, *_OTHERS)
BY_PATH = "a Delta table that logic reads by its path may give other doubles and long decimals than it holds"


def doubts_of_text(logic: str) -> list[str]:
    return (
        [f"on Sail, {BY_PATH}"]
        if re.search(r"(?i)\bdelta`?\.`[^`]*/|[\"']delta[\"'][\s\S]*\.load\(", logic)
        else []
    )


def doubts(frame: DataFrame, by_path: Mapping[str, StructType], *, is_in_utc: bool) -> list[str]:
    """`by_path` has the columns of tables that pipetree read by their paths, under their joined names."""

    def schema_of(table: str) -> StructType | None:
        if table.startswith("?"):
            return by_path.get(table[1:])
        try:
            return (
                frame.sparkSession.range(0).schema
                if table == "range"
                else frame.sparkSession.table(table).schema
            )
        except PySparkException:
            # The session does not know it by this name.
            return None

    explained: Any = frame
    plans = _NAMELESS.sub(_named_by_columns, explained._explain_string(mode="extended"))
    return doubts_in(plans, cache(schema_of), is_in_utc)


def _named_by_columns(scan: re.Match[str]) -> str:
    names = ",".join(re.findall(r"\?table\?\.(\w+) AS", scan[1]))
    return f"{scan[1].replace('?table?.', '')}?{names}"


def doubts_in(plans: str, schema_of: Callable[[str], StructType | None], is_in_utc: bool) -> list[str]:
    analyzed = plans.partition("== Analyzed Logical Plan ==\n")[2].partition("== Optimized Logical Plan ==")[
        0
    ]
    # Its first line gives the result's types.
    plan = analyzed.partition("\n")[2]
    try:
        text = "\n".join([*operations(plan, schema_of), plan])
    except RecursionError:
        plan = ""
    if not plan:
        return [
            "on Sail, some results differ from Spark's, and this logic's plan cannot be read to say which"
        ]
    return [
        f"on Sail, {doubt.note}"
        for doubt in DOUBTS
        if not (doubt.outside_utc and is_in_utc)
        and re.search(doubt.pattern, text, re.MULTILINE)
        and re.search(doubt.beside, text, re.MULTILINE)
    ]
