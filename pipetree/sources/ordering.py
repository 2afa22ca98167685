"""Guards a watermark or a sequence that is text only by inference: its order as text must be the order meant."""

import re
from collections.abc import Hashable

from pyspark.sql import DataFrame, functions

from pipetree.delta.names import folded
from pipetree.engines.sql import literal, quote
from pipetree.errors import Code, PipetreeError
from pipetree.sources.reading import Reading
from pipetree.sources.text.headers import LOCAL_TIME, MISSING

_OFFSET = r"(Z|[-+]\d\d(?::?\d\d)?)"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.\d+)?{_OFFSET}?")
_MOST_SHAPES = 1000


def check_text_order(reading: Reading, rows: DataFrame, name: str, is_csv: bool) -> None:
    """The stored values count too, since 10 alone is in order, and only beside 9 is not."""
    values, remedy = rows.selectExpr(f"{quote(name)} AS v"), ""
    for field in reading.stored_fields:
        if folded(field.name) == folded(name) and field.dataType.simpleString() == "string":
            stored = reading.engine.spark.table(reading.engine.sql_name(reading.table.fqn))
            values = values.union(stored.selectExpr(f"{quote(field.name)} AS v"))
            remedy = ", and rebuild with --init"
    offset = literal(rf":\d\d(?:\.\d+)?{_OFFSET}$")
    shapes = (
        "regexp_replace(v, '[0-9A-Za-z]', 'x')",
        "v RLIKE '[A-Za-z]'",
        f"regexp_extract(v, {offset}, 1)",
    )
    grouped = values.where("v IS NOT NULL").groupBy(
        *(functions.expr(each).alias(f"s{n}") for n, each in enumerate(shapes))
    )
    ends = grouped.agg(functions.min("v").alias("low"), functions.max("v").alias("high")).limit(_MOST_SHAPES)
    examples = sorted({each for row in reading.engine.collect(ends) for each in (row.low, row.high)})
    if doubt := _doubt(examples, name, is_csv):
        value, option = doubt
        message = f"{name!r} puts rows in order, but is text, and as text {value[:60]!r} may sort in the wrong place"
        if_meant = f"If the order of text is meant, declare `columns: {{{name}: string}}`"
        raise PipetreeError(Code.UNUSABLE_COLUMN, f"{message}. Set {option}{remedy}. {if_meant}")


def _doubt(examples: list[str], name: str, is_csv: bool) -> tuple[str, str] | None:
    """A value, and the option that would type its column."""
    if not any(re.search(r"\d", each) for each in examples):
        return None
    for value in examples:
        if re.fullmatch(MISSING, value.strip()) and is_csv:
            return value, f"`options: {{nullValue: '{value}'}}`"
    for value in map(str.strip, examples):
        is_local = re.fullmatch(LOCAL_TIME, value) and not re.match(r"\d{4}", value)
        if is_local or re.search(r"(?i)\d ?[ap]m\b|^\d\d?[-/.]\d{4}$|^[a-z]{3}[- ]\d{4}$", value):
            return value, "`options: {dateFormat: …}` or `{timestampFormat: …}`"
    first = _shape(examples[0])
    for value in examples:
        if _shape(value) != first or re.fullmatch(r"-[\d.,]+", value) or re.fullmatch(MISSING, value):
            if is_csv and any(re.fullmatch(r"[-\d.]*,[\d.,]*", each) for each in examples):
                return value, "`options: {decimal: …, thousands: …}`"
            return (
                value,
                f"its type, as in `columns: {{{name}: {'timestamp' if _ISO.match(value) else 'bigint'}}}`",
            )
    return None


def _shape(value: str) -> Hashable:
    """Values of one shape sort as text as they are meant to."""
    if time := _ISO.fullmatch(value):
        # A Z sorts after the point of a fraction, and a sign before it.
        return time[1], time[2], len(value) if time[2] == "Z" else None
    return re.sub(r"[0-9A-Za-z]", "x", value)
