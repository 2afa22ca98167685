"""What an engine makes of each expression, and whether two engines agree."""

import math
import re
from typing import NamedTuple

import pyarrow as pa

ZONE = "Europe/Berlin"
# A sum's last digits depend on the order of its terms, on Spark too.
LAST_DIGITS = 1e-12


class Outcome(NamedTuple):
    kind: str | None = None
    values: list | None = None
    error: str | None = None
    notes: tuple = ()


def query(table, text):
    return f"SELECT nth, {text.replace(f't.{table}', table)} AS v FROM {table}"


def outcome(computed, case=None):
    try:
        frame, notes = computed(case) if case else computed()
        column = frame.toArrow().sort_by("nth")["v"]
        return Outcome(family(frame.schema["v"].dataType.simpleString()), plain(column), None, tuple(notes))
    except Exception as error:
        return Outcome(error=str(error).strip().partition("\n")[0][:200] or repr(error))


def family(kind):
    """The width of a whole number, and the precision of a decimal, change no value."""
    return re.sub(
        r"\b((tiny|small|big)int|byte|short|integer|long)\b",
        "int",
        re.sub(r"decimal\(\d+,\d+\)", "decimal", kind),
    )


def plain(column):
    """Times as numbers, since Python's own have neither the range nor one zone."""

    def numeric(kind):
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return pa.list_(numeric(kind.value_type))
        if pa.types.is_struct(kind):
            return pa.struct([(each.name, numeric(each.type)) for each in kind])
        return pa.int64() if pa.types.is_timestamp(kind) else pa.int32() if pa.types.is_date(kind) else kind

    return column.cast(numeric(column.type)).to_pylist()


def agree(one, other, tolerance=0.0):
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=tolerance) or (math.isnan(one) and math.isnan(other))
    if isinstance(one, dict) and isinstance(other, dict):
        return agree(sorted(one.items()), sorted(other.items()), tolerance)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(
            agree(*pair, tolerance) for pair in zip(one, other, strict=True)
        )
    return one == other


def verdict(spark, sail):
    if sail.error:
        return "fails on both" if spark.error else "refused by Sail"
    if spark.error and spark.error.startswith(_NO_QUERY):
        return "not Spark SQL"
    if spark.kind == sail.kind and agree(spark.values, sail.values, LAST_DIGITS):
        return "equal" if agree(spark.values, sail.values) else "equal but for the last digits"
    return "noted" if sail.notes else "UNNAMED"


_NO_QUERY = ("[DATATYPE_MISMATCH", "[GROUP_EXPRESSION_TYPE", "[UNSUPPORTED_FEATURE", "[PARSE_")
