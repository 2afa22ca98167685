"""Mends the types of Sail's frames."""

from contextlib import suppress
from typing import Any

from pyspark.errors import PySparkTypeError
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type

from pipetree.engines.sql import ddl, has_instants, holds


def truly_typed(frame: DataFrame) -> DataFrame:
    """Sail declares a CASE or a UNION to be of its first branch's type, and then computes one that holds them all."""
    # `toArrow` would cast to the declared types.
    nothing: Any = frame.limit(0)
    arrow, _ = nothing._to_table()
    casts = {}
    for index, (field, kind) in enumerate(zip(frame.schema, arrow.schema.types, strict=True)):
        # Arrow shows a variant as a struct, and an interval without its fields.
        if holds(field.dataType, "variant", "interval [a-z ]+", "udt"):
            continue
        # For a type that Spark lacks, such as an unsigned one, Sail declares one that holds it.
        with suppress(PySparkTypeError):
            if (computed := ddl(from_arrow_type(kind, prefer_timestamp_ntz=True))) != ddl(field.dataType):
                casts[index] = computed
    return _cast(frame, casts)


def in_session_zone(frame: DataFrame) -> DataFrame:
    """Sail's times bear a zone, which is UTC if they come from a file. It is by that zone that it finds their day."""
    kinds = enumerate(field.dataType for field in frame.schema)
    return _cast(frame, {index: ddl(kind) for index, kind in kinds if has_instants(kind)})


def _cast(frame: DataFrame, kinds: dict[int, str]) -> DataFrame:
    if not kinds:
        return frame
    refs = [f"c{index}" for index in range(len(frame.columns))]
    values = (f"CAST({ref} AS {kinds[at]}) AS {ref}" if at in kinds else ref for at, ref in enumerate(refs))
    return frame.toDF(*refs).selectExpr(*values).toDF(*frame.columns)
