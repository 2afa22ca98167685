"""Finds the Delta tables that Sail would misread.

Sail takes the statistics in a table's log to be exact: it answers `max` from them, and gives every row of a file
the one value where both bounds agree. But it parses each bound as a double, and they leave NaNs out.
"""

import os
from decimal import Decimal

from pyspark.sql import DataFrame
from pyspark.sql.types import DecimalType, DoubleType, FloatType, StructType

READ_EXACTLY = {"metadataAsDataRead": "true"}
"""With this option Sail gives what the files hold."""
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
    for name, kind in zip(files.schema.names, files.schema.types, strict=True):
        if name.startswith("min.") and (pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
            bounds = zip(files[name].to_pylist(), files[f"max{name[3:]}"].to_pylist(), strict=True)
            if any(_mislead(low, high) for low, high in bounds):
                return True
    return False


def unfiltered(rows: DataFrame) -> DataFrame:
    """No filter passes this. One that reached the scan would go by the statistics, and many would fail there."""
    return rows.repartition(os.cpu_count() or 1)


def _mislead(low: float | Decimal | None, high: float | Decimal | None) -> bool:
    if isinstance(low, float):
        return low == high
    return any(sum(map(str.isdigit, f"{each:f}")) > EXACT_DIGITS for each in (low, high) if each is not None)
