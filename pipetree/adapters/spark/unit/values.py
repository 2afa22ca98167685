"""Rows that are written out in YAML, as a frame. Without a declared type, a value is what it would be in SQL."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from pipetree.config.document import Unquoted
from pipetree.engines.base import Engine
from pipetree.engines.sql import ddl, literal, null
from pipetree.errors import Code, PipetreeError

_WHOLE = r"[-+]?(0|[1-9]\d*)"
_FRACTION = rf"{_WHOLE}(\.\d+)?"
_DAY = r"\d{4}-\d\d-\d\d"


class Written(NamedTuple):
    place: str
    values: Mapping[str, Any]


def kind_of(values: Iterable[Any]) -> T.DataType:
    given = [value for value in values if value is not None]

    def all_are(form: str) -> bool:
        return bool(given) and all(
            isinstance(each, Unquoted) and re.fullmatch(form, each, re.ASCII) for each in given
        )

    if given and all(isinstance(each, list) for each in given):
        return T.ArrayType(kind_of(item for each in given for item in each))
    if any(given) and all(isinstance(each, dict) for each in given):
        names = dict.fromkeys(name for each in given for name in each)
        return T.StructType(
            [T.StructField(name, kind_of(each.get(name) for each in given)) for name in names]
        )
    if all_are("(?i)true|false"):
        return T.BooleanType()
    if all_are(_FRACTION):
        parts = [each.lstrip("+-").partition(".") for each in given]
        digits, scale = (max(len(part[at]) for part in parts) for at in (0, 2))
        if not scale and digits < 19:
            return T.IntegerType() if all(abs(int(each)) < 2**31 for each in given) else T.LongType()
        return T.DecimalType(max(digits + scale, 10), scale) if digits + scale <= 38 else T.StringType()
    if all_are(rf"{_FRACTION}([eE][-+]?\d+)?"):
        return T.DoubleType()
    if all_are(_DAY):
        return T.DateType()
    is_time = all_are(rf"{_DAY}([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?")
    return T.TimestampType() if is_time else T.StringType()


def frame_of(engine: Engine, rows: Sequence[Written], kinds: Mapping[str, T.DataType]) -> DataFrame:
    """A column that a row leaves out is NULL. A value that is not of its column's type is refused."""
    leaves: dict[str, PipetreeError] = {}

    def sql(value: Any, kind: T.DataType, column: str, place: str) -> str:
        refusal = PipetreeError(
            Code.INVALID_VALUE, f"{str(value)[:80]!r} is no {kind.simpleString()}", f"{place}.{column}"
        )
        if value is None:
            return null(kind)
        if isinstance(kind, T.ArrayType) and isinstance(value, list):
            inner = f"array({', '.join(sql(each, kind.elementType, column, place) for each in value)})"
        elif isinstance(kind, T.MapType) and isinstance(value, dict):
            pairs = (
                (sql(key, kind.keyType, column, place), sql(value[key], kind.valueType, column, place))
                for key in value
            )
            inner = f"map({', '.join(each for pair in pairs for each in pair)})"
        elif isinstance(kind, T.StructType) and isinstance(value, dict) and set(value) <= set(kind.names):
            fields = (
                f"{literal(each.name)}, {sql(value.get(each.name), each.dataType, column, place)}"
                for each in kind
            )
            inner = f"named_struct({', '.join(fields)})"
        elif isinstance(value, str) and not isinstance(kind, T.ArrayType | T.MapType | T.StructType):
            inner = literal(value)
            if not isinstance(kind, T.StringType):
                leaves.setdefault(_misfit(inner, kind), refusal)
        else:
            raise refusal
        return f"CAST({inner} AS {ddl(kind)})"

    def row_of(row: Written) -> str:
        given = {name.lower(): value for name, value in row.values.items()}
        if len(given) < len(row.values):
            raise PipetreeError(Code.REPEATED_KEY, "two of its columns differ only in their case", row.place)
        return f"({', '.join(sql(given.get(name.lower()), kind, name, row.place) for name, kind in kinds.items())})"

    written = list(map(row_of, rows or [Written("", {})]))
    if leaves:
        ((misfits,),) = engine.collect(engine.spark.sql(f"SELECT array({', '.join(leaves)})"))
        for refusal in (
            refusal for refusal, is_misfit in zip(leaves.values(), misfits, strict=True) if is_misfit
        ):
            raise refusal
    frame = engine.spark.sql(f"SELECT * FROM VALUES {', '.join(written)}").toDF(*kinds)
    return engine.in_session_zone(frame if rows else frame.limit(0))


def _misfit(text: str, kind: T.DataType) -> str:
    """Also where a cast would round the value, or cut it short."""
    cast = f"try_cast({text} AS {ddl(kind)})"
    if isinstance(kind, T.DecimalType):
        is_cut = len(text.strip("'").partition(".")[2].rstrip("0")) > kind.scale
    else:
        is_exact = isinstance(kind, T.IntegralType | T.DateType)
        is_cut = is_exact and not re.fullmatch(rf"'([-+]?\d+|{_DAY})'", text)
    return f"({cast} IS NULL OR {str(bool(is_cut)).lower()})"
