"""Finds the Delta tables that Sail would misread.

Sail takes the statistics in a table's log to be exact: it answers `max` from them, and gives every row of a file
the one value where both bounds agree. But it parses each bound as a double, and they leave NaNs out.
"""

import os
from decimal import Decimal

from pyspark.sql import DataFrame
from pyspark.sql.types import DecimalType, DoubleType, FloatType, StructType

READ_EXACTLY = {"metadataAsDataRead": "true"}
"""With this option Sail gives what the files hold, unless a filter reaches the scan."""
EXACT_DIGITS = 15


def could_mislead(columns: StructType) -> bool:
    return any(
        isinstance(kind, FloatType | DoubleType)
        or (isinstance(kind, DecimalType) and kind.precision > EXACT_DIGITS)
        for kind in (each.dataType for each in columns)
    )


def misleads(folder: str, version: int | None = None) -> bool:
    import pyarrow as pa
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        files = pa.table(DeltaTable(folder, version).get_add_actions(flatten=True))
    except DeltaError:
        return True
    return any(
        any(map(_mislead, *(files[each].to_pylist() for each in (name, f"max{name[3:]}", "num_records"))))
        for name, kind in zip(files.schema.names, files.schema.types, strict=True)
        if name.startswith("min.") and (pa.types.is_floating(kind) or pa.types.is_decimal(kind))
    )


def unfiltered(rows: DataFrame) -> DataFrame:
    """No filter passes this. One that reached the scan would go by the statistics, and many would fail there."""
    return rows.repartition(os.cpu_count() or 1)


def unfiltered_in_sql(name: str) -> str:
    return f"(SELECT * FROM {name} LIMIT {2**63 - 1}) unfiltered"


def _mislead(low: float | Decimal | None, high: float | Decimal | None, rows: int | None) -> bool:
    if isinstance(low, float):
        return low == high and (rows != 1 or _is_long(Decimal(repr(low))))
    return any(_is_long(each) for each in (low, high) if each is not None)


def _is_long(number: float | Decimal) -> bool:
    return sum(map(str.isdigit, f"{number:f}")) > EXACT_DIGITS
